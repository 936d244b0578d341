package iam

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var yes, no = fact.Of(true), fact.Of(false)

// An evaluation is one request against one statement.
type evaluation struct {
	Request
	Match
	kind     Kind
	document *aws.Policy
}

// A Match is a statement, and where it stands.
type Match struct {
	Policy *Policy
	// Number counts from 1.
	Number    int
	Statement *aws.Statement
}

// Name reads as in "statement ReadInvoices of managed policy readers".
func (m Match) Name() string {
	return "statement " + cmp.Or(m.Statement.Sid, strconv.Itoa(m.Number)) + " of " + m.Policy.Name
}

// From returns where the statement was read.
func (m Match) From() fact.Origin { return m.Policy.Document.From() }

// unreadable returns the unknown for a statement that the model cannot judge. The reason reads on from its name.
func (e *evaluation) unreadable(reason string) fact.Fact[bool] {
	return fact.Unknown[bool](fact.Need("a verdict on "+e.Name()+" ("+e.From().String()+"), which "+reason,
		"read the statement, or try the call with aws iam simulate-principal-policy"))
}

// A Part is an element of a statement.
type Part int

// The parts, from the furthest miss to the nearest.
const (
	ByPrincipal Part = iota
	ByAction
	ByResource
	ByCondition
)

// A Miss is an Allow that does not apply to a request.
type Miss struct {
	Match
	Part Part
	// Unmet holds the conditions that fail.
	Unmet []aws.Condition
}

func (m Miss) compare(other Miss) int {
	return cmp.Or(cmp.Compare(m.Part, other.Part), cmp.Compare(len(other.Unmet), len(m.Unmet)))
}

// A naming says how closely a statement names the principal. Each of its fields implies those before it.
type naming struct{ account, role, session fact.Fact[bool] }

func (n naming) and(f fact.Fact[bool]) naming {
	return naming{fact.And(n.account, f), fact.And(n.role, f), fact.And(n.session, f)}
}

func (n naming) or(other naming) naming {
	return naming{fact.Or(n.account, other.account), fact.Or(n.role, other.role), fact.Or(n.session, other.session)}
}

func always(f fact.Fact[bool]) naming { return naming{f, f, f} }

// applies evaluates the statement, whatever its effect. One part that fails settles that, even beside one that is unknown.
// The miss means nothing unless the statement does not apply.
func (e *evaluation) applies() (naming, Miss) {
	miss := Miss{Match: e.Match}
	if fault := e.Statement.Fault; fault != "" {
		return always(fact.Unknown[bool](fact.Need(
			"a readable form of "+e.Policy.Name+" ("+e.From().String()+"): "+fault, "give the policy as AWS holds it"))), miss
	}
	named := e.principal()
	for i, matches := range []func() fact.Fact[bool]{e.action, e.resource} {
		if named.account.Is(false) {
			return named, miss
		}
		named, miss.Part = named.and(matches()), ByAction+Part(i)
	}
	if named.account.Is(false) {
		return named, miss
	}
	miss.Part = ByCondition
	for _, condition := range e.Statement.Conditions {
		met := e.holds(condition)
		if named = named.and(met); met.Is(false) {
			miss.Unmet = append(miss.Unmet, condition)
		}
	}
	return named, miss
}

func (e *evaluation) action() fact.Fact[bool] {
	if e.Statement.Negated {
		return e.unreadable("has a NotAction or a NotPrincipal that its snapshot did not keep")
	}
	action := literal(strings.ToLower(e.Action))
	isListed := slices.ContainsFunc(e.Statement.Actions, func(written string) bool {
		return wild(strings.ToLower(written)).covers(action)
	})
	if !isListed && slices.ContainsFunc(e.Statement.Actions, IsPlaceholder) {
		return e.unreadable("has an action that was redacted or is a placeholder")
	}
	return fact.Of(isListed != e.Statement.NotAction)
}

func (e *evaluation) resource() fact.Fact[bool] {
	s := e.Statement
	switch {
	case s.Resources == nil && e.kind == Resource: // the policies of roles and repositories are about their holders
		return yes
	case s.Resources == nil:
		return e.unreadable("has no Resource")
	}
	asked := sent(e.Resource, Some)
	partly := fact.Unknown[bool](fact.Need("the whole ARN of "+e.Resource+", of which "+e.Name()+" names only some",
		"ask kubeseam can, and give it with --resource"))
	if e.IsPattern && strings.Contains(e.Resource, "*") {
		// A Deny applies if it hits any of the matches, and an Allow only if it leaves out none.
		asked, partly = sent(e.Resource, Some+"*"), fact.Of(s.Deny != s.NotResource)
	}
	isListed := fact.Or(xslices.Map(s.Resources, func(written string) fact.Fact[bool] {
		return e.compare(written, wild, func(pattern text) extent { return pattern.matchResource(asked) }, partly)
	})...)
	if s.NotResource {
		return fact.Not(isListed)
	}
	return isListed
}
