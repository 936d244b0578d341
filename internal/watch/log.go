package watch

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// logSources returns each source's fault, for the next run to compare.
func (w *Watcher) logSources(last *outcome, health []source.Health) map[string]string {
	faults := map[string]string{}
	for _, h := range health {
		faults[h.Name] = h.Fault
		switch was, isKnown := last.faults[h.Name]; {
		case isKnown && was == h.Fault:
		case h.Fault == "":
			w.Log(h.Name + " is up")
		default:
			w.Log(h.Name + " is down: " + h.Fault)
		}
	}
	return faults
}

func (w *Watcher) logChanges(last, next *outcome) {
	name := func(f check.Finding) string {
		return f.Severity.String() + " " + f.Check + " " + prose.Some(subject.Strings(f.Subjects), check.MostExamples)
	}
	for _, f := range next.report.Findings {
		if _, isOld := last.found[f.ID]; !isOld && f.Counts() {
			w.Log("found " + name(f) + ": " + f.Summary)
		}
	}
	for id, finding := range xslices.InKeyOrder(last.found) {
		if _, remains := next.found[id]; !remains {
			w.Log("no longer found: " + name(finding.Finding))
		}
	}
	for _, notice := range next.report.Notices {
		if last.report == nil || !slices.Contains(last.report.Notices, notice) {
			w.Log(notice.String())
		}
	}
	for _, crash := range next.crashes {
		if !slices.Contains(last.crashes, crash) {
			w.Log(crash)
		}
	}
}
