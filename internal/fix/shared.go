package fix

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A sharedTrial is one trial of fixes that have no circle in common. What happens in a circle is put down to its fix, which
// tells what that fix's own trial would show. Where anything else may have a part in the answer, it gives none.
type sharedTrial struct {
	*planner
	ties   ties
	fixes  []*Fix
	owners map[subject.Ref]*Fix // by circle
}

// inconclusive stands in the place of a reason. It counts only where no reason comes before it.
const inconclusive = "?"

// reasons holds each fix's objection, or none.
type reasons map[*Fix]string

// tryShared grades the fixes for which one trial of them all is conclusive, and returns the others.
func (p *planner) tryShared(ties ties, fixes []*Fix) (open []*Fix) {
	t := &sharedTrial{planner: p, ties: ties, fixes: fixes, owners: map[subject.Ref]*Fix{}}
	for _, fix := range fixes {
		for _, circle := range ties.circlesOf(fix) {
			t.owners[circle] = fix
		}
	}
	after, reactions, ok := t.run(p.state)
	if !ok || (p.present != nil && !t.addPresent(reactions)) {
		return fixes
	}
	findings, known := check.ByID(after.Findings), symptomsIn(p.state)
	brought := t.introduced(p.state, after, func(fix *Fix, on place) bool { return slices.Contains(known[on], fix.Finding) })
	unknown := t.undecided(after)
	for _, fix := range fixes {
		objection := cmp.Or(stays(fix, findings), brought[fix], unknown[fix])
		if cmp.Or(reactions[fix].harm, objection) == inconclusive {
			open = append(open, fix)
		} else {
			p.settle(fix, *reactions[fix], objection)
		}
	}
	return open
}

func (t *sharedTrial) ownerOf(ref subject.Ref) *Fix { return t.owners[t.ties.circleOf(ref)] }

// run makes all the edits. It reports false if they reach beyond their circles, or a check crashes.
func (t *sharedTrial) run(before *state) (*state, map[*Fix]*reaction, bool) {
	edited, effects := effectsOf(before.Snapshot, changesOf(t.fixes))
	reactions := map[*Fix]*reaction{}
	for _, fix := range t.fixes {
		reactions[fix] = &reaction{}
	}
	for _, e := range effects {
		fix := t.ownerOf(e.on)
		if fix == nil {
			return nil, nil, false
		}
		reactions[fix].add(e.reaction)
	}
	if slices.ContainsFunc(lbowner.Requests(edited), t.crossesCircles) {
		return nil, nil, false
	}
	after := before.After(edited)
	return after, reactions, len(after.Crashes) == 0
}

func (t *sharedTrial) crossesCircles(request *lbowner.Request) bool {
	members := membersOf(request)
	return slices.ContainsFunc(members, func(ref subject.Ref) bool { return t.ownerOf(ref) != t.ownerOf(members[0]) })
}

// addPresent adds what the fixes do before what is proposed is applied. It reports what run does.
func (t *sharedTrial) addPresent(reactions map[*Fix]*reaction) bool {
	after, early, ok := t.run(t.present)
	if !ok {
		return false
	}
	known := symptomsIn(t.present)
	brought := t.introduced(t.present, after, func(_ *Fix, on place) bool { return known.has(on) })
	for _, fix := range t.fixes {
		harm := cmp.Or(early[fix].harm, brought[fix])
		if harm != "" && harm != inconclusive {
			harm = untilApplied + harm
		}
		reactions[fix].add(reaction{moved: early[fix].moved, harm: harm})
	}
	return true
}

// giveRest gives a reason to each fix that has none yet.
func (t *sharedTrial) giveRest(given reasons, reason string) reasons {
	for _, fix := range t.fixes {
		given[fix] = cmp.Or(given[fix], reason)
	}
	return given
}

// introduced does for each fix what the function of that name does for one.
func (t *sharedTrial) introduced(before, after *state, isSymptom func(*Fix, place) bool) reasons {
	earlier, all := check.ByID(before.Findings), reasons{}
	hasStrayed := false
	for _, f := range after.Findings {
		was, isOld := earlier[f.ID]
		if max(f.Severity, was.Severity) == check.Note {
			continue
		}
		own, strays := t.bringing(f, was, isSymptom)
		// Any of the fixes may have made a finding graver. After one that strays, the next would only make all answers differ.
		if (isOld && f.Severity > was.Severity) || (strays && hasStrayed) {
			return t.giveRest(reasons{}, inconclusive)
		}
		if strays {
			own, hasStrayed = t.giveRest(own, inconclusive), true
		}
		for fix, reason := range own {
			// Which of two findings is named depends on how they sort and fold, and so on the other fixes.
			if all[fix] != "" && all[fix] != reason {
				reason = inconclusive
			}
			all[fix] = reason
		}
	}
	return all
}

// bringing names for each fix the first new subject of a finding in its circles. It stops at one that strays from them all.
func (t *sharedTrial) bringing(f, was check.Finding, isSymptom func(*Fix, place) bool) (own reasons, strays bool) {
	own = reasons{}
	for _, ref := range f.Subjects {
		switch fix, on := t.ownerOf(ref), (place{f.Check, ref}); {
		case was.HasSubject(ref):
		case fix == nil:
			return own, true
		case own[fix] != "" || isSymptom(fix, on):
		case f.IsMixed() || f.Severity < was.Severity: // alone, it may be a note, or more than one
			own[fix] = inconclusive
		default:
			own[fix] = on.brought()
		}
	}
	return own, false
}

// undecided does for each fix what the planner's does for one. It takes the gaps in the order in which one trial would name them.
func (t *sharedTrial) undecided(after *state) reasons {
	earlier, later, all := gapsIn(t.state), gapsIn(after), reasons{}
	for _, key := range t.inOrder(earlier, later) {
		was, isOld := earlier[key]
		u := later[key]
		if isOld && !t.isAffected(key.check) {
			continue
		}
		reason := cannotTell(u)
		isAsBefore := u.Get == was.Get && slices.Equal(u.Subjects, was.Subjects)
		if !isAsBefore && (u.IsMixed() || was.IsMixed() || (isOld && u.Get != was.Get)) {
			reason = inconclusive
		}
		switch {
		case u.IsWhole() != was.IsWhole() || u.HasList() != was.HasList() || (was.HasList() && !t.keepsSubjects(key.check)):
			return t.giveRest(all, inconclusive)
		case u.IsWhole():
			return t.giveRest(all, reason)
		}
		strays := false
		for _, ref := range u.Subjects {
			fix := t.ownerOf(ref)
			strays = strays || (fix == nil && !isOld)
			if fix != nil && (!isOld || fix.Of.HasSubject(ref)) {
				all[fix] = cmp.Or(all[fix], reason)
			}
		}
		if strays {
			return t.giveRest(all, inconclusive)
		}
	}
	return all
}

// inOrder returns the gaps of either state as a result sorts them.
func (t *sharedTrial) inOrder(earlier, later map[gap]check.Missing) (keys []gap) {
	position := map[string]int{}
	for i, c := range t.Checks {
		position[c.Name] = i
	}
	for _, gaps := range []map[gap]check.Missing{earlier, later} {
		for key := range gaps {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b gap) int {
		return cmp.Or(position[a.check]-position[b.check], cmp.Compare(a.needs, b.needs))
	})
	return slices.Compact(keys)
}

// isAffected reports whether the edits can change a check's verdicts. All of the fixes make the same kinds.
func (t *sharedTrial) isAffected(name string) bool {
	return slices.ContainsFunc(t.fixes[0].Changes, func(e edit.Edit) bool {
		return slices.Contains(t.checkNamed(name).AffectedBy, e.Kind)
	})
}

// keepsSubjects reports whether a check has several subjects, so that no one fix takes its last. Without any, a list that it
// misses concerns every fix.
func (t *sharedTrial) keepsSubjects(name string) bool {
	i := slices.IndexFunc(t.Outcomes, func(o check.Outcome) bool { return o.Check == name })
	circles := map[subject.Ref]bool{}
	for _, u := range t.Unknown {
		if u.Check != name {
			continue
		}
		for _, ref := range u.Subjects {
			circles[t.ties.circleOf(ref)] = true
		}
	}
	return t.Outcomes[i].Judged+len(circles) > 1
}
