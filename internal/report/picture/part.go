package picture

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
)

// A Kind is what a part is, as a noun.
type Kind string

// The kinds that have a symbol.
const (
	Node         Kind = "node"
	Volume       Kind = "volume"
	LoadBalancer Kind = "balancer"
	Group        Kind = "group"
)

// A Part is one thing in the picture, or a stack of like things.
type Part struct {
	Kind Kind
	Name string
	// Details are short lines, of which any may be empty.
	Details []string
	// State is "" unless it is out of the ordinary, as NotReady is.
	State   string
	IsStack bool
	// Marks has the gravest first. MoreMarks counts those that there was no room for.
	Marks     []Mark
	MoreMarks int
}

// Fault returns the severity of the gravest finding that has the part as a subject, or 0.
func (p Part) Fault() check.Severity {
	if len(p.Marks) == 0 || !p.Marks[0].IsSubject {
		return 0
	}
	return p.Marks[0].Severity
}

// byUrgency puts the parts with the gravest faults first, and then those in evidence.
func byUrgency(a, b Part) int {
	return cmp.Or(cmp.Compare(b.Fault(), a.Fault()), cmp.Compare(min(len(b.Marks), 1), min(len(a.Marks), 1)))
}

// mostParts keeps a cell short enough that the whole picture fits a screen or two.
const mostParts = 5

// stack returns few parts as they are. Of many, it stacks those that have the same marks and state.
func (m *marker) stack(parts []Part) []Part {
	slices.SortStableFunc(parts, byUrgency)
	var piles [][]Part
	places := map[string]int{}
	for i, part := range parts {
		key := fmt.Sprint(part.State, part.Marks)
		if len(parts) <= mostParts {
			key = fmt.Sprint(i)
		}
		if _, ok := places[key]; !ok {
			// The last pile with marks takes all further ones, and the sound parts stay apart from it.
			places[key] = len(piles)
			if len(piles) >= mostParts && len(part.Marks) > 0 {
				places[key]--
			} else {
				piles = append(piles, nil)
			}
		}
		piles[places[key]] = append(piles[places[key]], part)
	}
	stacked := make([]Part, len(piles))
	for i, pile := range piles {
		stacked[i] = m.show(merge(pile))
	}
	return stacked
}

func merge(pile []Part) Part {
	first := pile[0]
	if len(pile) == 1 {
		return first
	}
	stack := Part{
		Kind:    first.Kind,
		Name:    prose.Count(len(pile), string(first.Kind)),
		Details: []string{"such as " + first.Name},
		State:   first.State,
		IsStack: true,
	}
	for _, part := range pile {
		stack.Marks = append(stack.Marks, part.Marks...)
		if part.State != first.State {
			stack.State = ""
		}
	}
	stack.Marks = tidy(stack.Marks)
	return stack
}
