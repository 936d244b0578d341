package change_test

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/change"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

func TestChecks(t *testing.T) {
	testcheck.Suite{Checks: change.Checks, Scenarios: change.Scenarios, All: checks.All()}.Run(t)
}
