package check

import (
	"maps"
	"slices"
	"strings"
)

// compare marks the findings against those before the change, and adds the ones that it resolves.
func (r *Result) compare(before Result) {
	earlier := map[string]Finding{}
	for _, f := range before.Findings {
		earlier[f.ID] = f
	}
	for i, f := range r.Findings {
		if r.Findings[i].Change = Existing; f.HasSubjectBeyond(earlier[f.ID]) {
			r.Findings[i].Change, r.Findings[i].Severity = Introduced, max(f.Severity, f.ifIntroduced)
		}
		delete(earlier, f.ID)
	}
	lingers := r.lingering()
	for _, f := range earlier {
		if !lingers(f) {
			f.Change = Resolved
			r.Findings = append(r.Findings, f)
		}
	}
	r.Crashes = append(r.Crashes, before.Crashes...)
}

// HasSubjectBeyond reports whether the finding has a subject that an earlier one lacks.
func (f Finding) HasSubjectBeyond(earlier Finding) bool {
	return slices.ContainsFunc(f.Subjects, func(subject string) bool { _, had := slices.BinarySearch(earlier.Subjects, subject); return !had })
}

func kindOf(subject string) string {
	kind, _, _ := strings.Cut(subject, "/")
	return kind
}

// lingering returns a test of whether a subject of an earlier finding still fails its check, or is unknown.
// An unknown on other kinds of subject, such as the nodes where the finding is on their subnet, may hide it too.
func (r *Result) lingering() func(Finding) bool {
	notPassing, unknownKinds := map[Link]bool{}, map[string][]map[string]bool{}
	for _, f := range r.Findings {
		for _, subject := range f.Subjects {
			notPassing[Link{f.Check, subject}] = notPassing[Link{f.Check, subject}] || f.Change != Resolved
		}
	}
	for _, unknown := range r.Unknown {
		notPassing[Link{Check: unknown.Check}] = notPassing[Link{Check: unknown.Check}] || unknown.whole
		kinds := map[string]bool{}
		for _, subject := range unknown.Subjects {
			notPassing[Link{unknown.Check, subject}], kinds[kindOf(subject)] = true, true
		}
		if !slices.ContainsFunc(unknownKinds[unknown.Check], func(other map[string]bool) bool { return maps.Equal(kinds, other) }) {
			unknownKinds[unknown.Check] = append(unknownKinds[unknown.Check], kinds)
		}
	}
	return func(f Finding) bool {
		return notPassing[Link{Check: f.Check}] || slices.ContainsFunc(f.Subjects, func(subject string) bool { return notPassing[Link{f.Check, subject}] }) ||
			slices.ContainsFunc(unknownKinds[f.Check], func(kinds map[string]bool) bool {
				return !slices.ContainsFunc(f.Subjects, func(subject string) bool { return kinds[kindOf(subject)] })
			})
	}
}

// ChangeTopic holds the checks that exist only for changes.
const ChangeTopic = "change"

// planPrefix begins the names of the checks on a Terraform plan itself. Their findings are always new:
// that one plan was allowed to replace a cluster says nothing of the next.
const planPrefix = "plan-"
