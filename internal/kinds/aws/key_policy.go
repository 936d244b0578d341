package aws

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// KeyPolicies is the kind of the policies of KMS keys. The ID is the key's.
var KeyPolicies = define(Type{
	ID: "key-policies", Name: "key policies",
	Commands: byKey("kms get-key-policy --policy-name default", "--key-id").from("kms list-keys", "Keys[].KeyId"),
	Unnamed:  ofKey,
}, object("Policy", keyPolicyFromAPI).alone("PolicyName").common())

func keyPolicyFromAPI(document *string, from fact.Origin) *HeldPolicy {
	policy := resourcePolicy(*document, "kms")
	if policy == nil || len(policy.buckets()) > 0 {
		return nil
	}
	return &HeldPolicy{Resource{From: from}, policy}
}

// resourcePolicy returns nil for a document that cannot be the service's. Many services print theirs under the key Policy.
func resourcePolicy(document, service string) *Policy {
	if policy := ParsePolicy(document); strings.Contains(document, "{") && policy.mayServe(service) {
		return policy
	}
	return nil
}
