package picture

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Mark ties a part to a finding.
type Mark struct {
	Number           int
	FindingID, Check string
	Severity         check.Severity
	// IsSubject is false if the finding only names the part in its evidence.
	IsSubject bool
}

// A marker finds a part's marks in one look-up for each of its names.
type marker struct {
	onSubject map[subject.Ref][]Mark
	// inZone holds the marks by the zones that are at fault, and inEvidence by the keys that evidence refers to.
	inZone, inEvidence map[string][]Mark
	shown              map[string]bool
}

func newMarker(cluster string, findings []check.Finding) *marker {
	m := &marker{map[subject.Ref][]Mark{}, map[string][]Mark{}, map[string][]Mark{}, map[string]bool{}}
	for i, f := range findings {
		if f.Cluster != cluster {
			continue
		}
		mark := Mark{Number: i + 1, FindingID: f.ID, Check: f.Check, Severity: f.Severity}
		for _, e := range f.Evidence {
			for _, ref := range e.Refs {
				file(m.inEvidence, mark, []string{ref.Key()})
			}
		}
		mark.IsSubject = true
		file(m.inZone, mark, f.Zones)
		file(m.onSubject, mark, f.Subjects)
	}
	return m
}

func file[K comparable](index map[K][]Mark, mark Mark, keys []K) {
	for _, key := range keys {
		if marks := index[key]; len(marks) == 0 || marks[len(marks)-1] != mark {
			index[key] = append(marks, mark)
		}
	}
}

// marks returns those of a part that findings know as the subjects, and evidence by the ids.
func (m *marker) marks(subjects subject.Refs, ids ...string) (marks []Mark) {
	for _, ref := range subjects {
		marks = append(marks, m.onSubject[ref]...)
	}
	for _, id := range ids {
		marks = append(marks, m.inEvidence[id]...)
	}
	return tidy(marks)
}

// tidy keeps one mark for each finding, and puts subjects and the gravest first.
func tidy(marks []Mark) []Mark {
	rank := func(mark Mark) int {
		if mark.IsSubject {
			return 0
		}
		return 1
	}
	slices.SortFunc(marks, func(a, b Mark) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(b.Severity, a.Severity), a.Number-b.Number)
	})
	seen := map[int]bool{}
	return slices.DeleteFunc(marks, func(mark Mark) bool {
		again := seen[mark.Number]
		seen[mark.Number] = true
		return again
	})
}

const mostMarks = 4

// show is the last step for each part that is drawn: it cuts the marks to what fits, and remembers whose they are.
func (m *marker) show(part Part) Part {
	if len(part.Marks) > mostMarks {
		part.Marks, part.MoreMarks = part.Marks[:mostMarks], len(part.Marks)-mostMarks
	}
	for _, mark := range part.Marks {
		m.shown[mark.FindingID] = true
	}
	return part
}
