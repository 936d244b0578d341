// Package trace follows one object hop by hop, and shows where its path breaks.
// The models give the hops, and the checks' findings mark them.
package trace

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Hop is one link in a path, as the models see it.
type Hop struct {
	// Name is a word or two, such as "subnets".
	Name string
	// Facts are the model's own steps, a few at most.
	Facts fact.EvidenceList
	// The hop is broken if a check that declares one of IDs has a finding on one of Subjects, and unknown if such
	// a check is undecided on them. With Subjects and no IDs, the finding of any check breaks it.
	IDs      hop.Set
	Subjects subject.Refs
	// Gap is set if the hop itself could not be seen.
	Gap *fact.Gap
	// Fault, if not "", says in a sentence how it is broken where no check speaks of that, such as a claim that does not exist.
	Fault string
	// Also holds more findings that break it. What is undecided about those does not make it unknown.
	Also []Scope
}

// A Scope selects findings. Without IDs it takes those of any check, and without Subjects those on any subject.
type Scope struct {
	IDs      hop.Set
	Subjects subject.Refs
}

// mostFacts keeps a hop short enough to read at a glance.
const mostFacts = 6

func (h *Hop) show(name, value string, from fact.Origin) { h.Facts.Show(name, value, from) }

// addGap keeps the first gap, and reports whether this one is not nil.
func (h *Hop) addGap(gap *fact.Gap) bool {
	h.Gap = fact.FirstGap(h.Gap, gap)
	return gap != nil
}

func scopesOf(hops []Hop) (scopes []Scope) {
	for _, h := range hops {
		if len(h.Subjects) > 0 {
			scopes = append(scopes, Scope{h.IDs, h.Subjects})
		}
		scopes = append(scopes, h.Also...)
	}
	return scopes
}
