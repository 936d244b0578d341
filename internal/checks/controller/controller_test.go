package controller

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/parse/errorline"
	"github.com/kubeseam/kubeseam/internal/testcheck"
)

type scenario = testcheck.Scenario

// Scenarios is filled by each check's own test file. The suite lies outside the package, since it imports every topic.
var Scenarios = map[*check.Check][]scenario{}

func TestLinesMatchTheirExamples(t *testing.T) {
	for _, c := range Checks {
		for _, line := range c.Lines {
			if _, match := (check.Lines{line}).Matching(line.Example, errorline.Parse(line.Example)); match == check.NoMatch {
				t.Errorf("%s: a line does not match its example %q", c.Name, line.Example)
			}
		}
	}
}
