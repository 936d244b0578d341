package testcheck

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A world is a scenario with what all checks make of its whole input.
type world struct {
	Scenario
	files fstest.MapFS
	// proposals names the files that hold a change. To leave one out is to ask another question.
	proposals []string
	callers   subject.Refs
	full      check.Result
}

func (suite Suite) worldOf(t *testing.T, s Scenario, files fstest.MapFS) world {
	input := s.read(t, files)
	w := world{Scenario: s, files: files, full: check.Run(suite.All, input.Clusters[0], "")}
	for _, read := range input.Reads {
		for _, records := range read.Records {
			if slices.ContainsFunc(records, snapshot.IsProposed) {
				w.proposals = append(w.proposals, read.Source)
			}
		}
	}
	for _, caller := range aws.Callers.Seen(input.Clusters[0].After) {
		w.callers = append(w.callers, subject.Type("role").Of(signin.Parse(caller.ARN).Name))
	}
	return w
}

// Withholding input never creates a finding, never creates a pass, and resolves nothing of a baseline.
func (suite Suite) withholding(t *testing.T) {
	worlds := xslices.Map(suite.all(), func(s Scenario) world { return suite.worldOf(t, s, s.Build().Files()) })
	random, hasFailed := Random(), map[int]bool{}
	for run := range *Runs {
		w := worlds[run%len(worlds)]
		left := withhold(t, random, w)
		if faults := w.faultsWith(suite.All, left.reads); len(faults) > 0 && !hasFailed[run%len(worlds)] {
			hasFailed[run%len(worlds)] = true
			t.Errorf("%q without %v: %s", w.Name, left.taken, strings.Join(faults, "; "))
		}
	}
}

// faultsWith returns what is wrong with the result on a part of the world's input.
func (w world) faultsWith(checks []*check.Check, reads snapshot.Reads) []string {
	rest := cluster.Build(reads, w.options())
	partial := check.Run(checks, rest, "")
	faults := partial.Crashes
	for _, c := range checks {
		faults = slices.Concat(faults, w.newFindings(c, partial), w.newPass(c, partial))
	}
	return append(faults, w.resolved(partial, check.ViewOf(checks, rest.After, reads, ""))...)
}

func (w world) newFindings(c *check.Check, partial check.Result) (faults []string) {
	for _, f := range Standing(partial, c) {
		covers := func(full check.Finding) bool {
			sharesSubject := slices.ContainsFunc(full.Subjects, func(ref subject.Ref) bool {
				// Without its Node, a machine goes by the name of its folder.
				return f.HasSubject(ref) || (ref.Type == "node" && f.HasSubject(subject.File.Of(ref.Name)))
			})
			// An unread Ingress leaves its Service as the subject, and an unread Node its instance. The id turns on the cluster's name.
			isSameFault := full.ID == f.ID || strings.HasPrefix(full.Summary, f.Summary) ||
				(full.Evidence[0].Fact == f.Evidence[0].Fact && full.Evidence[0].Source == f.Evidence[0].Source)
			return full.Severity >= f.Severity && (sharesSubject || isSameFault)
		}
		// With the present state withheld, a log is all that is known. Its finding says from when it is.
		isHistory := w.OutdatedLog &&
			slices.ContainsFunc(f.Evidence, func(e check.Evidence) bool { return e.Fact == logs.DateFact })
		// A failure that a withheld input explained is the same failure, and is now shown by itself.
		wasExplained := c.IsResidual && slices.ContainsFunc(w.full.Findings, func(full check.Finding) bool {
			return slices.ContainsFunc(full.Explains, f.HasSubject)
		})
		if !isHistory && !wasExplained && !slices.ContainsFunc(Standing(w.full, c), covers) {
			faults = append(faults, fmt.Sprintf("%s finds: %s", c.Name, f.Summary))
		}
	}
	return faults
}

func (w world) newPass(c *check.Check, partial check.Result) []string {
	was, is := statusOf(w.full, c), statusOf(partial, c)
	// Each holds the subjects of what the check did not pass.
	lists := xslices.Map(Standing(w.full, c), func(f check.Finding) subject.Refs { return f.Subjects })
	for _, missing := range w.full.Unknown {
		if missing.Check == c.Name && is == check.Passed {
			lists = append(lists, missing.Subjects)
		}
	}
	if was != check.Passed && (is == check.Passed || is == check.NotApplicable) && slices.ContainsFunc(lists, w.isOfCluster) {
		return []string{fmt.Sprintf("%s was %s, and is %s", c.Name, was, is)}
	}
	return nil
}

// isOfCluster reports whether subjects are more than files, such as a kubeconfig, and the caller. No list holds those:
// they are subjects only because the user gave them, and are none once they are withheld.
func (w world) isOfCluster(subjects subject.Refs) bool {
	return len(subjects) == 0 ||
		slices.ContainsFunc(
			subjects,
			func(ref subject.Ref) bool { return ref.Type != subject.File && !slices.Contains(w.callers, ref) },
		)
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
