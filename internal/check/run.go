package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Result is what the checks found, sorted.
type Result struct {
	Findings  []Finding
	Unknown   []Unknown
	Outcomes  []Outcome
	Unchecked []Unchecked
	// Crashes holds the panics of checks, which are bugs. Such a check is unknown.
	Crashes []string
}

// Append adds another cluster's result.
func (r *Result) Append(other Result) {
	r.Findings = append(r.Findings, other.Findings...)
	r.Unknown = append(r.Unknown, other.Unknown...)
	r.Outcomes = append(r.Outcomes, other.Outcomes...)
	r.Unchecked = append(r.Unchecked, other.Unchecked...)
	r.Crashes = append(r.Crashes, other.Crashes...)
}

// KeepIntroduced leaves out the findings that the change does not bring about.
func (r *Result) KeepIntroduced() {
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Change != Introduced })
	kept := map[string]bool{}
	for i, f := range r.Findings {
		if kept[f.ID] = true; !kept[f.CausedBy] {
			r.Findings[i].CausedBy = ""
		}
	}
}

// Run checks one cluster. If anything was proposed for it, the checks run before
// and after, and each finding is marked. A namespace other than "" filters the subjects.
func Run(checks []*Check, cluster snapshot.Change, namespace string) Result {
	result := runOnCopies(checks, cluster, namespace)
	for _, rival := range cluster.Rivals {
		result.addRival(runOnCopies(checks, rival(), namespace))
	}
	result.fold()
	return result
}

func runOnCopies(checks []*Check, cluster snapshot.Change, namespace string) Result {
	result := runOnChange(checks, cluster, namespace)
	for _, other := range cluster.Copies {
		result.keepAgreed(runOnChange(checks, other.Build(), namespace), other.Gap)
	}
	return result
}

func runOnChange(checks []*Check, cluster snapshot.Change, namespace string) Result {
	result := runOn(checks, cluster.After, namespace)
	if cluster.Before != nil {
		result.compare(runOn(checks, cluster.Before, namespace))
	}
	for i, f := range result.Findings {
		if len(iac.Plans.Of(cluster.After).Seen()) > 0 && f.Change != Resolved {
			c := checks[slices.IndexFunc(checks, func(c *Check) bool { return c.Name == f.Check })]
			advise(cluster.After, c, &result.Findings[i])
			adviseInstaller(cluster.After, c, &result.Findings[i])
		}
	}
	return result
}

func runOn(checks []*Check, s *snapshot.Snapshot, namespace string) Result {
	results := make([]Result, len(checks))
	var wg sync.WaitGroup
	for i, c := range checks {
		wg.Go(func() {
			p := &Pass{Snapshot: s, check: c, namespace: namespace, faults: map[string][]Fault{}, unknowns: map[string]*need{}}
			results[i] = p.run()
		})
	}
	wg.Wait()

	var all Result
	for _, result := range results {
		all.Append(result)
	}
	slices.SortFunc(all.Unchecked, func(a, b Unchecked) int { return cmp.Compare(a.Needs, b.Needs) })
	all.Unchecked = slices.Compact(all.Unchecked)
	return all
}

func (p *Pass) run() (result Result) {
	// In an outage, one check's bug must not cost the other checks' findings.
	defer func() {
		if crash := recover(); crash != nil {
			p.Unknown(&fact.Gap{Needs: "a fix to kubeseam, in which this check crashed", Get: "report the error"})
			result = p.result()
			result.Crashes = []string{fmt.Sprintf("internal error in check %s: %v", p.check.Name, crash)}
		}
	}()
	if !p.Snapshot.Cluster.Gone || p.check.OnDestroyed {
		p.check.Run(p)
	}
	return p.result()
}

func (p *Pass) result() (result Result) {
	cluster := p.Snapshot.Cluster.Name.Or("")
	judgedNothing := !p.passed && len(p.faults) == 0 && len(p.unknowns) == 0
	for _, gap := range p.unlisted {
		if judgedNothing {
			p.Unknown(gap)
		} else {
			result.Unchecked = append(result.Unchecked, Unchecked{cluster, gap.Needs, p.Snapshot.Cluster.Hint(gap)})
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(p.faults)) {
		result.Findings = append(result.Findings, p.merge(cause, p.faults[cause]))
	}
	for _, needs := range slices.Sorted(maps.Keys(p.unknowns)) {
		n := p.unknowns[needs]
		result.Unknown = append(result.Unknown, Unknown{
			Check: p.check.Name, Cluster: cluster, Needs: needs, Get: p.Snapshot.Cluster.Hint(n.gap, n.keys...),
			Subjects: p.tidy(n.subjects), whole: n.whole,
		})
	}

	status := NotApplicable
	switch {
	case slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.Severity > Note }):
		status = Failed
	case len(result.Unknown) > 0:
		status = Undecided
	case p.passed || len(result.Findings) > 0:
		status = Passed
	}
	outcome := Outcome{Check: p.check.Name, Cluster: cluster, Status: status}
	if len(result.Findings) > 0 {
		outcome.Read = p.check.kindsIn(p.Snapshot)
	}
	result.Outcomes = []Outcome{outcome}
	return result
}
