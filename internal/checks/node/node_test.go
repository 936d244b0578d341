package node

import (
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

type scenario = testcheck.Scenario

// Each check's own test file adds its scenarios.
var scenarios = map[*check.Check][]scenario{}

func TestOneFaultyTemplateIsOneShortFinding(t *testing.T) {
	const nodes = 500
	c := With(OnManagedEKS, SelfManaged(AL2, guessing), Launched(nodes))()
	findings := check.Run(Checks, Read(t, c.Files()).Clusters[0], "").Findings
	if len(findings) != 1 {
		t.Fatalf("%d findings, want 1", len(findings))
	}
	f := findings[0]
	if got := len(slices.DeleteFunc(f.Subjects, func(ref subject.Ref) bool { return ref.Type != "node" })); got != nodes {
		t.Errorf("%d nodes among the subjects, want %d", got, nodes)
	}
	ofOne := check.Run(Checks, Read(t, With(OnManagedEKS, SelfManaged(AL2, guessing), Launched(1))().Files()).Clusters[0], "").Findings[0]
	if len(f.Evidence) > 5 || f.Remedy.String() != ofOne.Remedy.String() {
		t.Errorf("grows with the nodes: %v\n%s", f.Evidence, f.Remedy)
	}
}

// Scenarios hands them to the suite, which lies outside the package since it imports every topic.
var Scenarios = scenarios
