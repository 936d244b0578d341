// Package apiuse lists the objects that are written in API versions which Kubernetes takes away.
package apiuse

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// types holds the kinds that are read, and that have had a version which went.
var types = xslices.Filter(kube.Types(), func(t *kube.Type) bool {
	return compat.VersionsThatGo(t.Versions[0].APIs[0], t.Object) != nil
})

// Needs is what the model reads.
var Needs = slices.Concat(
	snapshot.Inputs{kube.OtherObjects},
	xslices.Map(types, func(t *kube.Type) snapshot.Input { return t.Kind }),
)

// A Use is one object in such a version.
type Use struct {
	compat.OldAPI
	Subject subject.Ref
	// IsManifest is set if it is going to be written so. Otherwise Writer last did.
	IsManifest bool
	Writer     string
	From       fact.Origin
}

// All returns those that were read.
func All(s *snapshot.Snapshot) (all []Use) {
	add := func(use *kube.APIUse, kind string, ref subject.Ref, isManifest bool, from fact.Origin) {
		if use == nil {
			return
		}
		if api, goes := compat.FindAPI(use.Version, kind); goes {
			all = append(all, Use{api, ref, isManifest, use.Writer, from})
		}
	}
	for _, t := range types {
		for _, record := range s.Records(t.Kind) {
			meta := record.(kube.Object).Metadata()
			add(meta.API.Fact(meta.From).Or(nil), t.Object, t.Kind.Ref(meta.Key()), meta.Proposed, meta.From)
		}
	}
	for _, o := range kube.OtherObjects.Seen(s) {
		add(o.API, o.Kind, o.Subject(), o.Proposed, o.From)
	}
	return all
}

// Untold returns the objects of a kind that do not tell who wrote them, and whether a list shows that there are no others.
func Untold(s *snapshot.Snapshot, kind compat.TrackedKind) (untold subject.Refs, unlisted *fact.Gap) {
	t := kube.TypeNamed(kind.Kind)
	if t == nil {
		for _, o := range kube.OtherObjects.SeenIn(s, kind.Kind) {
			if o.API == nil {
				untold = append(untold, o.Subject())
			}
		}
		if kube.OtherObjects.In(s, kind.Kind).Gap() != nil {
			unlisted = WritersGap(kind)
		}
		return untold, unlisted
	}
	for _, record := range s.Records(t.Kind) {
		if meta := record.(kube.Object).Metadata(); meta.API.Fact(meta.From).Gap() != nil {
			untold = append(untold, t.Kind.Ref(meta.Key()))
		}
	}
	return untold, s.Incomplete(t.Kind)
}

// WritersGap returns the gap for the managed fields of a kind's objects.
func WritersGap(kind compat.TrackedKind) *fact.Gap {
	return &fact.Gap{
		Needs:   "who last wrote each " + kind.Kind,
		Kubectl: kube.ListArguments(kind.Plural, kind.Namespaced, true), SaveAs: kind.Plural + ".json",
	}
}
