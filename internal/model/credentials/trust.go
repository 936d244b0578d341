package credentials

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A trustRequest is one call to STS.
type trustRequest struct {
	principal iam.Principal
	action    string
	// keys holds the condition keys that the call carries, in lower case.
	keys map[string]string
	// likely holds those whose value is not documented well enough to refuse a call on.
	likely map[string]string
}

// A Refusal is why a trust policy keeps a caller out.
type Refusal struct {
	// Problem is "" if the caller is admitted, or if that is not known.
	Problem Problem
	// Trusted holds the principals or the actions that the policy has instead.
	Trusted []string
	// Unmet holds the failing conditions of the statement that comes nearest.
	Unmet []aws.Condition
}

// TrustOf returns a role's trust policy as the evaluator takes it.
func TrustOf(role *aws.Role) iam.Set {
	ref := aws.Roles.Ref(role.ID)
	return iam.Set{Kind: iam.Resource, Holder: "role " + role.ID, Ref: ref, From: role.From, Policies: []iam.Policy{
		{Name: "the trust policy of role " + role.ID, Ref: ref, Document: fact.Known(role.Trust, role.From)},
	}}
}

func (r trustRequest) decide(role *aws.Role, keys ...map[string]string) iam.Decision {
	key := func(name string) fact.Fact[[]string] {
		lower := strings.ToLower(name)
		for _, carried := range keys {
			if value, ok := carried[lower]; ok {
				return fact.Of([]string{value})
			}
		}
		// A token's claims come only under its own issuer's name, so another's are missing from the request.
		if strings.HasSuffix(lower, ":sub") || strings.HasSuffix(lower, ":aud") {
			return fact.Absent[[]string](fact.Origin{})
		}
		return fact.Unknown[[]string](
			fact.Need("a verdict on the condition on "+name+" in a trust policy, which kubeseam does not model",
				"run aws sts get-caller-identity in one of the pods"),
		)
	}
	return iam.Decide(
		iam.Request{Principal: r.principal, Action: r.action, Resource: role.ARN, Key: key},
		iam.Policies{Sets: []iam.Set{TrustOf(role)}, IsOwnAccount: fact.Of(true), MustDefer: true},
	)
}

// refusal puts the request to a role's trust policy.
func (r trustRequest) refusal(role *aws.Role) (Refusal, *fact.Gap) {
	decision := r.decide(role, r.keys)
	if gap := decision.Allowed.Gap(); gap != nil && !r.decide(role, r.keys, r.likely).Allowed.Is(true) {
		return Refusal{}, gap
	}
	gate := decision.Gates[0]
	switch {
	case !decision.Allowed.Is(false):
		return Refusal{}, nil
	case gate.Effect == iam.Denies:
		return Refusal{Problem: Denied}, nil
	}
	refusal := Refusal{Problem: WrongPrincipal}
	for _, miss := range gate.Nearest {
		switch miss.Part {
		case iam.ByPrincipal:
			refusal.Trusted = append(refusal.Trusted, miss.Statement.Principals[r.principal.Type]...)
		case iam.ByCondition:
			return Refusal{Problem: WrongCondition, Unmet: miss.Unmet}, nil
		default:
			refusal.Problem, refusal.Trusted = WrongAction, append(refusal.Trusted, miss.Statement.Actions...)
		}
	}
	refusal.Trusted = xslices.SortedSet(refusal.Trusted)
	return refusal, nil
}

// OmitsService reports whether a role's trust policy is known to name a service in no statement.
func OmitsService(role *aws.Role, service string) bool {
	if role.Trust == nil {
		return false
	}
	request := trustRequest{principal: iam.Principal{Type: iam.Service, Name: service}, action: "sts:AssumeRole"}
	refusal, _ := request.refusal(role)
	return refusal.Problem == WrongPrincipal
}

// judgeTrust shows the part of a role's policy that differs, beside what is sent.
func judgeTrust(role *aws.Role, r trustRequest, sentFrom fact.Origin) (Step, Refusal) {
	refusal, gap := r.refusal(role)
	if gap != nil {
		return Step{Gap: gap}, refusal
	}
	step, name, caller := Step{Problem: refusal.Problem}, "role "+role.ID, r.principal.Name
	switch refusal.Problem {
	case Denied:
		step.show(name+" denies "+r.action+" to", caller, role.From, aws.OIDCProviders.Ref(caller))
	case WrongPrincipal:
		step.show(name+" trusts", cmp.Or(prose.List(refusal.Trusted), "no "+r.principal.Type+" principal"), role.From,
			aws.OIDCProviders.Refs(refusal.Trusted...)...)
		step.show("the pods come through", caller, sentFrom, aws.OIDCProviders.Ref(caller))
	case WrongAction:
		step.show(name+" allows", cmp.Or(prose.List(refusal.Trusted), "no action"), role.From)
		step.show("the pods need", r.action, sentFrom)
	case WrongCondition:
		for _, c := range refusal.Unmet {
			step.Facts = append(step.Facts, unmetFacts(role, c, r, sentFrom)...)
		}
	default:
		step.show(name+" allows "+r.action+" to", caller, role.From, aws.OIDCProviders.Ref(caller))
	}
	return step, refusal
}

func unmetFacts(role *aws.Role, c aws.Condition, r trustRequest, sentFrom fact.Origin) fact.EvidenceList {
	short, wanted := c.Key, cmp.Or(strings.Join(c.Values, " or "), "no value")
	sent, carried := r.keys[strings.ToLower(c.Key)]
	if !carried {
		return fact.EvidenceList{
			fact.Shows("role "+role.ID+" has a condition on", c.Key, role.From),
			fact.Shows("the pods come through", r.principal.Name, sentFrom).About(aws.OIDCProviders.Ref(r.principal.Name)),
		}
	}
	if r.principal.Type == iam.Federated {
		short = c.Key[strings.LastIndexByte(c.Key, ':')+1:] // the issuer before it is long, and agrees
	}
	return fact.EvidenceList{
		fact.Shows("role "+role.ID+" wants "+short+" ("+c.Operator+")", wanted, role.From),
		fact.Shows("the pods send "+short, sent, sentFrom),
	}
}
