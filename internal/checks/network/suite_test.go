package network_test

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/network"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

func TestChecks(t *testing.T) {
	testcheck.Suite{Checks: network.Checks, Scenarios: network.Scenarios, All: checks.All()}.Run(t)
}
