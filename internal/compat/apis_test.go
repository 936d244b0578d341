package compat

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

var update = flag.Bool("update", false, "write apis_generated.go again")

type lifecycle interface {
	APILifecycleIntroduced() (major, minor int)
	APILifecycleDeprecated() (major, minor int)
	APILifecycleRemoved() (major, minor int)
}

// generateAPIs lists the betas that people can write. An alpha may go sooner than its type says.
func generateAPIs() string {
	var lines []string
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		object := reflect.New(goType).Interface()
		life, isPrerelease := object.(lifecycle)
		_, hasMetadata := goType.FieldByName("ObjectMeta")
		if !isPrerelease || !hasMetadata || !strings.Contains(gvk.Version, "beta") || gvk.Kind == "Scale" ||
			gvk.Kind == "Eviction" {
			continue
		}
		replacement := ""
		if named, ok := object.(interface {
			APILifecycleReplacement() schema.GroupVersionKind
		}); ok {
			replacement = named.APILifecycleReplacement().GroupVersion().String()
		} else if stable := (schema.GroupVersion{Group: gvk.Group, Version: "v1"}); scheme.Scheme.Recognizes(stable.WithKind(gvk.Kind)) {
			replacement = stable.String()
		}
		_, introduced := life.APILifecycleIntroduced()
		_, deprecated := life.APILifecycleDeprecated()
		_, removed := life.APILifecycleRemoved()
		lines = append(lines, fmt.Sprintf("\t{%q, %q, %d, %d, %d, %q},\n",
			gvk.GroupVersion(), gvk.Kind, introduced, deprecated, removed, replacement))
	}
	slices.Sort(lines)
	return "// Code generated from k8s.io/api by go test ./internal/compat -update. DO NOT EDIT.\n\npackage compat\n\n" +
		"var generatedAPIs = []OldAPI{\n" + strings.Join(lines, "") + "}\n"
}

func TestGeneratedAPIsAreCurrent(t *testing.T) {
	const file = "apis_generated.go"
	if *update {
		if err := os.WriteFile(file, []byte(generateAPIs()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(file); err != nil || string(text) != generateAPIs() {
		t.Errorf("%s is stale (%v); run go test ./internal/compat -update", file, err)
	}
}

// A newer k8s.io/api drops old types, which then have to move into droppedAPIs.
func TestKnownRemovalsStay(t *testing.T) {
	for name, want := range map[string]int{
		"extensions/v1beta1 Deployment":                                  16,
		"extensions/v1beta1 Ingress":                                     22,
		"rbac.authorization.k8s.io/v1beta1 Role":                         22,
		"batch/v1beta1 CronJob":                                          25,
		"policy/v1beta1 PodDisruptionBudget":                             25,
		"autoscaling/v2beta2 HorizontalPodAutoscaler":                    26,
		"storage.k8s.io/v1beta1 CSIStorageCapacity":                      27,
		"flowcontrol.apiserver.k8s.io/v1beta2 FlowSchema":                29,
		"flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema":                32,
		"admissionregistration.k8s.io/v1beta1 ValidatingAdmissionPolicy": 34,
		"networking.k8s.io/v1beta1 ServiceCIDR":                          37,
	} {
		version, kind, _ := strings.Cut(name, " ")
		if api, _ := FindAPI(version, kind); api.Removed != want {
			t.Errorf("%s goes in %d, want %d", name, api.Removed, want)
		}
	}
	for _, api := range droppedAPIs {
		if slices.ContainsFunc(generatedAPIs, func(g OldAPI) bool { return g.Version == api.Version && g.Kind == api.Kind }) {
			t.Errorf("%s %s is listed twice", api.Version, api.Kind)
		}
	}
}

func TestEveryKindThatLosesADefaultVersionIsTracked(t *testing.T) {
	writtenByControllers := []string{"CSIStorageCapacity", "EndpointSlice", "Event"}
	for _, api := range OldAPIs {
		_, isTracked := FindTracked(api.Kind)
		if api.IsOnByDefault() && api.Removed > LastMassRemoval && !isTracked &&
			!slices.Contains(writtenByControllers, api.Kind) {
			t.Errorf("%s %s is not tracked", api.Version, api.Kind)
		}
	}
}

func TestSuccessorIsStillServed(t *testing.T) {
	old, _ := FindAPI("flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema")
	for minor, want := range map[int]string{26: "v1beta3", 32: "v1"} {
		if got := old.Successor(minor); got != "flowcontrol.apiserver.k8s.io/"+want {
			t.Errorf("on 1.%d: got %s, want %s", minor, got, want)
		}
	}
	if VersionsThatGo("argoproj.io/v1alpha1", "CronJob") != nil || VersionsThatGo("apps/v1", "Deployment") == nil {
		t.Error("a kind is not told from another group's namesake")
	}
}

func TestRangesAreInOrder(t *testing.T) {
	for _, c := range Controllers {
		if !slices.IsSortedFunc(c.Ranges, func(a, b Range) int { return slices.Compare(a.From, b.From) }) {
			t.Errorf("the ranges of %s are out of order", c.Source.Facts)
		}
		if c.Ranges != nil && c.Source.Newest != fmt.Sprintf("%d.%d", c.Newest[0], c.Newest[1]) {
			t.Errorf("the source of %s covers %s, and the table %v", c.Source.Facts, c.Source.Newest, c.Newest)
		}
	}
	if _, ok := StandardSupportEnds(newestWithSupportDate); !ok {
		t.Error("a date of support is missing")
	}
}
