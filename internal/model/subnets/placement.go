package subnets

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{lbowner.Needs, aws.RouteTables, aws.Zones}

// Named returns what the owner makes of the subnets that an object names.
// It checks no tags, routes or free addresses.
func Named(s *snapshot.Snapshot, r *lbowner.Request) fact.Fact[*Choice] {
	listed := fact.Then(r.VPC(s), func(vpc string) fact.Fact[[]Site] { return Sites(s, vpc) })
	sites, gap := listed.Unpack()
	if gap := fact.FirstGap(aws.Subnets.Unlisted(s), gap); gap != nil {
		return fact.Unknown[*Choice](gap)
	}
	d := &discovery{
		Query:  Query{Owner: r.Owner, Controller: r.Controller, Type: r.Type, DualStack: r.DualStack},
		Choice: &Choice{Picked: map[string]Site{}},
	}
	d.Failure = d.resolve(sites, r.Subnets.Named)
	if d.gap != nil {
		return fact.Unknown[*Choice](d.gap)
	}
	return fact.Known(d.Choice, listed.From())
}

func (d *discovery) resolve(all []Site, names []string) (failure string) {
	var sites []Site
	uses := map[string]int{}
	for _, name := range names {
		matches := xslices.Without(all, func(site Site) bool {
			if strings.HasPrefix(name, "subnet-") {
				return site.ID != name
			}
			return site.Tags["Name"] != name
		})
		// Subnets may share a name. Each mention then takes the next, but the cloud controller takes all and counts.
		switch used := uses[name]; {
		case used >= len(matches):
			return "the VPC has no subnet " + name
		case d.Owner == lbowner.Cloud && len(matches) > countOf(names, name):
			return fmt.Sprintf("%d subnets are named %s", len(matches), name)
		default:
			sites, uses[name] = append(sites, matches[used]), used+1
		}
	}
	for _, site := range sites {
		if other, taken := d.Picked[site.Zone]; taken {
			return fmt.Sprintf("multiple subnets in same Availability Zone %s: %s and %s", site.Zone, other.ID, site.ID)
		}
		d.Picked[site.Zone] = site
	}
	if d.Owner == lbowner.Cloud && len(sites) > 0 {
		return ""
	}
	if failure := d.validate(sites); failure != "" {
		return failure
	}
	if i := slices.IndexFunc(sites, d.lacksIPv6); i >= 0 {
		return sites[i].ID + " has no IPv6 range, which a dual-stack load balancer needs"
	}
	return ""
}

func countOf(names []string, name string) (count int) {
	for _, other := range names {
		if other == name {
			count++
		}
	}
	return count
}

// Repair says what moves an existing load balancer to other subnets.
type Repair int

// The repairs.
const (
	// ByTags: the owner discovers again at its next full reconcile.
	ByTags Repair = iota
	// ByAnnotation: the owner keeps the subnets until the object names others.
	ByAnnotation
	// ByHand: the owner never changes them, or there is no owner.
	ByHand
)

// RepairOf returns what moves a request's existing load balancer.
func RepairOf(r *lbowner.Request) Repair {
	switch {
	case r.Owner == lbowner.Outside || (r.Owner == lbowner.Cloud && r.Type != aws.Classic):
		return ByHand
	case r.Subnets.Named != nil:
		return ByAnnotation
	case r.Owner == lbowner.Cloud || len(r.Subnets.Tags) > 0 || !r.Controller.Version.AtLeast(2, 3):
		return ByTags
	}
	return ByAnnotation
}

// A Placement is the subnets that a load balancer has, or will get.
type Placement struct {
	Subnets []*aws.Subnet
	// Planned is set if they are a prediction.
	Planned bool
	// Gap is set if there may be more subnets than these.
	Gap *fact.Gap
}

// ZonesWhere returns the zones of the subnets that match.
func (p Placement) ZonesWhere(matches func(*aws.Subnet) bool) (zones []string) {
	for _, subnet := range p.Subnets {
		if matches(subnet) {
			zones = append(zones, subnet.Zone)
		}
	}
	return zones
}

// Place returns a request's subnets. There are none if the owner will fail to make the load balancer.
func Place(s *snapshot.Snapshot, r *lbowner.Request) Placement {
	creates := r.Creates()
	if gap := creates.Gap(); gap != nil {
		return Placement{Gap: gap}
	}
	moves := r.Proposed() && r.Subnets.Named != nil && RepairOf(r) == ByAnnotation
	if !creates.Is(true) && !moves {
		var placement Placement
		if existing, ok := r.Existing.Get(); ok {
			for _, id := range existing.Subnets {
				subnet, gap := aws.Subnets.Require(s, id).Unpack()
				placement.Gap = fact.FirstGap(placement.Gap, gap)
				if gap == nil {
					placement.Subnets = append(placement.Subnets, subnet)
				}
			}
		}
		return placement
	}

	planned := Plan(s, r)
	choice, ok := planned.Get()
	switch {
	case !ok || choice.Failure != "":
		return Placement{Planned: true, Gap: planned.Gap()}
	case len(choice.Picked) == 0:
		return Placement{Planned: true, Gap: OwnSubnetGap}
	}
	return Placement{Subnets: choice.Subnets(), Planned: true}
}

// OwnSubnetGap is what a Choice lacks when the cloud controller falls back on a subnet that is not known.
var OwnSubnetGap = fact.Need("the subnet that the cloud controller falls back on",
	"tag the subnets for this cluster, so that it does not fall back")

// Plan returns the subnets that the owner would give a new load balancer. It is absent if the owner rejects the request.
func Plan(s *snapshot.Snapshot, r *lbowner.Request) fact.Fact[*Choice] {
	if r.Gap == nil && r.Subnets.Named != nil {
		return Named(s, r)
	}
	return Discovered(s, r)
}

// Discovered returns what discovery finds for a request. It is absent where no controller discovers its subnets.
func Discovered(s *snapshot.Snapshot, r *lbowner.Request) fact.Fact[*Choice] {
	return fact.Then(QueryOf(s, r), func(q Query) fact.Fact[*Choice] { return Discover(s, q) })
}

// ZonesOf returns the zones that a load balancer has enabled.
func ZonesOf(s *snapshot.Snapshot, balancer *aws.Balancer) fact.Fact[[]string] {
	zones := slices.Clone(balancer.Zones)
	if len(zones) == 0 || len(zones) < len(balancer.Subnets) || slices.Contains(zones, "") {
		zones = nil
		for _, id := range balancer.Subnets {
			subnet, gap := aws.Subnets.Require(s, id).Unpack()
			if gap != nil {
				return fact.Unknown[[]string](gap)
			}
			zones = append(zones, subnet.Zone)
		}
	}
	if len(zones) == 0 {
		return fact.Unknown[[]string](
			fact.Need("the zones of load balancer "+balancer.Name, "the whole reply of describe-load-balancers"))
	}
	slices.Sort(zones)
	return fact.Known(zones, balancer.From)
}
