package fix

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Options choose the findings to mend. Whatever they say, a trial answers to every check on every namespace.
type Options struct {
	Checks    []*check.Check
	Namespace string
	// Selects is nil for all findings.
	Selects func(check.Finding) bool
	// Skipped holds the checks whose fixes may not be made for the sake of a symptom either.
	Skipped []*check.Check
	// Accept, if not nil, marks the accepted findings in one cluster's result.
	Accept func(*snapshot.Snapshot, *check.Result)
	// NoShortcuts gives each fix a trial of its own, in which every check runs. Tests hold the shortcuts to that.
	NoShortcuts bool
}

// A state is a snapshot, and what the checks make of it.
type state = check.Prediction

func (o Options) judge(s *snapshot.Snapshot) *state { return check.Predict(o.Checks, s) }

// judgeAfter is judge for a snapshot that a trial has made of an earlier one.
func (o Options) judgeAfter(before *state, s *snapshot.Snapshot) *state {
	if o.NoShortcuts {
		return o.judge(s)
	}
	return before.After(s)
}

type planner struct {
	Options
	*state
	// neighbours holds the input's other clusters in the same VPC.
	neighbours []*state
	// present is nil unless something is proposed. A fix is made before that, so it must do no harm here either.
	present *state
}

// A Proposal is a fix for each selected finding, in their order, and all that the checks found.
type Proposal struct {
	Fixes []*Fix
	check.Result
}

// Make returns the plan for some clusters.
func Make(clusters []snapshot.Change, opts Options) (plan Proposal) {
	states := xslices.Map(clusters, func(cluster snapshot.Change) *state { return opts.judge(cluster.After) })
	for i, cluster := range clusters {
		p := &planner{Options: opts, state: states[i]}
		for _, other := range states {
			if vpc, isKnown := other.VPC.Get(); other != p.state && (!isKnown || p.VPC.Is(vpc)) {
				p.neighbours = append(p.neighbours, other)
			}
		}
		if cluster.Before != nil {
			p.present = opts.judge(cluster.Before)
		}
		fixes, result := p.plan(p.shown(cluster)), states[i].Result
		for _, fix := range fixes {
			fix.Context = cluster.Member.ContextName()
		}
		result.SetContext(cluster.Member.ContextName())
		plan.Fixes = append(plan.Fixes, fixes...)
		plan.Append(result)
	}
	return plan
}

// shown returns the findings in the namespace asked for. What is accepted in any namespace stays so, since a fix may be for them
// all.
func (p *planner) shown(cluster snapshot.Change) []check.Finding {
	all := check.Run(p.Checks, cluster, "")
	if p.Accept != nil {
		p.Accept(cluster.After, &all)
	}
	if p.Namespace == "" {
		return all.Findings
	}
	marked := check.ByID(all.Findings)
	findings := check.Run(p.Checks, cluster, p.Namespace).Findings
	for i, f := range findings {
		findings[i].Accepted, findings[i].AcceptedSubjects = marked[f.ID].Accepted, marked[f.ID].AcceptedSubjects
		if marked[f.ID].CausedBy == "" {
			findings[i].CausedBy = ""
		}
	}
	return findings
}

func (p *planner) plan(findings []check.Finding) (fixes []*Fix) {
	selects := func(f check.Finding) bool { return f.Change != check.Resolved && (p.Selects == nil || p.Selects(f)) }
	byID := check.ByID(findings)
	own := map[string]*Fix{}
	var tried []*Fix
	for _, f := range findings {
		// A symptom that is selected alone still needs its cause's fix.
		for _, id := range []string{f.CausedBy, f.ID} {
			if selects(f) && id != "" && own[id] == nil {
				own[id] = p.propose(byID[id])
				tried = append(tried, own[id])
			}
		}
	}
	p.tryEach(tried)
	for _, fix := range tried {
		fix.noteAcceptance()
	}
	p.tryTogether(tried)
	for _, f := range findings {
		if !selects(f) {
			continue
		}
		fix := own[f.ID]
		if cause := own[f.CausedBy]; cause != nil && cause.Grade != Manual && fix.Grade == Manual && !p.skips(cause) {
			fix = follow(f, cause)
		}
		if fix.Grade == Manual {
			p.noteOwner(fix)
		}
		fix.finish()
		fixes = append(fixes, fix)
	}
	return fixes
}

func (p *planner) skips(fix *Fix) bool {
	return slices.ContainsFunc(p.Skipped, func(c *check.Check) bool { return c.Name == fix.Check })
}

// noteAcceptance holds back a fix for accepted subjects, even if it is for others too: its changes cannot be told apart.
func (f *Fix) noteAcceptance() {
	if a := f.Of.Accepted; a != nil {
		f.Reasons = append(f.Reasons, "The finding is accepted by "+a.Source+", so --apply skips it.")
	} else if len(f.Of.AcceptedSubjects) > 0 {
		f.Reasons = append(f.Reasons, "The finding is accepted for "+some(f.Of.AcceptedSubjects)+", so --apply skips it.")
	}
	f.Accepted = f.Accepted || f.Of.Accepted != nil || len(f.Of.AcceptedSubjects) > 0
}

func follow(symptom check.Finding, cause *Fix) *Fix {
	fix := *cause
	fix.Finding = symptom.ID
	fix.Check = symptom.Check
	fix.Of = symptom
	fix.MendedBy = cause.Finding
	fix.Reasons = append([]string{"It is a symptom of " + cause.Check + ", and this is the fix for that."}, cause.Reasons...)
	fix.noteAcceptance()
	return &fix
}

// propose returns a fix that is manual, or has no grade until it is tried.
func (p *planner) propose(f check.Finding) *Fix {
	fix := &Fix{Finding: f.ID, Cluster: f.Cluster, Check: f.Check, Of: f, Changes: inOrder(f.Remedy.Edits())}
	if reason := p.forbidden(fix.Changes); reason != "" {
		fix.Changes, fix.Of.Remedy = nil, check.Do("Change the flag or the selector that asks for it.")
		return fix.leave(reason)
	}
	if reason := p.needsAPerson(fix); reason != "" {
		return fix.leave(reason)
	}
	return fix
}

// settle grades a fix by what its trial has shown.
func (p *planner) settle(fix *Fix, r reaction, objection string) {
	if reason := cmp.Or(r.harm, objection); reason != "" {
		fix.leave(reason)
		return
	}
	fix.Grade, fix.Reasons = p.grade(r, fix.Changes)
	fix.Commands, fix.Touches = edit.Commands(p.Cluster, fix.Changes), p.touches(r, fix)
	fix.IsLive = !slices.ContainsFunc(fix.Changes, func(e edit.Edit) bool { return !p.isLive(e) })
	for _, step := range fix.Of.Remedy {
		if len(step.Edits) == 0 {
			fix.Steps = append(fix.Steps, step)
		} else if step.Caveat != "" {
			fix.Reasons = append(fix.Reasons, step.Caveat)
		}
	}
	p.noteOwner(fix)
}

// inOrder puts the nudges last, so that they come after all that they are to act on.
func inOrder(edits []edit.Edit) []edit.Edit {
	return append(withoutNudges(edits), xslices.Filter(edits, func(e edit.Edit) bool { return e.Kind.IsNudge })...)
}

// leave grades a fix as manual. The reason completes "because".
func (f *Fix) leave(reason string) *Fix {
	f.Grade, f.Reasons = Manual, []string{"Manual, because " + reason + "."}
	f.Steps, f.Commands = f.Of.Remedy, f.Of.Remedy.Commands()
	f.Touches, f.Owner = nil, ""
	return f
}

func (p *planner) needsAPerson(fix *Fix) string {
	for _, step := range fix.Of.Remedy {
		if step.ByHand != "" {
			return step.ByHand
		}
	}
	switch {
	case slices.ContainsFunc(fix.Changes, func(e edit.Edit) bool { return redact.IsCut(e.Old.Text) }):
		return "kubeseam keeps only a part of the present value, so undo could not restore it"
	// A kops file or a manifest may only bring to light what is wrong in AWS.
	case fix.Of.Change == check.Introduced && (len(fix.Changes) == 0 || iac.Plans.Any(p.Snapshot, isTerraformPlan)):
		return "the fault is in what is proposed, and is mended there"
	case len(fix.Changes) == 0:
		return cmp.Or(p.checkNamed(fix.Check).ByHand, "kubeseam does not make this kind of change")
	case fix.Of.Severity == check.Note:
		return "the finding is only advice"
	case len(withoutNudges(fix.Changes)) == 0 && fix.Changes[0].Old.IsSet:
		return "the controller has been asked to look again before, and its events tell why it has not acted"
	}
	return ""
}

func isTerraformPlan(plan *iac.Plan) bool { return plan.Mode == snapshot.Changes }

func (o Options) checkNamed(name string) *check.Check {
	return o.Checks[slices.IndexFunc(o.Checks, func(c *check.Check) bool { return c.Name == name })]
}

// forbidden says why edits may not even be printed, or is "".
func (p *planner) forbidden(edits []edit.Edit) (reason string) {
	for _, e := range edits {
		if e.Kind.Forbidden != nil {
			reason = cmp.Or(reason, e.Kind.Forbidden(p.Snapshot, e))
		}
	}
	return reason
}
