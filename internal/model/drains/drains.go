// Package drains works out which nodes a change drains, and which of their pods the API server will never evict.
//
// It mirrors pkg/controller/disruption and pkg/registry/core/pod/storage/eviction.go of Kubernetes 1.34.
package drains

import (
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/followers"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{followers.Needs, kube.Budgets, kube.StatefulSets}

// A Drainer is what asks for the evictions. Its text is how findings speak of it.
type Drainer string

// The values of Drainer.
const (
	EKS       Drainer = "EKS"
	Karpenter Drainer = "Karpenter"
	Kops      Drainer = "kops"
	Kubectl   Drainer = "kubectl drain"
)

// A Drain is one that waits for the budgets.
type Drain struct {
	By Drainer
	// Cause shows what has the node drained.
	Cause fact.Evidence
}

// IsAhead reports whether an upgrade or a plan may drain any node.
func IsAhead(s *snapshot.Snapshot) bool {
	if rolled := rolledGroups(s); rolled.Gap() != nil || len(rolled.Or(nil)) > 0 {
		return true
	}
	u, isUpgraded := kube.UpgradeOf(s)
	mayMove := func(node *kube.Node) bool { return !kube.UpgradedKubelet(s, node.Subject()).IsAbsent() }
	return isUpgraded && u.NodesMoved && (kube.Nodes.Incomplete(s) != nil || kube.Nodes.Any(s, mayMove))
}

// A rolledGroup is a managed node group whose machines a plan replaces.
type rolledGroup struct {
	terraform.Touched
	resource *terraform.Managed
}

var rolledGroups = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[map[string]rolledGroup] {
	rolled := map[string]rolledGroup{}
	for _, plan := range iac.Changing(s) {
		for _, r := range plan.Resources {
			group, isGroup := snapshot.WholeIn[*aws.NodeGroup](r.Before)
			if !isGroup || r.Action != terraform.Update {
				continue
			}
			touched, gap := iac.TouchedNamed(s, r.Type, group.Cluster+":"+group.ID).Unpack()
			if gap != nil {
				return fact.Unknown[map[string]rolledGroup](gap)
			} else if touched.Drains != "" {
				rolled[group.ID] = rolledGroup{touched, r}
			}
		}
	}
	return fact.Of(rolled)
})

// of returns a node's drain. It is absent if there is none, or if that is forced.
func of(s *snapshot.Snapshot, node *kube.Node) fact.Fact[Drain] {
	none := fact.Absent[Drain](node.From)
	if node.Deleting {
		return none
	}
	groupName, poolName := node.Labels["eks.amazonaws.com/nodegroup"], node.Labels["karpenter.sh/nodepool"]
	rolled, gap := rolledGroups(s).Unpack()
	if gap != nil && groupName != "" {
		return fact.Unknown[Drain](gap)
	}
	group, isRolled := rolled[groupName]
	if isRolled && group.Forces {
		return none
	} else if isRolled {
		r := group.resource
		return fact.Of(Drain{EKS, fact.Shows("the plan changes", group.Drains+" of "+r.Address, r.From).About(r.Subject())})
	}
	upgraded := kube.UpgradedKubelet(s, node.Subject())
	return fact.Then(upgraded, func(k kube.Kubelet) fact.Fact[Drain] {
		u, _ := kube.UpgradeOf(s)
		drain := Drain{Kubectl, fact.Shows("its node is drained for", "Kubernetes "+compat.Name(k.Minor), upgraded.From())}
		switch {
		case u.Installer == kube.ByKops:
			drain.By = Kops
		case poolName != "":
			drain.By = Karpenter
			forces := fact.Then(kube.NodePools.Require(s, poolName), func(pool *kube.NodePool) fact.Fact[bool] {
				return pool.HasGracePeriod.Fact(pool.From)
			})
			if forces.Is(true) {
				return none
			} else if forces.Gap() != nil {
				return fact.Unknown[Drain](forces.Gap())
			}
		case groupName != "":
			drain.By = EKS
		}
		return fact.Of(drain)
	})
}

// OfPod returns the drain of a pod's node.
func OfPod(s *snapshot.Snapshot, pod *kube.Pod) fact.Fact[Drain] {
	if pod.Node == "" {
		return ofAnyNode(s)
	}
	return fact.Then(kube.Nodes.Require(s, pod.Node), func(node *kube.Node) fact.Fact[Drain] { return of(s, node) })
}

// ofAnyNode returns the drain that a pod meets wherever it is placed. It is unknown if that depends on the node.
var ofAnyNode = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[Drain] {
	nodes, gap := kube.Nodes.All(s).Unpack()
	if gap != nil {
		return fact.Unknown[Drain](gap)
	}
	common := fact.Absent[Drain](fact.Origin{})
	for i, node := range nodes {
		drain := of(s, node)
		if drain.Gap() != nil || (i > 0 && drain.IsKnown() != common.IsKnown()) {
			return fact.Unknown[Drain](fact.FirstGap(drain.Gap(),
				fact.Need("the nodes of pods that have yet to be placed", "check again once they run")))
		}
		common = drain
	}
	return common
})
