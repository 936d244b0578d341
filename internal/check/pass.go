package check

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Pass is one run of one check over one snapshot. The check ends each subject
// with OK, Fail or Unknown; one that does none of these does not apply.
type Pass struct {
	Snapshot *snapshot.Snapshot

	check     *Check
	namespace string

	passed   bool
	faults   map[string][]Fault // by cause
	unknowns map[string]*need   // by what is needed
	unlisted []*fact.Gap
}

// A Fault is a check's verdict against some subjects. Faults with the same
// Cause become one finding, so their Summary and Why should name no subject.
type Fault struct {
	// Cause identifies what is wrong, such as a subnet's id. It holds no wording, and no subject unless that is the cause.
	Cause    string
	Subjects []string
	// Severity, if set, overrides the check's.
	Severity Severity
	// IfIntroduced, if set, is its severity where a change brings it about.
	IfIntroduced Severity
	Summary      string
	// Examples is evidence on this fault's own subjects. Only that of a cause's first few faults is shown, ahead of Evidence.
	Examples []fact.Evidence
	Evidence []fact.Evidence
	Why      string
	Remedy   []Step
	// SymptomOf names findings that would explain this one. It is folded under the first that exists.
	SymptomOf []Link
}

// A Link finds another check's finding by one of its subjects.
type Link struct{ Check, Subject string }

// Selects reports whether any of the subjects is in the namespace asked for, or in none.
func (p *Pass) Selects(subjects ...string) bool { return slices.ContainsFunc(subjects, p.selects) }

func (p *Pass) selects(subject string) bool { return isIn(p.namespace, subject) }

// isIn is true for any subject if the namespace is "", and for one that has none.
func isIn(namespace, subject string) bool {
	parts := strings.Split(subject, "/")
	return namespace == "" || len(parts) != 3 || parts[0] == "file" || terraform.IsAddress(subject) || parts[1] == namespace
}

// OK records that a subject was judged and is fine.
func (p *Pass) OK() { p.passed = true }

// Fail records a fault. One that rests on a placeholder is unknown instead, since that value is yet to be filled in.
func (p *Pass) Fail(fault Fault) {
	isUnfilled := func(e fact.Evidence) bool { return p.Snapshot.IsUnfilled(e.Value) }
	if slices.ContainsFunc(fault.Evidence, isUnfilled) || slices.ContainsFunc(fault.Examples, isUnfilled) {
		p.Unknown(placeholder.Gap, fault.Subjects...)
		return
	}
	if fault.Severity == 0 {
		fault.Severity = p.check.Severity
	}
	p.faults[fault.Cause] = append(p.faults[fault.Cause], fault)
}

// Unknown records that the subjects, or with none the whole check, cannot be judged without what gap names.
func (p *Pass) Unknown(gap *fact.Gap, subjects ...string) {
	n := p.unknowns[gap.Needs]
	if n == nil {
		n = &need{gap: gap}
		p.unknowns[gap.Needs] = n
	}
	n.subjects = append(n.subjects, subjects...)
	n.whole = n.whole || len(subjects) == 0
	if gap.Kind == n.gap.Kind {
		n.keys = append(n.keys, gap.Key)
	}
}

// A need is one missing thing, with all the subjects that wait for it, and the keys of the records that they want.
type need struct {
	gap            *fact.Gap
	keys, subjects []string
	whole          bool
}

// Lacks calls Unknown for the first gap that is not nil, and reports whether there was one.
func (p *Pass) Lacks(subjects []string, gaps ...*fact.Gap) bool {
	gap := fact.FirstGap(gaps...)
	if gap != nil {
		p.Unknown(gap, subjects...)
	}
	return gap != nil
}

// DrawsOn declares a list that the check takes its subjects from, by that list's gap or nil.
// If reading it failed, the check is unknown. If it was just not given, the
// subjects that the input does show are judged, and the report names the list as not checked.
func (p *Pass) DrawsOn(gap *fact.Gap) {
	switch {
	case gap == nil:
	case gap.Tried:
		p.Unknown(gap)
	default:
		p.unlisted = append(p.unlisted, gap)
	}
}
