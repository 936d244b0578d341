package subnets

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Suitable returns the subnet of a zone that best suits a load balancer: public or private
// as its scheme wants, with room, and with the tags that are nearest to right.
func Suitable(s *snapshot.Snapshot, q Query, zone string) (Site, bool) {
	var best Site
	var bestRank []int
	for _, site := range sitesByZone(s, q.VPC)[zone] {
		table, isRouted := routes.Table(s, site.Subnet).Get()
		if (site.Free != nil && *site.Free < MinFreeAddresses) || !isRouted {
			continue
		}
		exit, _ := routes.Default(table)
		if q.Scheme == aws.InternetFacing && exit != routes.Internet {
			continue
		}
		ours := site.Tags.Has(aws.ClusterKey(q.Cluster))
		rank := []int{
			bit(site.Public.Is(true) == (q.Scheme == aws.InternetFacing)),
			bit(!site.Outpost),
			bit(site.Tags.Has(RoleKey(q.Scheme))),
			bit(ours),
			bit(nodeSubnets(s)[site.ID]),
			bit(len(site.Tags.ClusterKeys()) == 0),
			int(*cmp.Or(site.Free, new(int32))),
		}
		if bestRank == nil || slices.Compare(rank, bestRank) > 0 {
			best, bestRank = site, rank
		}
	}
	return best, bestRank != nil
}

var sitesByZone = snapshot.DeriveBy(func(s *snapshot.Snapshot, vpc string) map[string][]Site {
	return xslices.GroupBy(Sites(s, vpc).Or(nil), func(site Site) string { return site.Zone })
})

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

var nodeSubnets = snapshot.Derive(func(s *snapshot.Snapshot) map[string]bool {
	used := map[string]bool{}
	for _, node := range kube.Nodes.Seen(s) {
		if instance, ok := aws.Instances.Find(s, node.InstanceID()); ok {
			used[instance.Subnet] = true
		}
	}
	return used
})

// A Retagging is a change of tags after which discovery picks a suitable subnet in each wanted zone.
type Retagging struct {
	// Role and Cluster hold the subnets that get the role tag valued 1, and the cluster's tag valued shared.
	Role, Cluster []string
	// Unrole holds the subnets that lose the role tag.
	Unrole []string
	// Hidden holds those of Cluster that had no cluster's tag, and that other clusters will no longer discover.
	Hidden []string
	// Lacking holds the zones that have no suitable subnet.
	Lacking []string
	// Works is set if discovery was run on the changed tags, and then covered every zone that is not lacking.
	Works bool
}

// Retag plans the fewest changes of tags that give a load balancer the zones.
// It never proposes owned or the legacy tag, which get subnets deleted.
func Retag(s *snapshot.Snapshot, q Query, zones []string) Retagging {
	now, ok := Discover(s, q).Get()
	if !ok {
		return Retagging{}
	}
	t := retagger{s: s, q: q, picks: map[string]string{}, sites: slices.Clone(Sites(s, q.VPC).Or(nil))}
	// One tagged subnet ends either fall-back, so the zones that are found today need tags too.
	for _, zone := range t.wanted(now, zones) {
		if site, ok := Suitable(s, q, zone); ok {
			t.picks[zone] = site.ID
		} else if _, found := now.Picked[zone]; !found {
			t.Lacking = append(t.Lacking, zone)
		}
	}
	// Each step is tried only for the zones that the steps before it left wrong.
	for _, step := range []func(*Choice, string){t.addRole, t.addRole, t.removeRivalsRole, t.addCluster, t.removeRivalsRole} {
		choice := t.try()
		for _, zone := range t.wrongZones(choice) {
			step(choice, zone)
		}
	}
	t.removeOtherLocales()
	choice := t.try()
	t.Works = len(t.wrongZones(choice)) == 0 && (choice.Failure == "" || len(t.Lacking) > 0)
	return t.Retagging
}

type retagger struct {
	Retagging
	s     *snapshot.Snapshot
	q     Query
	picks map[string]string // subnet ids by zone
	sites []Site
}

// wanted returns the zones asked for and found today, and then others until there are enough for the owner.
func (t *retagger) wanted(now *Choice, asked []string) []string {
	zones := slices.Clone(asked)
	for zone, site := range now.Picked {
		if site.ZoneType == ordinaryZone {
			zones = append(zones, zone)
		}
	}
	slices.Sort(zones)
	zones = slices.Compact(zones)
	least := (&discovery{Query: t.q}).leastZones(ordinaryZone)
	ordinary := xslices.Filter(t.sites, func(site Site) bool { return site.ZoneType == ordinaryZone })
	for _, zone := range xslices.Distinct(xslices.Map(ordinary, func(site Site) string { return site.Zone })) {
		// With no zone to go by, all are wanted.
		if _, ok := Suitable(t.s, t.q, zone); ok && !slices.Contains(zones, zone) && (len(asked) == 0 || len(zones) < least) {
			zones = append(zones, zone)
		}
	}
	slices.Sort(zones)
	return zones
}

func (t *retagger) try() *Choice {
	choice, _ := discover(t.s, t.q, t.sites) // the same facts decided before
	return choice
}

func (t *retagger) wrongZones(choice *Choice) []string {
	return slices.DeleteFunc(xslices.SortedKeys(t.picks), func(zone string) bool {
		picked, ok := choice.Picked[zone]
		return ok && !choice.OwnSubnet && picked.ID == t.picks[zone]
	})
}

// tags returns a subnet's tags for changing. The snapshot's own are frozen.
func (t *retagger) tags(id string) aws.Tags {
	i := slices.IndexFunc(t.sites, func(site Site) bool { return site.ID == id })
	subnet := *t.sites[i].Subnet
	subnet.Tags = maps.Clone(subnet.Tags)
	t.sites[i].Subnet = &subnet
	return subnet.Tags
}

func (t *retagger) addRole(_ *Choice, zone string) {
	id, key := t.picks[zone], RoleKey(t.q.Scheme)
	tags := t.tags(id)
	value, has := tags[key]
	if t.q.Selector == nil && (!has || (t.q.Owner != lbowner.Cloud && value != "1" && value != "")) {
		tags[key], t.Role = "1", append(t.Role, id)
	}
}

func (t *retagger) addCluster(_ *Choice, zone string) {
	id, key := t.picks[zone], aws.ClusterKey(t.q.Cluster)
	if tags := t.tags(id); !tags.Has(key) {
		if len(tags.ClusterKeys()) == 0 {
			t.Hidden = append(t.Hidden, id)
		}
		tags[key], t.Cluster = "shared", append(t.Cluster, id)
	}
}

// removeRivalsRole takes the role from a subnet of the wrong kind that wins the zone.
func (t *retagger) removeRivalsRole(choice *Choice, zone string) {
	rival, ok := choice.Picked[zone]
	pick, _ := Suitable(t.s, t.q, zone)
	if ok && (rival.Public.Is(true) != pick.Public.Is(true) || rival.Outpost) {
		t.unrole(rival.ID)
	}
}

func (t *retagger) removeOtherLocales() {
	for range t.sites {
		choice := t.try()
		i := slices.IndexFunc(choice.Zones(), func(zone string) bool {
			return t.picks[zone] == "" && choice.Picked[zone].locale() != ordinaryZone
		})
		if choice.Failure == "" || i < 0 || !t.unrole(choice.Picked[choice.Zones()[i]].ID) {
			return
		}
	}
}

func (t *retagger) unrole(id string) bool {
	tags, key := t.tags(id), RoleKey(t.q.Scheme)
	had := tags.Has(key)
	if had {
		delete(tags, key)
		t.Unrole = append(t.Unrole, id)
	}
	return had
}
