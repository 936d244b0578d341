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
	// isBounded says whether the caller has a permissions boundary.
	isBounded fact.Fact[bool]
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
	s := e.Statement
	isListed := slices.ContainsFunc(s.Actions, func(written string) bool {
		return matchesAction(written, e.Action) && !strings.Contains(written, "***")
	})
	if !isListed && slices.ContainsFunc(s.Actions, func(written string) bool { return mayStandFor(written, e.Action) }) {
		return e.unreadable("has an action that was redacted or is a placeholder")
	}
	return fact.Of(isListed != s.NotAction)
}

func (e *evaluation) resource() fact.Fact[bool] {
	s := e.Statement
	switch {
	case s.Resources == nil && e.kind == Resource:
		// The policies of roles and repositories are about their holders. KMS accepts such a statement, and ignores it.
		return fact.Of(!matchesAction("kms:*", e.Action))
	case s.Resources == nil:
		return e.unreadable("has no Resource")
	}
	marks := Some
	if e.IsPattern {
		marks += "*"
	}
	partly := func() fact.Fact[bool] {
		if strings.Contains(e.Resource, Some) {
			return fact.Unknown[bool](fact.Need("the whole ARN of "+e.Resource+", of which "+e.Name()+" names only some",
				"ask kubeseam can, and give it with --resource"))
		}
		// A Deny applies if it hits any of a pattern's matches, and an Allow only if it leaves out none.
		return fact.Of(s.Deny != s.NotResource)
	}
	isListed := fact.Or(xslices.Map(s.Resources, func(written string) fact.Fact[bool] {
		matches := func(arn string) fact.Fact[bool] {
			return e.compare(matching{wild, text.matchResource}, arn, e.Resource, marks, partly)
		}
		found, lacking := matches(written), arnFields-1-strings.Count(written, ":")
		// The guide says that IAM fills up arn:aws:sqs with wildcards, but only for some kinds of policy.
		if lacking > 0 && found.Is(false) && !matches(written+strings.Repeat(":*", lacking)).Is(false) {
			return e.unreadable("has an ARN with fewer than six fields")
		}
		return found
	})...)
	if s.NotResource {
		return fact.Not(isListed)
	}
	return isListed
}
