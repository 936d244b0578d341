package webpage

import (
	"cmp"
	"strconv"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report/picture"
)

func (d drawn) show() g.Node {
	vpc := Small(text("VPC not known"))
	if d.VPC.Name != "" {
		vpc = showLabel(d.VPC)
	}
	return Section(ID(pictureAnchor(d.Number)),
		H2(
			text(cmp.Or(d.Cluster, "The cluster"), " by zone"),
			g.If(d.IsProposed, g.Group{space, Small(text("as it will be after the change"))}),
		),
		Div(Class("panel scroller"), TabIndex("0"), Role("group"), Aria("label", "Picture of the zones"),
			Table(Class("picture"),
				THead(Tr(Td(Div(classes("vpc", faultOf(d.VPC)), vpc)), g.Map(d.Zones, d.showZone))),
				TBody(
					d.showBand(d.Balancers, "more load balancer"),
					g.Map(d.Tiers, showTier),
					d.showBand(d.Groups, "more node group"),
					d.showVolumes(),
					d.showUnread(),
				),
			),
		),
		d.showLegend(),
	)
}

func (d drawn) showZone(zone picture.Zone) g.Node {
	nodes := prose.Count(zone.Nodes, "node")
	switch {
	case d.NodeGap == nil && zone.Nodes == 0:
		nodes = "no nodes"
	case d.NodeGap != nil && zone.Nodes == 0:
		nodes = "Nodes not read"
	case d.NodeGap != nil:
		nodes = "at least " + nodes
	}
	return Th(Scope("col"), classes("zone", faultOf(zone.Part)),
		Span(Class("label"), B(text(cmp.Or(zone.Name, "zone not known"))), space, Small(text(nodes))),
		showMarks(zone.Part),
	)
}

func tierHeading(name string) g.Node { return rowHeading(Class("tier"), text(name)) }

func (d drawn) acrossZones(content g.Node) g.Node {
	return Td(ColSpan(strconv.Itoa(len(d.Zones))), content)
}

func (d drawn) showBand(band picture.Band, rest string) g.Node {
	blanks := g.Map(d.Zones, func(picture.Zone) g.Node { return Td() })
	return g.Group{
		g.Map(band.Spans, d.showSpan),
		g.If(band.More > 0, Tr(tierHeading("and "+prose.Count(band.More, rest)), blanks)),
	}
}

func (d drawn) showSpan(span picture.Span) g.Node {
	cells := d.acrossZones(P(Class("unread"), text("zones not known")))
	if len(span.Legs) > 0 {
		cells = g.Map(span.Legs, showLeg)
	} else if span.IsMissing {
		cells = d.acrossZones(P(Class("none"), text("no load balancer exists for it")))
	}
	return Tr(rowHeading(showPart(span.Part)), cells)
}

func showLeg(leg picture.Leg) g.Node {
	if leg.IsPresent {
		return Td(Class("leg"), Span(Class("present"), text(cmp.Or(leg.Name, "in this zone"))))
	}
	return Td(Class("leg"), Span(classes("absent", faultOf(leg.Part)), text("not in this zone"), showMarks(leg.Part)))
}

func showTier(tier picture.Tier) g.Node {
	return Tr(tierHeading(tier.Name), g.Map(tier.Cells, func(cell picture.Cell) g.Node {
		return Td(g.Map(cell.Subnets, showSubnet), g.If(cell.More > 0, P(Class("none"), text("and ", cell.More, " more"))))
	}))
}

func showSubnet(subnet picture.Subnet) g.Node {
	nodes := g.Map(subnet.Nodes, showPart)
	if subnet.IsRead {
		return Div(classes("subnet", faultOf(subnet.Part)), Div(showLabel(subnet.Part)), nodes)
	}
	name := "subnet not known"
	if subnet.Name != "" {
		name = subnet.Name + ", not read"
	}
	label := Div(Span(Class("label"), Small(text(name))), showMarks(subnet.Part))
	return Div(classes("subnet unread", faultOf(subnet.Part)), label, nodes)
}

func (d drawn) showVolumes() g.Node {
	cell := func(volumes []picture.Part) g.Node { return Td(g.Map(volumes, showPart)) }
	return g.If(len(d.Volumes) > 0, Tr(tierHeading("Volumes"), g.Map(d.Volumes, cell)))
}

func (d drawn) showUnread() g.Node {
	unread := d.Unread()
	if len(unread) == 0 {
		return nil
	}
	return Tr(tierHeading("Not read, so not drawn"), d.acrossZones(P(Class("unread"), text(prose.List(unread)))))
}

func (d drawn) showLegend() g.Node {
	marks := g.Map(d.Unshown.Items, func(c *card) g.Node { return g.Group{showMark(c.Mark()), space} })
	return P(Class("legend"),
		Span(I(Class("mark error"), text("#")), text(" affected by that finding")),
		Span(I(Class("mark error hollow"), text("#")), text(" named in its evidence")),
		Span(I(Class("unread")), text(" not read")),
		g.If(len(marks) > 0, Span(Class("aside"),
			text("Not in the picture: "), marks, g.If(d.Unshown.More > 0, text("and ", d.Unshown.More, " more")),
		)),
	)
}

// faultOf returns the classes that colour a part, or "".
func faultOf(part picture.Part) string {
	switch {
	case part.Fault() != 0:
		return "faulty " + part.Fault().String()
	case len(part.Marks) > 0:
		return "named " + part.Marks[0].Severity.String()
	}
	return ""
}

func showPart(part picture.Part) g.Node {
	class := "part"
	if part.IsStack {
		class += " stack"
	}
	symbol := SVG(Role("img"), Aria("label", string(part.Kind)), g.El("use", Href("#"+string(part.Kind))))
	return Div(classes(class, faultOf(part)), symbol, showLabel(part))
}

func showLabel(part picture.Part) g.Node {
	details := g.Map(part.Details, func(line string) g.Node { return g.If(line != "", g.Group{space, Small(text(line))}) })
	state := g.If(part.State != "", g.Group{space, Em(text(part.State))})
	return g.Group{Span(Class("label"), B(text(part.Name)), state, details), showMarks(part)}
}

func showMarks(part picture.Part) g.Node {
	rest := g.If(part.MoreMarks > 0, Small(text("+", part.MoreMarks)))
	return g.If(len(part.Marks) > 0, Span(Class("marks"), g.Map(part.Marks, showMark), rest))
}
