// Package access says what a pod, a node or a role may do in AWS. It works out who makes a call, gathers the policies that
// have a say in it, and asks package iam.
package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads to judge any call. The policies of resources are in KeyNeeds, RepositoryNeeds and BucketNeeds.
var Needs = snapshot.Inputs{
	credentials.MetadataNeeds, hosts.Needs, aws.InstanceProfiles, aws.FargateProfiles, aws.Interfaces, aws.RouteTables,
	aws.VPCEndpoints, aws.Callers, aws.Roles, aws.AttachedPolicies, aws.InlinePolicyNames, aws.InlinePolicies,
	aws.ManagedPolicies, aws.Organizations, aws.Parents, aws.ControlPolicyLists, aws.ControlPolicies,
}

// What the model reads besides for a call on a key, a repository and a bucket, and what SignIn reads.
var (
	KeyNeeds        = snapshot.Inputs{aws.Keys, aws.KeyAliases, aws.KeyPolicies, aws.KeyGrants}
	RepositoryNeeds = snapshot.Inputs{aws.RepositoryPolicies}
	BucketNeeds     = snapshot.Inputs{aws.Buckets, aws.BucketPolicies}
	SignInNeeds     = snapshot.Inputs{aws.OIDCProviders}
)

// A Way is how an actor comes by its role.
type Way int

// The ways.
const (
	// Named is for a role that the question names, which has no place in the network.
	Named Way = iota
	IRSA
	PodIdentity
	// Machine is for a node with its own role, or a Fargate node with its profile's.
	Machine
	// Fallback is for a pod that has no role, and takes its node's from instance metadata.
	Fallback
)

// An Actor is some pods or machines whose calls AWS cannot tell apart.
type Actor struct {
	// Subjects holds the pods or machines, or the workload or group whose next ones are meant.
	Subjects subject.Refs
	Way      Way
	// Role is the ARN that the calls are made as. It is "" if there is a Gap or a Lack.
	Role string
	// Gap is set if the role is not known. Lack says why there are no credentials at all, or is "".
	Gap  *fact.Gap
	Lack string
	// Facts show how it comes by the role.
	Facts fact.EvidenceList
	// Assumes holds what is taken for granted, each as a sentence.
	Assumes []string
	// Account is nil unless it is a pod.
	Account         *credentials.Account
	IsOnHostNetwork bool

	session string
	// tags holds those of its session.
	tags map[string]string
	// association is nil unless its way is PodIdentity, and claim unless that is IRSA.
	association *aws.Association
	claim       *credentials.Claim
	// node is that of its first pod, or "".
	node  string
	place place
}

// RoleName returns the name in Role.
func (a *Actor) RoleName() string { return aws.NameInARN(a.Role) }

// Roles returns the ARNs of the roles whose policies have a say in its calls, or in its sign-in.
func (a *Actor) Roles() []string {
	roles := []string{a.Role}
	if a.association != nil {
		roles = xslices.AppendNew(roles, a.association.Role)
	}
	return xslices.Remove(roles, "")
}

// As returns the same actor once it has assumed another role, of which it keeps only its place in the network.
func (a *Actor) As(s *snapshot.Snapshot, role string, from fact.Evidence) *Actor {
	return &Actor{
		Subjects: a.Subjects, Way: a.Way, Account: a.Account, Role: withPath(s, role), place: a.place,
		Facts: append(slices.Clone(a.Facts), from), Assumes: a.Assumes,
	}
}

// merge makes one of the actors that are alike, and keeps the facts of the first.
func merge(actors []*Actor) (merged []*Actor) {
	type likeness struct {
		way               Way
		role, lack, needs string
		account           *credentials.Account
		place             place
	}
	byLikeness := map[likeness]*Actor{}
	for _, a := range actors {
		key := likeness{a.Way, a.Role, a.Lack, cmp.Or(a.Gap, &fact.Gap{}).Needs, a.Account, a.place}
		key.place.gap = nil
		first := byLikeness[key]
		switch {
		case first == nil:
			first = new(*a)
			first.Subjects = nil
			byLikeness[key], merged = first, append(merged, first)
		case first.session != a.session:
			first.session = ""
		}
		first.Subjects = append(first.Subjects, a.Subjects...)
	}
	for _, a := range merged {
		a.Subjects = subject.Sorted(a.Subjects)
	}
	return merged
}

// OfRole returns the actor for the ARN of a role, of one of its sessions, or of a user.
func OfRole(s *snapshot.Snapshot, arn string) *Actor {
	a := &Actor{Role: arn, place: place{isNowhere: true}}
	if parsed := aws.ParseARN(arn); strings.HasPrefix(parsed.Resource, "assumed-role/") {
		name, session, _ := strings.Cut(strings.TrimPrefix(parsed.Resource, "assumed-role/"), "/")
		parsed.Service, parsed.Resource = "iam", "role/"+name
		a.Role, a.session = parsed.String(), session
	}
	a.Role = withPath(s, a.Role)
	a.Subjects = subject.List(RoleSubject(a.Role))
	return a
}

// OfCaller returns the actor for the credentials with which AWS was read.
func OfCaller(s *snapshot.Snapshot) *Actor {
	caller, ok := xslices.First(aws.Callers.Seen(s))
	if !ok {
		return &Actor{Gap: aws.Callers.GapForMore(s)}
	}
	a := OfRole(s, caller.ARN)
	a.Facts.Show("the caller", caller.ARN, caller.From)
	return a
}
