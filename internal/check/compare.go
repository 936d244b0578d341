package check

import (
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/subject"
)

// compare marks the findings against those before the change, and adds the ones that it resolves.
func (r *Result) compare(before Result) {
	earlier := ByID(before.Findings)
	for i, f := range r.Findings {
		r.Findings[i].Change = Existing
		if f.HasSubjectBeyond(earlier[f.ID]) {
			r.Findings[i].Change, r.Findings[i].Severity = Introduced, max(f.Severity, f.ifIntroduced)
		}
		delete(earlier, f.ID)
	}
	isOpen := r.stillOpen()
	for _, f := range earlier {
		if !isOpen(f) {
			f.Change = Resolved
			r.Findings = append(r.Findings, f)
		}
	}
	r.Crashes = append(r.Crashes, before.Crashes...)
}

// stillOpen returns a test of whether a subject of an earlier finding still fails its check, or is unknown.
// An unknown on other types of subject, such as the nodes where the finding is on their subnet, may hide it too.
func (r *Result) stillOpen() func(Finding) bool {
	type typeSet = map[subject.Type]bool
	notPassing := map[Link]bool{}
	isWhollyUnknown := map[string]bool{}
	unknownTypes := map[string][]typeSet{}
	for _, f := range r.Findings {
		for _, ref := range f.Subjects {
			if f.Change != Resolved {
				notPassing[Link{f.Check, ref}] = true
			}
		}
	}
	for _, m := range r.Unknown {
		if m.isList {
			continue
		}
		isWhollyUnknown[m.Check] = isWhollyUnknown[m.Check] || m.whole
		types := typeSet{}
		for _, ref := range m.Subjects {
			notPassing[Link{m.Check, ref}] = true
			types[ref.Type] = true
		}
		if !slices.ContainsFunc(unknownTypes[m.Check], func(other typeSet) bool { return maps.Equal(types, other) }) {
			unknownTypes[m.Check] = append(unknownTypes[m.Check], types)
		}
	}
	return func(f Finding) bool {
		isNotPassing := func(ref subject.Ref) bool { return notPassing[Link{f.Check, ref}] }
		areOtherTypes := func(types typeSet) bool {
			return !slices.ContainsFunc(f.Subjects, func(ref subject.Ref) bool { return types[ref.Type] })
		}
		return isWhollyUnknown[f.Check] || slices.ContainsFunc(f.Subjects, isNotPassing) ||
			slices.ContainsFunc(unknownTypes[f.Check], areOtherTypes)
	}
}

// ChangeTopic holds the checks that exist only for changes.
const ChangeTopic = "change"
