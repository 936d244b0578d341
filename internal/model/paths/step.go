package paths

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Step is what one gate does.
type Step struct {
	// Name is a word or two, such as "egress policy".
	Name    string
	IsReply bool
	// Passes is unknown if what decides it was not read.
	Passes   fact.Fact[bool]
	Evidence fact.EvidenceList
	// Fault says in a sentence why it refuses. Cause is the same for all connections that the same rules refuse.
	Fault, Cause string

	// A gate that refuses is opened by a change to AWS or to Policy, whichever is set, or else as Advice says.
	AWS    *reach.Step
	Policy *PolicyGate
	Advice string
	// isWrongPort is set if nothing answers on the port, so that opening other gates for it is of no use.
	isWrongPort bool
}

// SourceNAT is the name of the step at which a pod takes its node's address, or keeps its own.
const SourceNAT = "source NAT"

// A PolicyGate is what NetworkPolicies were asked, and what they answered.
type PolicyGate struct {
	netpolicy.Connection
	netpolicy.Decision
}

// Refuses reports whether the gate is known to stop the connection.
func (s Step) Refuses() bool { return s.Passes.Is(false) }

func (s Step) isReply() bool { return s.IsReply }

func passing(name string, evidence ...fact.Evidence) Step {
	return Step{Name: name, Passes: fact.Of(true), Evidence: evidence}
}

func lacking(name string, gap *fact.Gap, evidence ...fact.Evidence) Step {
	return Step{Name: name, Passes: fact.Unknown[bool](gap), Evidence: evidence}
}

// refusing takes the cause from the first piece of evidence's subject, which names no member.
func refusing(name, fault, advice string, evidence ...fact.Evidence) Step {
	return Step{Name: name, Passes: fact.Of(false), Evidence: evidence, Fault: fault, Advice: advice, Cause: evidence[0].Fact}
}

func wrongPort(name, fault, advice string, shown fact.Evidence) Step {
	step := refusing(name, fault, advice, shown)
	step.isWrongPort = true
	return step
}

func awsSteps(answer reach.Answer) []Step {
	steps := make([]Step, len(answer.Steps))
	for i, gate := range answer.Steps {
		steps[i] = Step{
			Name: gate.Name, IsReply: gate.Gate.IsReply(), Passes: gate.Passes, Fault: gate.Why, Cause: gate.Cause,
			AWS: &answer.Steps[i],
		}
		if gate.Rule != "" {
			steps[i].Evidence = fact.EvidenceList{gate.Evidence()}
		}
	}
	if len(steps) == 0 && !answer.Allowed.IsKnown() {
		return []Step{lacking("subnet", answer.Allowed.Gap())}
	}
	return steps
}

// policySteps has none for an end that is no pod.
func policySteps(s *snapshot.Snapshot, c netpolicy.Connection, direction netpolicy.Direction) []Step {
	if (direction == netpolicy.Egress && c.From.Pod == nil) || (direction == netpolicy.Ingress && c.To.Pod == nil) {
		return nil
	}
	if c.From.Pod == c.To.Pod && c.Service == nil { // what a pod sends to itself never leaves it
		return nil
	}
	d := netpolicy.Judge(s, c, direction)
	return []Step{{
		Name: strings.ToLower(string(direction)) + " policy", Passes: d.Passes, Evidence: d.Evidence, Fault: d.Fault,
		Cause: d.Cause, Policy: &PolicyGate{c, d},
	}}
}

// conclude lets a refusal stand, whatever other steps are unknown.
func conclude(steps []Step) fact.Fact[bool] {
	return fact.And(xslices.Map(steps, func(step Step) fact.Fact[bool] { return step.Passes })...)
}
