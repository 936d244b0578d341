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

const untilApplied = "until what is proposed is applied, "

// tryAlone grades a fix by a trial of its own.
func (p *planner) tryAlone(fix *Fix) {
	t := p.try(fix.Changes)
	p.settle(fix, t.reaction, p.objection(t, fix))
}

func (p *planner) try(edits []edit.Edit) *trial {
	after, reaction := react(p.Snapshot, edits)
	t := &trial{p.judgeAfter(p.state, after), reaction}
	if p.present != nil {
		after, reaction := react(p.present.Snapshot, edits)
		judged := p.judgeAfter(p.present, after)
		// What a kops file fills in can be all that decides a check, so only findings count here.
		if reason := cmp.Or(reaction.harm, introduced(p.present, judged, symptomsIn(p.present).has)); reason != "" {
			t.harm = cmp.Or(t.harm, untilApplied+reason)
		}
		t.moved = append(t.moved, reaction.moved...)
	}
	inAWS := xslices.Filter(edits, func(e edit.Edit) bool { return e.Kind.Side == edit.InAWS })
	if len(inAWS) == 0 {
		return t
	}
	for _, other := range p.neighbours {
		after, reaction := react(other.Snapshot, inAWS)
		judged := p.judgeAfter(other, after)
		if reason := cmp.Or(
			reaction.harm,
			introduced(other, judged, symptoms{}.has),
			p.undecided(other, judged, inAWS, nil),
		); reason != "" {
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
		if reason := stays(fix, after); reason != "" {
			return reason
		}
		edits, subjects = append(edits, fix.Changes...), append(subjects, fix.Of.Subjects...)
		causes[fix.Finding] = true
	}
	known := symptomsIn(p.state)
	isSymptom := func(on place) bool {
		return slices.ContainsFunc(known[on], func(cause string) bool { return causes[cause] })
	}
	return cmp.Or(introduced(p.state, t.state, isSymptom), p.undecided(p.state, t.state, edits, subjects))
}

// stays names the subjects that still have a fix's finding, or is "".
func stays(fix *Fix, after map[string]check.Finding) string {
	if left := xslices.Filter(after[fix.Finding].Subjects, fix.Of.HasSubject); len(left) > 0 {
		return "the finding stays for " + some(left) + " after the changes that kubeseam could make"
	}
	return ""
}

// A place is one subject of a check.
type place struct {
	check   string
	subject subject.Ref
}

func (on place) brought() string {
	return "it would bring a finding of " + on.check + " on " + on.subject.String()
}

// symptoms holds the causes of those in each place. A symptom lasts until the controller has caught up, and may then go by
// another cause, so a trial does not count it as new.
type symptoms map[place][]string

func (s symptoms) has(on place) bool { return len(s[on]) > 0 }

func symptomsIn(s *state) symptoms {
	all := symptoms{}
	for _, f := range s.Findings {
		if f.CausedBy == "" {
			continue
		}
		for _, ref := range f.Subjects {
			all[place{f.Check, ref}] = append(all[place{f.Check, ref}], f.CausedBy)
		}
	}
	return all
}

const mostNamed = 3

// some names the first few of the subjects.
func some(subjects subject.Refs) string {
	return prose.Some(xslices.Distinct(subject.Strings(subjects)), mostNamed)
}

// introduced names a finding that is new, graver, or has a new subject, or is "". A note breaks nothing, and does not count.
func introduced(before, after *state, isSymptom func(place) bool) string {
	earlier := check.ByID(before.Findings)
	for _, f := range after.Findings {
		was := earlier[f.ID]
		for _, ref := range f.Subjects {
			if on := (place{f.Check, ref}); f.Severity > check.Note && (!was.HasSubject(ref) || f.Severity > was.Severity) &&
				!isSymptom(on) {
				return on.brought()
			}
		}
	}
	return ""
}

// A gap is one thing that a check misses.
type gap struct{ check, needs string }

func gapsIn(s *state) map[gap]check.Missing {
	all := map[gap]check.Missing{}
	for _, u := range s.Unknown {
		all[gap{u.Check, u.Needs}] = u
	}
	return all
}

func cannotTell(u check.Missing) string {
	return u.Check + " cannot tell what it would do without " + u.Needs + " (" + u.Get + ")"
}

// undecided names a check that reads what the edits change and is unknown, or any that they make unknown, or is "".
func (o Options) undecided(before, after *state, edits []edit.Edit, subjects subject.Refs) string {
	earlier, kinds, sorted := gapsIn(before), kindsOf(edits), subject.Sorted(subjects)
	isOwn := func(ref subject.Ref) bool { return subject.Contains(sorted, ref) }
	for _, u := range after.Unknown {
		_, isOld := earlier[gap{u.Check, u.Needs}]
		if u.IsList() && isOld {
			continue
		}
		matters := func(kind edit.Kind) bool {
			return slices.Contains(o.checkNamed(u.Check).AffectedBy, kind) &&
				(kind.IsShared || u.IsWhole() || slices.ContainsFunc(u.Subjects, isOwn))
		}
		if !isOld || slices.ContainsFunc(kinds, matters) {
			return cannotTell(u)
		}
	}
	return ""
}

func kindsOf(edits []edit.Edit) []edit.Kind {
	return xslices.Distinct(xslices.Map(edits, func(e edit.Edit) edit.Kind { return e.Kind }))
}
