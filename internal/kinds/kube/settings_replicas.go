package kube

import (
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// A parsedSpec is the last pod whose settings a goroutine has parsed.
type parsedSpec struct {
	namespace        string
	isProposed       bool
	init, containers []corev1.Container
	settings         *Settings
}

// lastParsed spares most pods the parsing, which takes as long as all else: replicas stand together in a list.
var lastParsed = sync.Pool{New: func() any { return new(parsedSpec) }}

func settingsOfReplica(spec *corev1.PodSpec, meta Meta) *Settings {
	last := lastParsed.Get().(*parsedSpec)
	defer lastParsed.Put(last)
	if last.namespace != meta.Namespace || last.isProposed != meta.Proposed ||
		!areSetAlike(last.init, spec.InitContainers) || !areSetAlike(last.containers, spec.Containers) {
		*last = parsedSpec{meta.Namespace, meta.Proposed, spec.InitContainers, spec.Containers, settingsOf(spec, meta)}
	}
	return last.settings
}

// areSetAlike compares all that settingsOf reads of containers.
func areSetAlike(first, second []corev1.Container) bool {
	if len(first) != len(second) {
		return false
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
