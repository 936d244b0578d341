package check

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/subject"
)

// standing puts the findings that count before the accepted ones, and those before the resolved.
func standing(f Finding) int {
	switch {
	case f.Change == Resolved:
		return 2
	case f.Accepted != nil:
		return 1
	}
	return 0
}

func graverFirst(a, b Finding) int {
	return cmp.Or(standing(a)-standing(b), cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Check, b.Check),
		slices.CompareFunc(a.Subjects, b.Subjects, subject.Compare), cmp.Compare(a.ID, b.ID))
}

// fold ties symptoms to causes.
func (r *Result) fold() {
	slices.SortFunc(r.Findings, graverFirst)

	// Only a finding that can be no symptom is a cause, so that folding is one level deep.
	type key struct {
		Link
		standing int
	}
	causes := map[key]string{}
	for _, f := range slices.Backward(r.Findings) {
		for _, ref := range f.Subjects {
			if len(f.symptomOf) == 0 {
				causes[key{Link{f.Check, ref}, standing(f)}] = f.ID
			}
		}
	}
	for i, f := range r.Findings {
		for _, link := range f.symptomOf {
			r.Findings[i].CausedBy = cmp.Or(r.Findings[i].CausedBy, causes[key{link, standing(f)}])
		}
	}
	r.Regroup()
}

// Regroup sorts one cluster's findings: the gravest first, each cause followed by its symptoms. A symptom whose cause is gone
// stands alone.
func (r *Result) Regroup() {
	slices.SortFunc(r.Findings, graverFirst)
	isCause := map[string]bool{}
	for _, f := range r.Findings {
		isCause[f.ID] = f.CausedBy == ""
	}
	symptoms := map[string][]Finding{}
	for _, f := range r.Findings {
		if !isCause[f.CausedBy] {
			f.CausedBy = ""
		}
		symptoms[f.CausedBy] = append(symptoms[f.CausedBy], f)
	}
	r.Findings = r.Findings[:0]
	for _, cause := range symptoms[""] {
		r.Findings = append(append(r.Findings, cause), symptoms[cause.ID]...)
	}
}
