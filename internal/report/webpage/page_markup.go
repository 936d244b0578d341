package webpage

import (
	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
)

func (p *page) show() g.Node {
	pictures := g.Map(p.Pictures, drawn.show)
	crashes := g.Map(p.Crashes, func(crash string) g.Node {
		return P(Class("callout unsure"), text("A picture is missing because of a bug in kubeseam: ", crash))
	})
	return Doctype(HTML(Lang("en"), p.showHead(), Body(
		g.Raw(symbols),
		g.If(p.Banner != "", P(Class("banner"), Role("alert"), text(p.Banner))),
		p.showHeader(),
		Main(
			p.showVerdict(), g.Iff(p.Fleet != nil, p.showFleet), p.showFailures(), p.showNotices(),
			g.Iff(p.Why != nil, p.Why.show),
			g.Iff(p.Reach != nil, p.Reach.show),
			g.If(p.LeadsWithPictures(), pictures),
			p.showFindings(),
			g.If(!p.LeadsWithPictures(), pictures),
			crashes,
			p.showNeeds(), p.showOutcomes(), p.showInputs(),
		),
		Footer(text("kubeseam ", p.Version, " · "), Code(text("kubeseam explain CHECK")), text(" prints a check's page.")),
		Script(g.Raw(script)),
	)))
}

func (p *page) showHead() g.Node {
	return Head(
		Meta(Charset("utf-8")),
		Meta(g.Attr("http-equiv", "Content-Security-Policy"), Content(policy())),
		Meta(Name("viewport"), Content("width=device-width, initial-scale=1")),
		Meta(Name("color-scheme"), Content("light dark")),
		Link(Rel("icon"), Href("data:,")),
		TitleEl(text(p.Verdict.Text), g.If(p.About != "", text(" · ", p.About)), text(" · kubeseam")),
		StyleEl(g.Raw(style)),
	)
}

func (p *page) showHeader() g.Node {
	command := "check"
	if p.Why != nil {
		command = "why"
	} else if p.Reach != nil {
		command = "reach"
	}
	return Header(
		P(Class("about"), B(text("kubeseam ", command)), text(" ", p.About)),
		Nav(Aria("label", "Sections"),
			g.If(p.Why != nil && len(p.Why.Paths) > 0, linkTo(pathAnchor(0), text("Path"))),
			g.If(len(p.Open) > 0, linkTo("findings", text("Findings"))),
			g.Iff(len(p.Pictures) > 0, func() g.Node { return linkTo(pictureAnchor(p.Pictures[0].Number), text("Picture")) }),
			g.If(len(p.Needs) > 0, linkTo("unknown", text("Unknown"))),
			g.If(len(p.Outcomes) > 0, linkTo("checks", text("Checks"))),
			g.If(len(p.Inputs) > 0, linkTo("inputs", text("Inputs"))),
		),
	)
}

func (p *page) showVerdict() g.Node {
	var remarks g.Node
	switch {
	case p.Reach != nil:
		remarks = g.Map(p.Reach.Remarks, func(remark string) g.Node { return P(Class("remark"), text(remark)) })
	case p.Why == nil:
		remarks = p.showTally()
	case p.Why.Remark != "":
		remarks = P(Class("tally"), text(p.Why.Remark))
	}
	return Section(classes("verdict", p.Verdict.Tone), H1(text(p.Verdict.Text)), remarks, p.showGravest())
}

func (p *page) showTally() g.Node {
	settled := func(how string, cards []*card) g.Node {
		return g.If(len(cards) > 0, g.Group{space, linkTo(how, text(prose.Count(len(cards), "finding"), " ", how))})
	}
	return g.Group{
		P(
			Class("tally"),
			Span(text(prose.Count(p.Passed, "check"), " passed")),
			g.If(
				p.coverage.Undecided > 0,
				g.Group{space, linkTo("unknown", text(p.coverage.Undecided, " could not be decided"))},
			),
			g.If(p.NotApplicable > 0, g.Group{space, Span(text(p.NotApplicable, " not applicable"))}),
			settled("accepted", p.Accepted),
			settled("resolved", p.Resolved),
		),
		g.Map(p.LeftOut, func(o report.Omission) g.Node { return P(Class("tally"), text("Left out: ", o.Message, ".")) }),
	}
}

func (p *page) showGravest() g.Node {
	gravest := p.Gravest()
	if len(gravest.Items) == 0 {
		return nil
	}
	item := func(c *card) g.Node {
		return Li(showMark(c.Mark()), space, Span(text(c.Summary, " "), Small(text(c.Check), inCluster(c.Where))))
	}
	return Ul(Class("gravest"), g.Map(gravest.Items, item), moreAt("findings", gravest.More))
}

func (p *page) showFleet() g.Node {
	headings, cells := p.Table()
	rows := numbered(p.Fleet, func(i int, c report.Cluster) g.Node {
		return Tr(
			rowHeading(B(text(cells[i][0]))),
			Td(showStatus(toneOf(c), cells[i][1])),
			numbered(
				cells[i][2:],
				func(column int, cell string) g.Node { return Td(Data("heading", headings[column+2]), text(cell)) },
			),
		)
	})
	return Section(ID("clusters"), H2(text("Clusters")), Div(Class("panel"), showTable("rows fleet", headings, rows)))
}

func moreAt(anchor string, n int) g.Node {
	return g.If(n > 0, Li(linkTo(anchor, text("and ", n, " more"))))
}

func (p *page) showFailures() g.Node {
	if len(p.Failures.Items) == 0 {
		return nil
	}
	tone := check.Warning
	if p.Failures.Items[0].Fatal {
		tone = check.Error
	}
	item := func(in report.Input) g.Node { return Li(Code(text(in.Source)), text(" ", in.Detail)) }
	return Section(classes("callout", tone.String()), ID("failures"),
		H2(text("Input that could not be read")),
		P(text("Whatever it holds was not checked.")),
		Ul(g.Map(p.Failures.Items, item), moreAt("inputs", p.Failures.More)),
	)
}

func (p *page) showNotices() g.Node {
	item := func(n check.Notice) g.Node { return Li(Code(text(n.Source)), text(" ", n.Message)) }
	return g.If(
		len(p.Notices) > 0,
		Section(Class("callout warning"), ID("notices"), H2(text("Notices")), Ul(g.Map(p.Notices, item))),
	)
}
