package webpage

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// coverage says how much was looked at: silence alone would read as success.
type coverage struct {
	Passed, Undecided, NotApplicable int

	Needs    []*need
	Outcomes []outcome
	// Failures holds the inputs that could not be read, and Reads all. In both, those that make the run fail come first.
	Failures, Reads excerpt[report.Input]
	Skipped         int
}

// A need is one thing that was not read.
type need struct {
	What, Where string
	Get         excerpt[string]
	Checks      []string
	// Subjects names a few of those that got no verdict.
	Subjects string
}

type outcome struct {
	check.Outcome
	Title, Where string
}

const (
	mostFailures = 8
	mostReads    = 300 // a log bundle has thousands of files
)

func newCoverage(r *report.Report, isFleet bool) (c coverage) {
	where := func(cluster string) string {
		if isFleet {
			return clusterName(cluster)
		}
		return ""
	}
	titles := map[string]string{}
	for _, listed := range r.Catalogue {
		titles[listed.Name] = listed.Title
	}
	statuses := map[check.Status]int{}
	for _, o := range r.Checks {
		statuses[o.Status]++
		c.Outcomes = append(c.Outcomes, outcome{o, titles[o.Check], where(o.Cluster)})
	}
	order := []check.Status{check.Failed, check.Undecided, check.Passed, check.NotApplicable}
	slices.SortStableFunc(c.Outcomes, func(a, b outcome) int {
		return slices.Index(order, a.Status) - slices.Index(order, b.Status)
	})

	// A check that failed for one subject may be undecided for another.
	undecided, _ := r.Undecided()
	c.Passed = statuses[check.Passed]
	c.Undecided = len(undecided)
	c.NotApplicable = statuses[check.NotApplicable]
	c.Needs = needs(r, where)
	c.sortInputs(r.Inputs, r.Fleet)
	return c
}

// needs lists each missing thing once, with the checks that wait for it.
func needs(r *report.Report, where func(cluster string) string) (all []*need) {
	listed, subjects := map[check.Unchecked]*need{}, map[*need][]string{}
	find := func(key check.Unchecked) *need {
		if listed[key] == nil {
			listed[key] = &need{What: key.Needs, Where: where(key.Cluster), Get: cut([]string{key.Get}, 1)}
			all = append(all, listed[key])
		}
		return listed[key]
	}
	for _, u := range r.Unknown {
		n := find(check.Unchecked{Cluster: u.Cluster, Needs: u.Needs, Get: u.Get})
		n.Checks, subjects[n] = append(n.Checks, u.Check), append(subjects[n], subject.Strings(u.Subjects)...)
	}
	for _, n := range all {
		slices.Sort(subjects[n])
		n.Subjects = prose.Some(slices.Compact(subjects[n]), 1)
	}
	return all
}

func (c *coverage) sortInputs(inputs []report.Input, fleet []report.Cluster) {
	var fatal, denied, skipped, rest []report.Input
	for _, input := range inputs {
		switch {
		case input.Fatal:
			fatal = append(fatal, input)
		case input.Status == snapshot.StatusFailed:
			denied = append(denied, input)
		case input.Status == snapshot.StatusSkipped:
			skipped = append(skipped, input)
		default:
			rest = append(rest, input)
		}
	}
	// A fleet's cluster has one line, however many of its reads have failed.
	var failures []report.Input
	for _, cluster := range fleet {
		if cluster.Failure != "" {
			failures = append(failures, report.Input{Source: cluster.Label, Detail: cluster.Failure, Fatal: true})
		}
	}
	failures = append(failures, xslices.Filter(fatal, func(in report.Input) bool { return in.Context == "" })...)
	c.Failures = cut(append(failures, denied...), mostFailures)
	c.Reads = cut(slices.Concat(fatal, denied, skipped, rest), mostReads)
	c.Skipped = len(skipped)
}
