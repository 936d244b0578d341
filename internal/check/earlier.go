package check

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A View is what a run could see. What it could not see is never resolved.
type View struct {
	// namespace has filtered the subjects, unless it is "".
	namespace string
	// files holds the paths that were read.
	files    []string
	snapshot *snapshot.Snapshot
	checks   map[string]*Check
}

// ViewOf returns what a run of the checks could see of a cluster.
func ViewOf(checks []*Check, s *snapshot.Snapshot, reads snapshot.Reads, namespace string) View {
	view := View{namespace: namespace, snapshot: s, checks: map[string]*Check{}}
	for _, read := range reads {
		if read.Status == snapshot.StatusRead {
			view.files = append(view.files, read.Source)
		}
	}
	for _, c := range checks {
		view.checks[c.Name] = c
	}
	return view
}

// kindsIn returns the sorted names of the kinds that the check needs and a snapshot has.
func (c *Check) kindsIn(s *snapshot.Snapshot) (names []string) {
	for _, kind := range Needs([]*Check{c}) {
		if s.Has(kind) {
			names = append(names, kind.Name())
		}
	}
	slices.Sort(names)
	return names
}

// hasLessThan reports whether this run lacks a kind that the check had in the earlier run.
func (v View) hasLessThan(earlier Outcome) bool {
	c := v.checks[earlier.Check]
	return c != nil && slices.ContainsFunc(Needs([]*Check{c}), func(kind snapshot.Kind) bool {
		return slices.Contains(earlier.Read, kind.Name()) && !v.snapshot.Has(kind)
	})
}

// misses reports whether the run could not have found a check's finding on the subject again.
func (v View) misses(check string, ref subject.Ref, status Status) bool {
	if c := v.checks[check]; c != nil && c.OutOfView != nil && c.OutOfView(v.snapshot, ref) {
		return true
	}
	if ref.Type == subject.File {
		return !slices.ContainsFunc(v.files, func(file string) bool {
			return file == ref.Name || strings.HasPrefix(file, ref.Name+"/")
		})
	}
	// A check that judged nothing has resolved only what is seen to be gone.
	return !ref.IsIn(v.namespace) || (status == NotApplicable && v.snapshot.Misses(ref))
}

// comparableWith returns how the checks ended that had no less to go on than in an earlier run, by cluster and name.
func (r *Result) comparableWith(earlier Result, view View) map[[2]string]Status {
	for _, u := range r.Unchecked {
		if !slices.ContainsFunc(earlier.Unchecked, func(was Unchecked) bool {
			return was.Cluster == u.Cluster && was.Needs == u.Needs
		}) {
			return nil
		}
	}
	statuses := map[[2]string]Status{}
	for _, outcome := range r.Outcomes {
		statuses[[2]string{outcome.Cluster, outcome.Check}] = outcome.Status
	}
	for _, outcome := range earlier.Outcomes {
		if view.hasLessThan(outcome) {
			delete(statuses, [2]string{outcome.Cluster, outcome.Check})
		}
	}
	return statuses
}

// CompareWithEarlier marks one cluster's findings against those of an earlier run, in place of any marks that a plan gave them.
// That run may have had other clusters, checks and input.
func (r *Result) CompareWithEarlier(earlier Result, view View) {
	statuses := r.comparableWith(earlier, view)
	was := map[string]Finding{}
	earlierByID, presentByID := ByID(earlier.Findings), ByID(r.Findings)
	unmatched := xslices.GroupByEach(r.Findings, func(f Finding) []string {
		if _, isMatched := earlierByID[f.ID]; isMatched {
			return nil
		}
		return []string{f.Check}
	})
	for _, f := range earlier.Findings {
		if _, isMatched := presentByID[f.ID]; isMatched {
			f = view.relocate(f, nil)
		} else {
			f = view.relocate(f, unmatched)
		}
		was[f.ID] = f
	}
	for i, f := range r.Findings {
		if f.Change != Resolved {
			r.Findings[i].Change = Existing
			if f.isOfPlan || f.Severity > was[f.ID].Severity || f.WithoutReplicas().HasSubjectBeyond(was[f.ID]) {
				r.Findings[i].Change = Introduced
			}
		}
		delete(was, f.ID)
	}
	isOpen := r.stillOpen()
	for _, f := range was {
		status, isComparable := statuses[[2]string{f.Cluster, f.Check}]
		if isComparable && view.reaches(f.Stage) && !isOpen(f) &&
			!slices.ContainsFunc(f.Subjects, func(ref subject.Ref) bool { return view.misses(f.Check, ref, status) }) {
			f.Change, f.CausedBy = Resolved, ""
			r.Findings = append(r.Findings, f)
		}
	}
	r.Regroup()
}

// standsFor gives the kinds whose names change with each rollout, by the kinds that last.
var standsFor = map[subject.Type][]subject.Type{
	"deployment": {
		"pod",
	},
	"daemonset":             {"pod"},
	"statefulset":           {"pod"},
	"serviceaccount":        {"pod"},
	"persistentvolumeclaim": {"pod"},
	"nodegroup":             {"node", "instance"},
	"nodepool":              {"node", "instance"},
}

// WithoutReplicas leaves out the pods and nodes that another of the finding's subjects stands for.
func (f Finding) WithoutReplicas() Finding {
	isCovered := map[subject.Ref]bool{}
	for _, ref := range f.Subjects {
		for _, replica := range standsFor[ref.Type] {
			isCovered[subject.Ref{Type: replica, Namespace: ref.Namespace}] = true
		}
	}
	f.Subjects = xslices.Filter(f.Subjects, func(ref subject.Ref) bool {
		return !isCovered[subject.Ref{Type: ref.Type, Namespace: ref.Namespace}]
	})
	return f
}
