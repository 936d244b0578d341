package engine

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/kubeseam/kubeseam/internal/accept"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/files"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

// reportOn runs a whole check with an engine of its own.
func reportOn(t *testing.T, cluster *testcluster.Cluster) string {
	t.Helper()
	found, err := files.FindIn(cluster.Files())
	if err != nil {
		t.Error(err)
	}
	e := &Engine{Source: source.Options{Files: found}, Checks: checks.All(), Ignore: &accept.File{}}
	input, err := e.Read(t.Context())
	result, notices := e.Check(input)
	var out strings.Builder
	if err := errors.Join(err, e.Report(input, result, notices).WriteJSON(&out)); err != nil {
		t.Error(err)
	}
	return out.String()
}

// The two clusters have the same names and ids, so anything that was cached across them would show.
func TestClustersInOneProcessDoNotAffectEachOther(t *testing.T) {
	healthy, broken := testcluster.OnManagedEKS(), testcluster.OnManagedEKS()
	broken.Nodes[0].Status.NodeInfo.KubeletVersion = "v1.20.0"
	alone := map[*testcluster.Cluster]string{healthy: reportOn(t, healthy), broken: reportOn(t, broken)}
	if strings.Contains(alone[healthy], "v1.20.0") || !strings.Contains(alone[broken], "v1.20.0") {
		t.Fatalf("the old kubelet is not what tells the reports apart:\n%s", alone[broken])
	}
	var wg sync.WaitGroup
	for range 4 {
		for cluster, want := range alone {
			wg.Go(func() {
				if got := reportOn(t, cluster); got != want {
					t.Errorf("side by side:\n%s\nalone:\n%s", got, want)
				}
			})
		}
	}
	wg.Wait()
}
