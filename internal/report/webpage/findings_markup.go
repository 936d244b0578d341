package webpage

import (
	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
)

func (p *page) showFindings() g.Node {
	section := func(id string, cards []*card, heading ...g.Node) g.Node {
		return g.If(len(cards) > 0, Section(ID(id), H2(heading...), g.Map(cards, (*card).show)))
	}
	return g.Group{
		showFilters(p.Filters()),
		section("findings", p.Open, text("Findings")),
		g.Map(p.Orders(), order.show),
		section("accepted", p.Accepted, text("Accepted "), Small(text("still there, and not counted against the run"))),
		section("resolved", p.Resolved, text("Resolved")),
	}
}

// showFilters hides them until the script is there to work them.
func showFilters(filters []filter) g.Node {
	if len(filters) == 0 {
		return nil
	}
	return Form(ID("filters"), Role("search"), Aria("label", "Filter the findings"), g.Attr("hidden"),
		g.Map(filters, filter.show),
		Input(Type("search"), Name("text"), Aria("label", "Search the findings"), Placeholder("Search names, ids and text")),
		Output(),
	)
}

func (f filter) show() g.Node {
	option := func(c choice) g.Node {
		radio := Input(Type("radio"), Name(f.Name), Value(report.Plain(c.Value)))
		return Label(radio, text(c.Value, " "), Small(text("(", c.Count, ")")))
	}
	return FieldSet(
		Legend(text(f.Name)),
		Label(Input(Type("radio"), Name(f.Name), Value(""), Checked()), text("all")),
		g.Map(f.Choices, option),
	)
}

func (o order) show() g.Node {
	return Section(Class("order"), H2(text(o.Title)), Ol(g.Map(o.Tasks, task.show)))
}

func (t task) show() g.Node {
	item := func(m mention) g.Node {
		if m.ID == "" {
			return Li(text(m.Text))
		}
		return Li(linkTo(findingAnchor(m.ID), text(m.Text)))
	}
	return Li(
		P(text(t.Text)),
		g.If(len(t.Findings.Items) > 0, Ul(g.Map(t.Findings.Items, item))),
		showMore(t.Findings.More),
		showCommands(t.Commands),
	)
}

func (c *card) tone() string {
	if c.Counts() {
		return c.Severity.String()
	}
	return "settled"
}

func (c *card) show() g.Node {
	var body g.Node
	if c.Counts() {
		body = c.showCase()
	} else if c.Change != check.Resolved {
		body = Details(Summary(text("Evidence and remedy")), c.showCase())
	}
	return Article(
		classes("finding", c.tone()), ID(findingAnchor(c.ID)),
		Data("severity", c.Severities()), Data("topic", report.Plain(c.Topics())),
		c.showHeading(), body, g.Map(c.Symptoms, (*card).showAsSymptom),
	)
}

func (c *card) showAsSymptom() g.Node {
	return Div(classes("symptom", c.tone()), ID(findingAnchor(c.ID)),
		P(Class("label"), text("This causes")),
		c.showHeading(),
		g.If(c.Counts(), showEvidence(c.Facts())),
	)
}

func (c *card) showHeading() g.Node {
	few := c.FewSubjects()
	return g.Group{
		c.showLabels(), newline,
		H3(text(c.Summary)), newline,
		P(Class("subjects"), showNames(few.Items)),
		g.Iff(few.More > 0, c.showAllSubjects),
		g.Iff(c.Accepted != nil, c.showAcceptance),
	}
}

func showNames(names []string) g.Node {
	return g.Map(names, func(name string) g.Node { return g.Group{Code(text(name)), space} })
}

func (c *card) showLabels() g.Node {
	tag := func(words ...any) g.Node { return g.Group{space, Span(Class("tag"), text(words...))} }
	return P(Class("labels"),
		g.If(c.Number > 0, g.Group{Span(Class("mark"), text("#", c.Number)), space}),
		B(Class("severity"), text(c.Severity)), space, Code(text(c.Check)),
		g.If(c.Change != "", g.Group{space, Span(classes("tag", string(c.Change)), text(c.Change))}),
		g.Iff(c.Stage != nil, func() g.Node { return tag("at ", c.Stage.Version) }),
		g.If(c.Topic != "", tag(c.Topic)),
		g.If(c.Where != "", tag("in ", c.Where)),
		g.Iff(c.Cause != nil, func() g.Node {
			return g.Group{space, linkTo(findingAnchor(c.Cause.ID), text("caused by ", c.Cause.Check))}
		}),
		g.If(c.Picture > 0, g.Group{space, A(Class("aside"), Href("#"+pictureAnchor(c.Picture)), text("In the picture"))}),
	)
}

func (c *card) showAllSubjects() g.Node {
	var lines g.Group
	for _, ref := range c.Subjects {
		lines = append(lines, text(ref), newline)
	}
	return Details(Summary(text("All ", len(c.Subjects), " subjects")), Pre(Class("list"), TabIndex("0"), lines))
}

func (c *card) showAcceptance() g.Node {
	a := c.Accepted
	return P(Class("reason"),
		B(text("Accepted"), g.If(a.Expires != "", text(" until ", a.Expires)), text(":")),
		text(" ", a.Reason, " "),
		Span(Class("source"), text(a.Source)),
	)
}

func (c *card) showCase() g.Node {
	return g.Group{
		showEvidence(c.Facts()),
		Dl(Dt(text("Why")), Dd(P(text(c.Why))), Dt(text("Fix")), Dd(showSteps(c.Steps()))),
	}
}
