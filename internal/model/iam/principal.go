package iam

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

// principal says how closely the statement names the caller. A policy that is attached to the caller names it by that.
func (e *evaluation) principal() naming {
	s := e.Statement
	switch {
	case e.kind != Resource && e.kind != Endpoint:
		return always(yes)
	case len(s.Principals) == 0:
		return always(e.unreadable("has no Principal"))
	}
	isAnyone := s.Principals["*"] != nil || slices.Contains(s.Principals[AWS], "*") ||
		slices.Contains(s.Principals[e.Principal.Type], "*")
	named := always(no)
	for _, name := range s.Principals[e.Principal.Type] {
		named = named.or(e.Principal.namedBy(name, e.unreadable))
	}
	switch {
	case s.NotPrincipal && s.Deny:
		// It denies whoever has a boundary, whatever it lists.
		return always(fact.Or(e.isBounded, e.isLeftOut(isAnyone, named)))
	case s.NotPrincipal:
		return always(e.isLeftOut(isAnyone, named))
	case isAnyone && !s.Deny && e.Principal.Type != AWS:
		// AWS documents * only for its own principals.
		return named.or(always(e.unreadable("has the principal *")))
	case isAnyone:
		return always(yes)
	}
	return named
}

// isLeftOut says whether a NotPrincipal fails to except the caller. A service may test the account, the role and the
// session in turn, and AWS does not say which services do. So it is only certain if all or none of them are listed.
func (e *evaluation) isLeftOut(isAnyone bool, named naming) fact.Fact[bool] {
	p, names := e.Principal, e.Statement.Principals[e.Principal.Type]
	listsAll := slices.Contains(names, p.Name) && (p.Type != AWS || slices.ContainsFunc(names, p.isOwnAccount)) &&
		(p.sessionARN() == "" || slices.Contains(names, p.sessionARN()))
	switch {
	case isAnyone || listsAll:
		return no
	case named.account.Is(false):
		return yes
	}
	return e.unreadable("has a NotPrincipal that lists only some of the caller's account, role and session")
}

// isOwnAccount reports whether a name is that of the principal's account, in either form.
func (p Principal) isOwnAccount(name string) bool {
	account := p.Account()
	return p.Type == AWS && account != "" && (name == account || strings.HasSuffix(name, ":iam::"+account+":root"))
}

// namedBy judges one name of a statement or a grant, in which there are no wildcards. It takes how to say that it cannot.
func (p Principal) namedBy(name string, doubt func(reason string) fact.Fact[bool]) naming {
	session := p.sessionARN()
	mayBe := func(arn string) bool { return strings.Contains(arn, Some) && literal(name).overlaps(sent(arn, Some)) }
	switch {
	case name == "":
	case name == p.Name && session != "":
		return naming{yes, yes, no}
	case name == p.Name, name == session:
		return always(yes)
	case p.isOwnAccount(name):
		return naming{yes, no, no}
	case mayBe(session):
		return always(doubt("names one session of the role"))
	case mayBe(p.Name):
		return always(doubt("may name the caller, whose own name is not known yet"))
	case IsPlaceholder(name) && p.mayBeHiddenIn(name):
		return always(doubt("has a principal that was redacted or is a placeholder"))
	}
	return always(no)
}

func (p Principal) mayBeHiddenIn(name string) bool {
	root := aws.ParseARN(p.Name)
	root.Resource = "root"
	forms := []string{p.Name, p.sessionARN(), p.Account(), root.String()}
	return slices.ContainsFunc(forms, func(form string) bool { return mayStandFor(name, form) })
}

// granted says how closely a grant for the action names the caller.
func granted(r Request, grants fact.Fact[*aws.GrantList]) naming {
	list, gap := grants.Unpack()
	switch {
	case gap != nil:
		return always(fact.Unknown[bool](gap))
	case list == nil:
		return always(no)
	}
	doubt := func(reason string) fact.Fact[bool] {
		return fact.Unknown[bool](
			fact.Need("a verdict on a grant of key "+list.ID+", which "+reason, "read it in aws kms list-grants"),
		)
	}
	all := always(no)
	if list.Partial {
		all = always(fact.Unknown[bool](aws.KeyGrants.Need("the rest of the grants of key " + list.ID)))
	}
	for _, grant := range list.Grants {
		if !slices.ContainsFunc(grant.Operations, func(name string) bool { return strings.EqualFold("kms:"+name, r.Action) }) {
			continue
		}
		named := r.Principal.namedBy(grant.Grantee, doubt)
		if grant.IsConstrained && !named.account.Is(false) {
			named = named.and(fact.Unknown[bool](fact.Need(
				"whether the call has the encryption context that a grant of key "+list.ID+" asks for",
				"compare it with the Constraints in aws kms list-grants")))
		}
		all = all.or(named)
	}
	return all
}
