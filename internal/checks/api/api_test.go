package api

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

type scenario = testcheck.Scenario

// Each check's own test file adds its scenarios.
var scenarios = map[*check.Check][]scenario{}

// Scenarios hands them to the suite, which lies outside the package since it imports every topic.
var Scenarios = scenarios
