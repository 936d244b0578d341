package aws

import (
	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// KeyAliases is the kind of KeyAlias.
var KeyAliases = define(Type{
	ID: "key-aliases", Name: "the aliases of KMS keys",
	Commands: once("kms list-aliases"),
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
