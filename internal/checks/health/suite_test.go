package health_test

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/health"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func TestChecks(t *testing.T) {
	suite := testcheck.Suite{
		All:       health.WithNeeds(checks.All(), health.DeclaredNeeds, health.DeclaredConnections),
		Scenarios: map[*check.Check][]testcheck.Scenario{},
	}
	suite.Checks = xslices.Filter(suite.All, func(c *check.Check) bool { return c.Topic == "health" })
	for i, c := range health.Checks {
		suite.Scenarios[suite.Checks[i]] = health.Scenarios[c]
	}
	suite.Run(t)
}
