package aws

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// InlinePolicyNames is the kind of the names of each role's inline policies. The ID is the role's name.
var InlinePolicyNames = define(Type{
	ID: "inline-policy-names", Name: "the names of the roles' inline policies", Scope: snapshot.InAccount,
	Commands: byKey("iam list-role-policies", "--role-name").from("iam list-roles", "Roles[].RoleName"),
	Unnamed:  ofRole,
}, object("PolicyNames", inlineNamesFromAPI).decisive("PolicyNames").flat().common())

// InlinePolicies is the kind of the roles' inline policies. The ID is that of InlineKey.
var InlinePolicies = define(Type{
	ID: "inline-policies", Name: "the roles' inline policies", Scope: snapshot.InAccount,
	Commands: once("iam get-role-policy"),
}, object("PolicyDocument", inlinePolicyFromAPI).flat().common())

// InlineKey returns the key of a role's inline policy.
func InlineKey(role, policy string) string { return role + "/" + policy }

type inlineNamesReply struct {
	page
	PolicyNames []string
}

func inlineNamesFromAPI(in *inlineNamesReply, from fact.Origin) *NameList {
	if in.PolicyNames == nil {
		return nil
	}
	return nameList("", in.PolicyNames, in.continues(), from)
}

type inlinePolicyReply struct {
	RoleName, PolicyName string
	PolicyDocument       jsontext.Value
}

func inlinePolicyFromAPI(in *inlinePolicyReply, from fact.Origin) *HeldPolicy {
	if in.RoleName == "" || in.PolicyName == "" {
		return nil
	}
	return &HeldPolicy{Resource{ID: InlineKey(in.RoleName, in.PolicyName), From: from}, requirePolicy(parseSavedPolicy(in.PolicyDocument))}
}
