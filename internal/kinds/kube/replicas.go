package kube

import (
	"maps"
	"reflect"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Replicas lets the pods of one list use the same memory for what they have in common, which saves a fifth of a large
// cluster's. It holds the last pod of each owner. What pods share is never changed.
type Replicas map[subject.Ref]*Pod

// Share passes over a record that is no pod.
func (r Replicas) Share(record snapshot.Record) {
	pod, ok := record.(*Pod)
	if !ok {
		return
	}
	key := subject.Ref{Type: pod.Owner.Type, Namespace: pod.Namespace, Name: pod.Owner.Name}
	if last := r[key]; last != nil {
		pod.Namespace = last.Namespace
		pod.Owner = last.Owner
		if maps.Equal(pod.Labels, last.Labels) {
			pod.Labels = last.Labels
		}
		if reflect.DeepEqual(pod.Containers, last.Containers) {
			pod.Containers = last.Containers
		}
	}
	r[key] = pod
}
