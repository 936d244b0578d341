package change

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func wired(changes ...func(*Cluster)) func() *Cluster { return With(With(OnEKS(""), Wire), changes...) }

// Each check's own test file adds its scenarios.
var scenarios = map[*check.Check][]testcheck.Scenario{}

func TestChecks(t *testing.T) { testcheck.Suite{Checks: Checks, Scenarios: scenarios}.Run(t) }
