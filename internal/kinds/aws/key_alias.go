package aws

import (
	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
)

// KeyAliases is the kind of KeyAlias.
var KeyAliases = define(Type{
	ID: "key-aliases", Name: "the aliases of KMS keys",
	Commands:  once("kms list-aliases"),
	Terraform: conversions{"aws_kms_alias": aliasFromPlan},
}, all("Aliases", aliasFromAPI).decisive("TargetKeyId").unlessEmpty().common())

// A KeyAlias is a further name of a key. Its ID is that name, as in alias/aws/ebs.
type KeyAlias struct {
	Resource
	ARN string `json:"ARN"`
	// Target is the key's id. It is "" for one of AWS's own aliases whose key has yet to be made.
	Target string `json:"Target"`
}

func aliasFromAPI(in *kmstypes.AliasListEntry, from fact.Origin) *KeyAlias {
	return &KeyAlias{Resource: named(in.AliasName, nil, from), ARN: text(in.AliasArn), Target: text(in.TargetKeyId)}
}

func aliasFromPlan(v terraform.Values) pieces {
	alias := &KeyAlias{Resource: planned(v, v.Named("name")), Target: keyIn(v.ID("target_key_id", terraform.Key))}
	if alias.Target == terraform.AfterApply {
		return doubts(v, "target_key_id", []string{alias.ID})
	}
	return pieces{v.Whole(alias)}
}
