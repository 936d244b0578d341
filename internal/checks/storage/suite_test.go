package storage_test

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/storage"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

func TestChecks(t *testing.T) {
	testcheck.Suite{Checks: storage.Checks, Scenarios: storage.Scenarios, All: checks.All()}.Run(t)
}
