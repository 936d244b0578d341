package change

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func wired(changes ...func(*Cluster)) func() *Cluster { return With(With(OnEKS(""), Wire), changes...) }

// Each check's own test file adds its scenarios.
var scenarios = map[*check.Check][]testcheck.Scenario{}

// Scenarios hands them to the suite, which lies outside the package since it imports every topic.
var Scenarios = scenarios
