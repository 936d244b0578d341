package ingress

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

type scenario = testcheck.Scenario

func TestChecks(t *testing.T) {
	testcheck.Suite{Checks: Checks, Scenarios: map[*check.Check][]scenario{
		challengeBlocked: challengeScenarios,
		classUnserved:    classScenarios,
		groupConflict:    groupScenarios,
	}}.Run(t)
}
