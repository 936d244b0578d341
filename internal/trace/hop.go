// Package trace follows one object hop by hop, and shows where its path breaks.
// The models give the hops and their state, and the checks' findings name the causes.
package trace

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/model/components"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Hop is one link in a path, as the models see it.
type Hop struct {
	// Name is a word or two, such as "subnets".
	Name string
	// Facts are the model's own steps, a few at most.
	Facts fact.EvidenceList
	// The findings that break one of IDs on one of Subjects are on the hop, and a check that is undecided on those makes it
	// unknown. With Subjects and no IDs, it takes the findings of any check.
	IDs      hop.Set
	Subjects subject.Refs
	// Also selects more findings. What is undecided about those does not make it unknown.
	Also []hop.Scope
	// Mentions, unless it is zero, also selects the findings that only show that resource.
	Mentions subject.Ref
	// Selects, unless it is nil, selects more by what they show.
	Selects func(check.Finding) bool
	// IsRare is set for a hop that is shown only if a finding is on it.
	IsRare bool
	// Gap is set if the hop itself could not be seen.
	Gap *fact.Gap
	// Judged names what its state was examined for, as in "that the Node is Ready".
	Judged []string

	// Fault, if not "", says in a sentence how its state is broken, such as by a claim that does not exist.
	Fault string
	// IsPartial is set if it works in spite of its fault, as a Service does while one of its pods is Ready.
	IsPartial bool
	// Suspects selects the findings that would explain the fault, wherever on the path they are.
	Suspects []hop.Scope
	// Foretold holds the hops whose warnings are of this very fault, and so are its cause once it has come about.
	Foretold hop.Set
	// Next is the command that tells more of the fault, if there is one.
	Next *shell.Command
	// Remedy mends the fault, for where no finding does.
	Remedy check.Remedy
}

// mostFacts keeps a hop short enough to read at a glance.
const mostFacts = 6

func (h *Hop) show(name, value string, from fact.Origin) { h.Facts.Show(name, value, from) }

func (h *Hop) judged(claim string) { h.Judged = xslices.AppendNew(h.Judged, claim) }

// addGap keeps the first gap, and reports whether this one is not nil.
func (h *Hop) addGap(gap *fact.Gap) bool {
	h.Gap = fact.FirstGap(h.Gap, gap)
	return gap != nil
}

// breakWith keeps the first fault, and puts the reasons ahead of the other facts, of which some may be cut.
func (h *Hop) breakWith(fault string, reasons ...fact.Evidence) {
	if h.Fault == "" {
		h.Fault, h.Facts = fault, slices.Concat(reasons, h.Facts)
		return
	}
	h.Facts.Add(reasons...)
}

// firstMinutes is the gap for what does not work yet, and is too new to be called broken.
var firstMinutes = fact.Need("a few more minutes, since it is new", "ask again then")

// addFailures breaks the hop with what an object reports of itself, unless its first minutes excuse that.
func (h *Hop) addFailures(found failures.Found, fault string) {
	h.addGap(found.Gap)
	for _, f := range found.All {
		reasons := append(fact.EvidenceList{f.Evidence()}, f.More...)
		if f.Excuse.Is(true) {
			h.Facts.Add(reasons...)
			h.addGap(firstMinutes)
			continue
		}
		h.breakWith(fault, reasons...)
		h.suspect(f)
	}
}

// suspect takes the findings that explain a failure, or that show it where none does.
func (h *Hop) suspect(f *failures.Failure) {
	h.Suspects = append(append(h.Suspects, f.Hop.On(f.Subject)), f.Suspects...)
}

// dependOn breaks the hop if the component is down or missing. The place completes the fault, as in " on node-a".
func (h *Hop) dependOn(found fact.Fact[components.Component], name, place string) {
	c, isNeeded := found.Get()
	if h.addGap(found.Gap()) || !isNeeded {
		return
	}
	h.judged("that " + name + " runs")
	if !c.IsBroken() {
		h.Facts.Add(c.Evidence...)
		if c.State == components.Starting {
			h.addGap(firstMinutes)
		}
		return
	}
	lacks := "Ready pod"
	if c.State == components.Missing {
		lacks = "pod"
	}
	h.breakWith("There is no "+lacks+" of "+name+place+".", c.Evidence...)
	h.Suspects = append(h.Suspects, c.Hop.On(c.Subjects...))
}

// scopes selects the findings that are on the hop, whatever its state.
func (h *Hop) scopes() []hop.Scope {
	if len(h.Subjects) == 0 {
		return h.Also
	}
	return append(slices.Clip(h.Also), h.IDs.On(h.Subjects...))
}

// rareHop returns one for the findings that some scopes select.
func rareHop(name string, scopes ...hop.Scope) Hop {
	return Hop{Name: name, Also: scopes, IsRare: true}
}

// notYet is the gap for a hop that lies behind something which does not exist yet.
func notYet(what string) *fact.Gap {
	return fact.Need(what+", still to be made", "ask again once the hops before it are in place")
}
