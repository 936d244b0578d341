package subnets

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Choice is the result of a discovery.
type Choice struct {
	// Picked holds one subnet for each zone, by zone.
	Picked map[string]Site
	// Failure is the owner's error, after which it makes no load balancer.
	Failure string
	// Dropped gives the reason for each subnet that was not picked, by id.
	Dropped map[string]string

	// OwnSubnet is set if the cloud controller found no candidate and falls back
	// on the subnet that it runs in. Picked is then empty unless that one is known.
	OwnSubnet bool
	// ByRoutes is set if no subnet has the role tag and the route tables decided.
	ByRoutes bool
}

// Zones returns the zones of the picked subnets, sorted.
func (c *Choice) Zones() []string { return xslices.SortedKeys(c.Picked) }

// Subnets returns the picked subnets, sorted by zone.
func (c *Choice) Subnets() []*aws.Subnet {
	return xslices.Map(c.Zones(), func(zone string) *aws.Subnet { return c.Picked[zone].Subnet })
}

// Discover returns what the owner finds when an object names no subnets.
var Discover = snapshot.DeriveBy(func(s *snapshot.Snapshot, q Query) fact.Fact[*Choice] {
	listed := Sites(s, q.VPC)
	sites, gap := listed.Unpack()
	if gap != nil {
		return fact.Unknown[*Choice](gap)
	}
	choice, gap := discover(s, q, sites)
	if gap != nil {
		return fact.Unknown[*Choice](gap)
	}
	return fact.Known(choice, listed.From())
})

func discover(s *snapshot.Snapshot, q Query, sites []Site) (*Choice, *fact.Gap) {
	d := &discovery{Query: q, Choice: &Choice{Picked: map[string]Site{}, Dropped: map[string]string{}}, left: slices.Clone(sites)}
	if q.Owner == lbowner.Cloud {
		d.asCloudController(sites, ownSubnet(s))
	} else {
		d.asLoadBalancerController(sites)
	}
	return d.Choice, d.gap
}

// ownSubnet returns the subnet that the cloud controller runs in, or "" if that depends on who leads or was not read.
var ownSubnet = snapshot.Derive(func(s *snapshot.Snapshot) string {
	if controllers.CloudConfigGap(s) != nil { // the file can name one
		return ""
	}
	var subnet string
	for _, node := range controllers.CloudNodes(s) {
		instance, ok := aws.Instances.Find(s, node.InstanceID())
		if !ok || (subnet != "" && subnet != instance.Subnet) {
			return ""
		}
		subnet = instance.Subnet
	}
	return subnet
})

// A discovery narrows the subnets down step by step, noting why each falls out.
type discovery struct {
	Query
	*Choice
	left []Site
	gap  *fact.Gap
}

func (d *discovery) since(version ...int) bool { return d.Controller.Version.AtLeast(version...) }

// gate returns a feature gate's setting. If that is not known, neither is the discovery.
func (d *discovery) gate(name string, fallback bool) bool {
	on, gap := d.Controller.Gate(name, fallback).Unpack()
	d.gap = fact.FirstGap(d.gap, gap)
	return on
}

// drop removes the subnets for which reason is not empty.
func (d *discovery) drop(reason func(Site) string) {
	d.left = slices.DeleteFunc(d.left, func(site Site) bool {
		why := reason(site)
		if why != "" {
			d.Dropped[site.ID] = why
		}
		return why != ""
	})
}

// dropUnless removes the subnets that are not public, or not private.
func (d *discovery) dropUnless(public bool) {
	d.drop(func(site Site) string {
		d.gap = fact.FirstGap(d.gap, site.Public.Gap())
		switch {
		case site.Public.Is(true) == public:
			return ""
		case public:
			return "private: no route to an internet gateway"
		}
		return "public: has a route to an internet gateway"
	})
}

// A preference breaks a tie between two subnets of one zone.
type preference struct {
	holds func(Site) bool
	name  string
}

// onePerZone keeps the subnet that the first differing preference favours, and else the smallest id.
func (d *discovery) onePerZone(preferences ...preference) {
	compare := func(a, b Site) (aWins bool, why string) {
		for _, p := range preferences {
			if p.holds(a) != p.holds(b) {
				return p.holds(a), "has " + p.name
			}
		}
		return a.ID < b.ID, "has the smaller id"
	}
	for _, site := range d.left {
		if held, ok := d.Picked[site.Zone]; !ok {
			d.Picked[site.Zone] = site
		} else if wins, _ := compare(site, held); wins {
			d.Picked[site.Zone] = site
		}
	}
	d.drop(func(site Site) string {
		winner := d.Picked[site.Zone]
		if winner.ID == site.ID {
			return ""
		}
		_, why := compare(winner, site)
		return "loses its zone to " + winner.ID + ", which " + why
	})
}
