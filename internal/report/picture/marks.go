package picture

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/kubeseam/kubeseam/internal/check"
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
	onSubject, inSummary, inEvidence map[string][]Mark
	shown                            map[string]bool
}

func newMarker(cluster string, findings []check.Finding) *marker {
	m := &marker{map[string][]Mark{}, map[string][]Mark{}, map[string][]Mark{}, map[string]bool{}}
	for i, f := range findings {
		if f.Cluster != cluster {
			continue
		}
		mark := Mark{Number: i + 1, FindingID: f.ID, Check: f.Check, Severity: f.Severity}
		for _, e := range f.Evidence {
			file(m.inEvidence, mark, words(e.Fact+" "+e.Value))
		}
		// No finding has a zone as its subject. Evidence lists sound zones too, and a summary only those at fault.
		mark.IsSubject = true
		file(m.inSummary, mark, words(f.Summary))
		file(m.onSubject, mark, f.Subjects)
	}
	return m
}

func file(index map[string][]Mark, mark Mark, keys []string) {
	for _, key := range keys {
		if marks := index[key]; len(marks) == 0 || marks[len(marks)-1] != mark {
			index[key] = append(marks, mark)
		}
	}
}

// words splits text so that each id and each zone's name is one word.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// marks returns those of a part that findings know as the subjects, and evidence by the ids.
func (m *marker) marks(subjects []string, ids ...string) (marks []Mark) {
	for _, subject := range subjects {
		marks = append(marks, m.onSubject[subject]...)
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
