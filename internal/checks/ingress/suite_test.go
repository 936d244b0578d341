package ingress_test

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/ingress"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

func TestChecks(t *testing.T) {
	testcheck.Suite{Checks: ingress.Checks, Scenarios: ingress.Scenarios, All: checks.All()}.Run(t)
}
