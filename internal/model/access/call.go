package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Call is one action on one resource. AWS judges a call that touches several resources once for each.
type Call struct {
	Action string
	// Resource is an ARN, or * for an action that takes none. iam.Some stands for a part that is not known.
	Resource string
	// Region is where it goes if its resource names none, or "" for the cluster's.
	Region string
	// IsPattern is as in iam.Request.
	IsPattern bool
	// Keys holds further condition keys. One without values is absent.
	Keys map[string][]string
	// RequestTags are those that it sends.
	RequestTags Tags
	// ResourceTags are those of its resource. If they are zero, they are looked up in the snapshot.
	ResourceTags Tags
	// Narrowing holds those of its keys, with their values, that a statement which is written for it should ask for.
	Narrowing map[string]string
	// IsViaEC2 is set if EC2 makes it for the actor, as it does for the key of a volume.
	IsViaEC2 bool
	// IsPresigned is set if AWS has signed it, as for an image's layers, so that only an endpoint can stand in its way.
	IsPresigned bool
}

// Tags are some or all of those on something. The zero value knows none. A value may hold iam.Some.
type Tags struct {
	Values  map[string]string
	IsWhole bool
}

// AllTags returns tags beside which there are no others.
func AllTags(values map[string]string) Tags { return Tags{Values: values, IsWhole: true} }

// get takes the key in any case, as conditions do. The gap is for one that may be among the others.
func (t Tags) get(key string, gap *fact.Gap) fact.Fact[[]string] {
	for name, value := range xslices.InKeyOrder(t.Values) {
		if strings.EqualFold(name, key) {
			return fact.Of([]string{value})
		}
	}
	if !t.IsWhole {
		return fact.Unknown[[]string](gap)
	}
	return absent
}

var absent = fact.Absent[[]string](fact.Origin{})

func serviceOf(action string) string {
	service, _, _ := strings.Cut(strings.ToLower(action), ":")
	return service
}

// An Answer is what AWS says to an actor's call.
type Answer struct {
	Actor *Actor
	Call  Call
	iam.Decision
	// LeftOut names the policies that were not read, and that are taken not to stand in the way.
	LeftOut []string
	// GrantsFrom is where the grants of its key were read.
	GrantsFrom fact.Origin
	// Key is nil unless the call is on a key that was read.
	Key *aws.Key

	isOneSided bool
	valueOf    func(string) fact.Fact[[]string]
}

// UnreadConsent returns the gap if another account's policy has to allow the call too, and is left out. Otherwise it is nil.
func (a Answer) UnreadConsent() *fact.Gap {
	if !a.isOneSided {
		return nil
	}
	return fact.Need("whether the policy of "+a.Call.Resource+", in another account, allows the call too",
		"ask that account's owner, since kubeseam reads no such policy")
}

// LeavesOut reports whether the answer does not speak for a kind of policy, as a denial names it.
func (a Answer) LeavesOut(kind iam.Kind) bool {
	has := func(gate iam.Gate) bool { return gate.Kind == kind }
	switch kind {
	case "": // a denial that blames none is often another account's
		return a.isOneSided
	case iam.Identity, iam.Boundary:
		return false
	case iam.Control:
		return slices.Contains(a.LeftOut, controlPoliciesLeftOut)
	case iam.Endpoint:
		return a.Actor.place.isNowhere
	case iam.Session:
		return a.Actor.association == nil
	}
	return !slices.ContainsFunc(a.Gates, has)
}

// Ask judges a call. It is refused if the actor has no credentials, and takes for granted that it may assume its role.
func Ask(s *snapshot.Snapshot, a *Actor, c Call) Answer {
	switch {
	case c.IsPresigned:
	case a.Lack != "":
		return Answer{Actor: a, Call: c, Decision: iam.Decision{Allowed: fact.Of(false)}}
	case a.Role == "":
		return Answer{Actor: a, Call: c, Decision: iam.Decision{Allowed: fact.Unknown[bool](a.Gap)}}
	case strings.EqualFold(c.Action, "sts:GetCallerIdentity"): // no policy has a say in it
		return Answer{Actor: a, Call: c, Decision: iam.Decision{Allowed: fact.Of(true)}}
	}
	q := question{s: s, actor: a, call: c, target: targetOf(s, a, c)}
	q.call.Resource = q.target.arn
	var doubt *fact.Gap
	switch {
	case c.IsViaEC2:
		q.endpoint = fact.Absent[*aws.VPCEndpoint](fact.Origin{})
	case !a.place.isNowhere:
		q.endpoint, doubt = endpointOn(s, a.place, c.Action, q.region())
	}
	answer := q.answer()
	if doubt != nil {
		q.endpoint = fact.Absent[*aws.VPCEndpoint](fact.Origin{})
		around := q.answer()
		if allowed, ok := answer.Allowed.Get(); ok && !around.Allowed.Is(allowed) {
			answer.Allowed = fact.Unknown[bool](doubt)
		}
	}
	return answer
}

// A question is a call with all that was looked up for it.
type question struct {
	s      *snapshot.Snapshot
	actor  *Actor
	call   Call
	target target
	// endpoint means nothing for an actor that has no place, unless EC2 makes the call.
	endpoint fact.Fact[*aws.VPCEndpoint]
}

func (q question) hasPlace() bool { return q.call.IsViaEC2 || !q.actor.place.isNowhere }

func (q question) answer() Answer {
	a := q.actor
	answer := Answer{Actor: a, Call: q.call, Key: q.target.key, isOneSided: q.target.isOneSided, valueOf: q.key}
	principal := iam.Principal{Type: iam.AWS, Name: a.Role, Session: a.session}
	policies := iam.Policies{IsOwnAccount: q.target.isOwn, MustDefer: q.target.mustDefer, Grants: q.target.grants}
	add := func(sets ...iam.Set) { policies.Sets = append(policies.Sets, sets...) }
	if !principal.IsServiceLinked() && !q.call.IsPresigned {
		sets, isWhole := controlPolicies(q.s, principal.Account())
		if add(sets...); !isWhole {
			answer.LeftOut = append(answer.LeftOut, controlPoliciesLeftOut)
		}
	}
	if q.hasPlace() {
		add(endpointPolicies(q.endpoint)...)
	} else {
		answer.LeftOut = append(answer.LeftOut, "VPC endpoint policies")
	}
	identity := iam.Set{Kind: iam.Identity, Holder: "role " + a.RoleName(), Ref: aws.RoleRef(a.Role)}
	switch {
	case q.call.IsPresigned:
		principal = iam.Principal{Type: iam.AWS, Name: "the service that signed it"}
		identity.Policies = []iam.Policy{{Name: "AWS's own policy", Document: fact.Of(allowAll)}}
		add(identity)
	case principal.IsServiceLinked() && q.call.IsViaEC2: // AWS gives such a role no right on any key
		add(identity)
	default:
		add(ownPolicies(q.s, a.Role)...)
		add(a.sessionPolicies()...)
	}
	add(q.target.policies...)
	answer.LeftOut = append(answer.LeftOut, q.target.leftOut...)
	if q.target.isControlled {
		answer.LeftOut = append(answer.LeftOut, "resource control policies")
	}
	if q.target.grants != nil {
		answer.GrantsFrom = q.target.grants.From()
	}
	answer.Decision = iam.Decide(iam.Request{
		Principal: principal, Action: q.call.Action, Resource: q.call.Resource, IsPattern: q.call.IsPattern, Key: q.key,
	}, policies)
	return answer
}

const controlPoliciesLeftOut = "service control policies"

func (a *Actor) sessionPolicies() []iam.Set {
	if a.association == nil || a.association.Policy.Fact(a.association.From).Is((*aws.Policy)(nil)) {
		return nil
	}
	holder, ref := "association "+cmp.Or(a.association.AssociationID, a.association.ID), aws.Associations.Ref(a.association.ID)
	return []iam.Set{{Kind: iam.Session, Holder: holder, Ref: ref, From: a.association.From, Policies: []iam.Policy{
		{Name: "the session policy of " + holder, Ref: ref, Document: a.association.Policy.Fact(a.association.From)},
	}}}
}
