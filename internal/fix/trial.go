package fix

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A trial is the cluster after some edits, once its controllers have acted.
type trial struct {
	*state
	reaction
}

func (p *planner) try(edits []edit.Edit) *trial {
	after, reaction := react(p.Snapshot, edits)
	t := &trial{p.judge(after), reaction}
	if p.present != nil {
		after, reaction := react(p.present.Snapshot, edits)
		judged := p.judge(after)
		// What a kops file fills in can be all that decides a check, so only findings count here.
		if reason := cmp.Or(reaction.harm, introduced(p.present, judged, symptomsIn(p.present))); reason != "" {
			t.harm = cmp.Or(t.harm, "until what is proposed is applied, "+reason)
		}
		t.moved = append(t.moved, reaction.moved...)
	}
	inAWS := xslices.Filter(edits, func(e edit.Edit) bool { return e.Kind.Side == edit.InAWS })
	if len(inAWS) == 0 {
		return t
	}
	for _, other := range p.neighbours {
		after, reaction := react(other.Snapshot, inAWS)
		judged := p.judge(after)
		if reason := cmp.Or(reaction.harm, introduced(other, judged, nil), p.undecided(other, judged, inAWS, nil)); reason != "" {
			t.harm = cmp.Or(t.harm, "in cluster "+cmp.Or(other.Name.Or(""), "without a name")+", which shares the VPC, "+reason)
		}
		t.moved = append(t.moved, reaction.moved...)
	}
	t.harm = cmp.Or(t.harm, p.hiddenFromOthers(after, inAWS))
	return t
}

// objection says why the trial does not bear the fixes out, or is "".
func (p *planner) objection(t *trial, fixes ...*Fix) string {
	if len(t.Crashes) > 0 {
		return "a check crashed in its trial"
	}
	after := check.ByID(t.Findings)
	var edits []edit.Edit
	var subjects subject.Refs
	causes := map[string]bool{}
	for _, fix := range fixes {
		if left := xslices.Filter(after[fix.Finding].Subjects, fix.Of.HasSubject); len(left) > 0 {
			return "the finding stays for " + some(left) + " after the changes that kubeseam could make"
		}
		edits, subjects = append(edits, fix.Changes...), append(subjects, fix.Of.Subjects...)
		causes[fix.Finding] = true
	}
	// A symptom lasts until the controller has caught up, and may then go by another cause.
	symptoms := slices.DeleteFunc(symptomsIn(p.state), func(f check.Finding) bool { return !causes[f.CausedBy] })
	return cmp.Or(introduced(p.state, t.state, symptoms), p.undecided(p.state, t.state, edits, subjects))
}

func symptomsIn(s *state) []check.Finding {
	return xslices.Without(s.Findings, func(f check.Finding) bool { return f.CausedBy == "" })
}

const mostNamed = 3

// some names the first few of the subjects.
func some(subjects subject.Refs) string {
	return prose.Some(xslices.Distinct(subject.Strings(subjects)), mostNamed)
}

// introduced names a finding that is new, graver, or has a new subject, or is "". A note breaks nothing, and does not count.
func introduced(before, after *state, symptoms []check.Finding) string {
	earlier := check.ByID(before.Findings)
	for _, f := range after.Findings {
		for _, ref := range f.Subjects {
			was := earlier[f.ID]
			isSymptom := slices.ContainsFunc(symptoms, func(s check.Finding) bool {
				return s.Check == f.Check && s.HasSubject(ref)
			})
			if !isSymptom && f.Severity > check.Note && (!was.HasSubject(ref) || f.Severity > was.Severity) {
				return "it would bring a finding of " + f.Check + " on " + ref.String()
			}
		}
	}
	return ""
}

// undecided names a check that reads what the edits change and is unknown, or any that they make unknown, or is "".
func (o Options) undecided(before, after *state, edits []edit.Edit, subjects subject.Refs) string {
	type gap struct{ check, needs string }
	earlier := map[gap]bool{}
	for _, u := range before.Unknown {
		earlier[gap{u.Check, u.Needs}] = true
	}
	for _, u := range after.Unknown {
		if u.IsList() && earlier[gap{u.Check, u.Needs}] {
			continue
		}
		matters := func(e edit.Edit) bool {
			return slices.Contains(o.checkNamed(u.Check).AffectedBy, e.Kind) && (e.Kind.IsShared || u.Concerns(subjects))
		}
		if !earlier[gap{u.Check, u.Needs}] || slices.ContainsFunc(edits, matters) {
			return u.Check + " cannot tell what it would do without " + u.Needs + " (" + u.Get + ")"
		}
	}
	return ""
}
