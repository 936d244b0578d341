package webpage

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/report/picture"
)

// text escapes markup, and spells out the marks that reorder or hide text. All that is shown goes through it.
func text(parts ...any) g.Node {
	var b strings.Builder
	for _, part := range parts {
		fmt.Fprint(&b, part)
	}
	return g.Text(report.Plain(b.String()))
}

var (
	space   = g.Raw(" ")
	newline = g.Raw("\n")
)

// numbered is g.Map for markup that needs each element's place.
func numbered[T any](items []T, show func(int, T) g.Node) (nodes g.Group) {
	for i, item := range items {
		nodes = append(nodes, show(i, item))
	}
	return nodes
}

// classes leaves out the names that are "".
func classes(names ...string) g.Node {
	return Class(strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), " "))
}

func findingAnchor(id string) string  { return "finding-" + report.Plain(id) }
func pictureAnchor(number int) string { return "picture-" + strconv.Itoa(number) }

func linkTo(anchor string, children ...g.Node) g.Node { return A(Href("#"+anchor), g.Group(children)) }

// inCluster is nothing for a report on one cluster, where the name is "".
func inCluster(name string) g.Node { return g.If(name != "", text(" in ", name)) }

func showMark(m picture.Mark) g.Node {
	title, hollow := report.Plain(fmt.Sprintf("%s %d: %s", m.Severity, m.Number, m.Check)), ""
	if !m.IsSubject {
		title, hollow = "In the evidence of "+title, "hollow"
	}
	return A(
		classes("mark", m.Severity.String(), hollow),
		Href("#"+findingAnchor(m.FindingID)),
		Title(title),
		Aria("label", title),
		text("#", m.Number),
	)
}

func showTable(class string, headings []string, rows g.Node) g.Node {
	heading := func(name string) g.Node { return Th(Scope("col"), text(name)) }
	return Table(Class(class), THead(Tr(g.Map(headings, heading))), TBody(rows))
}

func rowHeading(children ...g.Node) g.Node { return Th(Scope("row"), g.Group(children)) }

func showStatus(status, words string) g.Node { return Span(classes("status", status), text(words)) }

func showEvidence(facts excerpt[check.Evidence]) g.Node {
	if len(facts.Items) == 0 {
		return nil
	}
	// The line breaks keep the words of neighbouring cells apart, for the search.
	row := func(e check.Evidence) g.Node {
		return Tr(rowHeading(text(e.Fact)), newline, Td(text(e.Value)), newline, Td(Class("source"), text(e.Source)), newline)
	}
	return g.Group{showTable("rows evidence", []string{"Fact", "Value", "Source"}, g.Map(facts.Items, row)), showMore(facts.More)}
}

func showCommands[T any](commands excerpt[T]) g.Node {
	if len(commands.Items) == 0 {
		return nil
	}
	lines := numbered(commands.Items, func(i int, command T) g.Node { return g.Group{g.If(i > 0, newline), Code(text(command))} })
	return g.Group{
		Div(Class("commands"), Pre(lines), Button(Type("button"), Aria("live", "polite"), g.Attr("hidden"), text("Copy"))),
		showMore(commands.More),
	}
}

func showSteps(steps []step) g.Node {
	return g.Map(steps, func(s step) g.Node { return g.Group{P(text(s.Text)), showCommands(s.Commands)} })
}

func showMore(n int) g.Node { return g.If(n > 0, listedInJSON(fmt.Sprint(n, " more"))) }

func listedInJSON(what string) g.Node {
	return P(Class("more"), text("and ", what, ", which "), Code(text("-o json")), text(" lists"))
}
