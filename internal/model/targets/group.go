package targets

import (
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var poolsByBackend = snapshot.DeriveBy(func(s *snapshot.Snapshot, r *lbowner.Request) map[*lbowner.Backend][]*Pool {
	return xslices.GroupBy(PoolsOf(s, r).All, func(p *Pool) *lbowner.Backend { return p.Backend })
})

// GroupOf returns the ARN of a backend's target group. It is absent if the owner has yet to make the group, or replaces it.
func GroupOf(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[string] {
	r := b.Request
	if r.Owner != lbowner.Outside && r.Gap == nil && (r.Existing.IsAbsent() || isAdded(s, b)) {
		return fact.Absent[string](r.Existing.From())
	}
	found := presentGroup(s, b)
	if !found.IsKnown() || !isChanged(s, b) || r.Owner != lbowner.LoadBalancerController {
		return found
	}
	group, gap := aws.TargetGroups.Require(s, found.Or("")).Unpack()
	if gap = fact.FirstGap(gap, b.TargetType.Gap()); gap != nil {
		return fact.Unknown[string](gap)
	}
	// Neither can be changed in a group.
	if protocol := askedProtocol(b).Or(group.Protocol); !b.TargetType.Is(group.Type) ||
		(group.Protocol != "" && (protocol == "TLS") != (group.Protocol == "TLS")) {
		return fact.Absent[string](b.TargetType.From())
	}
	return found
}

func presentGroup(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[string] {
	if b.Binding != nil {
		return fact.Known(b.Binding.TargetGroup, b.Binding.From)
	}
	r := b.Request
	pools := xslices.Filter(poolsByBackend(s, r)[b], func(p *Pool) bool { return p.Group != nil })
	if r.Service != nil && len(r.Backends) > 1 { // a group that fits no port is given to the first
		port, _ := r.Service.Port(b.Port)
		pools = xslices.Filter(pools, func(p *Pool) bool {
			return p.Group.Port == port.NodePort || resourceTag(s, p.Group) == b.ResourceID()
		})
	}
	if len(pools) == 1 {
		return fact.Known(pools[0].Group.ID, pools[0].From())
	}
	return fact.Unknown[string](fact.FirstGap(PoolsOf(s, r).Gap, BackendGap(s, r)))
}

// presentRecord returns the backend's target group, if that was read and no change has a say in it.
func presentRecord(s *snapshot.Snapshot, b *lbowner.Backend) (*aws.TargetGroup, bool) {
	if isChanged(s, b) {
		return nil, false
	}
	return aws.TargetGroups.Find(s, GroupOf(s, b).Or(""))
}

// isChanged reports whether a change asks the owner for something else, so that what was seen of the group may not last.
func isChanged(s *snapshot.Snapshot, b *lbowner.Backend) bool {
	service := b.Request.Service
	if service == nil || s.Before == nil {
		return b.IsProposed()
	}
	was, existed := kube.Services.Find(s.Before, service.Key())
	return !existed || !maps.Equal(was.Annotations, service.Annotations) || !slices.Equal(was.Ports, service.Ports) ||
		was.LocalTraffic != service.LocalTraffic
}

// isAdded reports whether a change adds the backend to a load balancer that exists.
func isAdded(s *snapshot.Snapshot, b *lbowner.Backend) bool {
	switch {
	case s.Before == nil || b.Binding != nil:
	case b.Request.Service != nil:
		if was, existed := kube.Services.Find(s.Before, b.ServiceKey); existed {
			_, hadPort := was.Port(b.Port)
			return !hadPort
		}
	case b.Route != nil:
		found := kube.RouteKinds[b.Route.Kind].Get(s.Before, b.Route.Key())
		isIt := func(ref kube.RouteBackend) bool { return ref.Key == b.ServiceKey && ref.Port == b.Port.IntVal }
		return found.Gap() == nil && !slices.ContainsFunc(found.Or(&kube.Route{}).Backends, isIt)
	}
	return false
}
