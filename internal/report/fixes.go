package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Fixes is the output of fix. Its JSON is a public contract: fields may be added, and never removed or retyped.
type Fixes struct {
	Schema int        `json:"schema"`
	Fixes  []*fix.Fix `json:"fixes"`
	// Unknown holds what kept checks from a verdict, so that no fixes is not taken for no faults.
	Unknown []check.Missing `json:"unknown"`
	// Applied is nil without --apply.
	Applied *Applied `json:"applied,omitempty"`
}

// Applied is what fix --apply did. Its lists hold the ids of findings.
type Applied struct {
	Journal string      `json:"journal,omitempty"`
	Made    []edit.Edit `json:"made"`
	NotMade []edit.Edit `json:"notMade"`
	// Uncertain holds the change whose answer never came.
	Uncertain []edit.Edit `json:"uncertain,omitempty"`
	Mended    []string    `json:"mended"`
	Remaining []string    `json:"remaining"`
	New       []string    `json:"new"`
}

// NewFixes returns the report on a plan.
func NewFixes(fixes []*fix.Fix, unknown []check.Missing) *Fixes {
	return &Fixes{Schema: 1, Fixes: fixes, Unknown: unknown}
}

// WriteJSON prints the report as JSON.
func (r *Fixes) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

const mostTouched = 20

var gradeColors = map[fix.Grade]color.Attribute{fix.Safe: color.FgGreen, fix.Disruptive: color.FgYellow, fix.Manual: color.FgCyan}

// WriteText prints the plan for a person.
func (r *Fixes) WriteText(w io.Writer, style Style) error {
	p := &printer{Style: style}
	several := slices.ContainsFunc(r.Fixes, func(f *fix.Fix) bool { return f.Context != "" || f.Cluster != r.Fixes[0].Cluster })
	for i, f := range r.Fixes {
		if several && (i == 0 || clusterOf(f) != clusterOf(r.Fixes[i-1])) {
			p.cluster(clusterOf(f), 1)
		}
		if f.MendedBy != "" && slices.ContainsFunc(r.Fixes, func(cause *fix.Fix) bool { return cause.Finding == f.MendedBy }) {
			p.line("  also mends  ", p.paint(f.Check, color.Bold), "  ", Plain(describeSubjects(f.Of.Subjects)))
		} else {
			p.fix(f)
		}
		p.line()
	}
	p.wrap("", "", r.count())
	_, err := io.WriteString(w, p.out.String())
	return err
}

// clusterOf gives the context where there is one, since --apply takes that.
func clusterOf(f *fix.Fix) string { return cmp.Or(f.Context, f.Cluster) }

func (p *printer) fix(f *fix.Fix) {
	p.line(p.paint(string(f.Grade), gradeColors[f.Grade], color.Bold), "  ", p.paint(f.Check, color.Bold), "  ",
		Plain(describeSubjects(f.Of.Subjects)), "  ", p.paint("--id "+f.Finding, color.Faint))
	p.wrap("  ", "  ", f.Of.Summary)
	p.line()
	if len(f.Changes) > 0 {
		p.changes(f.Changes, false)
		p.line()
	}
	for _, reason := range f.Reasons {
		p.wrap("  ", "  ", reason)
	}
	if f.Grade == fix.Manual {
		p.remedy("  "+p.paint("Do", color.Bold)+"   ", f.Steps)
		return
	}
	if len(f.Touches) > 0 {
		p.wrap("  ", "  ", "It touches "+prose.Some(subject.Strings(f.Touches), mostTouched)+".")
	}
	p.remedy("  "+p.paint("Run", color.Bold)+"  ", check.Remedy{{Text: "The same by hand:", Commands: f.Commands}})
	p.remedy("  "+p.paint("Note", color.Bold)+" ", f.Steps)
}

// changes prints a table of target, field and both values. It is never shortened, since people consent to it.
func (p *printer) changes(edits []edit.Edit, isUndo bool) {
	var targets, fields int
	for _, e := range edits {
		targets, fields = max(targets, width(Plain(e.Target.String()))), max(fields, width(Plain(e.What())))
	}
	for _, e := range edits {
		from, to := e.Old.String(), e.New.String()
		if isUndo {
			from, to = to, from
		}
		if isUndo && e.Kind.Creates {
			to = "delete it"
		}
		p.line("    ", pad(Plain(e.Target.String()), targets), "  ", pad(Plain(e.What()), fields), "  ", Plain(from),
			p.paint(" -> ", color.Faint), Plain(to))
	}
}

// Changes returns a heading over a table of edits, or of what takes them back. It is "" if there are none.
func Changes(heading string, edits []edit.Edit, isUndo bool, style Style) string {
	if len(edits) == 0 {
		return ""
	}
	p := &printer{Style: style}
	p.wrap("", "", heading)
	p.changes(edits, isUndo)
	return p.out.String()
}

func (r *Fixes) count() string {
	var counts []string
	for _, grade := range []fix.Grade{fix.Safe, fix.Disruptive, fix.Manual} {
		if n := len(xslices.Without(r.Fixes, func(f *fix.Fix) bool { return f.Grade != grade || f.MendedBy != "" })); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", grade))
		}
	}
	text := "Fixes: " + strings.Join(counts, ", ") + "."
	if len(r.Fixes) == 0 {
		text = "No finding to fix."
	} else if len(counts) == 0 {
		text = "Fixes: 1 " + string(r.Fixes[0].Grade) + "."
	}
	undecided := map[string]bool{}
	for _, u := range r.Unknown {
		undecided[u.Check] = true
	}
	if len(undecided) > 0 {
		text += " " + prose.Count(len(undecided), "check") + " could not be decided, which kubeseam check explains."
	}
	return text
}
