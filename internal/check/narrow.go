package check

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// KeepIntroduced leaves out the findings that the change does not bring about.
func (r *Result) KeepIntroduced() {
	r.Existing = xslices.Filter(r.Findings, func(f Finding) bool { return f.Change != Introduced && f.Counts() })
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Change != Introduced })
	kept := map[string]bool{}
	for i, f := range r.Findings {
		kept[f.ID] = true
		if !kept[f.CausedBy] {
			r.Findings[i].CausedBy = ""
		}
	}
}

// AddIntroduced takes into the result for one namespace what a change introduces in any, from the result for all.
// A chart that is installed into one namespace can break the Ingresses of every other.
func (r *Result) AddIntroduced(all Result) {
	introduced := xslices.Filter(all.Findings, func(f Finding) bool { return f.Change == Introduced })
	isIntroduced := ByID(introduced)
	r.Findings = append(xslices.Without(r.Findings, func(f Finding) bool { return isIntroduced[f.ID].ID != "" }), introduced...)
	for i, outcome := range r.Outcomes {
		if slices.ContainsFunc(introduced, func(f Finding) bool { return f.Check == outcome.Check }) {
			r.Outcomes[i].Status, r.Outcomes[i].Read = r.statusOf(outcome.Check, true), all.Outcomes[i].Read
		}
	}
	r.Regroup()
}

// NoteElsewhere keeps the open findings of the result for all namespaces that this one lacks, or has as less grave.
func (r *Result) NoteElsewhere(all Result) {
	shown := ByID(r.Findings)
	r.Elsewhere = xslices.Filter(all.Findings, func(f Finding) bool {
		return f.Counts() && (f.Severity > shown[f.ID].Severity || shown[f.ID].Change == Resolved)
	})
}
