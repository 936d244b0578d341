// Package fact keeps "not there" apart from "not read". Checks give verdicts
// only from known and absent facts; an unknown one says what would decide it.
package fact

import (
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/subject"
)

type state uint8

const (
	unknown state = iota // the zero value, so that forgetting to collect proves nothing
	absent
	known
)

// A Fact is a value that is known, absent or unknown.
type Fact[T any] struct {
	value T
	state state
	from  Origin
	gap   *Gap
}

// Known returns a fact that was read at from, or derived from what was read there.
func Known[T any](value T, from Origin) Fact[T] {
	return Fact[T]{value: value, state: known, from: from}
}

// Of returns a known fact that has no single origin, such as the answer to a question about several records.
func Of[T any](value T) Fact[T] { return Known(value, Origin{}) }

// Absent returns a fact that the complete read at from would have shown.
func Absent[T any](from Origin) Fact[T] {
	return Fact[T]{state: absent, from: from}
}

// Unknown returns a fact that gap keeps from being decided.
func Unknown[T any](gap *Gap) Fact[T] {
	return Fact[T]{gap: gap}
}

// Get returns the value and whether it is known.
func (f Fact[T]) Get() (T, bool) { return f.value, f.state == known }

// Unpack returns the value, or the gap if the fact is unknown. As with an error, the value means nothing beside a gap.
// An absent fact gives T's zero value and no gap.
func (f Fact[T]) Unpack() (T, *Gap) { return f.value, f.Gap() }

// Is reports whether the fact is known to have the value, which must be comparable.
// It is false for an unknown fact, so Is(false) is not the opposite of Is(true).
func (f Fact[T]) Is(value T) bool { return f.state == known && any(f.value) == any(value) }

// Or returns the value, or the fallback if the fact is absent or unknown.
// It is for wording, and for callers that report the gap themselves. No verdict may rest on the fallback.
func (f Fact[T]) Or(fallback T) T {
	if f.state != known {
		return fallback
	}
	return f.value
}

// IsKnown reports whether the fact has a value.
func (f Fact[T]) IsKnown() bool { return f.state == known }

// IsAbsent reports whether a complete read showed that there is no value.
func (f Fact[T]) IsAbsent() bool { return f.state == absent }

// From returns where the value, or the proof of its absence, was read.
func (f Fact[T]) From() Origin { return f.from }

// Gap returns what would decide an unknown fact, and nil for any other.
func (f Fact[T]) Gap() *Gap {
	switch {
	case f.state != unknown:
		return nil
	case f.gap == nil:
		return &Gap{Needs: "a fact that was never collected", Get: "report this as a bug in kubeseam"}
	}
	return f.gap
}

// Map returns what convert makes of a known fact's value, with the same origin. An absent or unknown fact stays so.
func Map[T, U any](f Fact[T], convert func(T) U) Fact[U] {
	return Then(f, func(value T) Fact[U] { return Known(convert(value), f.from) })
}

// Then returns the fact that next finds from a known fact's value. An absent or unknown fact stays so.
func Then[T, U any](f Fact[T], next func(T) Fact[U]) Fact[U] {
	if f.state != known {
		return Fact[U]{state: f.state, from: f.from, gap: f.gap}
	}
	return next(f.value)
}

// Not returns the opposite of a known fact.
func Not(f Fact[bool]) Fact[bool] { return Map(f, func(holds bool) bool { return !holds }) }

// And is false if any of the facts is, whatever the others are. Otherwise it is unknown if any is.
func And(facts ...Fact[bool]) Fact[bool] {
	all := Of(true)
	for _, f := range facts {
		if f.Is(false) {
			return f
		}
		if all.IsKnown() && !f.IsKnown() {
			all = f
		}
	}
	return all
}

// Or is true if any of the facts is, whatever the others are. Otherwise it is unknown if any is.
func Or(facts ...Fact[bool]) Fact[bool] {
	some := Of(false)
	for _, f := range facts {
		if f.Is(true) {
			return f
		}
		if some.IsKnown() && !f.IsKnown() {
			some = f
		}
	}
	return some
}

// A Gap is something that was not read.
type Gap struct {
	Needs string `json:"Needs"` // what is missing, in the operator's words
	// Get is advice in words, such as the permission to ask for. It never holds a command with a name from the input:
	// those come from the fields below, and are quoted when they are printed.
	Get string `json:"Get"`
	// Kind is the name of the kind of record whose saved form supplies it, and Key that of the one record which is wanted.
	Kind string `json:"Kind"`
	Key  string `json:"Key"`
	// Kubectl holds the arguments of a command that tells more, and SaveAs the file for its output, if that is input.
	Kubectl []string `json:"Kubectl"`
	SaveAs  string   `json:"SaveAs"`
	// Tried is set when a read was begun and did not finish, as opposed to input that was never given.
	Tried bool `json:"Tried"`
}

// Need returns the gap for something that is missing, with advice on how to get it.
func Need(what, advice string) *Gap { return &Gap{Needs: what, Get: advice} }

// NeedKubectl returns the gap for something that kubectl tells, given these arguments.
func NeedKubectl(what string, args ...string) *Gap { return &Gap{Needs: what, Kubectl: args} }

// For returns a gap that is supplied in the same way, and needs something else. It counts as not tried.
func (g *Gap) For(needs string) *Gap {
	other := *g
	other.Needs, other.Tried = needs, false
	return &other
}

// FirstGap returns the first of gaps that is not nil.
func FirstGap(gaps ...*Gap) *Gap {
	for _, gap := range gaps {
		if gap != nil {
			return gap
		}
	}
	return nil
}

// An Origin is a place in a file, or an API call.
type Origin struct {
	Source string `json:"Source"`
	Line   int    `json:"Line"`
	Live   bool   `json:"Live"`
	// Planned is set if the value comes from a plan, whose lists are never filtered.
	Planned bool `json:"Planned"`
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.Source
	}
	return o.Source + ":" + strconv.Itoa(o.Line)
}

// Evidence is one value that a model or a check relied on.
type Evidence struct {
	Fact  string
	Value string
	From  Origin
	// Refs holds the resources that it speaks of. Remedies, pictures and paths go by these, and never by its words.
	Refs subject.Refs
	// IsQuote is set if the value is in another program's words.
	IsQuote bool
}

// About returns the evidence with further references.
func (e Evidence) About(refs ...subject.Ref) Evidence {
	e.Refs = slices.Concat(e.Refs, refs)
	return e
}

// Equal reports whether two pieces of evidence show the same, from the same place.
func (e Evidence) Equal(other Evidence) bool {
	return e.Fact == other.Fact && e.Value == other.Value && e.From == other.From
}

// An EvidenceList is all that a conclusion rests on, in the order in which it is shown.
type EvidenceList []Evidence

// Add appends evidence.
func (l *EvidenceList) Add(evidence ...Evidence) { *l = append(*l, evidence...) }

// Show appends the evidence that name has the given value.
func (l *EvidenceList) Show(name, value string, from Origin) { l.Add(Shows(name, value, from)) }

// Shows returns the evidence that name has the given value.
func Shows(name, value string, from Origin) Evidence {
	return Evidence{Fact: name, Value: value, From: from}
}

// Quotes returns the evidence of what Kubernetes or AWS says of a subject.
func Quotes(ref subject.Ref, words string, from Origin) Evidence {
	return Shows(ref.String()+" reports", words, from).About(ref).AsQuote()
}

// AsQuote marks the value as another program's words.
func (e Evidence) AsQuote() Evidence {
	e.IsQuote = true
	return e
}

// ShowsAbsence returns evidence that rests on something missing from a list.
// A saved list may have been filtered, which its file does not tell.
func ShowsAbsence(name, value string, list Origin) Evidence {
	if !list.Live && !list.Planned {
		value += " (taking the saved list to be unfiltered)"
	}
	return Evidence{Fact: name, Value: value, From: Origin{Source: list.Source, Live: list.Live}}
}
