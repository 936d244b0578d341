package access

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A SignIn is whether an actor gets the credentials of its role.
type SignIn struct {
	Works fact.Fact[bool]
	// Fault says why it does not, as in "role x does not exist".
	Fault string
	Facts fact.EvidenceList
	// IsBroken is set if that lies on the way to its first role, which other checks speak of.
	IsBroken bool
	// Chain holds the calls by which the role of an association assumes its target.
	Chain []Answer
	// LeftOut says what was not judged, or is "".
	LeftOut string
}

// SignIn follows the actor's way to its role. Ask takes that for granted.
func (a *Actor) SignIn(s *snapshot.Snapshot) SignIn {
	in := SignIn{Works: fact.Of(true)}
	add := func(step credentials.Step, fault string) {
		works := fact.Of(step.Problem == "")
		if step.Problem == "" && step.Gap != nil {
			works = fact.Unknown[bool](step.Gap)
		}
		if in.Works = fact.And(in.Works, works); works.Is(false) {
			in.Fault, in.Facts = cmp.Or(in.Fault, fault), append(in.Facts, step.Facts...)
			in.IsBroken = a.Account != nil
		}
	}
	switch {
	case a.claim != nil:
		exchange := credentials.Exchanged(s, a.claim)
		if controllers.IsEKS(s).Is(false) {
			exchange.Provider.Gap, exchange.Trust.Gap = nil, nil
			in.LeftOut = "whether the role trusts the cluster's issuer, which kubeseam reads only from EKS"
		}
		add(exchange.Role, "role "+a.RoleName()+" does not exist")
		add(exchange.Provider, "IAM has no OIDC provider that takes its token")
		add(exchange.Trust, "role "+a.RoleName()+" does not trust its token")
	case a.association != nil:
		name := aws.NameInARN(a.association.Role)
		role, trust := credentials.Assumed(s, a.Account, a.association)
		add(role, "role "+name+" does not exist")
		add(trust, "role "+name+" does not trust Pod Identity")
		if a.node != "" {
			add(credentials.AgentOn(s, a.node), "its node has no eks-pod-identity-agent")
		}
		in.Chain = a.assumeTarget(s)
		for _, answer := range in.Chain {
			if in.Works = fact.And(in.Works, answer.Allowed); answer.Allowed.Is(false) {
				in.Fault = cmp.Or(in.Fault, "role "+name+" may not assume its target, role "+a.RoleName())
			}
		}
	case a.Role != "" && foreign(s, a.Role) == nil:
		if _, isRead := roleAt(s, a.Role); !isRead && aws.Roles.Get(s, a.RoleName()).IsAbsent() {
			absence := fact.ShowsAbsence("role "+a.RoleName(), "not found", aws.Roles.Get(s, a.RoleName()).From())
			add(
				credentials.Step{Problem: credentials.NoRole, Facts: fact.EvidenceList{absence}},
				"role "+a.RoleName()+" does not exist",
			)
		}
	}
	return in
}

// assumeTarget returns nothing for an association without a target. EKS makes these calls, and so they pass no endpoint.
func (a *Actor) assumeTarget(s *snapshot.Snapshot) []Answer {
	if a.association.Target.Fact(a.association.From).Is("") {
		return nil
	}
	first := &Actor{Subjects: a.Subjects, Role: withPath(s, a.association.Role), tags: a.tags, place: place{isNowhere: true}}
	actions := credentials.PodIdentityActions
	if a.association.Untagged {
		actions = actions[:1]
	}
	return xslices.Map(actions, func(action string) Answer {
		return Ask(s, first, Call{Action: action, Resource: a.Role, RequestTags: AllTags(a.tags)})
	})
}
