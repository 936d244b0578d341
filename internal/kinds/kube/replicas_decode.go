package kube

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// A listDecoder decodes the objects of a list in turn. Replicas stand together there, so it decodes only once the larger
// parts that a pod has in common with the pod before it. The values are shared, so a conversion may not change them.
type listDecoder struct {
	podOptions json.Options
	// pod is used again for each. A conversion may keep no pointer into it, into its volumes or into its conditions.
	pod corev1.Pod

	containers             recent[corev1.PodSpec]
	rawContainers, rawRest []byte
}

func newListDecoder() *listDecoder {
	return &listDecoder{podOptions: json.JoinOptions(lenient.Syntax, json.WithUnmarshalers(json.JoinUnmarshalers(
		decodeOnce[[]corev1.Container](), decodeOnce[[]corev1.Toleration](), decodeOnce[corev1.ProjectedVolumeSource](),
		decodeOnce[[]metav1.OwnerReference](), decodeMapOnce(), json.UnmarshalFunc(decodeTime),
	)))}
}

var listOptions = json.JoinOptions(lenient.Syntax, json.WithUnmarshalers(json.UnmarshalFunc(decodeTime)))

// clearPod keeps the memory of the lists that no two pods have in common.
func (d *listDecoder) clearPod() {
	volumes, conditions := d.pod.Spec.Volumes[:0], d.pod.Status.Conditions[:0]
	d.pod = corev1.Pod{}
	d.pod.Spec.Volumes, d.pod.Status.Conditions = volumes, conditions
}

var podType = reflect.TypeFor[corev1.Pod]()

// fromJSON returns a pointer to an object of the type, which is valid until the next call.
func (d *listDecoder) fromJSON(t reflect.Type, raw []byte) (any, error) {
	if t != podType {
		object := reflect.New(t).Interface()
		return object, json.Unmarshal(raw, object, listOptions)
	}
	d.clearPod()
	return &d.pod, json.Unmarshal(raw, &d.pod, d.podOptions)
}

// fromProtobuf is like fromJSON. The decoder may be nil.
func (d *listDecoder) fromProtobuf(t reflect.Type, raw []byte) (any, error) {
	if d != nil && t == podType {
		return d.podFromProtobuf(raw)
	}
	object := reflect.New(t).Interface().(interface{ Unmarshal([]byte) error })
	return object, object.Unmarshal(raw)
}

// podFromProtobuf relies on a message being the sum of its fields, which can be decoded apart.
func (d *listDecoder) podFromProtobuf(raw []byte) (*corev1.Pod, error) {
	const specField = 2
	d.clearPod()
	d.rawContainers, d.rawRest = d.rawContainers[:0], d.rawRest[:0]
	for len(raw) > 0 {
		number, wireType, length := protowire.ConsumeField(raw)
		if length < 0 {
			return nil, protowire.ParseError(length)
		}
		var err error
		if number == specField && wireType == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(raw)
			spec, _ := protowire.ConsumeBytes(raw[tag:])
			err = d.divideSpec(spec)
		} else {
			err = d.pod.Unmarshal(raw[:length])
		}
		if err != nil {
			return nil, err
		}
		raw = raw[length:]
	}
	shared, err := d.containers.decode(
		d.rawContainers,
		func(raw []byte, into *corev1.PodSpec) error { return into.Unmarshal(raw) },
	)
	if err != nil {
		return nil, err
	}
	d.pod.Spec.InitContainers, d.pod.Spec.Containers = shared.InitContainers, shared.Containers
	return &d.pod, d.pod.Spec.Unmarshal(d.rawRest)
}

// divideSpec sets the containers apart from the other fields.
func (d *listDecoder) divideSpec(spec []byte) error {
	const containersField, initContainersField = 2, 20
	for len(spec) > 0 {
		number, _, length := protowire.ConsumeField(spec)
		switch {
		case length < 0:
			return protowire.ParseError(length)
		case number == containersField || number == initContainersField:
			d.rawContainers = append(d.rawContainers, spec[:length]...)
		default:
			d.rawRest = append(d.rawRest, spec[:length]...)
		}
		spec = spec[length:]
	}
	return nil
}

// recent holds the last few values of a type, with their encodings. One pod has several, such as its labels and annotations.
type recent[T any] struct {
	raws   [4][]byte
	values [4]T
	oldest int
}

func (r *recent[T]) decode(raw []byte, unmarshal func([]byte, *T) error) (T, error) {
	for i := range r.raws {
		if len(raw) > 0 && bytes.Equal(r.raws[i], raw) {
			return r.values[i], nil
		}
	}
	var value T
	err := unmarshal(raw, &value)
	// A decoded value can be a hundred times its text, so a long one is not held on to.
	const longest = 32 << 10
	if err == nil && len(raw) <= longest {
		r.raws[r.oldest], r.values[r.oldest] = append(r.raws[r.oldest][:0], raw...), value
		r.oldest = (r.oldest + 1) % len(r.raws)
	}
	return value, err
}

func unmarshalPart[T any](raw []byte, into *T) error {
	return json.Unmarshal(raw, into, lenient.Syntax)
}

func decodeOnce[T any]() *json.Unmarshalers {
	var last recent[T]
	return json.UnmarshalFunc(func(raw []byte, into *T) (err error) {
		*into, err = last.decode(raw, unmarshalPart)
		return err
	})
}

// errGivenTwice sends an object the slower way, on which the members of two maps with one name are joined.
var errGivenTwice = errors.New("a map is given twice")

func decodeMapOnce() *json.Unmarshalers {
	var last recent[map[string]string]
	return json.UnmarshalFunc(func(raw []byte, into *map[string]string) (err error) {
		if *into != nil {
			return errGivenTwice
		}
		*into, err = last.decode(raw, unmarshalPart)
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
