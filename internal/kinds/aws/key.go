package aws

import (
	"slices"
	"time"

	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Keys is the kind of Key. Their list shows which do not exist.
var Keys = define(Type{
	ID: "keys", Name: "KMS keys", Subject: "key",
	Commands: slices.Concat(
		once("kms list-keys"),
		byKey("kms describe-key", "--key-id").from("kms list-keys", "Keys[].KeyId"),
	),
}, all("Keys", listedKey).common(), object("KeyMetadata", keyFromAPI).decisive("KeyState", "KeyManager"))

// A Key is one of KMS. Its ID is its id.
type Key struct {
	Resource
	ARN string `json:"ARN"`
	// State is as KMS spells it, such as Enabled or PendingDeletion. It is "" if the key was only listed.
	State string `json:"State"`
	// IsAWSManaged is set for a key such as aws/ebs, whose policy nobody can change.
	IsAWSManaged bool `json:"IsAWSManaged"`
	// DeletedOn is zero unless its deletion is scheduled.
	DeletedOn time.Time `json:"DeletedOn"`
}

// Merge keeps a key's own reply over its line in the list.
func (k *Key) Merge(earlier snapshot.Record) snapshot.Record {
	if k.State == "" {
		return earlier
	}
	return k
}

func listedKey(in *kmstypes.KeyListEntry, from fact.Origin) *Key {
	return &Key{Resource: named(in.KeyId, nil, from), ARN: text(in.KeyArn)}
}

func keyFromAPI(in *kmstypes.KeyMetadata, from fact.Origin) *Key {
	return &Key{
		Resource: named(in.KeyId, in.CreationDate, from), ARN: text(in.Arn), State: string(in.KeyState),
		IsAWSManaged: in.KeyManager == kmstypes.KeyManagerTypeAws, DeletedOn: value(in.DeletionDate),
	}
}

var ofKey = &Naming{Noun: "key", ListedBy: "describe-key", Candidates: keysIn}

func keysIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, key := range Keys.ReadIn(reads...) {
		words[key.ID] = []string{key.ID}
	}
	return words
}
