package watch

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// holdBackNews makes a new finding unknown until the next poll, and reports whether there was one.
// Kubernetes as it is now and AWS as it was minutes ago can disagree where nothing is wrong.
func holdBackNews(result *check.Result, last *outcome) (held bool) {
	var kept []check.Finding
	for _, f := range result.Findings {
		was, isOld := last.found[f.ID]
		switch {
		case isOld && !f.HasSubjectBeyond(was.Finding) && f.Severity <= was.Severity:
			kept = append(kept, f)
			continue
		case isOld:
			kept = append(kept, was.Finding)
		}
		held = true
		result.Unknown = append(result.Unknown, check.Missing{
			Check:    f.Check,
			Cluster:  f.Cluster,
			Subjects: f.Subjects,
			Needs:    "a fresh poll, to confirm what it has just found",
			Get:      "wait for the next run",
		})
	}
	result.Findings = kept
	for i, o := range result.Outcomes {
		if o.Status == check.Failed &&
			!slices.ContainsFunc(kept, func(f check.Finding) bool { return f.Check == o.Check && f.Severity > check.Note }) {
			result.Outcomes[i].Status = check.Undecided
		}
	}
	return held
}

// A lastFound is a finding, and what could not be read when it was last really found.
type lastFound struct {
	check.Finding
	gaps []string
}

// gapsIn names what could not be read.
func gapsIn(reads snapshot.Reads, isPartial bool) (gaps []string) {
	for _, read := range reads {
		if read.Fatal {
			gaps = append(gaps, read.Source)
		}
		for _, list := range read.Lists {
			if list.Failure != nil {
				gaps = append(gaps, list.Kind.Name())
			}
		}
	}
	if isPartial {
		gaps = append(gaps, "a whole poll")
	}
	return xslices.SortedSet(gaps)
}

// keepUndecided carries over each finding whose check is undecided while less can be read than when it was found, so that
// an outage or a denial ends no alert. It returns all the findings by id.
func keepUndecided(result *check.Result, last *outcome, gaps []string) map[string]lastFound {
	found, isUndecided := map[string]lastFound{}, map[string]bool{}
	for _, f := range result.Findings {
		found[f.ID] = lastFound{f, gaps}
	}
	for _, u := range result.Unknown {
		isUndecided[u.Check] = true
	}
	for id, was := range last.found {
		_, isFound := found[id]
		if !isFound && isUndecided[was.Check] &&
			slices.ContainsFunc(gaps, func(gap string) bool { return !slices.Contains(was.gaps, gap) }) {
			found[id], result.Findings = was, append(result.Findings, was.Finding)
		}
	}
	return found
}
