package webpage

import (
	"fmt"
	"strconv"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/trace"
)

func pathAnchor(path int) string     { return "path-" + strconv.Itoa(path) }
func hopAnchor(path, hop int) string { return fmt.Sprintf("hop-%d-%d", path, hop) }

func (a *answer) show() g.Node {
	return g.Group{g.Iff(len(a.Causes) > 0, a.showCauses), numbered(a.Paths, showPath)}
}

func (a *answer) showCauses() g.Node {
	const advice = "To find out, run this where kubectl and the AWS CLI reach the cluster. " +
		"Or save these in an empty folder, and pass that as PATH:"
	row := func(c trace.Cause) g.Node {
		return Tr(
			rowHeading(Code(text(c.Check)), inCluster(c.Cluster)),
			Td(showStatus(string(c.Status), c.Verdict())),
			Td(text(c.Title)),
		)
	}
	return Section(ID("causes"), H2(text("What gives this line")), Div(Class("panel"),
		showTable("rows", []string{"Check", "Status", "Cause"}, g.Map(a.Causes, row)),
		g.If(len(a.Collect.Items) > 0, P(text(advice))),
		showCommands(a.Collect),
	))
}

func showPath(number int, p path) g.Node {
	overview := numbered(p.Hops, func(i int, h hop) g.Node { return showStop(h.Step, hopAnchor(number, i)) })
	hops := numbered(p.Hops, func(i int, h hop) g.Node { return h.show(hopAnchor(number, i)) })
	return Section(ID(pathAnchor(number)),
		H2(text("The path of ", p.Subject), g.If(p.Cluster != "", g.Group{space, Small(text("in ", p.Cluster))})),
		Div(Class("panel"), Ol(Class("route"), Aria("label", "Overview"), overview), Ol(Class("hops"), hops)),
	)
}

// showStop is a step in the overview of a path.
func showStop(s trace.Step, anchor string) g.Node {
	return Li(Class(string(s.Status)), linkTo(anchor, B(text(s.Name)), space, Small(text(s.Status))))
}

func (h hop) show(anchor string) g.Node {
	cause := func(c *card) g.Node {
		mark := showMark(c.Mark())
		if c.Number == 0 {
			mark = linkTo(findingAnchor(c.ID), text("accepted"))
		}
		return P(Class("cause"), mark, space, Span(text(c.Summary)))
	}
	return Li(Class(string(h.Status)), ID(anchor), Details(g.If(h.Status != trace.Fine || len(h.Cards) > 0, Open()),
		showStepHeading(h.Name, h.Step),
		g.Map(h.Cards, cause),
		showEvidence(h.Facts),
		g.If(h.Status == trace.Fine, P(Class("unread"), text(h.Grounds()))),
		g.If(h.Next != "", P(Class("unread"), text("tells more: "), Code(text(h.Next)))),
		g.Map(h.Missing, showMissing),
	))
}

func showStepHeading(title string, s trace.Step) g.Node {
	return g.Group{Summary(B(text(title)), space, Small(text(s.Status))), g.If(s.Fault != "", P(Class("cause"), text(s.Fault)))}
}

func showMissing(m trace.Missing) g.Node {
	return P(Class("unread"), text("needs ", m.Needs, ": "), Code(text(m.Get)))
}

func (c *connection) show() g.Node {
	return g.Group{
		g.If(len(c.Remedy) > 0, Section(ID("remedy"), H2(text("What would allow it")), Div(Class("panel"), showSteps(c.Remedy)))),
		numbered(c.Ways, showWay),
		g.If(c.Others > 0, listedInJSON(prose.Count(c.Others, "more path")+", from or to other places")),
	}
}

func showWay(number int, w way) g.Node {
	stop := func(at gate) g.Node { return showStop(at.Step, hopAnchor(number, at.Number)) }
	details := func(at gate) g.Node {
		return Li(Class(string(at.Status)), ID(hopAnchor(number, at.Number)),
			Details(Open(), showStepHeading(at.Title(), at.Step), showEvidence(at.Facts), g.Map(at.Missing, showMissing)),
		)
	}
	return Section(ID(pathAnchor(number)), H2(text("From ", w.From, " to ", w.To)), Div(Class("panel"),
		Div(Class("lanes"),
			P(Class("lane"), text("Request →"), g.If(w.SeenAs != "", g.Group{space, Small(text("arrives from ", w.SeenAs))})),
			Ol(Class("route"), Aria("label", "The request"), g.Map(w.There, stop)),
			g.If(len(w.Back) > 0, g.Group{
				P(Class("lane back"), text("← Reply")),
				Ol(Class("route back"), Aria("label", "The reply"), g.Map(w.Back, stop)),
			}),
		),
		Ol(Class("hops"), g.Map(w.All, details)),
	))
}
