package webpage

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/report/picture"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A card is a finding, with the symptoms that fold under it.
type card struct {
	check.Finding
	// Number is 0 unless the finding counts, and Picture 0 unless one shows it.
	Number, Picture int
	Topic           string
	// Where is "" unless the report is on several clusters.
	Where    string
	Symptoms []*card
	// Cause is set for a symptom that stands apart from its cause, as when only one of the two is accepted.
	Cause *card

	// copies holds the finding of each cluster that has it.
	copies []check.Finding
}

// findings holds the cards by what they ask of the reader.
type findings struct {
	Open, Accepted, Resolved []*card

	numbered []*card
	byID     map[string]*card
}

func newFindings(r *report.Report, isFleet bool) findings {
	topics := map[string]string{}
	for _, c := range r.Catalogue {
		topics[c.Name] = c.Topic
	}
	all := findings{byID: map[string]*card{}}
	for _, f := range r.Findings {
		c := &card{Finding: f, Topic: topics[f.Check], copies: r.CopiesOf(f)}
		for _, own := range c.copies {
			all.byID[own.ID] = c
		}
		if isFleet {
			c.Where = clusterName(f.Cluster)
		}
		if f.Counts() {
			all.numbered = append(all.numbered, c)
			c.Number = len(all.numbered)
		}
		section := all.sectionOf(c)
		if cause := all.byID[f.CausedBy]; f.CausedBy != "" && cause != nil {
			if all.sectionOf(cause) == section && f.Accepted == nil {
				cause.Symptoms = append(cause.Symptoms, c)
				continue
			}
			c.Cause = cause
		}
		*section = append(*section, c)
	}
	return all
}

func (f *findings) sectionOf(c *card) *[]*card {
	switch {
	case c.Counts():
		return &f.Open
	case c.Change == check.Resolved:
		return &f.Resolved
	}
	return &f.Accepted
}

// copyIn returns the card's finding as one cluster has it, if that does.
func (c *card) copyIn(cluster string) (check.Finding, bool) {
	return xslices.Find(c.copies, func(f check.Finding) bool { return f.Cluster == cluster })
}

// Gravest returns the findings that the top of the page names.
func (f *findings) Gravest() excerpt[*card] {
	const most = 5
	sorted := slices.Clone(f.Open)
	slices.SortStableFunc(sorted, func(a, b *card) int { return int(b.Severity - a.Severity) })
	return cut(sorted, most)
}

// A filter is a set of choices, of which the reader picks one or all.
type filter struct {
	Name    string
	Choices []choice
}

type choice struct {
	Value string
	Count int
}

// Filters returns those that the findings give a use for.
func (f *findings) Filters() []filter {
	severities, topics := map[string]int{}, map[string]int{}
	for _, c := range slices.Concat(f.Open, f.Accepted, f.Resolved) {
		for severity := range strings.FieldsSeq(c.Severities()) {
			severities[severity]++
		}
		for topic := range strings.FieldsSeq(c.Topics()) {
			topics[topic]++
		}
	}
	if len(severities) == 0 {
		return nil
	}
	choices := func(counts map[string]int, order ...string) (all []choice) {
		for _, value := range order {
			if counts[value] > 0 {
				all = append(all, choice{value, counts[value]})
			}
		}
		return all
	}
	return []filter{
		{"severity", choices(severities, check.Error.String(), check.Warning.String(), check.Note.String())},
		{"topic", choices(topics, xslices.SortedKeys(topics)...)},
	}
}

// Severities and Topics include those of the symptoms, so that a filter finds a symptom under its cause.
func (c *card) Severities() string {
	return c.words(func(c *card) string { return c.Severity.String() })
}
func (c *card) Topics() string { return c.words(func(c *card) string { return c.Topic }) }

func (c *card) words(of func(*card) string) string {
	return strings.Join(xslices.SortedSet(append(xslices.Map(c.Symptoms, of), of(c))), " ")
}

// Mark returns the card's badge, which is the same in the picture.
func (c *card) Mark() picture.Mark {
	return picture.Mark{Number: c.Number, FindingID: c.ID, Check: c.Check, Severity: c.Severity, IsSubject: true}
}

// A finding on 5,000 nodes may have a fact and a command for each. Its subjects are never cut, so that a search finds any.
const (
	mostSubjects = 6
	mostEvidence = 60
	mostCommands = 200
)

// FewSubjects prefers one of each kind, so that 500 nodes do not hide their group.
func (c *card) FewSubjects() excerpt[string] {
	if len(c.Subjects) <= mostSubjects {
		return cut(subject.Strings(c.Subjects), mostSubjects)
	}
	few := slices.CompactFunc(slices.Clone(c.Subjects), func(a, b subject.Ref) bool { return a.Type == b.Type })
	few = xslices.Head(few, mostSubjects)
	return excerpt[string]{subject.Strings(few), len(c.Subjects) - len(few)}
}

func (c *card) Facts() excerpt[check.Evidence] { return cut(c.Evidence, mostEvidence) }

type step struct {
	Text     string
	Commands excerpt[shell.Command]
}

func (c *card) Steps() []step { return stepsOf(c.Remedy) }

func stepsOf(remedy check.Remedy) []step {
	steps := make([]step, len(remedy))
	for i, s := range remedy {
		steps[i] = step{s.Text, cut(s.Commands, mostCommands)}
	}
	return steps
}
