package kube

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func TestTimesDecodeAsKubernetesDecodesThem(t *testing.T) {
	for _, raw := range []string{`"2026-03-01T10:00:00Z"`, `"2026-03-01T10:00:00.5+02:00"`, `null`, `""`, `"yesterday"`, `17`} {
		var got, want metav1.Time
		gotErr, wantErr := decodeTime([]byte(raw), &got), want.UnmarshalJSON([]byte(raw))
		if (gotErr == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %v, %v; want %v, %v", raw, got, gotErr, want, wantErr)
		}
	}
}

// nearReplicas returns pods of which each differs from the one before it in one field, and each field has its turns.
func nearReplicas() (pods []*corev1.Pod) {
	filler, random := newFiller(), rand.New(rand.NewSource(1))
	draw := func() *corev1.Pod {
		pod := new(corev1.Pod)
		filler.Fill(pod)
		useWords(reflect.ValueOf(pod), random)
		return pod
	}
	for range 12 {
		pod := draw()
		pod.Spec.Overhead, pod.Spec.Resources, pod.Spec.EphemeralContainers = nil, nil, nil
		other := draw()
		other.Labels = map[string]string{EnvoyOwnerName: "a"}
		other.Annotations = map[string]string{"inject.istio.io/templates": "gateway"}
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Image: "envoy"}, corev1.Container{Image: "auto"})
		for _, part := range []string{"ObjectMeta", "Spec"} {
			for field, value := range reflect.ValueOf(other).Elem().FieldByName(part).Fields() {
				changed := *pod
				reflect.ValueOf(&changed).Elem().FieldByName(part).FieldByName(field.Name).Set(value)
				pods = append(pods, pod, &changed)
			}
		}
	}
	return pods
}

func TestPodsOfAListDecodeAsEachDoesAlone(t *testing.T) {
	pods, version := nearReplicas(), TypeOf(Pods).Versions[0]
	for format, codec := range map[string]struct {
		encode func(*corev1.Pod) ([]byte, error)
		decode Decoder
	}{
		"JSON":     {func(pod *corev1.Pod) ([]byte, error) { return json.Marshal(pod) }, version.Decode},
		"protobuf": {(*corev1.Pod).Marshal, version.FromProtobuf},
	} {
		var got []snapshot.Record
		var raws [][]byte
		queue := Queue{Use: func(o Decoded) { got = append(got, o.Record) }}
		for line, pod := range pods {
			raw, _ := codec.encode(pod)
			raws = append(raws, raw)
			queue.AddWith(version, codec.decode, raw, Place{Origin: fact.Origin{Line: line}})
		}
		queue.Flush()
		for line, raw := range raws {
			record, err := codec.decode(raw, Place{Origin: fact.Origin{Line: line}})
			if err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(got[line], record) {
				t.Fatalf("pod %d as %s:\n got %+v\nwant %+v", line, format, got[line], record)
			}
		}
	}
}

func TestLabelsThatAreGivenTwiceAreJoined(t *testing.T) {
	var got map[string]string
	queue := Queue{Use: func(o Decoded) { got = o.Record.(*Pod).Labels }}
	queue.Add(
		TypeOf(Pods).Versions[0],
		[]byte(`{"metadata": {"name": "a", "labels": {"a": "1"}, "labels": {"b": "2"}}}`),
		Place{},
	)
	if queue.Flush(); len(got) != 2 {
		t.Errorf("the labels are %v", got)
	}
}
