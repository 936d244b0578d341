package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const lookInterval = 2 * time.Second

// checkAgain reads the cluster until the fixes' findings are gone, or --wait is over.
// It leaves the PATHs out, which tell of the time before.
func (a *application) checkAgain(ctx context.Context, fixes []*journal.Fix) error {
	made := slices.Clone(fixes)
	for _, f := range a.Fixes {
		if slices.ContainsFunc(fixes, func(cause *journal.Fix) bool { return cause.Finding == f.MendedBy && cause.Finding != f.Finding }) {
			made = append(made, &journal.Fix{Finding: f.Finding, Check: f.Check})
		}
	}
	opts := a.engine.SourceFor(checks.All())
	opts.Files, opts.Progress = nil, nil
	a.Say("Checking again.")
	for deadline := time.Now().Add(a.options.Wait); ; {
		input, err := source.Gather(ctx, opts)
		if err != nil || input.Live == nil || slices.ContainsFunc(input.Reads, isFatal) {
			for _, read := range xslices.Filter(input.Reads, isFatal) {
				a.Warn(read.Detail)
			}
			return errors.New("the changes are made, but the cluster could not be checked again; run kubeseam check")
		}
		result := check.Run(checks.All(), snapshot.Change{After: input.Live}, opts.Namespace)
		remains := func(f *journal.Fix) bool { return findingOf(result, f.Finding) != nil }
		if !slices.ContainsFunc(made, remains) || time.Now().Add(lookInterval).After(deadline) {
			a.tellOutcome(made, result)
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(lookInterval):
		}
	}
}

func findingOf(result check.Result, id string) *check.Finding {
	if i := slices.IndexFunc(result.Findings, func(f check.Finding) bool { return f.ID == id }); i >= 0 {
		return &result.Findings[i]
	}
	return nil
}

func (a *application) tellOutcome(made []*journal.Fix, result check.Result) {
	done := a.Report.Applied
	for _, f := range made {
		var subjects []subject.Ref
		if was := findingOf(a.Result, f.Finding); was != nil {
			subjects = was.Subjects
		}
		unknown := slices.IndexFunc(result.Unknown, func(u check.Missing) bool { return u.Check == f.Check && u.Concerns(subjects) })
		switch {
		case findingOf(result, f.Finding) != nil:
			done.Remaining = append(done.Remaining, f.Finding)
			a.Say("  still there: ", f.Check, " ", f.Finding, ". The controller may need longer, or a step is left to you; run kubeseam check later.")
		case unknown >= 0:
			done.Remaining = append(done.Remaining, f.Finding)
			a.Say("  unknown: ", f.Check, " ", f.Finding, ", which needs ", result.Unknown[unknown].Needs)
		default:
			done.Mended = append(done.Mended, f.Finding)
			a.Say("  mended: ", f.Check, " ", f.Finding)
		}
	}
	for _, f := range result.Findings {
		if findingOf(a.Result, f.ID) == nil {
			done.New = append(done.New, f.ID)
			a.Say("  new: ", f.Severity, " ", f.Check, ". ", f.Summary)
		}
	}
}
