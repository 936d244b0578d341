package check

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// addRival adds what the checks found with other definitions of some manifests. A fault in either stands.
func (r *Result) addRival(rival Result) {
	theirs := ByID(rival.Findings)
	var findings []Finding
	for _, f := range r.Findings {
		other, isShared := theirs[f.ID]
		delete(theirs, f.ID)
		switch {
		case !isShared && f.Change == Resolved: // it is unknown there
		case !isShared || other.Change == Resolved:
			findings = append(findings, f)
		case f.Change == Resolved:
			findings = append(findings, other)
		default:
			findings = append(findings, f.with(other))
		}
	}
	for _, f := range rival.Findings {
		if _, isNew := theirs[f.ID]; isNew && f.Change != Resolved {
			findings = append(findings, f)
		}
	}
	r.Findings = findings
	r.addRest(rival)
}

// ByID indexes findings.
func ByID(findings []Finding) map[string]Finding {
	index := map[string]Finding{}
	for _, f := range findings {
		index[f.ID] = f
	}
	return index
}

// with returns the finding with the subjects and the evidence of another that has the same cause.
func (f Finding) with(other Finding) Finding {
	if other.Severity > f.Severity {
		f, other = other, f
	}
	if other.Change == Introduced {
		f.Change = Introduced
	}
	f.Subjects = subject.Sorted(slices.Concat(f.Subjects, other.Subjects))
	f.Evidence = slices.Clone(f.Evidence)
	for _, e := range other.Evidence {
		if !slices.ContainsFunc(f.Evidence, e.Equal) {
			f.Evidence = append(f.Evidence, e)
		}
	}
	return f
}

// keepAgreed makes unknown each finding that another saved copy of the cluster does not share, in either direction.
func (r *Result) keepAgreed(other Result, gap *fact.Gap) {
	mine, theirs := ByID(r.Findings), ByID(other.Findings)
	isDisputed := func(f Finding) bool {
		a, inMine := mine[f.ID]
		b, inTheirs := theirs[f.ID]
		return !inMine || !inTheirs || (a.Change == Resolved) != (b.Change == Resolved)
	}
	for _, f := range slices.Concat(r.Findings, other.Findings) {
		if isDisputed(f) && f.Change != Resolved && f.Severity > Note {
			other.Unknown = append(other.Unknown, Missing{
				Check: f.Check, Cluster: f.Cluster, Needs: gap.Needs, Get: gap.Get, Subjects: f.Subjects,
			})
		}
	}
	r.Findings = slices.DeleteFunc(r.Findings, isDisputed)
	r.addRest(other)
}

// addRest takes what another run on the same cluster could not decide, and works out again how each check ended.
func (r *Result) addRest(other Result) {
	for _, u := range other.Unknown {
		i := slices.IndexFunc(r.Unknown, func(own Missing) bool { return own.Check == u.Check && own.Needs == u.Needs })
		if i < 0 {
			r.Unknown = append(r.Unknown, u)
			continue
		}
		r.Unknown[i].Subjects = subject.Sorted(slices.Concat(r.Unknown[i].Subjects, u.Subjects))
		r.Unknown[i].whole = r.Unknown[i].whole || u.whole
		r.Unknown[i].isList = r.Unknown[i].isList && u.isList
	}
	position := map[string]int{}
	for i := range r.Outcomes {
		outcome, theirs := &r.Outcomes[i], other.Outcomes[i]
		position[outcome.Check] = i
		wasJudged := func(o Outcome) bool { return o.Status == Passed || o.Status == Failed }
		outcome.Status = r.statusOf(outcome.Check, wasJudged(*outcome) || wasJudged(theirs))
		outcome.Judged = min(outcome.Judged, theirs.Judged)
		if len(outcome.Read) == 0 {
			outcome.Read = theirs.Read
		}
	}
	slices.SortStableFunc(r.Unknown, func(a, b Missing) int {
		return cmp.Or(position[a.Check]-position[b.Check], cmp.Compare(a.Needs, b.Needs))
	})
	r.Unchecked = append(r.Unchecked, other.Unchecked...)
	xslices.SortBy(r.Unchecked, func(u Unchecked) string { return u.Needs })
	r.Unchecked = slices.CompactFunc(r.Unchecked, func(a, b Unchecked) bool { return a.Needs == b.Needs })
	r.Crashes = xslices.Distinct(append(r.Crashes, other.Crashes...))
}
