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
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const lookInterval = 2 * time.Second

// checkAgain reads the cluster until the fixes' findings are gone, or --wait is over.
// It leaves the PATHs out, which tell of the time before.
func (a *application) checkAgain(ctx context.Context, fixes []*journal.Fix) error {
	made := slices.Clone(fixes)
	for _, f := range a.Fixes {
		if slices.ContainsFunc(fixes, func(cause *journal.Fix) bool {
			return cause.Finding == f.MendedBy && cause.Finding != f.Finding
		}) {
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
		result := check.Run(a.engine.withNeeds(checks.All()), snapshot.Change{After: input.Live}, opts.Namespace)
		found := check.ByID(result.Findings)
		remains := func(f *journal.Fix) bool { return found[f.Finding].ID != "" }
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

func (a *application) tellOutcome(made []*journal.Fix, result check.Result) {
	done := a.Report.Applied
	before, after := check.ByID(a.Findings), check.ByID(result.Findings)
	for _, f := range made {
		_, remains := after[f.Finding]
		missing, isUnknown := xslices.Find(result.Unknown, func(u check.Missing) bool {
			return u.Check == f.Check && u.Concerns(before[f.Finding].Subjects)
		})
		switch {
		case remains:
			done.Remaining = append(done.Remaining, f.Finding)
			a.Say("  still there: ", f.Check, " ", f.Finding,
				". The controller may need longer, or a step is left to you; run kubeseam check later.")
		case isUnknown:
			done.Remaining = append(done.Remaining, f.Finding)
			a.Say("  unknown: ", f.Check, " ", f.Finding, ", which needs ", missing.Needs)
		default:
			done.Mended = append(done.Mended, f.Finding)
			a.Say("  mended: ", f.Check, " ", f.Finding)
		}
	}
	for _, f := range result.Findings {
		if _, isOld := before[f.ID]; !isOld {
			done.New = append(done.New, f.ID)
			a.Say("  new: ", f.Severity, " ", f.Check, ". ", f.Summary)
		}
	}
}
