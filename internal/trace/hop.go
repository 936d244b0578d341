// Package trace follows one object hop by hop, and shows where its path breaks.
// The models give the hops, and the checks' findings mark them.
package trace

import "github.com/kubeseam/kubeseam/internal/fact"

// A Hop is one link in a path, as the models see it.
type Hop struct {
	// Name is a word or two, such as "subnets".
	Name string
	// Facts are the model's own steps, a few at most.
	Facts []fact.Evidence
	// The hop is broken if one of Checks has a finding on one of Subjects, and unknown if one is undecided on them.
	Checks, Subjects []string
	// Gap is set if the hop itself could not be seen.
	Gap *fact.Gap
	// Fault, if not "", says in a sentence how it is broken where no check speaks of that, such as a claim that does not exist.
	Fault string
}
