package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const mostRemarks = 5

func (r *Report) clusters() []string {
	return slices.Compact(xslices.Map(r.Checks, func(outcome check.Outcome) string { return outcome.Cluster }))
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
	undecided, _ := r.Undecided()
	end := "."
	if len(undecided) > 0 {
		coverage, end = fmt.Sprintf("%s, %d could not be decided", coverage, len(undecided)), ":"
	}
	p.line(p.paint(Plain(countFindings(r))+r.scope(Plain)+".", color.Bold), " ", coverage, end)
	p.unknowns(r)

	p.remarks(r)
	for _, notice := range r.notices() {
		p.wrap("", "  ", notice.Source+": "+sentence(notice.Message))
	}
}

// countFindings counts causes: a symptom is part of its cause. What the count leaves out follows in brackets.
func countFindings(r *Report) string {
	var open []check.Finding
	var accepted, resolved int
	for _, f := range r.Findings {
		switch {
		case f.CausedBy != "":
		case f.Change == check.Resolved:
			resolved++
		case f.Accepted != nil:
			accepted++
		default:
			open = append(open, f)
		}
	}
	var others []string
	if accepted > 0 {
		others = append(others, fmt.Sprint(accepted, " accepted"))
	}
	if resolved > 0 {
		others = append(others, fmt.Sprint(resolved, " resolved"))
	}
	return r.Headline(bySeverity(open), others...)
}

// Headline says how many findings of each severity are open. The remarks follow in brackets, with what the options leave
// out if that is a finding, or if none is open.
func (r *Report) Headline(open map[check.Severity]int, remarks ...string) string {
	text := describeCounts(open)
	switch {
	case text != "":
	case check.DecidesNothing(r.Checks):
		text = "Nothing could be decided"
	case slices.ContainsFunc(r.LeftOut, func(o Omission) bool { return o.Option == newOnly }):
		text = "No new findings"
	case slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Accepted != nil }):
		text = "No open findings"
	default:
		text = "No findings"
	}
	for _, omission := range r.LeftOut {
		if omission.HidesFindings() || describeCounts(open) == "" {
			remarks = append(remarks, omission.brief)
		}
	}
	if len(remarks) > 0 {
		text += " (" + strings.Join(remarks, ", ") + ")"
	}
	return text
}

func bySeverity(findings []check.Finding) map[check.Severity]int {
	counts := map[check.Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
	}
	return counts
}

// describeCounts is "" if all are zero.
func describeCounts(counts map[check.Severity]int) string {
	var parts []string
	for _, severity := range []check.Severity{check.Error, check.Warning, check.Note} {
		if counts[severity] > 0 {
			parts = append(parts, prose.Count(counts[severity], severity.String()))
		}
	}
	return prose.List(parts)
}

func sentence(text string) string {
	if strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

func (p *printer) remarks(r *Report) {
	var remarks []string
	sources := map[string][]string{}
	// What is said of a file of no known kind matters least.
	inputs := slices.Clone(r.Inputs)
	xslices.SortBy(inputs, func(in Input) int { return rankOf(in.Kind) })
	for _, input := range inputs {
		if input.remark != "" && sources[input.remark] == nil {
			remarks = append(remarks, input.remark)
		}
		sources[input.remark] = append(sources[input.remark], input.Source)
	}
	shown, named := min(len(remarks), mostRemarks), 2
	if r.Verbose {
		shown, named = len(remarks), len(inputs)
	}
	for _, remark := range remarks[:shown] {
		p.wrap("", "  ", prose.Some(sources[remark], named)+": "+remark+".")
	}
	if len(remarks) > shown {
		p.line("There is more to say on other files, which --verbose lists.")
	}
}

// WhyNothing says what became of reads that gave nothing to check, in a line for each of the first few reasons.
func WhyNothing(reads snapshot.Reads) (lines []string) {
	reads = slices.Clone(reads)
	xslices.SortBy(reads, func(read *snapshot.Read) int { return rankOf(read.Format) })
	notices := groupReads(reads, func(read *snapshot.Read) string { return cmp.Or(read.Remark, read.Detail) })
	for _, notice := range xslices.Head(notices, 2*mostRemarks) {
		lines = append(lines, notice.String())
	}
	return lines
}

func rankOf(format string) int {
	switch format {
	case snapshot.Unrendered:
		return 0
	case "other":
		return 2
	}
	return 1
}
