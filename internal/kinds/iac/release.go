package iac

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var releases = snapshot.Derive(func(s *snapshot.Snapshot) []*terraform.Managed {
	return xslices.Filter(InTerraform(s), func(r *terraform.Managed) bool { return r.Type == terraform.HelmRelease })
})

var releasesBySource = snapshot.Index(releases, func(r *terraform.Managed) string { return r.From.Source })

// ReleaseAt returns the helm_release that a record comes from, on either side of a change.
func ReleaseAt(s *snapshot.Snapshot, from fact.Origin) (*terraform.Managed, bool) {
	return xslices.First(releasesBySource(s, strings.TrimSuffix(from.Source, terraform.BeforeMark)))
}

// ReleaseOf is ReleaseAt, or else returns the helm_release whose mark an observed object bears.
func ReleaseOf(s *snapshot.Snapshot, object *kube.Meta) (*terraform.Managed, bool) {
	if r, ok := ReleaseAt(s, object.From); ok {
		return r, true
	}
	return xslices.Find(releases(s), func(r *terraform.Managed) bool {
		release, ok := kube.ReleaseIn(r.Before)
		return ok && !object.Proposed && release.IsMarkedOn(object)
	})
}
