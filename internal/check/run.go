package check

import (
	"cmp"
	"slices"
	"sync"

	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Result is what the checks found, sorted.
type Result struct {
	Findings  []Finding
	Unknown   []Missing
	Outcomes  []Outcome
	Unchecked []Unchecked
	// Elsewhere and Existing hold the open findings that were left out: those of other namespaces, and those that are not new.
	Elsewhere, Existing []Finding
	// Crashes holds the panics of checks, which are bugs. Such a check is unknown.
	Crashes []string
}

// Append adds another cluster's result.
func (r *Result) Append(other Result) {
	r.Findings = append(r.Findings, other.Findings...)
	r.Unknown = append(r.Unknown, other.Unknown...)
	r.Outcomes = append(r.Outcomes, other.Outcomes...)
	r.Unchecked = append(r.Unchecked, other.Unchecked...)
	r.Elsewhere = append(r.Elsewhere, other.Elsewhere...)
	r.Crashes = append(r.Crashes, other.Crashes...)
}

// Run checks one cluster. If anything was proposed for it, the checks run before
// and after, and each finding is marked. A namespace other than "" filters the subjects.
func Run(checks []*Check, cluster snapshot.Change, namespace string) Result {
	result := runOnCopies(checks, cluster, namespace)
	for _, rival := range cluster.OtherManifests {
		result.addRival(runOnCopies(checks, rival(), namespace))
	}
	result.fold()
	return result
}

func runOnCopies(checks []*Check, cluster snapshot.Change, namespace string) Result {
	result := runOnChange(checks, cluster, namespace)
	for _, other := range cluster.ConflictingLists {
		result.keepAgreed(runOnChange(checks, other.Build(), namespace), other.Gap)
	}
	return result
}

func runOnChange(checks []*Check, cluster snapshot.Change, namespace string) Result {
	explained := explanations{}
	run := func(s *snapshot.Snapshot) Result { return runOn(checks, s, namespace, explained) }
	result := run(cmp.Or(cluster.Before, cluster.After))
	if cluster.Before != nil {
		result = runOnStages(cluster, result, run)
	}
	result.completeWording(checks, cluster.After)
	return result
}

// completeWording adds to the findings what their checks do not know of.
func (r *Result) completeWording(checks []*Check, s *snapshot.Snapshot) {
	for i, f := range r.Findings {
		r.Findings[i].admitContradiction()
		if len(iac.Plans.Seen(s)) > 0 && f.Change != Resolved {
			c := checks[slices.IndexFunc(checks, func(c *Check) bool { return c.Name == f.Check })]
			advise(s, c, &r.Findings[i])
			adviseInstaller(s, c, &r.Findings[i])
		}
	}
}

func runOn(checks []*Check, s *snapshot.Snapshot, namespace string, explained explanations) Result {
	p := &Pass{Snapshot: s, namespace: namespace}
	verdicts, results := make([]Verdict, len(checks)), make([]Result, len(checks))
	var wg sync.WaitGroup
	for i, c := range checks {
		wg.Go(func() {
			verdicts[i] = c.verdictOn(p)
			if !c.IsResidual {
				results[i] = c.resultOf(p, verdicts[i])
			}
		})
	}
	wg.Wait()
	for i, c := range checks {
		if c.IsResidual {
			results[i] = c.resultOf(p, explained.without(verdicts[i], checks, results))
		}
	}
	return joined(results)
}

// joined makes one result of those of each check.
func joined(results []Result) (all Result) {
	for _, result := range results {
		all.Append(result)
	}
	xslices.SortBy(all.Unchecked, func(u Unchecked) string { return u.Needs })
	all.Unchecked = slices.Compact(all.Unchecked)
	return all
}
