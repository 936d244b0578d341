package pulls

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// addNextNodes notes what a group's next node pulls before it is of any use: the images of the DaemonSets.
func (l *lister) addNextNodes() {
	for _, h := range hosts.All(l.s) {
		if !h.Next || !launches(l.s, h) {
			continue
		}
		actors := access.OfHosts(l.s, h)
		for _, set := range kube.DaemonSets.Seen(l.s) {
			pod := access.Next(l.s, kube.DaemonSets.Ref(set.Key()), set)
			if l.mayPull(pod) && runsOnNext(l.s, set, h) {
				l.add(h.Subject, pod, actors, nil)
			}
		}
	}
}

func launches(s *snapshot.Snapshot, h *hosts.Host) bool {
	if h.Class != nil {
		return len(karpenter.PoolsOf(s, h.Class)) > 0
	}
	group, isRead := aws.ScalingGroups.Find(s, h.Group)
	return h.Subject == aws.NodeGroups.Ref(h.Group) && (!isRead || group.Size.Max > 0)
}

var nodesByLauncher = snapshot.Index(hosts.All, func(h *hosts.Host) subject.Ref {
	switch {
	case h.Node == nil:
		return subject.Ref{}
	case h.Class != nil:
		return kube.NodeClasses.Ref(h.Class.Name)
	}
	return aws.NodeGroups.Ref(h.Group)
})

// runsOnNext reports whether a DaemonSet is sure to have a pod on a group's next node: it has on any node at all, or on one
// of the group's present ones.
func runsOnNext(s *snapshot.Snapshot, set *kube.Workload, next *hosts.Host) bool {
	present := nodesByLauncher(s, next.Subject)
	if len(present) > 0 {
		return slices.ContainsFunc(present, func(h *hosts.Host) bool { return placement.RunsOn(set, h.Node) })
	}
	system := "linux"
	if next.IsWindows() {
		system = "windows"
	}
	isOnAny := func(architecture string) bool {
		return placement.RunsOn(set, &kube.Node{
			Meta:   kube.Meta{Labels: map[string]string{corev1.LabelOSStable: system, corev1.LabelArchStable: architecture}},
			Taints: []kube.Taint{{Key: "any", Effect: string(corev1.TaintEffectNoSchedule)}},
		})
	}
	return isOnAny("amd64") && isOnAny("arm64") && !shunsSome(set.Placement)
}

// shunsSome reports whether an affinity looks at a label that a group's nodes may or may not get.
func shunsSome(p kube.Placement) bool {
	if p.Required == nil {
		return false
	}
	plain := []string{corev1.LabelOSStable, corev1.LabelArchStable, "eks.amazonaws.com/compute-type"}
	all := xslices.FlatMap(p.Required.NodeSelectorTerms, func(t corev1.NodeSelectorTerm) []corev1.NodeSelectorRequirement {
		return t.MatchExpressions
	})
	return slices.ContainsFunc(all, func(r corev1.NodeSelectorRequirement) bool { return !slices.Contains(plain, r.Key) })
}
