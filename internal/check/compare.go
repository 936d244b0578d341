package check

import "slices"

// compare marks the findings against those before the change, and adds the ones that it resolves.
func (r *Result) compare(before Result) {
	earlier := map[string]Finding{}
	for _, f := range before.Findings {
		earlier[f.ID] = f
	}
	for i, f := range r.Findings {
		if r.Findings[i].Change = Existing; f.HasSubjectBeyond(earlier[f.ID]) {
			r.Findings[i].Change, r.Findings[i].Severity = Introduced, max(f.Severity, f.ifIntroduced)
		}
		delete(earlier, f.ID)
	}
	lingers := r.lingering()
	for _, f := range earlier {
		if !lingers(f) {
			f.Change = Resolved
			r.Findings = append(r.Findings, f)
		}
	}
	r.Crashes = append(r.Crashes, before.Crashes...)
}

// HasSubjectBeyond reports whether the finding has a subject that an earlier one lacks.
func (f Finding) HasSubjectBeyond(earlier Finding) bool {
	return slices.ContainsFunc(f.Subjects, func(subject string) bool { _, had := slices.BinarySearch(earlier.Subjects, subject); return !had })
}

// lingering returns a test of whether a subject of an earlier finding still fails its check, or is unknown.
func (r *Result) lingering() func(Finding) bool {
	notPassing := map[Link]bool{}
	for _, f := range r.Findings {
		for _, subject := range f.Subjects {
			notPassing[Link{f.Check, subject}] = notPassing[Link{f.Check, subject}] || f.Change != Resolved
		}
	}
	for _, unknown := range r.Unknown {
		notPassing[Link{Check: unknown.Check}] = notPassing[Link{Check: unknown.Check}] || unknown.whole
		for _, subject := range unknown.Subjects {
			notPassing[Link{unknown.Check, subject}] = true
		}
	}
	return func(f Finding) bool {
		return notPassing[Link{Check: f.Check}] || slices.ContainsFunc(f.Subjects, func(subject string) bool { return notPassing[Link{f.Check, subject}] })
	}
}

// ChangeTopic holds the checks on a plan itself, whose findings are always new.
const ChangeTopic = "change"

// CompareWithEarlier marks one cluster's findings against those of an earlier run, in place of any marks that a plan gave them.
// That run may have had other clusters, checks and namespaces: what this one did not look at is not resolved.
func (r *Result) CompareWithEarlier(earlier Result, namespace string) {
	ran := map[[2]string]bool{}
	for _, outcome := range r.Outcomes {
		ran[[2]string{outcome.Cluster, outcome.Check}] = true
	}
	isSmaller := slices.ContainsFunc(r.Unchecked, func(u Unchecked) bool {
		return !slices.ContainsFunc(earlier.Unchecked, func(was Unchecked) bool { return was.Cluster == u.Cluster && was.Needs == u.Needs })
	})
	was := map[string]Finding{}
	for _, f := range earlier.Findings {
		was[f.ID] = f
	}
	for i, f := range r.Findings {
		if f.Change != Resolved {
			r.Findings[i].Change = Existing
			if f.isOfPlan || f.Severity > was[f.ID].Severity || f.HasSubjectBeyond(was[f.ID]) {
				r.Findings[i].Change = Introduced
			}
		}
		delete(was, f.ID)
	}
	lingers := r.lingering()
	for _, f := range was {
		isElsewhere := slices.ContainsFunc(f.Subjects, func(subject string) bool { return !isIn(namespace, subject) })
		if ran[[2]string{f.Cluster, f.Check}] && !isSmaller && !isElsewhere && !lingers(f) {
			f.Change, f.CausedBy = Resolved, ""
			r.Findings = append(r.Findings, f)
		}
	}
	r.Regroup()
}
