package kube

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Conversions look for certain words, so random text would never reach most of their branches.
var words = []string{
	"a", "10.0.0.1", "Ready", "PodScheduled", "Unschedulable", "True", "False", "Pending", "InternalIP", "kube-proxy", "--config=/a", "/a", "--cluster-name=$(a)",
	"AWS_REGION", "aws-iam-token", "Always", "DoNotSchedule", "cpu", "Pod", "helm", "LoadBalancer", "NetworkPluginNotReady",
}

func sameWithoutMask[T any, P interface {
	object[T]
	Marshal() ([]byte, error)
}](t *testing.T, name string, convert func(P, snapshot.Meta) snapshot.Record) {
	filler := randfill.New().RandSource(rand.NewSource(1)).NilChance(0.3).NumElements(1, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(int64(1+c.Intn(9)), resource.DecimalSI)
		},
		func(*metav1.FieldsV1, randfill.Continue) {}, func(port *intstr.IntOrString, _ randfill.Continue) { *port = intstr.FromString("a") },
	)
	random, masked := rand.New(rand.NewSource(1)), LookupPlural(name)
	whole := define(&snapshot.Kind{Namespaced: masked.Kind.Namespaced}, name, convert)
	for range 300 {
		obj := P(new(T))
		filler.Fill(obj)
		useWords(reflect.ValueOf(obj), random)
		text, _ := json.Marshal(obj)
		message, _ := obj.Marshal()
		for format, decode := range map[string]func(*Resource) (snapshot.Record, error){
			"JSON":     func(r *Resource) (snapshot.Record, error) { return r.fromJSON(text, Place{}) },
			"protobuf": func(r *Resource) (snapshot.Record, error) { return r.fromProtobuf(message, Place{}) },
		} {
			got, err := decode(masked)
			want, wantErr := decode(whole)
			if err != nil || wantErr != nil {
				t.Fatal(err, wantErr)
			}
			if masked.Kind != snapshot.Services {
				want.(snapshot.Object).Metadata().Manager = nil
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s as %s:\n got %+v\nwant %+v", name, format, got, want)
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
	sameWithoutMask[corev1.Pod](t, "pods", convertPod)
	sameWithoutMask[corev1.Node](t, "nodes", convertNode)
	sameWithoutMask[corev1.Service](t, "services", convertService)
	sameWithoutMask[discoveryv1.EndpointSlice](t, "endpointslices", convertEndpointSlice)
}
