package webpage

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
)

// A verdict is the page's headline. Its tone is a severity, or one of the two below.
type verdict struct{ Tone, Text string }

const (
	// allClear is only for a run that read all its input, decided every check, left nothing out, and is not stale.
	allClear = "clear"
	unsure   = "unsure"
)

func (p *page) judge() verdict {
	counts, gravest := map[check.Severity]int{}, check.Severity(0)
	for _, c := range p.Open {
		counts[c.Severity]++
	}
	for _, c := range p.numbered {
		gravest = max(gravest, c.Severity)
	}
	text := p.Headline(counts)
	switch {
	case gravest > check.Note:
		return verdict{gravest.String(), text}
	case check.DecidesNothing(p.Checks):
		return verdict{unsure, text}
	case p.Passed == 0 && len(p.Findings) == 0:
		return verdict{unsure, "Nothing was checked"}
	case len(p.Failures.Items) > 0:
		return verdict{unsure, "Incomplete: some input could not be read"}
	case p.Banner != "":
		return verdict{unsure, text + " when last read"}
	case len(p.Needs) > 0:
		return verdict{unsure, text + " in what was read"}
	case len(p.LeftOut) > 0:
		return verdict{unsure, text}
	case gravest == check.Note:
		return verdict{gravest.String(), text}
	}
	return verdict{allClear, text}
}

// toneOf is that of a cluster's row in the table.
func toneOf(c report.Cluster) string {
	switch {
	case c.Errors > 0 || c.Failure != "":
		return check.Error.String()
	case c.Warnings > 0:
		return check.Warning.String()
	case c.Undecided > 0:
		return unsure
	case c.Notes > 0:
		return check.Note.String()
	}
	return allClear
}
