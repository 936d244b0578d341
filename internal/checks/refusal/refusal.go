// Package refusal words why a connection is refused, and the narrowest change that would allow it.
package refusal

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Judge asks about a flow. If it is refused, the gates that refuse it are added to the fault.
func Judge(s *snapshot.Snapshot, flow reach.Flow, fault check.Fault) check.Verdict {
	return JudgeAnswer(s, reach.Ask(s, flow), fault)
}

// JudgeAnswer is Judge for a flow that has been asked about.
func JudgeAnswer(s *snapshot.Snapshot, answer reach.Answer, fault check.Fault) check.Verdict {
	if !answer.IsRefused() {
		return check.OK().Unless(answer.Allowed.Gap())
	}
	return check.Fail(Explain(s, answer, fault))
}

// Explain gives a fault the gates that refuse a flow, and what opens them.
func Explain(s *snapshot.Snapshot, answer reach.Answer, fault check.Fault) check.Fault {
	// All flows that one rule refuses have the same cause.
	first := answer.Refusal()
	fault.Cause = strings.TrimSpace(fault.Cause + " " + first.Cause)
	fault.Why = strings.TrimSpace(first.Why + " " + fault.Why)
	// Every gate that refuses is shown, so that the traffic flows once the remedy is pasted.
	for _, gate := range xslices.Filter(answer.Steps, reach.Step.Refuses) {
		fault.Examples = append(slices.Clip(fault.Examples), gate.Evidence())
		fault.Remedy.Add(openGate(s, gate))
	}
	return fault
}

// JudgePaths has a fault for each path that is refused. Its subjects are the fault's own, and the members that take the path.
func JudgePaths(s *snapshot.Snapshot, answer paths.Answer, fault check.Fault) (verdict check.Verdict) {
	if len(answer.Paths) == 0 {
		return check.OK().Unless(answer.Allowed.Gap())
	}
	for _, path := range answer.Paths {
		if path.Allowed.Is(false) {
			verdict.Add(check.Fail(explainPath(s, path, fault)))
		} else {
			verdict.Add(check.OK().Unless(path.Allowed.Gap()))
		}
	}
	return verdict
}

func explainPath(s *snapshot.Snapshot, path *paths.Path, fault check.Fault) check.Fault {
	refusals := path.Refusals()
	fault.Cause = strings.TrimSpace(fault.Cause + " " + refusals[0].Cause)
	fault.Why = strings.TrimSpace(refusals[0].Fault + " " + fault.Why)
	// It names workloads, so that a rollout gives a finding no new subjects.
	fault.Subjects = subject.Sorted(slices.Concat(fault.Subjects, kube.LastingOf(s, path.Senders())))
	fault.Remedy = fault.Remedy.Then(Open(s, path))
	// One path tells the story. The others add only the rules that differ.
	fault.Sample = slices.Concat(fault.Sample, path.From.Evidence())
	for _, step := range path.Steps {
		if step.Name == paths.SourceNAT {
			fault.Sample.Add(step.Evidence...)
		}
	}
	if path.To != nil {
		fault.Sample.Add(path.To.Evidence()...)
	}
	for _, step := range refusals {
		fault.Evidence = slices.Concat(fault.Evidence, step.Evidence)
	}
	return fault
}

// Open returns what lets some paths pass each gate that refuses them.
func Open(s *snapshot.Snapshot, all ...*paths.Path) (remedy check.Remedy) {
	for _, step := range xslices.FlatMap(all, (*paths.Path).Refusals) {
		switch {
		case step.AWS != nil:
			remedy.Add(openGate(s, *step.AWS))
		case step.Policy != nil:
			remedy.Add(AllowByPolicy(s, step.Policy.Connection, step.Policy.Decision))
		default:
			remedy.Add(check.Do(step.Advice))
		}
	}
	return remedy.Merged()
}
