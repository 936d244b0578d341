package change_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

func standing(result check.Result) (found []string) {
	for _, f := range result.Findings {
		if f.Change != check.Resolved {
			found = append(found, fmt.Sprint(f.Check, f.ID, f.Severity, f.Subjects))
		}
	}
	slices.Sort(found)
	return found
}

// Each archive, which lab/run plans writes, holds a real OpenTofu plan and the state before it. So the next one shows what it
// did. The last plan leads back to the first state.
func TestRealPlansPredictTheNextState(t *testing.T) {
	saved := os.DirFS("testdata/applied")
	names, _ := fs.Glob(saved, "*.tar.gz")
	if len(names) < 5 {
		t.Fatalf("only %v", names)
	}
	var steps []snapshot.Change
	for _, name := range names {
		data, err := fs.ReadFile(saved, name)
		if err != nil {
			t.Fatal(err)
		}
		steps = append(steps, testcluster.Read(t, fstest.MapFS{name: {Data: data}}).Clusters[0])
	}
	for i, step := range steps {
		predicted := standing(check.Run(checks.All(), step, ""))
		was := standing(check.Run(checks.All(), snapshot.Change{After: step.Before}, ""))
		found := standing(check.Run(checks.All(), snapshot.Change{After: steps[(i+1)%len(steps)].Before}, ""))
		if !slices.Equal(predicted, found) || slices.Equal(was, found) {
			t.Errorf("%s: from %q, predicted %q and found %q", names[i], was, predicted, found)
		}
	}
}
