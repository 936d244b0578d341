package loadbalancer_test

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/loadbalancer"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

func TestChecks(t *testing.T) {
	testcheck.Suite{Checks: loadbalancer.Checks, Scenarios: loadbalancer.Scenarios, All: checks.All()}.Run(t)
}
