package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/trace"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// withoutDetour takes the step out of a remedy that says to run why on the finding's subject, as has just been done.
// The command of the hop that it breaks takes its place.
func (r *Why) withoutDetour(f check.Finding) check.Finding {
	rest := xslices.Without(f.Remedy, func(step check.Step) bool {
		return slices.ContainsFunc(step.Commands, func(command shell.Command) bool {
			words := command.Words()
			return len(words) > 2 && words[1] == "why" && slices.Contains(subject.Strings(f.Subjects), words[2])
		})
	})
	if len(rest) == len(f.Remedy) || len(rest) == 0 || len(r.Paths) == 0 {
		return f
	}
	f.Remedy = rest
	tellsMore := func(step trace.Step) bool { return step.Next != "" && slices.Contains(step.Causes, f.ID) }
	if step, ok := xslices.Find(trace.Marked(r.Paths, trace.Broken), tellsMore); ok {
		f.Remedy = f.Remedy.Then(check.Do("This tells more:", shell.Printed(step.Next)))
	}
	return f
}

// sortFindings orders the causes by the last hop that each breaks, with a symptom behind its cause. Where a hop is broken,
// it sets aside those that are only on the path.
func (r *Why) sortFindings() (aside, causes []check.Finding) {
	root := func(f check.Finding) string { return cmp.Or(f.CausedBy, f.ID) }
	broken, last, givesLine := trace.Marked(r.Paths, trace.Broken), map[string]int{}, map[string]bool{}
	for _, f := range r.Findings {
		for i, step := range broken {
			if slices.Contains(step.Causes, f.ID) {
				last[root(f)] = max(last[root(f)], i+1)
			}
		}
		if slices.ContainsFunc(r.Causes, func(c trace.Cause) bool { return c.Check == f.Check && c.Status == check.Failed }) {
			givesLine[root(f)] = true
		}
	}
	for _, f := range r.Findings {
		if len(broken) > 0 && last[root(f)] == 0 && !givesLine[root(f)] {
			aside = append(aside, f)
		} else {
			causes = append(causes, f)
		}
	}
	slices.SortStableFunc(causes, func(a, b check.Finding) int { return cmp.Compare(last[root(a)], last[root(b)]) })
	return aside, causes
}

// Verdict returns the last word, and the command that tells more. Both are "" where the findings say it all.
func (r *Why) Verdict() (verdict, next string) {
	broken, unknown := trace.Marked(r.Paths, trace.Broken), trace.Marked(r.Paths, trace.Unknown)
	warned := trace.Marked(r.Paths, trace.Warning)
	suspected := trace.Marked(xslices.Filter(r.Paths, func(p trace.Path) bool { return p.IsOfAddress }), trace.Warning)
	if len(broken) > 0 {
		return verdictOn(broken[len(broken)-1], len(r.Findings) > 0)
	}
	switch {
	case len(r.Collect) > 0 || (len(r.Causes) > 0 && len(r.Findings) > 0):
		return "", ""
	case len(suspected) > 0:
		return "No check names a cause, but this may be it. " + suspected[0].Fault, suspected[0].Next
	case len(r.Causes) > 0:
		return "No cause of this line was found in what was read. kubeseam check looks for every other.", ""
	case len(unknown) > 0:
		return "Nothing is broken in what was read, but " + prose.Count(len(unknown), "hop") + " could not be seen.", ""
	case len(warned) > 0:
		return "No hop is broken, but " + warned[0].Name + " has a warning.", ""
	}
	return "Nothing on this path is broken.", ""
}

// verdictOn keeps the findings of earlier hops from being taken for the cause of the last one that is broken.
func verdictOn(step trace.Step, hasFindings bool) (verdict, next string) {
	if len(step.Causes) > 0 {
		return "", ""
	}
	verdict = "The path breaks at " + step.Name + ". " + step.Fault
	if reason := step.Reason(); reason != "" {
		verdict += " The reason given is: " + strings.TrimSuffix(reason, ".") + "."
	}
	switch {
	case len(step.Remedy) > 0:
	case hasFindings:
		verdict += " None of the findings is known to be the cause of that."
	default:
		verdict += " No check names a further cause."
	}
	return verdict, step.Next
}

// mendable returns the broken step that has a remedy of its own, if there is one.
func (r *Why) mendable() (trace.Step, bool) {
	return xslices.Find(trace.Marked(r.Paths, trace.Broken), func(step trace.Step) bool { return len(step.Remedy) > 0 })
}
