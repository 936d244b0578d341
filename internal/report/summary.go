package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
)

const mostRemarks = 5

func (r *Report) clusters() []string {
	var names []string
	for _, outcome := range r.Checks {
		names = append(names, outcome.Cluster)
	}
	return slices.Compact(names)
}

func (r *Report) coverage() string {
	statuses := map[check.Status]int{}
	for _, outcome := range r.Checks {
		statuses[outcome.Status]++
	}
	coverage := prose.Count(statuses[check.Passed], "check") + " passed"
	if n := statuses[check.NotApplicable]; n > 0 {
		coverage += fmt.Sprintf(", %d %s not apply", n, prose.Pick(n, "does", "do"))
	}
	return coverage
}

// summary says how much was looked at: silence alone would read as success.
func (p *printer) summary(r *Report) {
	coverage := r.coverage()
	undecided := map[[2]string]bool{}
	for _, unknown := range r.Unknown {
		undecided[[2]string{unknown.Cluster, unknown.Check}] = true
	}
	end := "."
	if len(undecided) > 0 {
		coverage, end = fmt.Sprintf("%s, %d could not be decided", coverage, len(undecided)), ":"
	}
	where := ""
	if names := r.clusters(); len(names) > 1 {
		where = " in " + prose.Count(len(names), "cluster")
	} else if len(names) == 1 && names[0] != "" {
		where = " in " + Plain(names[0])
	}
	p.line(p.paint(countFindings(r)+where+".", color.Bold), " ", coverage, end)
	p.unknowns(r)

	for _, list := range r.Unchecked {
		if !slices.ContainsFunc(r.Unknown, func(u check.Unknown) bool { return u.Cluster == list.Cluster && u.Needs == list.Needs }) {
			p.line("The input has no list of ", Plain(list.Needs), ", so there may be more to check:")
			p.line("    ", Plain(list.Get))
		}
	}
	p.remarks(r)
	for _, notice := range r.Notices {
		p.wrap("", "  ", notice.Source+": "+sentence(notice.Message))
	}
}

// countFindings counts causes: a symptom is part of its cause.
func countFindings(r *Report) string {
	counts, resolved, accepted := map[check.Severity]int{}, 0, 0
	for _, f := range r.Findings {
		switch {
		case f.CausedBy != "":
		case f.Change == check.Resolved:
			resolved++
		case f.Accepted != nil:
			accepted++
		default:
			counts[f.Severity]++
		}
	}
	var parts []string
	for _, severity := range []check.Severity{check.Error, check.Warning, check.Note} {
		if counts[severity] > 0 {
			parts = append(parts, prose.Count(counts[severity], severity.String()))
		}
	}
	var others []string
	if accepted > 0 {
		others = append(others, fmt.Sprint(accepted, " accepted"))
	}
	if resolved > 0 {
		others = append(others, fmt.Sprint(resolved, " resolved"))
	}
	text := cmp.Or(prose.List(parts), "No findings")
	if len(parts) == 0 && accepted > 0 {
		text = "No open findings"
	}
	if len(others) > 0 {
		text += " (" + strings.Join(others, ", ") + ")"
	}
	return text
}

func sentence(text string) string {
	if strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

// unknowns lists each missing thing once, with the checks that wait for it.
func (p *printer) unknowns(r *Report) {
	type need struct{ cluster, needs, get string }
	var order []need
	checks := map[need][]string{}
	for _, unknown := range r.Unknown {
		key := need{unknown.Cluster, unknown.Needs, unknown.Get}
		if checks[key] == nil {
			order = append(order, key)
		}
		checks[key] = append(checks[key], unknown.Check)
	}
	for _, key := range order {
		names := prose.Some(checks[key], mostSubjects)
		if len(r.clusters()) > 1 {
			names += " in " + cmp.Or(key.cluster, "the cluster without a name")
		}
		p.wrap("  ", "  ", names+prose.Pick(len(checks[key]), " needs ", " need ")+key.needs+":")
		p.line("    ", Plain(key.get))
	}
}

func (p *printer) remarks(r *Report) {
	var remarks []string
	sources := map[string][]string{}
	for _, input := range r.Inputs {
		if input.remark != "" && sources[input.remark] == nil {
			remarks = append(remarks, input.remark)
		}
		sources[input.remark] = append(sources[input.remark], input.Source)
	}
	for _, remark := range remarks[:min(len(remarks), mostRemarks)] {
		p.wrap("", "  ", prose.Some(sources[remark], 2)+": "+remark+".")
	}
	if len(remarks) > mostRemarks {
		p.line("There is more to say on other files, which -o json lists.")
	}
}
