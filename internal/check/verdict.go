package check

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Verdict is what a check concludes of a subject, or of several together.
// One subject can be both at fault and unknown: a certain fault stands, whatever else about it was not read.
type Verdict struct {
	passed bool
	// judged counts the subjects of which nothing is unknown.
	judged   int
	faults   []Fault
	unknowns []unknownPart
	// crash is the first panic that judging ran into, or "".
	crash string
}

// An unknownPart is a gap with the subjects that wait for it. Without subjects it concerns the whole check.
type unknownPart struct {
	gap      *fact.Gap
	subjects subject.Refs
	// isList is set if the gap is a list that was not given, and that may hold further subjects.
	isList bool
}

// repeats reports whether a part adds nothing to another, as when each endpoint of a Service lacks the same list.
func (p unknownPart) repeats(other unknownPart) bool {
	return len(p.subjects)+len(other.subjects) == 0 && p.isList == other.isList &&
		p.gap.Needs == other.gap.Needs && p.gap.Tried == other.gap.Tried && isSuppliedAlike(p.gap, other.gap)
}

// OK is the verdict on what was judged and is fine.
func OK() Verdict { return Verdict{passed: true, judged: 1} }

// Skip is the verdict on what the check does not apply to. It never counts as a pass.
func Skip() Verdict { return Verdict{} }

// Fail is the verdict on what is at fault.
func Fail(faults ...Fault) Verdict {
	return Verdict{faults: slices.Clip(faults), judged: min(len(faults), 1)}
}

// Unknown is the verdict on what cannot be judged without what a gap names. It takes the first that is not nil.
// If all are nil it is Skip, so that it can be added to another verdict without a test.
func Unknown(gaps ...*fact.Gap) Verdict { return Skip().Unless(gaps...) }

// Unless returns v if every gap is nil. Otherwise it discards v, faults included, and returns Unknown. Use Add to keep both.
func (v Verdict) Unless(gaps ...*fact.Gap) Verdict {
	if gap := fact.FirstGap(gaps...); gap != nil {
		return Verdict{unknowns: []unknownPart{{gap: gap}}}
	}
	return v
}

// Unlisted is the verdict on the subjects that would be in some lists, by each list's gap or nil. The check is then unknown.
// A list that was just not given casts no doubt on the subjects that were judged, as one that could not be read does.
func Unlisted(gaps ...*fact.Gap) (v Verdict) {
	for _, gap := range gaps {
		if gap != nil {
			v.unknowns = append(v.unknowns, unknownPart{gap: gap, isList: !gap.Tried})
		}
	}
	return v
}

// Add takes in the verdicts on further subjects, or on further sides of the same one.
func (v *Verdict) Add(others ...Verdict) {
	for _, other := range others {
		v.passed = v.passed || other.passed
		v.crash = cmp.Or(v.crash, other.crash)
		v.faults = append(v.faults, other.faults...)
		for _, part := range other.unknowns {
			if n := len(v.unknowns); n == 0 || !part.repeats(v.unknowns[n-1]) {
				v.unknowns = append(v.unknowns, part)
			}
		}
		v.judged += other.judged
	}
}

// All returns several verdicts as one.
func All(verdicts ...Verdict) (all Verdict) {
	all.Add(verdicts...)
	return all
}

// ForEach returns the verdicts on the parts of a subject as one. With no parts it is Skip.
func ForEach[T any](parts []T, judge func(T) Verdict) (all Verdict) {
	for _, part := range parts {
		all.Add(judge(part))
	}
	return all
}

// About makes the verdict that on one thing, with the subjects that name it. They go to each fault and gap that has none yet.
func (v Verdict) About(subjects ...subject.Ref) Verdict {
	own := All(v)
	own.judged = min(v.judged, 1)
	for i, fault := range own.faults {
		if len(fault.Subjects) == 0 {
			own.faults[i].Subjects = subjects
		}
	}
	for i, part := range own.unknowns {
		if part.isList {
			continue
		}
		own.judged = 0
		if len(part.subjects) == 0 {
			own.unknowns[i].subjects = subjects
		}
	}
	return own
}

// Despite gives each fault what shows that its subjects work all the same.
func (v Verdict) Despite(evidence fact.EvidenceList) Verdict {
	own := All(v)
	for i := range own.faults {
		own.faults[i].Despite = evidence
	}
	return own
}

// IsPass reports whether something was judged, and nothing failed or is unknown.
func (v Verdict) IsPass() bool { return v.passed && len(v.faults)+len(v.unknowns) == 0 }

// HasFaults reports whether anything failed.
func (v Verdict) HasFaults() bool { return len(v.faults) > 0 }
