package check

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// explanations remembers which faults of the residual check another finding explains. The present decides that: a change
// that mends the cause does not introduce the failure, and one that brings a new fault does not resolve it.
type explanations map[faultKey]bool

type faultKey struct {
	cause   string
	subject subject.Ref
}

// without returns the verdict less the faults that the other checks' findings explain, and has those findings quote them.
func (e explanations) without(v Verdict, checks []*Check, results []Result) Verdict {
	var index findingIndex
	lines := map[string]Lines{}
	for i, c := range checks {
		index.add(results[i].Findings)
		lines[c.Name] = c.Lines
	}
	quoted := map[*Finding]int{}
	v.faults = slices.DeleteFunc(v.faults, func(fault Fault) bool {
		// A warning is of something that works, unless the failure is told in the very words that its fault gives.
		cause := index.first(fault.Suspects, func(f *Finding) bool {
			isKnown := func(quote fact.Evidence) bool { return lines[f.Check].Know(quote.Value) }
			return f.Severity == Error || (f.Severity >= fault.Severity && slices.ContainsFunc(fault.Sample, isKnown))
		})
		key := faultKey{fault.Cause, fault.Subjects[0]}
		if _, isDecided := e[key]; !isDecided {
			e[key] = cause != nil
		}
		if e[key] && cause != nil {
			cause.Explains = append(cause.Explains, fault.Subjects[0])
			if quoted[cause]++; quoted[cause] <= mostQuotes {
				cause.quote(fault.Sample[0])
			}
		}
		v.passed = v.passed || e[key]
		return e[key]
	})
	return v
}

const mostQuotes = 2

func (f *Finding) quote(words fact.Evidence) {
	if !slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.Value == words.Value }) {
		f.Evidence = append(f.Evidence, Show(words))
	}
}
