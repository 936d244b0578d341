package api

import (
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

type scenario = testcheck.Scenario

func TestChecks(t *testing.T) {
	testcheck.Suite{Checks: Checks, Scenarios: map[*check.Check][]scenario{
		addressMismatch: addressScenarios,
		certNameMissing: certificateScenarios,
		kubeconfigStale: kubeconfigScenarios,
		adminLockout:    slices.Concat(lockoutScenarios, lockoutByPlanScenarios),
	}}.Run(t)
}
