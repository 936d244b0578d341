package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A Placement is what a pod asks of its node.
type Placement struct {
	Selector    map[string]string    `json:"Selector"`
	Required    *corev1.NodeSelector `json:"Required"`
	Tolerations []corev1.Toleration  `json:"Tolerations"`
	// Entangled is set if host ports, or rules about other pods, limit it too. Those are not modelled.
	Entangled bool `json:"Entangled"`
}

// ToleratesAll is what the DaemonSets that must run everywhere have.
var ToleratesAll = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}

func placementOf(spec *corev1.PodSpec) Placement {
	placement, affinity := Placement{
		Selector:    spec.NodeSelector,
		Tolerations: spec.Tolerations,
	}, cmp.Or(spec.Affinity, &corev1.Affinity{})
	if affinity.NodeAffinity != nil {
		placement.Required = affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	isHard := func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule }
	hasHostPort := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
	}
	placement.Entangled = slices.ContainsFunc(spec.TopologySpreadConstraints, isHard) ||
		slices.ContainsFunc(spec.Containers, hasHostPort) ||
		(affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0) ||
		(affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0)
	return placement
}
