// Package placement says on which nodes a pod may run, by the scheduler's own helpers.
package placement

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Selects reports whether a node has the labels that a pod asks for.
func Selects(p kube.Placement, node *kube.Node) bool {
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		NodeSelector: p.Selector,
		Affinity: &corev1.Affinity{
			NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: p.Required},
		},
	}}
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).
		Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
	return matches // a term that does not parse matches nothing, as in the scheduler
}

// Untolerated returns the first taint that keeps a pod off a node.
func Untolerated(p kube.Placement, taints []kube.Taint) (kube.Taint, bool) {
	for _, t := range taints {
		taint := &corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
		if taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!scheduling.TolerationsTolerateTaint(klog.Logger{}, p.Tolerations, taint, true) {
			return t, true
		}
	}
	return kube.Taint{}, false
}

// RunsOn reports whether a DaemonSet puts a pod on a node. Taints that come and go with the node's state do not count.
func RunsOn(set *kube.Workload, node *kube.Node) bool {
	lasting := xslices.Without(node.Taints, func(t kube.Taint) bool { return IsTemporary(t.Key) })
	_, repelled := Untolerated(set.Placement, lasting)
	return !repelled && Selects(set.Placement, node)
}

// IsTemporary reports whether a taint is one that a controller sets for a while.
func IsTemporary(key string) bool {
	return strings.HasPrefix(key, "node.kubernetes.io/") || strings.HasPrefix(key, "node.cloudprovider.kubernetes.io/") ||
		strings.HasSuffix(key,
			"ClusterAutoscaler") || strings.HasPrefix(key, "karpenter.sh/") || strings.HasSuffix(key, "not-ready")
}
