package trace

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Checked is a snapshot, and what every check made of it.
type Checked struct {
	*snapshot.Snapshot
	Result check.Result
	// Checks are those that ran.
	Checks []*check.Check
}

// A walk gathers the findings and unknowns that the paths in one cluster meet.
type walk struct {
	Checked
	checks    map[string]*check.Check
	met       map[string]bool // by a finding's id
	undecided map[int]bool    // by the index in Result.Unknown
}

func newWalk(c Checked) *walk {
	w := &walk{c, map[string]*check.Check{}, map[string]bool{}, map[int]bool{}}
	for _, own := range c.Checks {
		w.checks[own.Name] = own
	}
	return w
}

func (w *walk) follow(ref subject.Ref) Path { return w.along(ref, hopsOf(w.Checked, ref)) }

func (w *walk) along(ref subject.Ref, hops []Hop) Path {
	path := Path{Subject: ref, Cluster: w.Name.Or("")}
	onPath := map[string]bool{}
	for _, link := range hops {
		step := w.mark(link)
		if link.IsRare && len(step.Findings) == 0 {
			continue
		}
		for _, id := range step.Findings {
			onPath[id] = true
		}
		path.Steps = append(path.Steps, step)
	}
	// No finding on the subject may be lost for want of a hop.
	rest := Step{Name: "other checks"}
	for _, f := range w.Result.Findings {
		if !onPath[f.ID] && concerns(f, ref) {
			w.meet(&rest, f, w.isOfFailure(f))
		}
	}
	if len(rest.Findings) > 0 {
		rest.Status = w.markOf(rest, false)
		path.Steps = append(path.Steps, rest)
	}
	return path
}

// isOfFailure reports whether a finding tells of something that does not work, as opposed to something that is unsafe.
func (w *walk) isOfFailure(f check.Finding) bool {
	return f.Severity == check.Error || w.checks[f.Check].IsResidual || len(f.Explains) > 0
}

func (w *walk) meet(step *Step, f check.Finding, isCause bool) {
	if f.Change == check.Resolved {
		return
	}
	w.met[f.ID], step.Findings = true, append(step.Findings, f.ID)
	if isCause && (f.Counts() || step.Fault != "") {
		step.Causes = append(step.Causes, f.ID)
	}
}

// speaksOf reports whether the check with the name judges one of the hops. One that reads state does not count:
// the hops ask its models themselves, and it may be undecided on some other component.
func (w *walk) speaksOf(name string, wanted hop.Set) bool {
	return w.checks[name].Hops&wanted != 0 && !w.checks[name].ReadsState
}

func (w *walk) mark(link Hop) Step {
	step := Step{Name: link.Name, Fault: link.Fault, Judged: link.Judged}
	for _, e := range link.Facts {
		if shown := check.Show(e); len(step.Evidence) < mostFacts && !slices.ContainsFunc(step.Evidence, shown.Equal) {
			step.Evidence = append(step.Evidence, shown)
		}
	}
	if link.Next != nil && link.Fault != "" {
		step.Next = link.Next.String()
	}
	if link.Gap != nil {
		step.Missing = append(step.Missing, Missing{link.Gap.Needs, w.Hint(link.Gap)})
	}
	notPassed := map[string]bool{}
	for i, unknown := range w.Result.Unknown {
		if w.speaksOf(unknown.Check, link.IDs) && unknown.Concerns(link.Subjects) {
			w.undecided[i], notPassed[unknown.Check] = true, true
			step.Missing = xslices.AppendNew(step.Missing, Missing{unknown.Needs, unknown.Get})
		}
	}
	isBroken, scopes := link.Fault != "" && !link.IsPartial, link.scopes()
	for _, f := range w.Result.Findings {
		isCause := f.Severity == check.Error || (isBroken && (w.isOfFailure(f) || f.Hops&link.Foretold != 0))
		isOnHop := slices.ContainsFunc(scopes, f.IsIn) || (link.Mentions != subject.Ref{} && concerns(f, link.Mentions)) ||
			(link.Selects != nil && link.Selects(f))
		if isOnHop || (isBroken && isCause && slices.ContainsFunc(link.Suspects, f.IsIn)) {
			w.meet(&step, f, isCause)
			notPassed[f.Check] = notPassed[f.Check] || f.Change != check.Resolved
		}
	}
	for _, outcome := range w.Result.Outcomes {
		if w.speaksOf(outcome.Check, link.IDs) && outcome.Judged > 0 && !notPassed[outcome.Check] {
			step.Passed = append(step.Passed, outcome.Check)
		}
	}
	if step.Status = w.markOf(step, isBroken); len(step.Causes) == 0 {
		step.Remedy = link.Remedy
	}
	return step
}

func (w *walk) markOf(step Step, isBroken bool) Mark {
	isWarning := func(f check.Finding) bool { return f.Severity > check.Note && slices.Contains(step.Findings, f.ID) }
	switch {
	case isBroken || len(step.Causes) > 0:
		return Broken
	case len(step.Missing) > 0:
		return Unknown
	case step.Fault != "" || slices.ContainsFunc(w.Result.Findings, isWarning):
		return Warning
	}
	return Fine
}

// result returns what the walk met, with the cause of each symptom.
func (w *walk) result() (result check.Result) {
	for _, f := range w.Result.Findings {
		if w.met[f.ID] && f.CausedBy != "" {
			w.met[f.CausedBy] = true
		}
	}
	involved := map[string]bool{}
	for _, f := range w.Result.Findings {
		if w.met[f.ID] {
			result.Findings, involved[f.Check] = append(result.Findings, f), true
		}
	}
	for i, unknown := range w.Result.Unknown {
		if w.undecided[i] {
			result.Unknown, involved[unknown.Check] = append(result.Unknown, unknown), true
		}
	}
	result.Outcomes = xslices.Filter(w.Result.Outcomes, func(o check.Outcome) bool { return involved[o.Check] })
	result.Crashes = w.Result.Crashes
	return result
}
