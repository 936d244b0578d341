package report

import (
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/kubeseam/kubeseam/internal/trace"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// connection prints a path of reach. A gate that lets the traffic pass takes a line, so that the others stand out.
func (p *printer) connection(path trace.Path) {
	const markWidth = 7
	heading := path.Source() + " to " + path.To
	if path.Cluster != "" {
		heading += " in " + path.Cluster
	}
	p.line(p.paint(Plain(heading), color.Bold))
	p.line()
	nameWidth := slices.Max(xslices.Map(path.Steps, func(step trace.Step) int { return width(step.Name) }))
	indent := strings.Repeat(" ", len("  ")+markWidth+len("  "))
	for i, step := range path.Steps {
		if step.IsReply && i > 0 && !path.Steps[i-1].IsReply {
			p.line()
			p.line("  The reply")
		}
		mark := "  " + p.paint(pad(string(step.Status), markWidth), markColors[step.Status], color.Bold) + "  "
		if step.Status != trace.Fine {
			p.line(mark, p.paint(Plain(step.Name), color.Bold))
			p.details(indent+"  ", step)
			continue
		}
		first, rest := mark+pad(Plain(step.Name), nameWidth)+"  ", indent+strings.Repeat(" ", nameWidth+len("  "))
		for _, e := range step.Evidence {
			p.wrap(first, rest, withoutName(e.Fact, step.Name)+": "+e.Value)
			first = rest
		}
	}
	if path.SeenAs != "" {
		p.line()
		p.wrap("  ", "  ", "The far end sees "+path.SeenAs+".")
	}
	p.line()
}

// withoutName leaves out of a fact the words that the step's name has just said.
func withoutName(fact, name string) string {
	if rest, ok := strings.CutPrefix(fact, name+" "); ok {
		return strings.TrimPrefix(rest, "of ")
	}
	return fact
}
