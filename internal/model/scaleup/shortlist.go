package scaleup

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/autoscaler"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// groupsFor returns the groups to try for a demand, in their order.
func groupsFor(s *snapshot.Snapshot, d *placement.Demand) []*autoscaler.Group {
	if !d.Zonal {
		return autoscaler.Groups(s)
	}
	return shortlist(autoscaler.Groups(s), autoscaler.MayBeIn(s, d.Zones), groupPositions(s))
}

// poolsFor does the same for NodePools.
func poolsFor(s *snapshot.Snapshot, d *placement.Demand) []*kube.NodePool {
	hopeful, isNarrowed := karpenter.MaySuit(s, d)
	if !isNarrowed {
		return kube.NodePools.Seen(s)
	}
	return shortlist(kube.NodePools.Seen(s), hopeful, poolPositions(s))
}

// shortlist returns the hopeful ones, and as many of the rest as evidence can show. So the work does not grow with pods times
// groups or pools that are of no use to them.
func shortlist[T comparable](all, hopeful []T, position map[T]int) []T {
	list := slices.Concat(xslices.Head(all, len(hopeful)+mostSteps), hopeful)
	xslices.SortBy(list, func(member T) int { return position[member] })
	return slices.Compact(list)
}

var groupPositions = snapshot.Derive(
	func(s *snapshot.Snapshot) map[*autoscaler.Group]int { return positions(autoscaler.Groups(s)) },
)

var poolPositions = snapshot.Derive(
	func(s *snapshot.Snapshot) map[*kube.NodePool]int { return positions(kube.NodePools.Seen(s)) },
)

func positions[T comparable](all []T) map[T]int {
	position := make(map[T]int, len(all))
	for i, member := range all {
		position[member] = i
	}
	return position
}
