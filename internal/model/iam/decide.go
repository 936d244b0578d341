package iam

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Decision is what AWS says to a request.
type Decision struct {
	Allowed fact.Fact[bool]
	// Gates has one for each set of policies, in the same order.
	Gates []Gate
	// IsGranted is set if one of a key's grants lets the call through.
	IsGranted bool
}

// An Effect is what a set of policies does to a request.
type Effect int

// The effects.
const (
	// Undecided is for a set that was not read, or that has a statement which cannot be judged.
	Undecided Effect = iota
	Allows
	// Defers is for a resource's policy that names only the caller's account, and so leaves it to the caller's own policies.
	Defers
	// Silent is for a set that neither allows nor denies, where something else may allow.
	Silent
	// Lacks is the same where nothing else can.
	Lacks
	Denies
)

// A Gate is one set of policies, as a request met it.
type Gate struct {
	Set
	Effect Effect
	// By is the statement that allows, defers or denies.
	By Match
	// Nearest holds the Allow statements that came closest, if none applies.
	Nearest []Miss
	// Gap is set if it is undecided.
	Gap *fact.Gap

	allows naming
	denies fact.Fact[bool]
}

// Refuses reports whether the gate alone is enough to stop the call.
func (g Gate) Refuses() bool { return g.Effect == Lacks || g.Effect == Denies }

// Refusals returns the gates that stop the call, the denials first.
func (d Decision) Refusals() []Gate {
	gates := xslices.Filter(d.Gates, Gate.Refuses)
	slices.SortStableFunc(gates, func(a, b Gate) int { return cmp.Compare(b.Effect, a.Effect) })
	return gates
}

// Decide evaluates a request.
func Decide(r Request, policies Policies) Decision {
	isBounded := policies.hasBoundary()
	d := Decision{Gates: xslices.Map(policies.Sets, func(set Set) Gate { return enter(r, set, isBounded) })}
	isDenied, outer, limits, identity, resource := no, yes, yes, no, always(no)
	hasResourcePolicy, isSpared := false, r.Principal.IsServiceLinked()
	for _, gate := range d.Gates {
		isDenied = fact.Or(isDenied, gate.denies)
		switch gate.Kind {
		case Control:
			outer = fact.And(outer, fact.Or(fact.Of(isSpared), gate.allows.account))
		case Endpoint:
			outer = fact.And(outer, gate.allows.account)
		case Boundary, Session:
			limits = fact.And(limits, gate.allows.account)
		case Identity:
			identity = gate.allows.account
		case Resource:
			resource, hasResourcePolicy = gate.allows, true
		}
	}
	grant := always(no)
	if policies.Grants != nil {
		grant = granted(r, *policies.Grants)
	}
	own := policies.IsOwnAccount
	// The caller's own policies are enough unless the resource's has to agree.
	mustAgree := fact.And(fact.Of(hasResourcePolicy), fact.Or(fact.Of(policies.MustDefer), fact.Not(own)))
	agrees := fact.Or(fact.Not(mustAgree), resource.account, grant.account)
	admitsRole := fact.Or(fact.And(own, resource.role), grant.role)
	admitsSession := fact.And(own, resource.session)

	// What a resource gives to the session itself is not narrowed by a boundary or a session policy.
	isGiven := fact.Or(admitsSession, fact.And(fact.Or(fact.And(identity, agrees), admitsRole), limits))
	d.Allowed, d.IsGranted = fact.And(isGiven, outer, fact.Not(isDenied)), grant.role.Is(true)

	isNeeded := map[Kind]bool{
		Control: !isSpared, Endpoint: true, Boundary: admitsSession.Is(false), Session: admitsSession.Is(false),
		Identity: admitsRole.Is(false), Resource: agrees.Is(false),
	}
	for i := range d.Gates {
		d.Gates[i].settle(isNeeded[d.Gates[i].Kind])
	}
	return d
}

// hasBoundary is unknown for one that was not read, since it may stand for a role that was not.
func (p Policies) hasBoundary() fact.Fact[bool] {
	set, _ := xslices.Find(p.Sets, func(set Set) bool { return set.Kind == Boundary })
	return fact.Or(xslices.Map(set.Policies, func(policy Policy) fact.Fact[bool] {
		if gap := policy.Document.Gap(); gap != nil {
			return fact.Unknown[bool](gap)
		}
		return yes
	})...)
}

// enter evaluates each statement of a set.
func enter(r Request, set Set, isBounded fact.Fact[bool]) Gate {
	g := Gate{Set: set, allows: always(no), denies: no}
	if set.Kind == Control && r.Principal.IsServiceLinked() {
		return g
	}
	e := &evaluation{Request: r, kind: set.Kind, isBounded: isBounded}
	for i := range set.Policies {
		policy := &set.Policies[i]
		document, gap := policy.Document.Unpack()
		if gap != nil {
			g.allows, g.denies = g.allows.or(always(fact.Unknown[bool](gap))), fact.Or(g.denies, fact.Unknown[bool](gap))
		}
		if document == nil {
			continue
		}
		for j := range document.Statements {
			e.Match, e.document = Match{policy, j + 1, &document.Statements[j]}, document
			g.add(e)
		}
	}
	return g
}

func (g *Gate) add(e *evaluation) {
	named, miss := e.applies()
	if e.Statement.Deny || e.Statement.Fault != "" {
		if named.account.Is(true) && !g.denies.Is(true) {
			g.By = e.Match
		}
		g.denies = fact.Or(g.denies, named.account)
	}
	if e.Statement.Deny {
		return
	}
	isCloser := (named.account.Is(true) && !g.allows.account.Is(true)) || (named.role.Is(true) && !g.allows.role.Is(true))
	if isCloser && !g.denies.Is(true) {
		g.By = e.Match
	}
	g.allows = g.allows.or(named)
	switch {
	case !named.account.Is(false):
	case len(g.Nearest) == 0 || miss.compare(g.Nearest[0]) > 0:
		g.Nearest = []Miss{miss}
	case miss.compare(g.Nearest[0]) == 0:
		g.Nearest = append(g.Nearest, miss)
	}
}

// settle gives the gate its effect, once it is known whether the call depends on its Allow.
func (g *Gate) settle(isNeeded bool) {
	switch gap := fact.FirstGap(g.allows.account.Gap(), g.denies.Gap()); {
	case g.denies.Is(true):
		g.Effect = Denies
	case g.allows.account.Is(false) && isNeeded:
		g.Effect = Lacks
	case gap != nil:
		g.Effect, g.Gap = Undecided, gap
	case g.allows.account.Is(false):
		g.Effect = Silent
	case g.Kind == Resource && g.allows.role.Is(false):
		g.Effect = Defers
	default:
		g.Effect = Allows
	}
}
