package aws

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// KeyPolicies is the kind of the policies of KMS keys. The ID is the key's.
var KeyPolicies = define(Type{
	ID: "key-policies", Name: "key policies",
	Commands:  byKey("kms get-key-policy --policy-name default", "--key-id").from("kms list-keys", "Keys[].KeyId"),
	Unnamed:   ofKey,
	Terraform: conversions{"aws_kms_key": keysPolicyFromPlan, "aws_kms_key_policy": keyPolicyFromPlan},
	Pieces:    snapshot.PieceNames{"default-key-policy": DefaultKeyPolicy{}},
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

func keysPolicyFromPlan(v terraform.Values) pieces {
	switch {
	case v.Text("policy") != "":
		return holdersPolicy(v, v.Kind, v.Self())
	case v.IsNew() && !v.InPartialPlan():
		return pieces{DefaultKeyPolicy{Key: v.Self(), Account: v.Account(), From: v.From()}}
	}
	return nil
}

func keyPolicyFromPlan(v terraform.Values) pieces {
	return attachedPolicy(v, "key_id", terraform.Key, keyIn)
}

// A DefaultKeyPolicy is that of a new key for which none is given. It leaves everything to the account's IAM policies.
type DefaultKeyPolicy struct {
	Key string `json:"Key"`
	// Account is what the ARNs of IAM begin with in its plan.
	Account string      `json:"Account"`
	From    fact.Origin `json:"From"`
}

// Stage implements snapshot.Piece.
func (DefaultKeyPolicy) Stage() snapshot.Stage { return snapshot.PutCreated }

// Take does nothing.
func (DefaultKeyPolicy) Take(*snapshot.Draft) {}

// Put implements snapshot.Piece.
func (p DefaultKeyPolicy) Put(d *snapshot.Draft) {
	roots := []string{p.Account + ":root"}
	if strings.HasSuffix(p.Account, terraform.SomeAccount) {
		own := accountOf(d)
		roots = xslices.AppendNew(roots, "arn:"+own.Partition+":iam::"+own.AccountID+":root")
	}
	statement := Statement{
		Sid: "Enable IAM User Permissions", Actions: []string{"kms:*"}, Resources: []string{"*"},
		Principals: map[string][]string{"AWS": roots},
	}
	d.Put(KeyPolicies, &HeldPolicy{Resource{ID: p.Key, From: p.From}, &Policy{Statements: []Statement{statement}}})
}
