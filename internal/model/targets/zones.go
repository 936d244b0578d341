package targets

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Zones says where a set of targets lies.
type Zones struct {
	In map[string]ZoneTargets
	// Gap is set if there may be targets in other zones.
	Gap *fact.Gap
}

// ZoneTargets are the targets in one zone.
type ZoneTargets struct {
	Count   int
	Example string
	// Refs holds what the example is, for the picture.
	Refs subject.Refs
	From fact.Origin
}

// Names returns the zones, sorted.
func (z *Zones) Names() []string { return xslices.SortedKeys(z.In) }

// Outside returns the zones that are not among the given ones, sorted.
func (z *Zones) Outside(zones []string) []string {
	return slices.DeleteFunc(z.Names(), func(zone string) bool { return slices.Contains(zones, zone) })
}

// add counts a target. An absent zone is that of a target that has none, or is gone.
func (z *Zones) add(found fact.Fact[string], target string, refs ...subject.Ref) {
	zone, ok := found.Get()
	if !ok {
		z.Gap = fact.FirstGap(z.Gap, found.Gap())
		return
	}
	if z.In == nil {
		z.In = map[string]ZoneTargets{}
	}
	in, seen := z.In[zone]
	if !seen {
		in = ZoneTargets{Example: target, Refs: refs, From: found.From()}
	}
	in.Count++
	z.In[zone] = in
}

// Include adds another set. Ports of one Service share their targets, so the larger count stands.
func (z *Zones) Include(other Zones) {
	z.Gap = fact.FirstGap(z.Gap, other.Gap)
	for zone, in := range other.In {
		if z.In == nil {
			z.In = map[string]ZoneTargets{}
		}
		if in.Count > z.In[zone].Count {
			z.In[zone] = in
		}
	}
}

func zoneOfInstance(s *snapshot.Snapshot, id string) fact.Fact[string] {
	instance, described := aws.Instances.Find(s, id)
	if described && instance.Gone {
		return fact.Absent[string](instance.From)
	}
	if node, ok := kube.NodeOn(s, id); ok && node.Zone() != "" {
		return fact.Known(node.Zone(), node.From)
	}
	if described && instance.Zone != "" {
		return fact.Known(instance.Zone, instance.From)
	}
	return fact.Unknown[string](aws.Instances.GapForMore(s))
}

func zoneOfEndpoint(s *snapshot.Snapshot, vpc string, endpoint kube.Endpoint) fact.Fact[string] {
	node, nodeRead := kube.Nodes.Find(s, endpoint.Node)
	if nodeRead && node.ComputeType() == "hybrid" {
		return fact.Absent[string](node.From) // reached from every zone
	}
	if subnet, ok := aws.SubnetAt(s, vpc, endpoint.Address); ok {
		return fact.Known(subnet.Zone, endpoint.From)
	}
	if endpoint.Zone != "" {
		return fact.Known(endpoint.Zone, endpoint.From)
	}
	if nodeRead && node.Zone() != "" {
		return fact.Known(node.Zone(), endpoint.From)
	}
	return fact.Unknown[string](kube.Nodes.GapForMore(s))
}

// Planned returns the zones of the targets that a backend's owner will register.
func Planned(s *snapshot.Snapshot, b *lbowner.Backend) Zones {
	switch {
	case b.Service.IsAbsent() || !b.TargetType.IsKnown():
		return Zones{Gap: b.TargetType.Gap()}
	case b.TargetType.Is(inet.InstanceTargets):
		nodes, gap := Nodes(s, b).Unpack()
		if gap != nil {
			return Zones{Gap: gap}
		}
		return nodes.Zones
	}
	endpoints, gap := PodEndpoints(s, b).Unpack()
	zones, vpc := Zones{Gap: gap}, b.Request.VPC(s).Or("")
	for _, endpoint := range endpoints {
		zones.add(zoneOfEndpoint(s, vpc, endpoint), "pod "+endpoint.Pod)
	}
	return zones
}

// Zones returns the zones of a pool's targets: the registered ones, or where those were not read, the planned ones.
func (p *Pool) Zones(s *snapshot.Snapshot) Zones {
	registered, ok := p.Registered.Get()
	if !ok {
		if p.Backend == nil {
			return Zones{Gap: p.Registered.Gap()}
		}
		return Planned(s, p.Backend)
	}
	var zones Zones
	for _, target := range registered {
		address, notAddress := netip.ParseAddr(target.ID)
		switch {
		case target.Zone == "all": // outside the VPC
		case target.Zone != "":
			zones.add(fact.Known(target.Zone, p.Registered.From()), target.ID, aws.Instances.Ref(target.ID))
		case p.Type == inet.InstanceTargets:
			zones.add(zoneOfInstance(s, target.ID), target.ID, aws.Instances.Ref(target.ID))
		case notAddress == nil:
			zones.add(p.zoneOfAddress(s, address), target.ID, aws.Instances.Ref(target.ID))
		}
	}
	return zones
}

func (p *Pool) zoneOfAddress(s *snapshot.Snapshot, address netip.Addr) fact.Fact[string] {
	if subnet, ok := aws.SubnetAt(s, p.Balancer.VPC, address); ok {
		return fact.Known(subnet.Zone, p.Registered.From())
	}
	if gap := aws.Subnets.In(s, p.Balancer.VPC).Gap(); gap != nil {
		return fact.Unknown[string](gap)
	}
	return fact.Absent[string](p.Registered.From())
}
