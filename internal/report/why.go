package report

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/trace"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Why is a report on one subject. Its JSON is that of a Report, with more fields.
type Why struct {
	*Report `json:",inline"`
	Paths   []trace.Path  `json:"paths"`
	Causes  []trace.Cause `json:"causes"`
	// Collect is empty unless nothing was read.
	Collect []string `json:"collect"`
}

// NewWhy returns the report on an answer and the reads behind it.
func NewWhy(answer trace.Answer, reads snapshot.Reads) *Why {
	return &Why{Report: New(answer.Result, reads), Paths: answer.Paths, Causes: answer.Causes}
}

// WriteJSON prints the report as JSON.
func (r *Why) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

// WriteText prints the report for a person. What breaks the path comes last, where the eye rests.
func (r *Why) WriteText(w io.Writer, style Style) error {
	p := &printer{Style: style}
	p.causes(r)
	for _, path := range r.Paths {
		p.path(path, r.Findings)
	}
	missing := missingOn(r.Paths)
	for _, unknown := range r.Unknown {
		missing = append(missing, trace.Missing{Needs: unknown.Needs, Get: unknown.Get})
	}
	p.unseen(missing)
	aside, causes := r.sortFindings()
	if len(aside) > 0 {
		p.line(p.paint("Also on the path, and not what breaks it", color.Bold))
		p.line()
	}
	for _, f := range aside {
		p.brief(f)
		p.line()
	}
	for _, f := range causes {
		if f.CausedBy != "" {
			p.symptom(f, "")
		} else {
			p.finding(r.withoutDetour(f))
		}
		p.line()
	}
	if verdict, next := r.Verdict(); verdict != "" {
		p.wrap("", "", verdict)
		if next != "" {
			p.line("This tells more:")
			p.line("    ", p.paint(Plain(next), color.FgGreen))
		}
	}
	if step, ok := r.mendable(); ok {
		p.line()
		p.remedy("  "+p.paint("Fix", color.Bold)+"  ", step.Remedy)
	}
	_, err := io.WriteString(w, strings.TrimRight(p.out.String(), "\n")+"\n")
	return err
}

func (p *printer) causes(r *Why) {
	if len(r.Causes) == 0 {
		return
	}
	p.line(p.paint("What gives this line", color.Bold))
	p.line()
	several := slices.ContainsFunc(r.Causes, func(c trace.Cause) bool { return c.Cluster != r.Causes[0].Cluster })
	for _, cause := range r.Causes {
		status := ""
		if len(r.Collect) == 0 {
			status = "  (" + cause.Verdict() + ")"
		}
		if several {
			status += " in " + Plain(cmp.Or(cause.Cluster, "the cluster without a name"))
		}
		if len(cause.Lines) > 0 {
			numbers := xslices.Map(cause.Lines, strconv.Itoa)
			status += "  from " + prose.Pick(len(numbers), "line ", "lines ") + prose.List(numbers)
		}
		p.line("  ", p.paint(cause.Check, color.Bold), status)
		p.wrap("    ", "    ", cause.Title+".")
	}
	p.line()
	if len(r.Collect) > 0 {
		p.wrap(
			"",
			"",
			"To find out, run this where kubectl and the AWS CLI reach the cluster. Or save these in an empty folder, and pass that as PATH:",
		)
		for _, command := range r.Collect {
			p.line("    ", p.paint(command, color.FgGreen))
		}
		p.line("kubeseam explain CHECK prints a cause's page, with its remedy.")
	}
}

var markColors = map[trace.Mark]color.Attribute{
	trace.Fine:    color.FgGreen,
	trace.Broken:  color.FgRed,
	trace.Unknown: color.FgYellow,
	trace.Warning: color.FgYellow,
}

func (p *printer) path(path trace.Path, findings []check.Finding) {
	const markWidth, indent = 7, "             "
	heading := path.Subject.String()
	if path.Cluster != "" {
		heading += " in " + path.Cluster
	}
	p.line(p.paint(Plain(heading), color.Bold))
	p.line()
	for _, step := range path.Steps {
		var names []string
		for _, f := range findings {
			if name := f.Severity.String() + " " + f.Check; slices.Contains(step.Findings, f.ID) &&
				!slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		named := ""
		if len(names) > 0 {
			named = "  (" + strings.Join(names, ", ") + ")"
		}
		p.line("  ", p.paint(pad(string(step.Status), markWidth), markColors[step.Status], color.Bold), "  ",
			p.paint(Plain(step.Name), color.Bold), named)
		p.details(indent, step)
	}
	p.line()
}

// details prints what a step's mark rests on.
func (p *printer) details(indent string, step trace.Step) {
	if step.Fault != "" {
		p.wrap(indent, indent, step.Fault)
	}
	p.evidence(indent, step.Evidence)
	if step.Status == trace.Fine {
		p.wrap(indent, indent, step.Grounds())
	}
	if step.Status == trace.Unknown {
		needs := xslices.Map(step.Missing, func(missing trace.Missing) string { return missing.Needs })
		p.wrap(indent, indent, "needs "+strings.Join(needs, "; "))
	}
}

func missingOn(paths []trace.Path) (all []trace.Missing) {
	for _, path := range paths {
		for _, step := range path.Steps {
			all = append(all, step.Missing...)
		}
	}
	return all
}

// unseen gives the command for each thing that is missing.
func (p *printer) unseen(all []trace.Missing) {
	if len(all) == 0 {
		return
	}
	p.line(p.paint("Not seen", color.Bold))
	for _, missing := range xslices.Distinct(all) {
		p.wrap("  ", "  ", missing.Needs+":")
		p.line("    ", Plain(missing.Get))
	}
	p.line()
}
