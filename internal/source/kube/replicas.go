package kube

import (
	"bytes"
	"hash/maphash"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/memo"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
)

// Replicas stand together in a list, and most of their JSON is the same. These options
// decode such a part once. The values are shared, so a pod's conversion may not change them.
var replicaOptions = json.JoinOptions(lenient.Syntax, json.WithUnmarshalers(json.JoinUnmarshalers(
	decodedOnce[[]corev1.Container](), decodedOnce[[]corev1.Toleration](), decodedOnce[[]metav1.OwnerReference](),
	decodedOnce[map[string]string](), decodedOnce[corev1.Affinity](), decodedOnce[corev1.ProjectedVolumeSource](), json.UnmarshalFunc(decodeTime),
)))

var seed = maphash.MakeSeed()

func decodedOnce[T any]() *json.Unmarshalers {
	type decoded struct {
		raw   []byte
		value T
	}
	const slots, longest = 1024, 32 << 10
	recent := memo.New[*decoded](slots)
	return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *T) error {
		raw, err := dec.ReadValue()
		if err != nil {
			return err
		}
		hash := maphash.Bytes(seed, raw)
		if earlier := recent.Get(hash); earlier != nil && bytes.Equal(earlier.raw, raw) {
			*into = earlier.value
			return nil
		}
		var value T // a repeated name would otherwise be decoded into a shared value
		if err := json.Unmarshal(raw, &value, lenient.Syntax); err != nil {
			return err
		}
		if *into = value; len(raw) <= longest {
			recent.Put(hash, &decoded{raw.Clone(), value})
		}
		return nil
	})
}

// decodeTime does what metav1.Time does, without starting a second decoder.
func decodeTime(raw []byte, into *metav1.Time) error {
	var parsed time.Time
	if err := parsed.UnmarshalJSON(raw); err != nil {
		return err
	}
	if string(raw) != "null" {
		into.Time = parsed.Local()
	}
	return nil
}
