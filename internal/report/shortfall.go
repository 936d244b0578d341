package report

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A CI system shows a report without standard error or the exit code, so the report itself says what the run fell short of.

// failures returns what makes the run exit 2.
func (r *Report) failures() []check.Notice {
	failures := groupReads(r.reads, func(read *snapshot.Read) string {
		if !read.Fatal || read.Member() != nil {
			return ""
		}
		return cmp.Or(read.Detail, "could not be read")
	})
	for _, c := range r.Fleet {
		if c.Failure != "" {
			failures = append(failures, check.Notice{Source: "context " + c.Context, Message: c.Failure})
		}
	}
	if !r.ConcernsNoCluster && !slices.ContainsFunc(r.reads, (*snapshot.Read).Yields) {
		failures = append(failures, check.Notice{Source: "the input", Message: "nothing to check"})
	}
	for _, message := range r.Errors {
		failures = append(failures, check.Notice{Source: "kubeseam", Message: message})
	}
	return failures
}

// notices returns what there is to say on the run's options and settings.
func (r *Report) notices() []check.Notice {
	return append(xslices.Map(r.LeftOut, Omission.notice), r.Notices...)
}

// caveats returns what the reader should know, although it does not fail the run.
func (r *Report) caveats() []check.Notice {
	return append(r.notices(), groupReads(r.reads, func(read *snapshot.Read) string {
		if read.Fatal || read.Routine || read.Status == snapshot.StatusRead {
			return read.Remark
		}
		return string(read.Status) + ": " + read.Detail
	})...)
}

// groupReads gives one notice for each message that is not "", since one cause often ends many reads.
func groupReads(reads snapshot.Reads, messageOf func(*snapshot.Read) string) (notices []check.Notice) {
	sources := map[string][]string{}
	for _, read := range reads {
		if message := messageOf(read); message != "" {
			if sources[message] == nil {
				notices = append(notices, check.Notice{Message: message})
			}
			sources[message] = append(sources[message], sourceOf(read))
		}
	}
	for i, notice := range notices {
		notices[i].Source = prose.Some(sources[notice.Message], mostSubjects)
	}
	return notices
}

func sourceOf(read *snapshot.Read) string {
	if read.Format == snapshot.Collected {
		return read.Source
	}
	return read.Source + inCluster(read.Member().ContextName())
}

// A CheckRun is one check on one cluster.
type CheckRun struct{ cluster, check string }

// Undecided returns the runs that lack something, in the report's order, and what each lacks.
func (r *Report) Undecided() ([]CheckRun, map[CheckRun][]check.Missing) {
	runOf := func(unknown check.Missing) CheckRun { return CheckRun{unknown.Cluster, unknown.Check} }
	return xslices.Distinct(xslices.Map(r.Unknown, runOf)), xslices.GroupBy(r.Unknown, runOf)
}

// failsUndecided reports whether checks that could not be decided make the run exit 3.
func (r *Report) failsUndecided() bool { return r.Strict || check.DecidesNothing(r.Checks) }

// withJudged returns a function that names the check of an unknown, with the number of subjects that it did judge.
func (r *Report) withJudged() func(check.Missing) string {
	judged := map[CheckRun]int{}
	for _, outcome := range r.Checks {
		judged[CheckRun{outcome.Cluster, outcome.Check}] = outcome.Judged
	}
	return func(unknown check.Missing) string {
		if n := judged[CheckRun{unknown.Cluster, unknown.Check}]; n > 0 {
			return unknown.Check + " (" + prose.Count(n, "subject") + " judged)"
		}
		return unknown.Check
	}
}

// describeAcceptance says why a finding is accepted, by what, and until when.
func describeAcceptance(a *check.Acceptance) string {
	terms := a.Source
	if a.Expires != "" {
		terms += ", until " + a.Expires
	}
	return a.Reason + " (" + terms + ")"
}

func describePartialAcceptance(f check.Finding) string {
	return "It is accepted for " + prose.Some(subject.Strings(f.AcceptedSubjects), mostSubjects) + ", and counts for the rest."
}

// A sharedNeed is one missing thing, with the checks that wait for it.
type sharedNeed struct {
	cluster, needs, get string
	checks              []string
}

func (n sharedNeed) sentence() string {
	return prose.Some(n.checks, mostSubjects) + inCluster(n.cluster) + prose.Pick(len(n.checks), " needs ", " need ") + n.needs
}

func (r *Report) needs() (all []sharedNeed) {
	positions, several := map[[3]string]int{}, len(r.clusters()) > 1
	nameOf := r.withJudged()
	for _, unknown := range r.Unknown {
		key := [3]string{unknown.Cluster, unknown.Needs, unknown.Get}
		i, ok := positions[key]
		if !ok {
			i = len(all)
			positions[key] = len(all)
			all = append(all, sharedNeed{needs: unknown.Needs, get: unknown.Get})
		}
		all[i].checks = append(all[i].checks, nameOf(unknown))
		if several {
			all[i].cluster = unknown.Cluster
		}
	}
	return all
}

func inCluster(name string) string {
	if name == "" {
		return ""
	}
	return " in " + name
}
