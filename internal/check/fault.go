package check

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Fault is what is wrong with some subjects. Faults with the same
// Cause become one finding, so their Summary and Why should name no subject.
type Fault struct {
	// Cause identifies what is wrong, such as a subnet's id. It holds no wording, and no subject unless that is the cause.
	Cause string
	// Subjects may be left out for the one that is being judged.
	Subjects subject.Refs
	// Zones are the availability zones at fault, for the picture.
	Zones []string
	// Severity, if set, overrides the check's.
	Severity Severity
	// IfIntroduced, if set, is its severity where a change brings it about.
	IfIntroduced Severity
	Summary      string
	// Examples is evidence on this fault's own subjects. Only that of a cause's first few faults is shown, ahead of Evidence.
	Examples fact.EvidenceList
	Evidence fact.EvidenceList
	// Sample is what is said of this fault's own subject. Only that of a cause's first fault is shown, after Evidence.
	Sample fact.EvidenceList
	Why    string
	Remedy Remedy
	// FollowsStep is set if the remedy has to wait until the control plane has made the step that brings the fault.
	FollowsStep bool
	// Despite shows a subject that works although the fault should stop it, such as a Node that is Ready.
	Despite fact.EvidenceList
	// SymptomOf names findings that would explain this one. It is folded under the first that exists.
	SymptomOf []Link
	// Suspects does the same by the hops that errors break, whichever check finds them.
	Suspects []hop.Scope
	// Hops, if set, are those of the check's hops that this fault breaks.
	Hops hop.Set
}

// A Link finds another check's finding by one of its subjects.
type Link struct {
	check   string
	subject subject.Ref
}

// On returns the links to the check's findings on each of the subjects.
func (c *Check) On(subjects ...subject.Ref) (links []Link) {
	for _, ref := range subjects {
		links = append(links, Link{c.Name, ref})
	}
	return links
}

// MostExamples is how many subjects of one finding are shown as evidence.
const MostExamples = 3

// merge makes one finding of the faults that share a cause. The gravest gives the wording.
func (c *Check) merge(cluster string, faults []*Fault) Finding {
	slices.SortStableFunc(faults, func(a, b *Fault) int { return cmp.Compare(b.Severity, a.Severity) })
	gravest := faults[0]
	f := Finding{
		ID: findingID(cluster, c.Name, gravest.Cause), Cluster: cluster, Check: c.Name,
		Severity: gravest.Severity, Summary: gravest.Summary, Why: gravest.Why, Zones: gravest.Zones, isOfPlan: c.JudgesPlan,
		FollowsStep: gravest.FollowsStep, isMixed: faults[len(faults)-1].Severity != gravest.Severity,
	}
	isShown := map[[2]string]bool{}
	show := func(evidence fact.EvidenceList) {
		for _, e := range evidence {
			if key := [2]string{e.Fact, e.Value}; !isShown[key] {
				isShown[key] = true
				f.Evidence = append(f.Evidence, Show(e))
			}
		}
	}
	for _, fault := range xslices.Head(faults, MostExamples) {
		show(fault.Examples)
	}
	var steps []Step
	for _, fault := range faults {
		f.Subjects = append(f.Subjects, fault.Subjects...)
		f.symptomOf = append(f.symptomOf, fault.SymptomOf...)
		f.suspects = append(f.suspects, fault.Suspects...)
		f.Hops |= cmp.Or(fault.Hops, c.Hops)
		f.ifIntroduced = max(f.ifIntroduced, fault.IfIntroduced)
		show(fault.Evidence)
		f.despite = xslices.Head(append(f.despite, fault.Despite...), 1)
		steps = append(steps, fault.Remedy...)
	}
	show(gravest.Sample)
	f.Remedy = mergeSteps(steps)
	return f
}

// admitContradiction has a finding say what speaks against it. What works today says nothing of what a change introduces.
func (f *Finding) admitContradiction() {
	if len(f.despite) == 0 || f.Change == Introduced {
		return
	}
	f.Summary += " Yet some are Ready, so the input contradicts itself."
	f.Why += " The Ready nodes may have joined before the fault arose, or have a way that was not read. Leave them in place."
	f.Evidence = append(f.Evidence, Show(f.despite[0]))
}

// mergeSteps makes one of the steps that have the same text, and keeps each command and edit once.
func mergeSteps(steps []Step) (remedy Remedy) {
	position := map[string]int{}
	hasCommand := map[string]bool{}
	hasEdit := map[edit.Edit]bool{}
	for _, step := range steps {
		if _, ok := position[step.Text]; !ok {
			position[step.Text] = len(remedy)
			remedy = append(remedy, Step{Text: step.Text, Refs: step.Refs})
		}
		merged := &remedy[position[step.Text]]
		merged.ByHand = cmp.Or(merged.ByHand, step.ByHand)
		merged.Caveat = cmp.Or(step.Caveat, merged.Caveat)
		for _, e := range step.Edits {
			if !hasEdit[e] {
				hasEdit[e] = true
				merged.Edits = append(merged.Edits, e)
			}
		}
		for _, command := range step.Commands {
			if key := command.Key(); !hasCommand[key] && (!step.isExample || len(merged.Commands) < MostExamples) {
				hasCommand[key] = true
				merged.Commands = append(merged.Commands, command)
			}
		}
	}
	return remedy
}

func findingID(cluster, check, cause string) string {
	const length = 8
	sum := sha256.Sum256([]byte(strings.Join([]string{cluster, check, cause}, "\x00")))
	return hex.EncodeToString(sum[:length])
}
