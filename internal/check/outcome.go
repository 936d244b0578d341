package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// verdictOn judges one snapshot.
func (c *Check) verdictOn(p *Pass) Verdict {
	return recovering(func() Verdict {
		if (p.Gone && !c.OnDestroyed) || (c.Applies != nil && !c.Applies(p.Snapshot)) {
			return Skip()
		}
		return c.Run(p)
	})
}

// recovering makes a panic an unknown verdict. In an outage, a bug on one subject must not cost the other findings.
func recovering(judge func() Verdict) (verdict Verdict) {
	defer func() {
		if crash := recover(); crash != nil {
			verdict = Unknown(fact.Need("a fix to kubeseam, in which this check crashed", "report the error"))
			verdict.crash = fmt.Sprint(crash)
		}
	}()
	return judge()
}

// resultOf turns a verdict into findings and unknowns.
func (c *Check) resultOf(p *Pass, v Verdict) (result Result) {
	if v.crash != "" {
		result.Crashes = []string{"internal error in check " + c.Name + ": " + v.crash}
	}
	s := p.Snapshot
	cluster := s.Name.Or("")
	byCause := map[string][]*Fault{}
	for _, fault := range v.faults {
		// A value with a placeholder is yet to be filled in, so a fault that rests on one is not certain.
		isUnfilled := func(e fact.Evidence) bool { return s.IsUnfilled(e.Value) }
		if slices.ContainsFunc(fault.Evidence, isUnfilled) || slices.ContainsFunc(fault.Examples, isUnfilled) {
			v.Add(Unknown(placeholder.Gap).About(fault.Subjects...))
			continue
		}
		fault.Severity = cmp.Or(fault.Severity, c.Severity)
		byCause[fault.Cause] = append(byCause[fault.Cause], &fault)
	}
	for _, faults := range xslices.InKeyOrder(byCause) {
		f := c.merge(cluster, faults)
		f.Subjects = p.selected(f.Subjects)
		result.Findings = append(result.Findings, f)
	}

	judgedAny := v.passed || len(result.Findings) > 0
	hasSubjects := judgedAny || slices.ContainsFunc(v.unknowns, func(part unknownPart) bool { return !part.isList })
	for i, part := range v.unknowns {
		if v.unknowns[i].isList = part.isList && hasSubjects; v.unknowns[i].isList {
			result.Unchecked = append(result.Unchecked, Unchecked{Cluster: cluster, Needs: part.gap.Needs, Get: s.Hint(part.gap)})
		}
	}
	byNeed := xslices.GroupBy(v.unknowns, func(part unknownPart) string { return part.gap.Needs })
	for _, parts := range xslices.InKeyOrder(byNeed) {
		result.Unknown = append(result.Unknown, c.missing(p, parts))
	}

	outcome := Outcome{Check: c.Name, Cluster: cluster, Status: result.statusOf(c.Name, judgedAny), Judged: v.judged}
	if len(result.Findings) > 0 {
		outcome.Read = c.kindsIn(s)
	}
	result.Outcomes = []Outcome{outcome}
	return result
}

// missing makes one entry of the parts that need the same thing. Its hint asks for all the records that they want.
func (c *Check) missing(p *Pass, parts []unknownPart) Missing {
	gap := parts[0].gap
	m := Missing{Check: c.Name, Cluster: p.Name.Or(""), Needs: gap.Needs, isList: true}
	var keys []string
	for _, part := range parts {
		m.Subjects = append(m.Subjects, part.subjects...)
		m.whole = m.whole || (len(part.subjects) == 0 && !part.isList)
		m.isList = m.isList && part.isList
		m.hasList = m.hasList || part.isList
		m.isMixed = m.isMixed || !isSuppliedAlike(part.gap, gap)
		if part.gap.Kind == gap.Kind {
			keys = append(keys, part.gap.Key)
		}
	}
	m.Subjects, m.Get = p.selected(m.Subjects), p.Hint(gap, keys...)
	return m
}

func isSuppliedAlike(a, b *fact.Gap) bool {
	return a.Get == b.Get && a.Kind == b.Kind && a.Key == b.Key && a.SaveAs == b.SaveAs && slices.Equal(a.Kubectl, b.Kubectl)
}

// selected returns, sorted and each once, the subjects in the namespace asked for.
func (p *Pass) selected(subjects subject.Refs) subject.Refs {
	return slices.DeleteFunc(subject.Sorted(subjects), func(ref subject.Ref) bool { return !ref.IsIn(p.namespace) })
}

// statusOf works out how a check ended.
func (r *Result) statusOf(check string, judgedAny bool) Status {
	switch {
	case slices.ContainsFunc(r.Findings, func(f Finding) bool {
		return f.Check == check && f.Severity > Note &&
			f.Change != Resolved
	}):
		return Failed
	case slices.ContainsFunc(r.Unknown, func(m Missing) bool { return m.Check == check }):
		return Undecided
	case judgedAny:
		return Passed
	}
	return NotApplicable
}
