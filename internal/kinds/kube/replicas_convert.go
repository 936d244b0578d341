package kube

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// specParts are what takes longest to work out of a pod. Replicas share them, so they are never changed.
type specParts struct {
	containers []Container
	requests   Resources
	access     *PodAccess
	settings   *Settings
}

// A convertedPod is the last whose parts a goroutine has worked out, with all that they depend on.
type convertedPod struct {
	namespace           string
	isProposed          bool
	labels, annotations map[string]string
	spec                corev1.PodSpec
	parts               specParts
}

// lastConverted spares most pods that work: replicas stand together in a list.
var lastConverted = sync.Pool{New: func() any { return new(convertedPod) }}

func partsOf(in *corev1.Pod, meta Meta) specParts {
	last := lastConverted.Get().(*convertedPod)
	defer lastConverted.Put(last)
	spec := &in.Spec
	hasSameSettings := last.namespace == meta.Namespace && last.isProposed == meta.Proposed &&
		last.spec.DNSPolicy == spec.DNSPolicy &&
		areSetAlike(last.spec.InitContainers, spec.InitContainers) &&
		areSetAlike(last.spec.Containers, spec.Containers)
	if hasSameSettings && last.hasOtherPartsOf(in) {
		return last.parts
	}
	parts := specParts{convertContainers(spec, &in.ObjectMeta, meta), requestsOf(spec), accessOf(spec), last.parts.settings}
	if !hasSameSettings {
		parts.settings = settingsOf(spec, meta)
	}
	*last = convertedPod{meta.Namespace, meta.Proposed, in.Labels, in.Annotations, *spec, parts}
	return parts
}

// hasOtherPartsOf compares all that the parts besides the settings are made from. Containers that were decoded apart count as
// different, and so do those of kube-proxy, whose record says where it was read.
func (c *convertedPod) hasOtherPartsOf(in *corev1.Pod) bool {
	a, b := &c.spec, &in.Spec
	return len(b.Containers) > 0 && IsSameSlice(a.Containers, b.Containers) && IsSameSlice(a.InitContainers, b.InitContainers) &&
		len(a.Overhead)+len(b.Overhead) == 0 && a.Resources == nil && b.Resources == nil &&
		len(a.ImagePullSecrets) == len(b.ImagePullSecrets) &&
		maps.Equal(c.labels, in.Labels) && maps.Equal(c.annotations, in.Annotations) &&
		!slices.ContainsFunc(c.parts.containers, func(kept Container) bool { return kept.Proxy != nil })
}

// areSetAlike compares all that settingsOf reads of containers.
func areSetAlike(first, second []corev1.Container) bool {
	if len(first) != len(second) || IsSameSlice(first, second) {
		return len(first) == len(second)
	}
	for i := range first {
		a, b := &first[i], &second[i]
		if a.Name != b.Name || !slices.Equal(a.Command, b.Command) || !slices.Equal(a.Args, b.Args) ||
			!slices.EqualFunc(a.Env, b.Env, isSameVariable) || !reflect.DeepEqual(a.EnvFrom, b.EnvFrom) {
			return false
		}
	}
	return true
}

func isSameVariable(a, b corev1.EnvVar) bool {
	return a.Name == b.Name && a.Value == b.Value && (a.ValueFrom == b.ValueFrom || reflect.DeepEqual(a.ValueFrom, b.ValueFrom))
}
