package testcheck

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A world is a scenario with what all checks make of its whole input.
type world struct {
	Scenario
	files fstest.MapFS
	full  check.Result
}

// Withholding input never creates a finding, never creates a pass, and resolves nothing of a baseline.
func (suite Suite) withholding(t *testing.T) {
	var worlds []world
	for _, s := range suite.all() {
		files := s.Build().Files()
		worlds = append(worlds, world{s, files, check.Run(suite.All, testcluster.Read(t, files).Clusters[0], "")})
	}
	rapid.Check(t, func(t *rapid.T) {
		w := worlds[rapid.Uint32().Draw(t, "scenario")%uint32(len(worlds))] //nolint:gosec // A few hundred.
		left := withhold(t, w.files)
		rest := cluster.Build(left.reads, snapshot.Options{})
		partial := check.Run(suite.All, rest, "")
		faults := partial.Crashes
		for _, c := range suite.All {
			faults = slices.Concat(faults, w.newFindings(c, partial), w.newPass(c, partial))
		}
		faults = append(faults, w.resolved(partial, check.ViewOf(suite.All, rest.After, left.reads, ""))...)
		if len(faults) > 0 {
			if os.Getenv("SURVEY") != "" {
				for _, f := range faults {
					fmt.Printf("SURVEY\t%.150s\t%q\t%v\n", f, w.Name, left.taken)
				}
				return
			}
			t.Fatalf("%q without %v: %s", w.Name, left.taken, strings.Join(faults, "; "))
		}
	})
}

func (w world) newFindings(c *check.Check, partial check.Result) (faults []string) {
	for _, f := range Standing(partial, c) {
		covers := func(full check.Finding) bool {
			sharesSubject := slices.ContainsFunc(full.Subjects, func(ref subject.Ref) bool {
				// Without its Node, a machine goes by the name of its folder.
				return f.HasSubject(ref) || (ref.Type == "node" && f.HasSubject(subject.File.Of(ref.Name)))
			})
			// An unread Ingress leaves its Service as the subject, and an unread Node its instance.
			return full.Severity >= f.Severity && (sharesSubject || full.ID == f.ID || strings.HasPrefix(full.Summary, f.Summary))
		}
		// With the present state withheld, a log is all that is known. Its finding says from when it is.
		isHistory := w.OutdatedLog && slices.ContainsFunc(f.Evidence, func(e check.Evidence) bool { return e.Fact == logs.DateFact })
		if !isHistory && !slices.ContainsFunc(Standing(w.full, c), covers) {
			faults = append(faults, fmt.Sprintf("%s finds: %s", c.Name, f.Summary))
		}
	}
	return faults
}

func (w world) newPass(c *check.Check, partial check.Result) []string {
	was, is := statusOf(w.full, c), statusOf(partial, c)
	// A check on files alone, such as kubeconfigs, does not apply where none is given. That is no pass.
	isOfFiles := !slices.ContainsFunc(Standing(w.full, c), func(f check.Finding) bool {
		return slices.ContainsFunc(f.Subjects, func(ref subject.Ref) bool { return ref.Type != subject.File })
	})
	if (is == check.Passed && (was == check.Failed || was == check.Undecided)) || (is == check.NotApplicable && was == check.Failed && !isOfFiles) {
		return []string{fmt.Sprintf("%s was %s, and is %s", c.Name, was, is)}
	}
	return nil
}

func (w world) resolved(partial check.Result, view check.View) (faults []string) {
	isResolved := func(f check.Finding) bool { return f.Change == check.Resolved }
	baseline := w.full
	baseline.Findings = xslices.Without(w.full.Findings, isResolved)
	partial.Findings = slices.DeleteFunc(partial.Findings, isResolved)
	partial.CompareWithEarlier(baseline, view)
	for _, f := range xslices.Filter(partial.Findings, isResolved) {
		faults = append(faults, fmt.Sprintf("a baseline's finding of %s is resolved", f.Check))
	}
	return faults
}
