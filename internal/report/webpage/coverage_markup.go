package webpage

import (
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
)

func (p *page) showNeeds() g.Node {
	return g.If(len(p.Needs) > 0, Section(ID("unknown"),
		H2(text("Unknown "), Small(text("not read, so neither passed nor failed"))),
		Ul(Class("panel needs"), g.Map(p.Needs, (*need).show)),
	))
}

func (n *need) show() g.Node {
	return Li(
		P(B(text("Needs ", n.What)), inCluster(n.Where)),
		P(Class("subjects"), showNames(n.Checks), g.If(n.Subjects != "", text("for ", n.Subjects))),
		showCommands(n.Get),
	)
}

func (p *page) showOutcomes() g.Node {
	return g.If(len(p.Outcomes) > 0, Details(Class("panel"), ID("checks"),
		Summary(text(prose.Count(len(p.Outcomes), "check"))),
		showTable("rows", []string{"Check", "Status", "Looks for"}, g.Map(p.Outcomes, outcome.show)),
	))
}

func (o outcome) show() g.Node {
	return Tr(
		rowHeading(Code(text(o.Check)), inCluster(o.Where)),
		Td(
			showStatus(string(o.Status), strings.ReplaceAll(string(o.Status), "-", " ")),
			g.If(o.Status == check.Undecided && o.Judged > 0, text(" ", prose.Count(o.Judged, "subject"), " judged")),
		),
		Td(text(o.Title)),
	)
}

func (p *page) showInputs() g.Node {
	row := func(in report.Input) g.Node {
		return Tr(
			rowHeading(Code(text(in.Source))),
			Td(showStatus(string(in.Status), string(in.Status))),
			Td(g.If(in.Kind != "", text(in.Kind, ": ")), text(in.Detail)),
		)
	}
	isAllThereIs := p.Passed == 0 && len(p.Findings) == 0 && p.Why == nil
	return g.If(len(p.Inputs) > 0, Details(Class("panel"), ID("inputs"), g.If(isAllThereIs, Open()),
		Summary(text(prose.Count(len(p.Inputs), "input")), g.If(p.Skipped > 0, text(", ", p.Skipped, " skipped"))),
		showTable("rows", []string{"Source", "Status", "Detail"}, g.Map(p.Reads.Items, row)),
		showMore(p.Reads.More),
	))
}
