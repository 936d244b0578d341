package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func convertTaints(in []corev1.Taint) (taints []snapshot.Taint) {
	for _, taint := range in {
		taints = append(taints, snapshot.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
	}
	return taints
}

func resourcesOf(list corev1.ResourceList) (r snapshot.Resources) {
	for name, quantity := range list {
		switch name {
		case corev1.ResourceCPU:
			r.CPU = quantity.MilliValue()
		case corev1.ResourceMemory:
			r.Memory = quantity.Value()
		case corev1.ResourceEphemeralStorage:
			r.Storage = quantity.Value()
		case corev1.ResourcePods:
			r.Pods = quantity.Value()
		default:
			if r.Other == nil {
				r.Other = map[string]int64{}
			}
			r.Other[string(name)] = quantity.Value()
		}
	}
	return r
}

// requestsOf adds up a pod's requests as the scheduler does, with init containers, sidecars and overhead.
func requestsOf(spec *corev1.PodSpec) (requests snapshot.Resources) {
	if len(spec.InitContainers)+len(spec.Overhead) > 0 || spec.Resources != nil {
		requests = resourcesOf(resourcehelper.PodRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{}))
	} else { // the same, without the maps that the helper makes for each of many pods
		for i := range spec.Containers {
			requests = requests.Plus(resourcesOf(spec.Containers[i].Resources.Requests))
		}
	}
	requests.Pods = 1
	return requests
}

func placementOf(spec *corev1.PodSpec) snapshot.Placement {
	placement, affinity := snapshot.Placement{Selector: spec.NodeSelector, Tolerations: spec.Tolerations}, cmp.Or(spec.Affinity, &corev1.Affinity{})
	if affinity.NodeAffinity != nil {
		placement.Required = affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	isHard := func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule }
	hasHostPort := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
	}
	placement.Entangled = slices.ContainsFunc(spec.TopologySpreadConstraints, isHard) || slices.ContainsFunc(spec.Containers, hasHostPort) ||
		(affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0) ||
		(affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0)
	return placement
}

func accountOf(spec *corev1.PodSpec) string { return cmp.Or(spec.ServiceAccountName, "default") }

func addVolumes(pod *snapshot.Pod, volumes []corev1.Volume) {
	for i := range volumes {
		switch v := &volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			pod.Claims = append(pod.Claims, pod.Namespace+"/"+v.PersistentVolumeClaim.ClaimName)
		case v.Ephemeral != nil:
			pod.Claims = append(pod.Claims, pod.Key()+"-"+v.Name)
		case v.Name == "aws-iam-token" && v.Projected != nil && len(v.Projected.Sources) > 0 && v.Projected.Sources[0].ServiceAccountToken != nil:
			pod.Audience = v.Projected.Sources[0].ServiceAccountToken.Audience
		}
	}
}
