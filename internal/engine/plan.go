package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// FixOptions choose among the findings of the selected checks, and say what may be done about them.
type FixOptions struct {
	// IDs, unless it is empty, holds those of the only findings to mend.
	IDs []string
	// Skipped holds the checks whose fixes may not be made for the sake of a symptom either.
	Skipped         []*check.Check
	AllowDisruptive bool
	// Wait is how long Apply checks again until the controllers have acted.
	Wait time.Duration
}

// A Plan is a fix for each chosen finding. Nothing has been changed.
type Plan struct {
	fix.Proposal
	// Report is what a front end shows. Apply adds what it has done.
	Report  *report.Fixes
	Notices []check.Notice

	engine  *Engine
	options FixOptions
	input   source.Input
}

// Plan tries a fix for each chosen finding. The input is that of ReadAll, since a trial needs every check.
func (e *Engine) Plan(input source.Input, options FixOptions) *Plan {
	p, review := &Plan{engine: e, options: options, input: input}, e.Review()
	p.Proposal = fix.Make(input.Clusters, fix.Options{
		Checks: e.withNeeds(checks.All()), Namespace: e.Source.Namespace, Skipped: options.Skipped, Accept: review.Mark,
		Selects: func(f check.Finding) bool { return p.selects(f.ID, f.Check) },
	})
	p.Report = report.NewFixes(p.Fixes, xslices.Filter(p.Unknown, func(m check.Missing) bool { return e.isSelected(m.Check) }))
	p.Notices = review.Notices()
	return p
}

func (e *Engine) isSelected(name string) bool {
	return slices.ContainsFunc(e.Checks, func(c *check.Check) bool { return c.Name == name })
}

func (p *Plan) selects(id, name string) bool {
	return (len(p.options.IDs) == 0 || slices.Contains(p.options.IDs, id)) && p.engine.isSelected(name)
}

// RequireIDs refuses a chosen id that is neither a fix's nor among the others.
func (p *Plan) RequireIDs(others ...string) error {
	for _, id := range p.options.IDs {
		if !slices.Contains(others, id) && !slices.ContainsFunc(p.Fixes, func(f *fix.Fix) bool { return f.Finding == id }) {
			return fmt.Errorf("no finding has the id %q; it may be mended already, and kubeseam fix lists those that there are",
				id)
		}
	}
	return nil
}
