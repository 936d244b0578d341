package node

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

type scenario = testcheck.Scenario

func TestChecks(t *testing.T) {
	testcheck.Suite{Checks: Checks, Scenarios: map[*check.Check][]scenario{
		providerIDMissing: providerIDScenarios,
		versionSkew:       skewScenarios,
		vpcDNSDisabled:    vpcDNSScenarios,
	}}.Run(t)
}
