package paths

import (
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// hostPolicySteps has one step if the end is nodes, or pods on their network, and a host policy may apply to any of them.
func hostPolicySteps(s *snapshot.Snapshot, e *End) []Step {
	if e.peer.Pod != nil || e.machine == nil || (e.peer.Node == "" && !e.machine.Next) || !netpolicy.MayHaveHostPolicies(s) {
		return nil
	}
	for _, m := range e.members {
		if gap := netpolicy.HostPolicyGap(s, m.node); gap != nil {
			return []Step{lacking("host policy", gap)}
		}
	}
	return nil
}
