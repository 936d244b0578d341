package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// mostUnknownLines keeps the findings on the screen. With little input nearly every check is unknown.
const mostUnknownLines = 15

// A supply is one command or piece of advice, with all that it would decide.
type supply struct {
	get string
	// needs holds what it gives, and checks those that wait for it.
	needs, checks []string
}

// supplies returns each once, those that the most checks wait for first.
func (r *Report) supplies() (all []*supply) {
	byGet := map[string]*supply{}
	find := func(get string) *supply {
		if byGet[get] == nil {
			byGet[get] = &supply{get: get}
			all = append(all, byGet[get])
		}
		return byGet[get]
	}
	several, nameOf := len(r.clusters()) > 1, r.withJudged()
	for _, unknown := range r.Unknown {
		name, s := nameOf(unknown), find(unknown.Get)
		if several {
			name += " in " + cmp.Or(unknown.Cluster, "the cluster without a name")
		}
		s.needs, s.checks = xslices.AppendNew(s.needs, unknown.Needs), xslices.AppendNew(s.checks, name)
	}
	slices.SortStableFunc(all, func(a, b *supply) int { return cmp.Compare(len(b.checks), len(a.checks)) })
	return all
}

// unreadSides says which of AWS and Kubernetes was not read at all, where a check waits for it.
func (r *Report) unreadSides() string {
	var sides []string
	for _, side := range []struct {
		name   string
		source snapshot.Source
	}{{"Kubernetes", snapshot.FromKubernetes}, {"AWS", snapshot.FromAWS}} {
		if !slices.ContainsFunc(r.reads, func(read *snapshot.Read) bool { return read.Observes(side.source) }) {
			sides = append(sides, side.name)
		}
	}
	if len(sides) == 0 || len(r.Unknown) == 0 {
		return ""
	}
	text := prose.List(sides) + prose.Pick(len(sides), " was", " were") + " not read."
	if !slices.ContainsFunc(r.reads, func(read *snapshot.Read) bool { return read.Live }) {
		text += " Add --live, or save what follows and add the files."
	}
	return text
}

// unknowns lists what is missing, as far as the lines allow.
func (p *printer) unknowns(r *Report) {
	left := mostUnknownLines - 2 // the count comes before them, and a line on the rest after
	emit := func(write func(block *printer)) bool {
		block := &printer{Style: p.Style}
		write(block)
		left -= strings.Count(block.out.String(), "\n")
		if left < 0 && !r.Verbose {
			return false
		}
		p.out.WriteString(block.out.String())
		return true
	}
	if sides := r.unreadSides(); sides != "" {
		emit(func(block *printer) { block.wrap("  ", "  ", sides) })
	}
	supplies := r.supplies()
	for i, s := range supplies {
		if !emit(func(block *printer) { block.supply(s, r.Verbose) }) {
			rest := len(supplies) - i
			p.line(fmt.Sprintf("  %d more %s missing, which --verbose lists.", rest, prose.Pick(rest, "input is", "inputs are")))
			return
		}
	}
}

func (p *printer) supply(s *supply, isVerbose bool) {
	checks, needs := prose.Some(s.checks, 2), s.needs[0]
	if isVerbose {
		checks, needs = prose.List(s.checks), strings.Join(s.needs, "; ")
	} else if len(s.needs) > 1 {
		needs += ", among other things"
	}
	p.wrap("  ", "  ", checks+prose.Pick(len(s.checks), " needs ", " need ")+needs+":")
	p.line("    ", Plain(s.get))
}
