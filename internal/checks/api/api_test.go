package api

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

type scenario = testcheck.Scenario

// Each check's own test file adds its scenarios.
var scenarios = map[*check.Check][]scenario{}

func TestChecks(t *testing.T) { testcheck.Suite{Checks: Checks, Scenarios: scenarios}.Run(t) }
