package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These count bytes, of which a text has at least as many as characters.
const (
	// GitHub takes 65,536 characters in a comment. The rest is left for what a pipeline adds.
	longestMarkdown = 65_000
	// No list and no single finding may crowd out the findings.
	longestList, longestFinding = 6_000, 16_000
	// mostOrders is of clusters whose order of work is shown. The JSON has that of each.
	mostOrders = 2
	// roomForRest holds the sentence on what was left out.
	roomForRest = 200
)

// WriteMarkdown prints the report for a pull request's comment.
func (r *Report) WriteMarkdown(w io.Writer) error {
	r = r.Folded()
	failures := r.failures()
	head := r.markdownTitle(len(failures) > 0) + r.markdownFleet() + markdownList("### Why the run failed", noticeItems(failures))

	var accepted, resolved, needs []string
	several := len(r.clusters()) > 1
	for _, f := range r.Findings {
		if f.Change == check.Resolved {
			resolved = append(resolved, markdownHeadline(f, several))
		} else if f.Accepted != nil {
			accepted = append(accepted, markdownHeadline(f, several)+": "+markdownProse(describeAcceptance(f.Accepted)))
		}
	}
	for _, need := range r.needs() {
		needs = append(needs, markdownProse(need.sentence())+": "+markdownCode(need.get))
	}
	tail := markdownList("### Accepted", accepted) + markdownList("### Resolved",
		resolved) + markdownList("### Notices", noticeItems(r.caveats()))
	for _, u := range xslices.Head(r.Upgrades, mostOrders) {
		tail += u.markdown()
	}
	if more := len(r.Upgrades) - mostOrders; more > 0 {
		tail += "`-o json` has the order of work for " + prose.Count(more, "more cluster") + ".\n\n"
	}
	if len(needs) > 0 {
		tail += markdownList("<details><summary>What the undecided checks need</summary>", needs) + "</details>\n"
	}

	text := head + markdownFindings(r.Findings, several, longestMarkdown-len(head)-len(tail)) + tail
	_, err := io.WriteString(w, strings.TrimRight(text, "\n")+"\n")
	return err
}

func (r *Report) markdownTitle(hasFailed bool) string {
	title := markdownProse(countFindings(r)) + r.scope(markdownCode)
	if runs, _ := r.Undecided(); len(runs) > 0 {
		title += ", " + prose.Count(len(runs), "check") + " undecided"
	}
	coverage := r.coverage()
	if hasFailed {
		return "## kubeseam: the run failed\n\nThis report is incomplete. " + title + ". " + coverage + ".\n\n"
	}
	return "## kubeseam: " + title + "\n\n" + coverage + ".\n\n"
}

// markdownFleet returns the table of clusters, as far as it leaves room for the findings.
func (r *Report) markdownFleet() string {
	if r.Fleet == nil {
		return ""
	}
	headings, rows := r.Table()
	table := markdownRow(headings...) + strings.Repeat("|---", len(headings)) + "|\n"
	for i, row := range rows {
		line := markdownRow(xslices.Map(row, markdownProse)...)
		if len(table)+len(line) > longestFinding {
			return table + "\nAnd " + prose.Count(len(rows)-i, "more cluster") + ", which `-o json` lists.\n\n"
		}
		table += line
	}
	return table + "\n"
}

func noticeItems(notices []check.Notice) (items []string) {
	for _, notice := range notices {
		items = append(items, markdownProse(notice.String()))
	}
	return items
}

func markdownList(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(heading + "\n\n")
	for i, item := range items {
		if b.Len()+len(item) > longestList-roomForRest {
			fmt.Fprintf(&b, "- and %d more, which `-o json` lists\n", len(items)-i)
			break
		}
		b.WriteString("- " + item + "\n")
	}
	return b.String() + "\n"
}

// markdownFindings prints as many whole findings as fit.
func markdownFindings(findings []check.Finding, several bool, room int) string {
	var b strings.Builder
	findings = gravestFirst(findings)
	shown := map[string]string{}
	for i, f := range findings {
		text := markdownFinding(f, several, shown[f.CausedBy])
		if b.Len()+len(text) > room-roomForRest {
			return b.String() + "**Left out for lack of room: " + describeCounts(bySeverity(findings[i:])) +
				".** `-o json` lists all findings.\n\n"
		}
		b.WriteString(text)
		shown[f.ID] = f.Check
	}
	return b.String()
}

// gravestFirst returns the findings that count, by severity across clusters, and what a change introduces ahead of the rest.
// The sort is stable, so a symptom stays behind a cause that is as grave.
func gravestFirst(findings []check.Finding) []check.Finding {
	findings = xslices.Without(findings, func(f check.Finding) bool { return !f.Counts() })
	novelty := map[check.Change]int{check.Introduced: 1}
	slices.SortStableFunc(findings, func(a, b check.Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(novelty[b.Change], novelty[a.Change]))
	})
	return findings
}

func markdownHeadline(f check.Finding, several bool) string {
	headline := f.Severity.String() + " " + markdownCode(f.Check) + " on " + markdownProse(describeSubjects(f.Subjects))
	if several {
		headline += inCluster(markdownCode(f.Cluster))
	}
	if f.Change != "" && f.Change != check.Resolved {
		headline += " (" + string(f.Change) + ")"
	}
	return headline
}

// markdownFinding prints a finding. Where its cause is shown above, that one's remedy serves for both.
func markdownFinding(f check.Finding, several bool, cause string) string {
	brief := "### " + markdownHeadline(f, several) + "\n\n" + markdownProse(f.Summary) + "\n\n"
	if cause != "" {
		brief = "#" + brief + "This is a symptom of " + markdownCode(cause) + ".\n\n"
	}
	whole := brief
	if len(f.AcceptedSubjects) > 0 {
		whole += markdownProse(describePartialAcceptance(f)) + "\n\n"
	}
	whole += markdownEvidence(f.Evidence)
	if cause == "" {
		whole += "**Why:** " + markdownProse(f.Why) + "\n\n" + markdownRemedy(f.Remedy)
	}
	if len(whole) > longestFinding {
		return brief + "Its evidence and remedy are too long for this report. `-o json` has them.\n\n"
	}
	return whole
}

func markdownEvidence(all []check.Evidence) string {
	if len(all) == 0 {
		return ""
	}
	table := markdownRow("Fact", "Value", "Source") + "|---|---|---|\n"
	for _, e := range xslices.Head(all, mostEvidence) {
		table += markdownRow(markdownProse(e.Fact), markdownProse(e.Value), markdownCode(e.Source))
	}
	if more := len(all) - mostEvidence; more > 0 {
		table += "\nAnd " + prose.Count(more, "more fact") + ", which `-o json` lists.\n"
	}
	return table + "\n"
}

func markdownRemedy(remedy check.Remedy) string {
	var b strings.Builder
	label := "**Fix:** "
	for _, step := range remedy {
		b.WriteString(label + markdownProse(step.Text) + "\n\n")
		label = ""
		for _, command := range xslices.Head(step.Commands, mostCommands) {
			b.WriteString(markdownCommand(command.String()))
		}
		if more := len(step.Commands) - mostCommands; more > 0 {
			b.WriteString(markdownCommand(fmt.Sprintf("# and %d more, which -o json lists", more)))
		}
		if len(step.Commands) > 0 {
			b.WriteString("\n")
		}
	}
	return b.String()
}
