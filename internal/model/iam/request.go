// Package iam decides whether AWS allows a call, and names the statement that decided.
//
// It follows "Policy evaluation logic" in the IAM user guide, and "Key policies" and "Grants" in that of KMS. Each step
// is true, false or unknown, so what was not read or is not covered makes the answer unknown only if it could change it.
package iam

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Some stands in a resource, a session's name or a key's value for text that is not known, such as an id that AWS has yet to give.
const Some = "…"

// The types of principal.
const (
	AWS       = "AWS"
	Service   = "Service"
	Federated = "Federated"
)

// A Principal is who makes a call.
type Principal struct {
	Type string
	// Name is the ARN of a role, with its path, or of a user or a provider. A service has its domain.
	Name string
	// Session is the name of a role's session. "" stands for any.
	Session string
}

// Account returns the id of its account, or "".
func (p Principal) Account() string { return aws.ParseARN(p.Name).AccountID }

// IsServiceLinked reports whether it is a role that a service of AWS owns.
func (p Principal) IsServiceLinked() bool { return strings.Contains(p.Name, ":role/aws-service-role/") }

// sessionARN returns "" unless it is a role.
func (p Principal) sessionARN() string {
	role := aws.ParseARN(p.Name)
	if !strings.HasPrefix(role.Resource, "role/") {
		return ""
	}
	role.Service, role.Resource = "sts", "assumed-role/"+aws.NameInARN(p.Name)+"/"+cmp.Or(p.Session, Some)
	return role.String()
}

// A Request is one call on one resource.
type Request struct {
	Principal Principal
	Action    string
	Resource  string
	// IsPattern is set if a * in Resource means every match, so that an Allow has to cover them all, and a Deny of some refuses.
	// Otherwise it is a character like any other, as in the ARN that AWS judges a creation by.
	IsPattern bool
	// Key returns the values of a condition key, whose name may be in any case.
	Key func(name string) fact.Fact[[]string]
}

// A Kind is a place where a policy can stand in the way of a call. Its text is AWS's own, as denials have it.
type Kind string

// The kinds, in the order in which a call meets them.
const (
	Control  Kind = "service control policy"
	Endpoint Kind = "VPC endpoint policy"
	Identity Kind = "identity-based policy"
	Boundary Kind = "permissions boundary"
	Session  Kind = "session policy"
	Resource Kind = "resource-based policy"
)

// A Policy is a document, with how an answer speaks of it.
type Policy struct {
	// Name reads as in "managed policy readers".
	Name string
	// Ref is the record that holds it.
	Ref subject.Ref
	// Document is absent for a resource that has no policy. An unknown one also stands for a list that was not read.
	Document fact.Fact[*aws.Policy]
}

// A Set is the policies of one kind, of which one has to allow a call and none may deny it.
type Set struct {
	Kind Kind
	// Holder is what they are attached to, as in "role workers".
	Holder   string
	Ref      subject.Ref
	From     fact.Origin
	Policies []Policy
}

// Policies is all that has a say in a request.
type Policies struct {
	// Sets has one for each level of an organization, and at most one of each other kind. A kind without one has no say.
	Sets []Set
	// IsOwnAccount says whether the resource is in the principal's account.
	IsOwnAccount fact.Fact[bool]
	// MustDefer is set for a key or a role, on which the principal's own policies count only if the resource's names its account.
	MustDefer bool
	// Grants is nil unless the resource is a key.
	Grants *fact.Fact[*aws.GrantList]
}
