package watch

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// holdBackNews makes a new finding unknown until the next poll, and reports whether there was one.
// Kubernetes as it is now and AWS as it was minutes ago can disagree where nothing is wrong.
func holdBackNews(result *check.Result, last *outcome) (held bool) {
	var kept []check.Finding
	for _, f := range result.Findings {
		was, isOld := last.found[f.ID]
		switch {
		case isOld && !f.HasSubjectBeyond(was) && f.Severity <= was.Severity:
			kept = append(kept, f)
			continue
		case isOld:
			kept = append(kept, was)
		}
		held = true
		result.Unknown = append(result.Unknown, check.Unknown{
			Check: f.Check, Cluster: f.Cluster, Subjects: f.Subjects, Needs: "a fresh poll, to confirm what it has just found", Get: "wait for the next run",
		})
	}
	result.Findings = kept
	for i, o := range result.Outcomes {
		if o.Status == check.Failed && !slices.ContainsFunc(kept, func(f check.Finding) bool { return f.Check == o.Check && f.Severity > check.Note }) {
			result.Outcomes[i].Status = check.Undecided
		}
	}
	return held
}

// keepUndecided carries over the findings that can no longer be judged, so that an outage does not end their alerts.
func keepUndecided(result *check.Result, last *outcome) {
	isFound := map[string]bool{}
	for _, f := range result.Findings {
		isFound[f.ID] = true
	}
	unknowns := snapshot.GroupBy(result.Unknown, func(u check.Unknown) []string { return []string{u.Check} })
	for id, f := range last.found {
		if !isFound[id] && slices.ContainsFunc(unknowns[f.Check], func(u check.Unknown) bool { return u.Concerns(f.Subjects) }) {
			result.Findings = append(result.Findings, f)
		}
	}
}
