package access

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Show returns the facts on which a gate's effect rests.
func (a Answer) Show(gate iam.Gate) (facts fact.EvidenceList) {
	statement := func(m iam.Match, value string) {
		facts.Add(fact.Shows(m.Name(), value, m.From()).About(m.Policy.Ref, gate.Ref))
	}
	switch gate.Effect {
	case iam.Undecided:
	case iam.Allows:
		statement(gate.By, "allows "+a.Call.Action)
	case iam.Defers:
		statement(gate.By, "leaves it to the policies of the account's roles")
	case iam.Denies:
		statement(gate.By, "denies "+a.Call.Action)
		for _, condition := range gate.By.Statement.Conditions {
			facts.Add(a.showCondition(gate.By.Name()+" applies if", condition, gate.By)...)
		}
	default:
		facts.Add(a.showSilence(gate))
		if len(gate.Nearest) == 0 || (gate.Effect == iam.Silent && a.Allowed.Is(true)) {
			break
		}
		switch miss := gate.Nearest[0]; {
		case miss.Part == iam.ByResource && miss.Statement.NotResource:
			statement(miss.Match, "allows "+a.Call.Action+", but not on "+prose.Some(miss.Statement.Resources, mostNamed))
		case miss.Part == iam.ByResource:
			statement(miss.Match, "allows "+a.Call.Action+" only on "+prose.Some(miss.Statement.Resources, mostNamed))
			facts.Add(a.showVariables(miss.Statement.Resources)...)
		case miss.Part == iam.ByCondition:
			for _, condition := range miss.Unmet {
				facts.Add(a.showCondition(miss.Name()+" allows it only if", condition, miss.Match)...)
			}
		}
	}
	return facts
}

const mostNamed = 4

// showSilence names the policies that allow nothing.
func (a Answer) showSilence(gate iam.Gate) fact.Evidence {
	policies := xslices.Filter(gate.Policies, func(p iam.Policy) bool { return p.Document.IsKnown() })
	refs := append(xslices.Map(policies, func(p iam.Policy) subject.Ref { return p.Ref }), gate.Ref)
	names := xslices.Map(policies, func(p iam.Policy) string { return strings.TrimSuffix(p.Name, " of "+gate.Holder) })
	name, value := "policies of "+gate.Holder, "none allows it: "+prose.Some(names, mostNamed)
	switch {
	case gate.Kind == iam.Boundary && len(policies) == 1:
		name, value = "permissions boundary of "+gate.Holder, names[0]+" does not allow it"
	case gate.Kind == iam.Control:
		name = "service control policies on " + gate.Holder
	case gate.Kind == iam.Identity && len(policies) == 0 && (iam.Principal{Name: a.Actor.Role}).IsServiceLinked():
		value = "AWS's own, with no right on keys"
	case len(policies) == 0:
		value = "none"
	case gate.Kind != iam.Identity && len(policies) > 1:
		value = "none denies it"
	case gate.Kind != iam.Identity && gate.Effect == iam.Silent:
		name, value = policies[0].Name, "neither allows nor denies it"
	case gate.Kind != iam.Identity:
		name, value = policies[0].Name, "does not allow it"
		if a.Actor == Anonymous {
			value += " to an anonymous client"
		} else if gate.Kind == iam.Resource {
			value += " to " + a.Actor.RoleName() + " or its account"
		}
	}
	return fact.Shows(name, value, gate.From).About(refs...)
}

// showCondition shows a condition beside what the call has.
func (a Answer) showCondition(lead string, c aws.Condition, m iam.Match) fact.EvidenceList {
	test := c.Operator + " " + cmp.Or(prose.Or(c.Values), "a value that is not kept")
	if c.Operator == "Null" && len(c.Values) == 1 {
		test = "is set"
		if strings.EqualFold(c.Values[0], "true") {
			test = "is not set"
		}
	}
	return fact.EvidenceList{fact.Shows(lead, c.Key+" "+test, m.From()).About(m.Policy.Ref), a.showKey(c.Key)}
}

func (a Answer) showKey(name string) fact.Evidence {
	key := a.valueOf(name)
	return fact.Shows(name, cmp.Or(strings.Join(key.Or(nil), ", "), "not set"), fact.Origin{Source: "the call"})
}

var variableName = regexp.MustCompile(`\$\{([\w-]+:[^,}]*)`)

func (a Answer) showVariables(resources []string) (facts fact.EvidenceList) {
	for _, match := range variableName.FindAllStringSubmatch(strings.Join(resources, " "), -1) {
		if a.valueOf(match[1]).Gap() == nil {
			facts.Add(a.showKey(match[1]))
		}
	}
	return facts
}

// Evidence shows what refuses the call. The actor's own facts are left to the caller.
func (a Answer) Evidence() (facts fact.EvidenceList) {
	for _, gate := range a.Causes() {
		facts.Add(a.Show(gate)...)
	}
	return facts
}

// Causes returns the gates to blame for a refusal. Beside a Deny, a missing Allow is of no interest.
// A service-linked role cannot be given a right, so there it is the resource's policy.
func (a Answer) Causes() []iam.Gate {
	gates := a.Refusals()
	if len(gates) > 0 && gates[0].Effect == iam.Denies {
		return xslices.Filter(gates, func(g iam.Gate) bool { return g.Effect == iam.Denies })
	}
	if len(gates) > 0 && (iam.Principal{Name: a.Actor.Role}).IsServiceLinked() {
		return xslices.Filter(
			a.Gates,
			func(g iam.Gate) bool { return g.Kind == iam.Resource || (g.Refuses() && g.Kind != iam.Identity) },
		)
	}
	return gates
}

// Reason says in a clause why the call is refused, as in "no policy of role x allows it".
func (a Answer) Reason() string {
	if a.Actor.Lack != "" && !a.Call.IsPresigned {
		return a.Actor.Lack
	}
	return prose.List(xslices.Map(a.Causes(), Reason))
}

// Reason says in a clause why a gate refuses.
func Reason(gate iam.Gate) string {
	switch {
	case gate.Effect == iam.Denies:
		return gate.By.Policy.Name + " denies it"
	case gate.Kind == iam.Identity && gate.From == deletion:
		return "the change deletes " + gate.Holder
	case gate.Kind == iam.Identity:
		return "no policy of " + gate.Holder + " allows it"
	case gate.Kind == iam.Control:
		return "no service control policy on " + gate.Holder + " allows it"
	case gate.Kind == iam.Boundary:
		return "the permissions boundary of " + gate.Holder + ", " + gate.Policies[0].Name + ", does not allow it"
	case gate.Policies[0].Document.IsAbsent():
		return gate.Holder + " has no policy that allows it"
	}
	return gate.Policies[0].Name + " does not allow it"
}
