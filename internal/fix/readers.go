package fix

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
)

// readers are the checks whose verdicts depend on a fact.
type readers struct {
	checks []string
	// isShared is set if the fact bears on any of their subjects, and not only on those of the finding.
	isShared bool
}

const (
	placing   = "lb-zone-missing lb-subnet-discovery lb-public-in-private-subnet lb-internal-in-public-subnet "
	filtering = "lb-target-blocked node-to-node-blocked webhook-unreachable api-unreachable-from-nodes node-no-egress"
)

// Checks declare the kinds that they need, which is too coarse here: all of them need subnets, and few their tags.
// A test compares this with the verdicts that each edit changes.
func readersOf(e edit.Edit) readers {
	shared := func(names string) readers { return readers{strings.Fields(names), true} }
	own := func(names string) readers { return readers{strings.Fields(names), false} }
	switch {
	case e.Type() == "subnet":
		return shared(placing + "shared-subnet-deletable karpenter-selector-mismatch")
	case e.Kind == edit.Tag:
		return shared("sg-cluster-tag-ambiguous karpenter-selector-mismatch")
	case e.Kind == edit.Rule:
		return shared(filtering)
	case e.Kind == edit.GroupTag:
		return shared("autoscaler-group-invisible volume-zone-stranded")
	case e.Kind == edit.VPCAttribute:
		return shared("vpc-dns-disabled")
	case e.Type() == "storageclass":
		return shared("volume-binds-early storage-class-missing csi-driver-missing")
	case e.Kind == edit.SolverClass:
		return shared("acme-challenge-blocked")
	case e.Kind == edit.ProxyName:
		return shared("kube-proxy-name-mismatch")
	case e.Kind == edit.AccessEntry, e.Kind == edit.AuthLine:
		return own("node-role-unmapped node-name-mismatch windows-node-unprepared")
	case e.Kind == edit.Server, e.Kind == edit.Restart:
		return own("api-address-mismatch api-cert-name-missing")
	case e.Kind == edit.Resync:
		return own(placing)
	case e.Kind == edit.Annotation:
		return own(placing + "lb-annotation-ignored lb-unowned lb-target-type-mismatch lb-health-check-mismatch ingress-group-conflict " +
			"sg-cluster-tag-ambiguous lb-target-blocked node-to-node-blocked")
	}
	return own("cluster-dns-mismatch")
}
