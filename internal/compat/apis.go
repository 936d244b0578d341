package compat

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// APISource is that of OldAPIs.
var APISource = Source{"API versions that go", "k8s.io/api, and the deprecation guide", Name(Newest)}

// An OldAPI is a version of a kind that Kubernetes has stopped serving, or is going to.
type OldAPI struct {
	Version, Kind string
	// Introduced is the first minor version that serves it, and Removed the first that does not.
	Introduced, Deprecated, Removed int
	// Replacement is the version to use in its place, or "" if there is none.
	Replacement string
}

// droppedAPIs are those whose Go types k8s.io/api no longer has, or never had.
var droppedAPIs = []OldAPI{
	{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", 7, 16, 22, "apiextensions.k8s.io/v1"},
	{"apiregistration.k8s.io/v1beta1", "APIService", 7, 19, 22, "apiregistration.k8s.io/v1"},
	{"autoscaling/v2beta1", "HorizontalPodAutoscaler", 8, 22, 25, "autoscaling/v2"},
	{"autoscaling/v2beta2", "HorizontalPodAutoscaler", 12, 23, 26, "autoscaling/v2"},
	{"extensions/v1beta1", "PodSecurityPolicy", 2, 11, 16, ""},
	{"policy/v1beta1", "PodSecurityPolicy", 10, 21, 25, ""},
}

// OldAPIs holds all of them.
var OldAPIs = slices.Concat(generatedAPIs, droppedAPIs)

var oldAPIsByKind = xslices.GroupBy(OldAPIs, func(api OldAPI) string { return api.Kind })

// FindAPI returns the entry for a version of a kind, if that is one which goes.
func FindAPI(version, kind string) (OldAPI, bool) {
	return xslices.Find(oldAPIsByKind[kind], func(api OldAPI) bool { return api.Version == version })
}

// VersionsThatGo returns the entries of the kind that an object of some version has. Another group's namesake has none.
func VersionsThatGo(version, kind string) []OldAPI {
	all := oldAPIsByKind[kind]
	isOfGroup := func(api OldAPI) bool {
		return groupOf(api.Version) == groupOf(version) || (api.Replacement != "" && groupOf(api.Replacement) == groupOf(version))
	}
	if slices.ContainsFunc(all, isOfGroup) {
		return all
	}
	return nil
}

func groupOf(version string) string {
	group, _, _ := strings.Cut(version, "/")
	return group
}

// Successor returns the version to write for a cluster of the minor version, or "" if the kind has none.
// Where the named replacement goes too, it is that one's.
func (api OldAPI) Successor(minor int) string {
	if next, goesToo := FindAPI(api.Replacement, api.Kind); goesToo && next.Removed <= minor {
		return next.Successor(minor)
	}
	return api.Replacement
}

// IsOnByDefault reports whether clusters serve it without being told to. Since 1.24 only further betas of such a kind are.
func (api OldAPI) IsOnByDefault() bool {
	const firstWithBetasOff = 24
	return slices.ContainsFunc(oldAPIsByKind[api.Kind], func(other OldAPI) bool {
		return other.Introduced < firstWithBetasOff && groupOf(other.Version) == groupOf(api.Version)
	})
}

// LastMassRemoval is the minor version that took the betas of some twenty kinds. Later ones take few, which Tracked lists.
const LastMassRemoval = 22

// A TrackedKind is one whose objects people write, and that loses a version after LastMassRemoval which was on by default.
type TrackedKind struct {
	Kind, Plural string
	Namespaced   bool
}

// Tracked lists them. An upgrade past such a version is unknown until it is seen who wrote each object.
var Tracked = []TrackedKind{
	{"CronJob", "cronjobs", true},
	{"FlowSchema", "flowschemas", false},
	{"HorizontalPodAutoscaler", "horizontalpodautoscalers", true},
	{"PodDisruptionBudget", "poddisruptionbudgets", true},
	{"PodSecurityPolicy", "podsecuritypolicies", false},
	{"PriorityLevelConfiguration", "prioritylevelconfigurations", false},
	{"RuntimeClass", "runtimeclasses", false},
}

// FindTracked returns the tracked kind with the name or the plural.
func FindTracked(name string) (TrackedKind, bool) {
	return xslices.Find(Tracked, func(t TrackedKind) bool { return t.Kind == name || t.Plural == name })
}

// LosesVersion reports whether the kind loses one that is on by default, after one minor version and up to another.
func (t TrackedKind) LosesVersion(after, upTo int) bool {
	return slices.ContainsFunc(oldAPIsByKind[t.Kind], func(api OldAPI) bool {
		return api.IsOnByDefault() && after < api.Removed && api.Removed <= upTo
	})
}
