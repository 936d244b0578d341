package aws

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ManagedPolicies is the kind of the default versions of managed policies. The ID is the policy's ARN.
var ManagedPolicies = define(Type{
	ID: "managed-policies", Name: "managed policies", Scope: snapshot.InAccount,
	Commands: byKey("iam get-policy-version", "--policy-arn"),
	Unnamed:  &Naming{Noun: "policy", ListedBy: "list-attached-role-policies", Candidates: managedPoliciesIn},
}, object("PolicyVersion", policyVersionFromAPI))

type policyVersion struct {
	Document         jsontext.Value
	IsDefaultVersion bool
}

func policyVersionFromAPI(in *policyVersion, from fact.Origin) *HeldPolicy {
	if !in.IsDefaultVersion {
		return nil
	}
	return &HeldPolicy{Resource{From: from}, parseSavedPolicy(in.Document)}
}

func managedPoliciesIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, list := range AttachedPolicies.ReadIn(reads...) {
		for _, arn := range list.Items {
			words[arn] = []string{NameInARN(arn)}
		}
	}
	for _, role := range Roles.ReadIn(reads...) {
		if arn := role.Boundary.Fact(role.From).Or(""); arn != "" {
			words[arn] = []string{NameInARN(arn)}
		}
	}
	return words
}
