package fix

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// tryTogether grades as manual what passes its own trial, and fails one with the fixes before it.
// The safe ones are tried among themselves too, since --apply may make only those.
func (p *planner) tryTogether(fixes []*Fix) {
	var borneOut []*Fix
	for _, grades := range [][]Grade{{Safe}, {Safe, Disruptive}} {
		set := xslices.Without(fixes, func(f *Fix) bool {
			return !slices.Contains(grades, f.Grade) || f.Owner != "" || f.Accepted
		})
		if len(set) < 2 || slices.Equal(set, borneOut) {
			continue
		}
		if borneOut = set; p.conflict(set) != "" {
			borneOut = p.admit(nil, set)
		}
	}
}

// fewFixes is as many as are admitted one by one. Halving saves little below it.
const fewFixes = 8

// admit returns the kept fixes, followed by those of the others that go with all before them. It grades the rest as manual.
// Many are tried at once and halved where they fail, so that the trials grow with the conflicts, and not with the fixes.
func (p *planner) admit(kept, others []*Fix) []*Fix {
	if len(others) <= fewFixes || p.NoShortcuts {
		for _, fix := range others {
			if reason := p.conflict(append(slices.Clip(kept), fix)); reason != "" {
				fix.leaveForLater(reason)
			} else {
				kept = append(kept, fix)
			}
		}
		return kept
	}
	all, clashes := withoutClashes(slices.Concat(kept, others))
	if p.conflict(all) != "" {
		half := len(others) / 2
		return p.admit(p.admit(kept, others[:half]), others[half:])
	}
	for fix, reason := range clashes {
		fix.leaveForLater(reason)
	}
	return all
}

func (f *Fix) leaveForLater(reason string) {
	f.leave("together with the fixes before it " + reason + ". Run fix again once they are made")
}

// withoutClashes leaves out each fix that gives a field another value than it already has among those before, and says why.
func withoutClashes(fixes []*Fix) (kept []*Fix, clashes map[*Fix]string) {
	values, clashes := map[string]edit.Value{}, map[*Fix]string{}
	for _, fix := range fixes {
		if reason := clash(fix, values); reason != "" {
			clashes[fix] = reason
			continue
		}
		for _, e := range fix.Changes {
			values[e.String()] = e.New
		}
		kept = append(kept, fix)
	}
	return kept, clashes
}

func clash(fix *Fix, earlier map[string]edit.Value) string {
	own := map[string]edit.Value{}
	for _, e := range fix.Changes {
		for _, values := range []map[string]edit.Value{earlier, own} {
			if other, isSet := values[e.String()]; isSet && other != e.New {
				return "it gives the " + e.String() + " two values"
			}
		}
		own[e.String()] = e.New
	}
	return ""
}

// conflict says why the fixes cannot all be made, or is "".
func (p *planner) conflict(fixes []*Fix) string {
	_, clashes := withoutClashes(fixes)
	if fix, ok := xslices.Find(fixes, func(fix *Fix) bool { return clashes[fix] != "" }); ok {
		return clashes[fix]
	}
	t := p.try(xslices.Distinct(changesOf(fixes)))
	return cmp.Or(t.harm, p.objection(t, fixes...))
}

func changesOf(fixes []*Fix) []edit.Edit {
	return xslices.FlatMap(fixes, func(fix *Fix) []edit.Edit { return fix.Changes })
}
