package testcheck

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/overlay"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A trial that reruns only some checks, or that fixes share, shows what a whole one of each fix would.
func (suite Suite) shortcuts(t *testing.T) {
	for _, s := range suite.all() {
		if s.UpgradeTo != "" || s.Want != check.Failed {
			continue
		}
		before := check.Predict(suite.All, s.read(t, s.Build().Files()).Clusters[0].After)
		mayShare := false
		for _, f := range before.Findings {
			if edits := f.Remedy.Edits(); len(edits) > 0 {
				suite.requireSameRerun(t, s.Name, before, edits)
				mayShare = mayShare || edits[0].Kind == edit.Annotation || edits[0].Kind == edit.Resync
			}
		}
		if !mayShare {
			continue
		}
		clusters := s.read(t, withCopies(s.Build()).Files()).Clusters
		got, want := fix.Make(
			clusters,
			fix.Options{Checks: suite.All},
		), fix.Make(
			clusters,
			fix.Options{Checks: suite.All, NoShortcuts: true},
		)
		if got, want := asText(t, got.Fixes), asText(t, want.Fixes); got != want {
			t.Errorf("%s: shared trials differ from single ones:\n got %s\nwant %s", s.Name, got, want)
		}
	}
}

func (suite Suite) requireSameRerun(t *testing.T, name string, before *check.Prediction, edits []edit.Edit) {
	t.Helper()
	after := overlay.Try(before.Snapshot, func(d *snapshot.Draft) {
		for _, e := range edits {
			e.Kind.Apply(d, e)
		}
	})
	got, want := before.After(after).Result, check.Run(predicting(suite.All), snapshot.Change{After: after}, "")
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: the checks that read %v do not give what all give:\n got %+v\nwant %+v", name, edits, got, want)
	}
}

func predicting(checks []*check.Check) []*check.Check {
	return xslices.Without(checks, func(c *check.Check) bool { return c.IsResidual })
}

// withCopies adds two copies of each of the application's Services and Ingresses, which have no load balancer yet.
func withCopies(c *testcluster.Cluster) *testcluster.Cluster {
	services, ingresses := slices.Clone(c.Services), slices.Clone(c.Ingresses)
	for i := range 2 {
		suffix := fmt.Sprint("-copy", i)
		for _, service := range services {
			if service.Namespace != testcluster.Namespace {
				continue
			}
			twin := service.DeepCopy()
			twin.Name, twin.UID = twin.Name+suffix, twin.UID+types.UID(suffix)
			twin.Finalizers, twin.Status.LoadBalancer.Ingress = nil, nil
			c.Services = append(c.Services, twin)
		}
		for _, ingress := range ingresses {
			twin := ingress.DeepCopy()
			twin.Name, twin.UID = twin.Name+suffix, twin.UID+types.UID(suffix)
			twin.Finalizers, twin.Status.LoadBalancer.Ingress = nil, nil
			if backend := twin.Spec.DefaultBackend; backend != nil && backend.Service != nil {
				backend.Service.Name += suffix
			}
			c.Ingresses = append(c.Ingresses, twin)
		}
	}
	return c
}
