package change

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func wired(changes ...func(*Cluster)) func() *Cluster { return With(With(OnEKS(""), Wire), changes...) }

func TestPlans(t *testing.T) {
	testcheck.Suite{
		Checks: []*check.Check{replacesCluster, closesEndpoint, duplicatesRule},
		Scenarios: map[*check.Check][]testcheck.Scenario{
			replacesCluster: replacementScenarios, closesEndpoint: endpointScenarios, duplicatesRule: duplicateScenarios,
		},
	}.Run(t)
}
