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
	named := always(no)
	for _, name := range s.Principals[e.Principal.Type] {
		named = named.or(e.named(name))
	}
	isAnyone := s.Principals["*"] != nil || slices.Contains(s.Principals[AWS], "*") ||
		slices.Contains(s.Principals[e.Principal.Type], "*")
	switch {
	case isAnyone && s.NotPrincipal:
		return always(no)
	case isAnyone && !s.Deny && e.Principal.Type != AWS:
		// AWS documents * only for its own principals.
		return named.or(always(e.unreadable("has the principal *")))
	case isAnyone:
		return always(yes)
	case s.NotPrincipal && named.account.Is(false):
		return always(yes)
	case s.NotPrincipal:
		// Whether it spares a session depends on which of account, role and session it lists, and on the role's boundary.
		return always(e.unreadable("has a NotPrincipal that lists the caller or its account"))
	}
	return named
}

// named judges one name under Principal. It takes no wildcards.
func (e *evaluation) named(name string) naming {
	p := e.Principal
	session := p.sessionARN()
	switch listed := aws.ParseARN(name); {
	case name == p.Name && session == "":
		return always(yes)
	case name == p.Name:
		return naming{yes, yes, no}
	case p.Type == AWS && (name == p.Account() || (listed.Resource == "root" && listed.AccountID == p.Account())):
		return naming{yes, no, no}
	case name == session:
		return always(yes)
	case session != "" && literal(name).match(sent(session, Some)) == part:
		return always(e.unreadable("names one session of the role"))
	case IsPlaceholder(name):
		return always(e.unreadable("has a principal that was redacted or is a placeholder"))
	}
	return always(no)
}

// granted says how closely a grant for the action names the caller.
func granted(r Request, grants fact.Fact[*aws.GrantList]) naming {
	list, ok := grants.Get()
	if !ok {
		return always(fact.Unknown[bool](grants.Gap()))
	}
	all := always(no)
	if list.Partial {
		all = always(fact.Unknown[bool](aws.KeyGrants.Need("the rest of the grants of key " + list.ID)))
	}
	for _, grant := range list.Grants {
		isListed := slices.ContainsFunc(grant.Operations, func(name string) bool { return strings.EqualFold("kms:"+name, r.Action) })
		holds := fact.Of(isListed)
		if isListed && grant.IsConstrained {
			holds = fact.Unknown[bool](fact.Need("whether the call has the encryption context that a grant of key "+list.ID+" asks for",
				"compare it with the Constraints in aws kms list-grants"))
		}
		switch grantee := aws.ParseARN(grant.Grantee); {
		case grant.Grantee == r.Principal.Name, grant.Grantee == r.Principal.sessionARN():
			all = all.or(naming{holds, holds, no})
		case grantee.Resource == "root" && grantee.AccountID == r.Principal.Account():
			all = all.or(naming{holds, no, no})
		}
	}
	return all
}
