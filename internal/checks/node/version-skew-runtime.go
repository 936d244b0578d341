package node

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// judgeRuntime has no verdict on a node that is replaced, since its image brings the runtime.
func judgeRuntime(s *snapshot.Snapshot, node *kube.Node) check.Verdict {
	runtime, version := node.Runtime.Fact(node.From).Or(""), kube.KubeletVersion(s, node)
	minor, isKnown := controllers.ParseVersion(version.Or("")).Minor()
	upgraded, hasMoved := kube.UpgradedKubelet(s, node.Subject()).Get()
	if !isKnown || minor < compat.Containerd1UnsupportedIn || !strings.HasPrefix(runtime, "containerd://1.") ||
		(hasMoved && !upgraded.InPlace) || node.Deleting {
		return check.Skip()
	}
	last := compat.Name(compat.Containerd1UnsupportedIn - 1)
	fault := check.Fault{
		Cause:    "containerd 1",
		Severity: check.Note,
		Summary:  "These nodes run containerd 1, whose support ends with Kubernetes " + last + ".",
		Examples: fact.EvidenceList{
			fact.Shows(
				"runtime of node "+node.Name,
				runtime,
				node.From,
			),
			fact.Shows("its kubelet", version.Or(""), version.From()),
		},
		Why: "Up to " + compat.Name(compat.Newest) + " the kubelet still starts on it. A later one is going to ask the runtime " +
			"for its cgroup driver, which only containerd 2 tells.",
		Remedy: check.Do("Install containerd 2 on the nodes, or give them an image that has it."),
	}
	if controllers.IsEKS(s).Is(true) {
		fault.Severity, fault.Why = check.Warning, "EKS asks for containerd 2. "+fault.Why
	}
	return check.Fail(fault).About(node.Subject())
}
