package check

import (
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// SetContext says which of a fleet's clusters the result is of.
func (r *Result) SetContext(context string) {
	for _, findings := range [][]Finding{r.Findings, r.Elsewhere, r.Existing} {
		for i := range findings {
			findings[i].Context = context
		}
	}
	for i := range r.Unknown {
		r.Unknown[i].Context = context
	}
	for i := range r.Outcomes {
		r.Outcomes[i].Context = context
	}
	for i := range r.Unchecked {
		r.Unchecked[i].Context = context
	}
}

// OfContext returns the findings and outcomes of one of a fleet's clusters, and what it left unchecked.
func (r *Result) OfContext(context string) Result {
	return Result{
		Findings:  xslices.Filter(r.Findings, func(f Finding) bool { return f.Context == context }),
		Outcomes:  xslices.Filter(r.Outcomes, func(o Outcome) bool { return o.Context == context }),
		Unchecked: xslices.Filter(r.Unchecked, func(u Unchecked) bool { return u.Context == context }),
	}
}
