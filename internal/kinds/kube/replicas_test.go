package kube

import (
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
