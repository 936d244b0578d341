package fleets

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Launch is a fleet in which a group may start its next node.
type Launch struct {
	*Fleet
	// Host stands for that node. Group is the one that it will belong to: under Karpenter a NodePool, where Host is of a class.
	Host  *hosts.Host
	Group string
}

// Launches leaves out the groups that may have no node, and the zones that a NodePool's requirements rule out.
var Launches = snapshot.Derive(func(s *snapshot.Snapshot) (all []Launch) {
	for _, fleet := range OfNodes(s).All {
		for _, h := range fleet.Hosts {
			if !h.Next {
				continue
			}
			for _, group := range groupsLaunching(s, h, fleet.Subnet.Zone) {
				all = append(all, Launch{fleet, h, group})
			}
		}
	}
	return all
})

// LaunchesOf returns those of one group.
var LaunchesOf = snapshot.Index(Launches, func(l Launch) string { return l.Group })

// UnreadLaunches returns the gap if a group may launch in a subnet that LaunchesOf lacks, and otherwise nil.
func UnreadLaunches(s *snapshot.Snapshot, group string) *fact.Gap {
	return OfNodes(s).subnetGaps[group]
}

// NodesOf returns the hosts of a group that have a Node.
var NodesOf = snapshot.IndexEach(
	func(s *snapshot.Snapshot) []*hosts.Host { return slices.Concat(hosts.All(s), hosts.Managed(s)) },
	func(h *hosts.Host) []string {
		if h.Node == nil || h.Group == "" {
			return nil
		}
		return []string{h.Group}
	},
)

func groupsLaunching(s *snapshot.Snapshot, h *hosts.Host, zone string) (groups []string) {
	var pools []*kube.NodePool
	switch {
	case h.Compute == hosts.AutoMode:
		pool, _ := kube.NodePools.Find(s, h.Group)
		pools = append(pools, pool)
	case h.Class != nil:
		pools = karpenter.PoolsOf(s, h.Class)
	case !isOff(s, h.Group):
		return []string{h.Group}
	}
	for _, pool := range pools {
		if karpenter.Allows(pool, corev1.LabelTopologyZone, zone) {
			groups = append(groups, pool.Name)
		}
	}
	return groups
}

func isOff(s *snapshot.Snapshot, name string) bool {
	group, ok := aws.ScalingGroups.Find(s, name)
	return ok && group.Size.Max == 0 // a managed group's maximum is at least 1
}
