package report

import (
	"io"

	"github.com/fatih/color"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/trace"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Ruling is the report on a question of yes or no.
type Ruling struct {
	Schema       int `json:"schema"`
	trace.Ruling `json:",inline"`
	Inputs       []Input `json:"inputs"`
	// Base is the report on the reads alone.
	Base *Report `json:"-"`
}

// NewRuling returns the report on an answer and the reads behind it.
func NewRuling(ruling trace.Ruling, reads snapshot.Reads) *Ruling {
	base := New(check.Result{}, reads)
	return &Ruling{Schema: base.Schema, Ruling: ruling, Inputs: base.Inputs, Base: base}
}

// WriteJSON prints the report as JSON.
func (r *Ruling) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

var resultColors = map[trace.Result]color.Attribute{
	trace.Allowed: color.FgGreen, trace.Refused: color.FgRed, trace.Undecided: color.FgYellow,
}

// WriteText prints the report for a person, with the answer last.
func (r *Ruling) WriteText(w io.Writer, style Style) error {
	p := &printer{Style: style}
	shown := xslices.Without(r.Paths, func(path trace.Path) bool { return path.IsLikeAnother })
	for _, path := range shown {
		if path.To != "" {
			p.connection(path)
		} else {
			p.path(path, nil)
		}
	}
	if more := len(r.Paths) - len(shown); more > 0 {
		p.wrap("", "", "-o json lists "+prose.Count(more, "more path")+", from or to other places.")
		p.line()
	}
	if r.Answer == trace.Undecided {
		p.unseen(missingOn(shown))
	}
	p.line(p.paint(string(r.Answer), resultColors[r.Answer], color.Bold))
	p.wrap("  ", "  ", r.Summary)
	for _, assumed := range r.Assumes {
		p.wrap("  ", "  ", assumed)
	}
	if len(r.LeftOut) > 0 {
		p.wrap("  ", "  ", "This leaves out "+prose.List(r.LeftOut)+".")
	}
	if len(r.Remedy) > 0 {
		p.line()
		p.remedy("  "+p.paint("Fix", color.Bold)+"  ", r.Remedy)
	}
	_, err := io.WriteString(w, p.out.String())
	return err
}
