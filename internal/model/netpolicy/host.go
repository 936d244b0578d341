package netpolicy

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// MayHaveHostPolicies reports whether HostPolicyGap can be set for any node.
var MayHaveHostPolicies = snapshot.Derive(func(s *snapshot.Snapshot) bool { return HostPolicyGap(s, "") != nil })

// HostPolicyGap is nil unless one of Cilium's host policies may apply to a node's own traffic. They are not modelled.
// A node that was not read, such as "", may have any labels.
var HostPolicyGap = snapshot.DeriveBy(func(s *snapshot.Snapshot, name string) *fact.Gap {
	node, isRead := kube.Nodes.Find(s, name)
	enforcers := installed(s)
	if isRead {
		enforcers = sites(s).byNode[name].enforcers
	}
	cilium := slices.IndexFunc(enforcers, func(e *enforcer) bool {
		isUnseen := e.software == kube.OtherCNI && e.set == nil
		return (e.software == kube.Cilium || isUnseen) && !e.runs.Is(false)
	})
	if cilium < 0 {
		return nil
	}
	selects := func(text string) bool {
		selector, err := labels.Parse(text)
		return err != nil || !isRead || selector.Matches(labels.Set(node.Labels))
	}
	for _, policy := range kube.CiliumClusterPolicies.Seen(s) {
		selectors, gap := policy.Nodes.Fact(policy.From).Unpack()
		if gap = fact.FirstGap(gap, policy.Unfilled(selectors...)); gap != nil {
			return gap
		}
		if slices.ContainsFunc(selectors, selects) {
			return fact.Need("what the host policy "+kube.CiliumClusterPolicies.Ref(policy.Key()).String()+
				" does, which is not modelled", "read that policy")
		}
	}
	if !enforcers[cilium].isPresent {
		return nil // nothing at all speaks for Cilium
	}
	return kube.CiliumClusterPolicies.Incomplete(s)
})
