package check

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Sight says what a run could see, since what it could not see is never resolved.
type Sight struct {
	// Namespace has filtered the subjects, unless it is "".
	Namespace string
	// Files holds the paths that were read.
	Files []string
	// Misses reports whether the run cannot even tell if a subject exists.
	Misses func(subject string) bool

	snapshot *snapshot.Snapshot
	checks   map[string]*Check
}

// SightOf returns what a run of the checks could see of a cluster.
func SightOf(checks []*Check, s *snapshot.Snapshot, reads []*snapshot.Read, namespace string) Sight {
	sight := Sight{Namespace: namespace, Misses: func(text string) bool { return s.Misses(subject.Parse(text)) }, snapshot: s, checks: map[string]*Check{}}
	for _, read := range reads {
		if read.Status == snapshot.StatusRead {
			sight.Files = append(sight.Files, read.Source)
		}
	}
	for _, c := range checks {
		sight.checks[c.Name] = c
	}
	return sight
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

// hasLessThan reports whether a check lacks a kind that it had when it ended so.
func (s Sight) hasLessThan(earlier Outcome) bool {
	c := s.checks[earlier.Check]
	return c != nil && slices.ContainsFunc(Needs([]*Check{c}), func(kind snapshot.Kind) bool {
		return slices.Contains(earlier.Read, kind.Name()) && !s.snapshot.Has(kind)
	})
}

func (s Sight) lacks(check, subject string, status Status) bool {
	if c := s.checks[check]; c != nil && c.Overlooks != nil && c.Overlooks(s.snapshot, subject) {
		return true
	}
	if path, isFile := strings.CutPrefix(subject, "file/"); isFile {
		return !slices.ContainsFunc(s.Files, func(file string) bool { return file == path || strings.HasPrefix(file, path+"/") })
	}
	// A check that judged nothing has resolved only what is seen to be gone.
	return !isIn(s.Namespace, subject) || (status == NotApplicable && s.Misses(subject))
}

// comparableWith returns how the checks ended that had no less to go on than in an earlier run, by cluster and name.
func (r *Result) comparableWith(earlier Result, sight Sight) map[[2]string]Status {
	for _, u := range r.Unchecked {
		if !slices.ContainsFunc(earlier.Unchecked, func(was Unchecked) bool { return was.Cluster == u.Cluster && was.Needs == u.Needs }) {
			return nil
		}
	}
	statuses := map[[2]string]Status{}
	for _, outcome := range r.Outcomes {
		statuses[[2]string{outcome.Cluster, outcome.Check}] = outcome.Status
	}
	for _, outcome := range earlier.Outcomes {
		if sight.hasLessThan(outcome) {
			delete(statuses, [2]string{outcome.Cluster, outcome.Check})
		}
	}
	return statuses
}

// CompareWithEarlier marks one cluster's findings against those of an earlier run, in place of any marks that a plan gave them.
// That run may have had other clusters, checks and input.
func (r *Result) CompareWithEarlier(earlier Result, sight Sight) {
	statuses := r.comparableWith(earlier, sight)
	was := map[string]Finding{}
	earlierByID, presentByID := byID(earlier.Findings), byID(r.Findings)
	unmatched := snapshot.GroupBy(r.Findings, func(f Finding) []string {
		if _, isMatched := earlierByID[f.ID]; isMatched {
			return nil
		}
		return []string{f.Check}
	})
	for _, f := range earlier.Findings {
		if _, isMatched := presentByID[f.ID]; isMatched {
			f = sight.relocate(f, nil)
		} else {
			f = sight.relocate(f, unmatched)
		}
		was[f.ID] = f
	}
	for i, f := range r.Findings {
		if f.Change != Resolved {
			r.Findings[i].Change = Existing
			if f.isOfPlan || f.Severity > was[f.ID].Severity || f.withoutReplicas().HasSubjectBeyond(was[f.ID]) {
				r.Findings[i].Change = Introduced
			}
		}
		delete(was, f.ID)
	}
	lingers := r.lingering()
	for _, f := range was {
		status, isComparable := statuses[[2]string{f.Cluster, f.Check}]
		if isComparable && !lingers(f) && !slices.ContainsFunc(f.Subjects, func(subject string) bool { return sight.lacks(f.Check, subject, status) }) {
			f.Change, f.CausedBy = Resolved, ""
			r.Findings = append(r.Findings, f)
		}
	}
	r.Regroup()
}

// standsFor gives the kinds whose names change with each rollout, by the kinds that last.
var standsFor = map[string][]string{
	"deployment": {"pod"}, "daemonset": {"pod"}, "statefulset": {"pod"}, "serviceaccount": {"pod"}, "persistentvolumeclaim": {"pod"},
	"nodegroup": {"node", "instance"}, "nodepool": {"node", "instance"},
}

// withoutReplicas leaves out the pods and nodes that another of the finding's subjects stands for.
func (f Finding) withoutReplicas() Finding {
	placeOf := func(kind, subject string) string {
		if parts := strings.Split(subject, "/"); len(parts) == 3 {
			return kind + "/" + parts[1]
		}
		return kind
	}
	isCovered := map[string]bool{}
	for _, subject := range f.Subjects {
		for _, kind := range standsFor[kindOf(subject)] {
			isCovered[placeOf(kind, subject)] = true
		}
	}
	f.Subjects = slices.DeleteFunc(slices.Clone(f.Subjects), func(subject string) bool { return isCovered[placeOf(kindOf(subject), subject)] })
	return f
}
