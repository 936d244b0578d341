package mask

import (
	"encoding/json"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var names = Of[corev1.Pod]("metadata{name} spec{containers{name args}}")

// plainly does to a decoded value what the mask does to its text.
func (m *Mask) plainly(value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = m.plainly(v[i])
		}
	case map[string]any:
		for name := range v {
			if m == nil {
				break
			}
			if inner, isKept := m.find([]byte(`"` + name + `"`)); isKept {
				v[name] = inner.plainly(v[name])
			} else {
				delete(v, name)
			}
		}
	}
	return value
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"metadata": {"uid": "}\"\\", "name" : "a"},` + "\n\t" +
			`"spec":{"containers":[{"env":[[],{}],"args":["]"]}, 1 ,null]},"status":{}}`,
		` { } `, `[{"spec":7},{"metadata":[true]}]`, `"text"`, `{"spec":{"x":-1.5e3}}`, `{"metadata":{"n\u0061me":"a"}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		var whole, got any
		if json.Unmarshal(raw, &whole) != nil {
			return
		}
		members := 0
		for range Members(raw) {
			members++
		}
		if object, _ := whole.(map[string]any); members < len(object) {
			t.Errorf("%d members of %s", members, raw)
		}
		// An escaped name is kept for the decoder to judge, so both sides are cut once more.
		if cut := names.JSON(nil, raw); json.Unmarshal(cut, &got) != nil ||
			!reflect.DeepEqual(names.plainly(got), names.plainly(whole)) {
			t.Errorf("%s became %s", raw, cut)
		}
	})
}

func TestOnlyTheNamedFieldsAreLeft(t *testing.T) {
	long := []string{string(make([]byte, 70_000))}
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "1"},
		Spec: corev1.PodSpec{
			NodeName:   "n",
			Containers: []corev1.Container{{Name: "b", Image: "c", Args: long}, {Name: "d"}},
		},
	}
	want := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "a"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "b", Args: long}, {Name: "d"}}},
	}
	var fromJSON, fromProtobuf corev1.Pod
	text, _ := json.MarshalIndent(pod, "", "    ")
	if err := json.Unmarshal(names.JSON(nil, text), &fromJSON); err != nil || !reflect.DeepEqual(fromJSON, want) {
		t.Errorf("JSON: %v, %.200v", err, fromJSON)
	}
	message, _ := pod.Marshal()
	if err := fromProtobuf.Unmarshal(names.Protobuf(nil, message)); err != nil || !reflect.DeepEqual(fromProtobuf, want) {
		t.Errorf("protobuf: %v, %.200v", err, fromProtobuf)
	}
	if err := new(corev1.Pod).Unmarshal(names.Protobuf(nil, message[:len(message)/2])); err == nil {
		t.Error("half a message passes for a whole one")
	}
}
