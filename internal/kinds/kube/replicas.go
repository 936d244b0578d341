package kube

import (
	"maps"
	"reflect"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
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
		if own := keptSettings(pod.Settings); own != nil && reflect.DeepEqual(own, keptSettings(last.Settings)) {
			pod.Settings = last.Settings
		}
	}
	r[key] = pod
}

// replicaOptions decodes the larger parts of a pod's spec once for all the objects in one batch. Replicas stand
// together in a list, and have them in common. The values are shared, so a conversion may not change them.
func replicaOptions() json.Options {
	return json.JoinOptions(lenient.Syntax, json.WithUnmarshalers(json.JoinUnmarshalers(
		decodeOnce[[]corev1.Container](), decodeOnce[[]corev1.Toleration](), decodeOnce[corev1.ProjectedVolumeSource](),
		decodeOnce[[]metav1.OwnerReference](), json.UnmarshalFunc(decodeTime),
	)))
}

func decodeOnce[T any]() *json.Unmarshalers {
	decoded := map[string]T{}
	return json.UnmarshalFunc(func(raw []byte, into *T) (err error) {
		value, ok := decoded[string(raw)]
		if !ok {
			if err = json.Unmarshal(raw, &value, lenient.Syntax); err == nil {
				decoded[string(raw)] = value
			}
		}
		*into = value
		return err
	})
}

// decodeTime does what metav1.Time does, without starting a second decoder for each of a pod's many times.
func decodeTime(raw []byte, into *metav1.Time) error {
	err := into.Time.UnmarshalJSON(raw)
	if !into.IsZero() {
		into.Time = into.Local()
	}
	return err
}
