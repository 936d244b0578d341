package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The text is for reading at a glance. The JSON report holds everything.
const (
	mostSubjects = 3
	mostEvidence = 16
	mostCommands = 20
)

// hanging is the indent of the lines below a label such as Why.
const hanging = "       "

var severityColors = map[check.Severity]color.Attribute{
	check.Error:   color.FgRed,
	check.Warning: color.FgYellow,
	check.Note:    color.FgCyan,
}

// WriteText prints the report for a person.
func (r *Report) WriteText(w io.Writer, style Style) error {
	p := &printer{Style: style}
	r = r.Folded()
	p.fleet(r)
	several, heading := len(r.clusters()) > 1, ""
	for i, f := range r.Findings {
		if several && (i == 0 || f.CausedBy == "" && f.Cluster != heading) {
			heading = f.Cluster
			p.cluster(heading, len(r.CopiesOf(f)))
		}
		switch {
		case f.CausedBy != "" && several && f.Cluster != heading:
			p.symptom(f, "  "+Plain("(in "+f.Cluster+")"))
		case f.CausedBy != "":
			p.symptom(f, "")
		case f.Accepted != nil:
			p.brief(f)
		default:
			p.finding(f)
		}
		p.line()
	}
	p.summary(r)
	for _, u := range r.Upgrades {
		p.upgrade(u)
	}
	_, err := io.WriteString(w, p.out.String())
	return err
}

func (p *printer) heading(f check.Finding) string {
	severity := p.paint(f.Severity.String(), severityColors[f.Severity], color.Bold)
	if !f.Counts() {
		severity = p.paint(f.Severity.String(), color.Faint)
	}
	parts := []string{severity, p.paint(f.Check, color.Bold), Plain(describeSubjects(f.Subjects))}
	if f.Stage != nil && f.Change == check.Introduced {
		parts = append(parts, "("+string(f.Change)+" at "+f.Stage.Version+")")
	} else if f.Change != "" {
		parts = append(parts, "("+string(f.Change)+")")
	}
	if f.Accepted != nil {
		parts = append(parts, "(accepted)")
	}
	return strings.Join(parts, "  ")
}

// describeSubjects names a few subjects, and counts each kind that has more.
func describeSubjects(subjects subject.Refs) string {
	var parts []string
	for rest := subjects; len(rest) > 0; {
		kind := rest[0].Type
		n := slices.IndexFunc(rest, func(ref subject.Ref) bool { return ref.Type != kind })
		if n < 0 {
			n = len(rest)
		}
		if n == 1 || len(subjects) <= mostSubjects && kind != "node" {
			parts = append(parts, subject.Strings(rest[:n])...)
		} else {
			parts = append(parts, fmt.Sprintf("%s and %d more", rest[0], n-1))
		}
		rest = rest[n:]
	}
	return strings.Join(parts, ", ")
}

func (p *printer) brief(f check.Finding) {
	p.line(p.heading(f))
	p.wrap("  ", "  ", f.Summary)
	p.acceptance("  ", f)
}

func (p *printer) acceptance(indent string, f check.Finding) {
	switch a := f.Accepted; {
	case a != nil && a.Expires != "":
		p.wrap(indent, indent, "Accepted until "+a.Expires+" by "+a.Source+": "+a.Reason)
	case a != nil:
		p.wrap(indent, indent, "Accepted by "+a.Source+": "+a.Reason)
	case len(f.AcceptedSubjects) > 0:
		p.wrap(indent, indent, describePartialAcceptance(f))
	}
}

func (p *printer) finding(f check.Finding) {
	p.brief(f)
	if f.Change == check.Resolved {
		return
	}
	p.line()
	p.evidence("    ", f.Evidence)
	p.line()
	p.wrap("  "+p.paint("Why", color.Bold)+"  ", hanging, f.Why)
	p.remedy("  "+p.paint("Fix", color.Bold)+"  ", f.Remedy)
}

func (p *printer) remedy(first string, remedy check.Remedy) {
	for _, step := range remedy {
		p.wrap(first, hanging, step.Text)
		first = hanging
		p.commands(hanging, step.Commands)
	}
}

// commands never wraps one, so that it can be pasted.
func (p *printer) commands(indent string, all []shell.Command) {
	for _, command := range xslices.Head(all, mostCommands) {
		p.line(indent, check.CommandIndent, p.paint(Plain(command.String()), color.FgGreen))
	}
	if more := len(all) - mostCommands; more > 0 {
		p.line(indent, check.CommandIndent, fmt.Sprintf("# and %d more, which -o json lists", more))
	}
}

func (p *printer) symptom(f check.Finding, where string) {
	p.line("  causes ", p.heading(f), where)
	p.wrap("    ", "    ", f.Summary)
	if p.acceptance("    ", f); f.Counts() {
		p.evidence("      ", f.Evidence)
	}
}

// evidence prints a table of fact, value and source, in which long values wrap.
// Where that leaves the values too little room, each goes below its fact.
func (p *printer) evidence(indent string, all []check.Evidence) {
	const gap, narrowest, widest, widestFact = "  ", 32, 56, 72
	rows := make([]check.Evidence, min(len(all), mostEvidence))
	var facts, values, sources int
	for i := range rows {
		rows[i] = check.Evidence{Fact: Plain(all[i].Fact), Value: Plain(all[i].Value), Source: Plain(all[i].Source)}
		facts = max(facts, width(rows[i].Fact))
		values = max(values, width(rows[i].Value))
		sources = max(sources, width(rows[i].Source))
	}
	room := widest
	if p.Width > 0 {
		room = min(room, p.Width-len(indent)-facts-sources-2*len(gap))
	}
	isStacked := room < min(values, narrowest) || facts > widestFact
	values = 0
	for _, row := range rows {
		for _, line := range breakLines(row.Value, room) {
			values = max(values, width(line))
		}
	}
	for _, row := range rows {
		source := p.paint(row.Source, color.Faint)
		if isStacked {
			p.line(indent, row.Fact, gap, source)
			p.wrap(indent+gap, indent+gap, row.Value)
			continue
		}
		for _, line := range breakLines(row.Value, room) {
			p.line(indent, pad(row.Fact, facts), gap, pad(line, values), gap, source)
			row.Fact, source = "", ""
		}
	}
	if more := len(all) - len(rows); more > 0 {
		p.line(indent, "and ", prose.Count(more, "more fact"), ", which -o json lists")
	}
}

// cluster prints the heading above the entries of one cluster among several, or above those that some share.
func (p *printer) cluster(names string, count int) {
	heading := prose.Pick(count, "Cluster ", "Clusters ") + cmp.Or(names, "without a name")
	p.line(p.paint(Plain(heading), color.Bold, color.Underline))
	p.line()
}

// fleet prints the table of clusters, if the report has one.
func (p *printer) fleet(r *Report) {
	if r.Fleet == nil {
		return
	}
	headings, rows := r.Table()
	lines := make([]string, len(rows)+1)
	for column, heading := range headings {
		cells := append([]string{heading}, xslices.Map(rows, func(row []string) string { return Plain(row[column]) })...)
		widest := slices.Max(xslices.Map(cells, width))
		for i, cell := range cells {
			lines[i] += pad(cell, widest+2)
		}
	}
	p.line(p.paint(strings.TrimSpace(lines[0]), color.Bold))
	for i, c := range r.Fleet {
		line := strings.TrimSpace(lines[i+1])
		if c.Failure != "" || c.Errors > 0 {
			line = p.paint(line, severityColors[check.Error])
		}
		p.line(line)
	}
	p.line()
}
