package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Reasons for which a node is refused. Each reads on from "the node".
const (
	Elsewhere  = "is outside the volume's zone"
	Unselected = "lacks a label that the pod selects"
	Unattached = "lacks a label that the volume asks for"
)

// standardKeys holds the labels that the VolumeZone filter compares, each with the one that it falls back on.
var standardKeys = map[string]string{
	volumes.ZoneKey: volumes.ZoneKey, volumes.LegacyZoneKey: volumes.ZoneKey,
	corev1.LabelTopologyRegion: corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
}

// Refuses returns why a node will not do, whatever room it has, or "". It mirrors the scheduler's NodeUnschedulable,
// TaintToleration, NodeAffinity, VolumeBinding and VolumeZone. The scheduler asks about volumes last, which hides a wrong zone;
// here they come first.
func (d *Demand) Refuses(node *kube.Node, migrated bool) string {
	if slices.ContainsFunc(d.Ties, func(tie Tie) bool { return !tie.admits(node, migrated) }) {
		if zone := node.Zone(); zone != "" && !d.Allows(zone) {
			return Elsewhere
		}
		return Unattached
	}
	cordon := []kube.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: string(corev1.TaintEffectNoSchedule)}}
	if _, kept := Untolerated(d.Placement, cordon); kept && node.Unschedulable {
		return "is cordoned"
	}
	if taint, kept := Untolerated(d.Placement, node.Taints); kept {
		return Tainted(taint)
	}
	if !Selects(d.Placement, node) {
		return Unselected
	}
	return ""
}

// Tainted returns the reason for a taint that a pod does not tolerate.
func Tainted(t kube.Taint) string {
	return "has the taint " + (&corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}).ToString()
}

// Lacking returns the reason for a resource of which there is too little.
func Lacking(resource string) string {
	if resource == "pods" {
		return "has no room for another pod"
	}
	return "has too little " + resource
}

func (t Tie) admits(node *kube.Node, migrated bool) bool {
	affinity := t.Affinity
	if migrated && t.Translated != nil {
		affinity = t.Translated
	}
	if affinity != nil {
		nameless := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: node.Labels}}
		if matches, _ := scheduling.MatchNodeSelectorTerms(nameless, affinity); !matches {
			return false
		}
	}
	return t.labelsAgree(node.Labels)
}

func (t Tie) labelsAgree(labels map[string]string) bool {
	hasTopology, agree := false, true
	for key, standard := range standardKeys {
		value, has := labels[key]
		hasTopology = hasTopology || has
		if !has {
			value = labels[standard]
		}
		if wanted, asks := t.Labels[key]; asks && !slices.Contains(volumes.LabelValues(wanted), value) {
			agree = false
		}
	}
	return agree || !hasTopology
}

// Settled returns a copy of a node without the cordon and the taints that come and go.
func Settled(node *kube.Node) *kube.Node {
	settled := *node
	settled.Unschedulable = false
	settled.Taints = xslices.Without(node.Taints, func(t kube.Taint) bool { return IsTemporary(t.Key) })
	return &settled
}
