package aws

import (
	"github.com/kubeseam/kubeseam/internal/fact"
)

// KeyPolicies is the kind of the policies of KMS keys. The ID is the key's.
var KeyPolicies = define(Type{
	ID: "key-policies", Name: "key policies",
	Commands: byKey("kms get-key-policy --policy-name default", "--key-id").from("kms list-keys", "Keys[].KeyId"),
	Unnamed:  ofKey,
}, object("Policy", policyTextFromAPI).common())

func policyTextFromAPI(document *string, from fact.Origin) *HeldPolicy {
	return &HeldPolicy{Resource{From: from}, ParsePolicy(*document)}
}
