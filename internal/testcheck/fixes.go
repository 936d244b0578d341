package testcheck

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Every finding gets a whole fix, and trying that leaves the snapshot as it was.
func (suite Suite) fixes(t *testing.T) {
	for _, c := range suite.Checks {
		for _, s := range suite.Scenarios[c] {
			if s.UpgradeTo != "" {
				continue // fix takes no upgrade
			}
			input := s.read(t, s.Build().Files())
			before := asText(t, check.Run(suite.Checks, input.Clusters[0], ""))
			plan := fix.Make(input.Clusters, fix.Options{Checks: suite.Checks})
			if after := asText(t, check.Run(suite.Checks, snapshotAgain(input.Clusters[0]), "")); after != before {
				t.Errorf("%s: a trial changed the snapshot:\n%s\n%s", s.Name, before, after)
			}
			own := xslices.Filter(plan.Fixes, func(f *fix.Fix) bool { return f.Check == c.Name })
			if want := Standing(check.Run(suite.Checks, input.Clusters[0], ""), c); len(own) != len(want) {
				t.Fatalf("%s: %d fixes for %d findings", s.Name, len(own), len(want))
			}
			if s.Grade != "" && own[0].Grade != s.Grade {
				t.Errorf("%s: the fix is %s, want %s: %s", s.Name, own[0].Grade, s.Grade, own[0].Note)
			}
			for _, f := range own {
				requireWhole(t, s.Name, f)
			}
		}
	}
}

// snapshotAgain has the same records, and none of the models' results, which would hide a change to them.
func snapshotAgain(c snapshot.Change) snapshot.Change {
	c.After = c.After.Draft().Done()
	return c
}

func requireWhole(t *testing.T, name string, f *fix.Fix) {
	t.Helper()
	isMade := f.Grade != fix.Manual
	if f.Target == "" || f.Old == "" || f.New == "" || strings.Contains(f.Note, "crashed") || (isMade && len(f.Commands) == 0) ||
		(!isMade && len(f.Steps) == 0) {
		t.Errorf("%s: incomplete fix: %s", name, asText(t, f))
	}
	for _, e := range f.Changes {
		if reopened, err := e.Reopen(); err != nil || reopened != e || (e.Old == e.New && !e.Kind.IsNudge) {
			t.Errorf("%s: %+v changes nothing, or would not open from a journal: %v", name, e, err)
		}
		safeKinds := []edit.Kind{
			edit.SubnetTag,
			edit.DefaultClass,
			edit.Annotation,
			edit.Resync,
			edit.SolverClass,
			edit.ClassCopy,
		}
		if f.Grade == fix.Safe && !slices.Contains(safeKinds, e.Kind) {
			t.Errorf("%s: %+v is graded safe", name, e)
		}
	}
}
