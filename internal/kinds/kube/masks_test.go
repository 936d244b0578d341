package kube

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Conversions look for certain words, so random text would never reach most of their branches.
var words = []string{
	"a",
	"10.0.0.1",
	"Ready",
	"PodScheduled",
	"Unschedulable",
	"True",
	"False",
	"Pending",
	"InternalIP",
	"kube-proxy",
	"--config=/a",
	"/a",
	"--cluster-name=$(a)",
	"AWS_REGION",
	"aws-iam-token",
	"Always",
	"DoNotSchedule",
	"cpu",
	"Pod",
	"helm",
	"LoadBalancer",
	"NetworkPluginNotReady",
}

func newFiller() *randfill.Filler {
	return randfill.New().RandSource(rand.NewSource(1)).NilChance(0.3).NumElements(1, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(int64(1+c.Intn(9)), resource.DecimalSI)
		},
		func(*metav1.FieldsV1, randfill.Continue) {}, func(port *intstr.IntOrString, _ randfill.Continue) { *port = intstr.FromString("a") },
	)
}

func sameWithoutMask(t *testing.T, masked *Version) {
	filler, random := newFiller(), rand.New(rand.NewSource(1))
	for range 300 {
		obj := reflect.New(masked.in).Interface().(interface{ Marshal() ([]byte, error) })
		filler.Fill(obj)
		useWords(reflect.ValueOf(obj), random)
		text, _ := json.Marshal(obj)
		message, _ := obj.Marshal()
		for format, decode := range map[string]func(*Version) (snapshot.Record, error){
			"JSON":     func(r *Version) (snapshot.Record, error) { return r.fromJSON(text, Place{}) },
			"protobuf": func(r *Version) (snapshot.Record, error) { return r.FromProtobuf(message, Place{}) },
		} {
			got, err := decode(masked)
			mask := masked.Mask
			masked.Mask = nil
			want, wantErr := decode(masked)
			masked.Mask = mask
			if err != nil || wantErr != nil {
				t.Fatal(err, wantErr)
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s as %s:\n got %+v\nwant %+v", masked.Name, format, got, want)
			}
		}
	}
}

func useWords(v reflect.Value, random *rand.Rand) {
	switch v.Kind() { //nolint:exhaustive // The others hold no text that matters.
	case reflect.String:
		if v.CanSet() {
			v.SetString(words[random.Intn(len(words))])
		}
	case reflect.Pointer:
		useWords(v.Elem(), random)
	case reflect.Slice:
		for i := range v.Len() {
			useWords(v.Index(i), random)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			useWords(field, random)
		}
	}
}

func TestMasksKeepAllThatConversionsRead(t *testing.T) {
	masked := xslices.Filter(Types(), func(t *Type) bool { return t.Mask != nil })
	if len(masked) == 0 {
		t.Fatal("no kind has a mask")
	}
	for _, kind := range masked {
		sameWithoutMask(t, kind.Versions[0])
	}
}
