package iam

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

const (
	account    = "111122223333"
	rootARN    = "arn:aws:iam::" + account + ":root"
	roleARN    = "arn:aws:iam::" + account + ":role/teams/app"
	userARN    = "arn:aws:iam::" + account + ":user/ann"
	linkedARN  = "arn:aws:iam::" + account + ":role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
	sessionARN = "arn:aws:sts::" + account + ":assumed-role/app/pod-1"
	objectARN  = "arn:aws:s3:::invoices/2026/a.pdf"
	keyARN     = "arn:aws:kms:us-east-1:" + account + ":key/1234abcd-12ab-34cd-56ef-1234567890ab"

	allowAll   = `{"Effect": "Allow", "Action": "*", "Resource": "*"}`
	denyAll    = `{"Effect": "Deny", "Action": "*", "Resource": "*"}`
	allowOther = `{"Effect": "Allow", "Action": "sqs:*", "Resource": "*"}`
	// unread stands in a list of statements for a policy that was not read.
	unread = "unread"

	allowed, refused, unknown = "allowed", "refused", "unknown"
)

var unreadGap = fact.Need("what was not read", "read it")

func to(effect, principal string) string {
	return `{"Effect": "` + effect + `", "Principal": {"AWS": "` + principal + `"}, "Action": "*", "Resource": "*"}`
}

func allBut(effect string, principals ...string) string {
	list := `["` + strings.Join(principals, `", "`) + `"]`
	return `{"Effect": "` + effect + `", "NotPrincipal": {"AWS": ` + list + `}, "Action": "*", "Resource": "*"}`
}

func policyOf(document string) Policy {
	return Policy{Name: "policy p", Document: fact.Known(aws.ParsePolicy(document), fact.Origin{Source: "p.json", Line: 3})}
}

// setOf puts the statements in one policy.
func setOf(kind Kind, statements ...string) Set {
	set := Set{Kind: kind}
	read := slices.DeleteFunc(slices.Clone(statements), func(s string) bool { return s == unread })
	if len(read) > 0 {
		set.Policies = append(set.Policies, policyOf(`{"Version": "2012-10-17", "Statement": [`+strings.Join(read, ",")+`]}`))
	}
	if len(read) < len(statements) {
		set.Policies = append(set.Policies, Policy{Document: fact.Unknown[*aws.Policy](unreadGap)})
	}
	return set
}

func identity(statements ...string) Set { return setOf(Identity, statements...) }
func resource(statements ...string) Set { return setOf(Resource, statements...) }

// keys has names in lower case. One without values is unknown, and one that it lacks is absent.
type keys map[string][]string

func (k keys) get(name string) fact.Fact[[]string] {
	values, ok := k[strings.ToLower(name)]
	switch {
	case !ok:
		return fact.Absent[[]string](fact.Origin{})
	case values == nil:
		return fact.Unknown[[]string](NeedKey(name))
	}
	return fact.Of(values)
}

// A call is by default that of a role's session which reads an object in its own account.
type call struct {
	caller, action, resource           string
	isPattern, isForeign, isAnySession bool
	keys                               keys
	grants                             *fact.Fact[*aws.GrantList]
}

var decrypt = call{action: "kms:Decrypt", resource: keyARN}

func (c call) withKey(name string, values []string) call {
	c.keys = maps.Clone(c.keys)
	c.keys[name] = values
	return c
}

func (c call) decide(sets ...Set) Decision { return Decide(c.request(), c.policies(sets)) }

func (c call) request() Request {
	r := Request{
		Principal: Principal{Type: AWS, Name: cmp.Or(c.caller, roleARN), Session: "pod-1"},
		Action: cmp.Or(
			c.action,
			"s3:GetObject",
		),
		Resource:  cmp.Or(c.resource, objectARN),
		IsPattern: c.isPattern,
		Key:       c.keys.get,
	}
	if c.isAnySession {
		r.Principal.Session = ""
	}
	return r
}

func (c call) policies(sets []Set) Policies {
	return Policies{Sets: sets, IsOwnAccount: fact.Of(!c.isForeign), MustDefer: c.resource == keyARN, Grants: c.grants}
}

func verdict(d Decision) string {
	switch {
	case d.Allowed.Is(true):
		return allowed
	case d.Allowed.Is(false):
		return refused
	}
	return unknown
}

func grantsOf(grants ...aws.Grant) *fact.Fact[*aws.GrantList] {
	return new(fact.Of(&aws.GrantList{Grants: grants}))
}

var unreadGrants = new(fact.Unknown[*aws.GrantList](unreadGap))
