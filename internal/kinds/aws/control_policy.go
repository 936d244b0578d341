package aws

import (
	orgtypes "github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ControlPolicyLists is the kind of the ids of the service control policies on each account, unit and root, whose ID it has.
var ControlPolicyLists = define(Type{
	ID: "control-policy-lists", Name: "the lists of service control policies", Scope: snapshot.InAccount,
	Commands: byKey("organizations list-policies-for-target --filter SERVICE_CONTROL_POLICY", "--target-id"),
	Hint:     saveControlPolicies,
	Unnamed:  ofTarget,
}, object("Policies", controlListFromAPI).flat().common())

// ControlPolicies is the kind of ControlPolicy.
var ControlPolicies = define(Type{
	ID: "control-policies", Name: "service control policies", Scope: snapshot.InAccount,
	Commands: byKey("organizations describe-policy", "--policy-id"),
	Hint:     saveControlPolicies,
}, object("Policy", controlPolicyFromAPI).common())

// A ControlPolicy is a service control policy. Its ID is its id.
type ControlPolicy struct {
	Resource
	Name   string  `json:"Name"`
	Policy *Policy `json:"Policy"`
}

type controlListReply struct {
	page
	Policies []orgtypes.PolicySummary
}

func controlListFromAPI(in *controlListReply, from fact.Origin) *NameList {
	var ids []string
	for _, policy := range in.Policies {
		if policy.Type != orgtypes.PolicyTypeServiceControlPolicy {
			return nil
		}
		ids = append(ids, text(policy.Id))
	}
	if ids == nil { // it could be a list of any service's policies
		return nil
	}
	return nameList("", ids, in.continues(), from)
}

func controlPolicyFromAPI(in *orgtypes.Policy, from fact.Origin) *ControlPolicy {
	summary := value(in.PolicySummary)
	if summary.Type != orgtypes.PolicyTypeServiceControlPolicy {
		return nil
	}
	return &ControlPolicy{named(summary.Id, nil, from), text(summary.Name), requirePolicy(ParsePolicy(text(in.Content)))}
}
