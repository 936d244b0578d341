package aws

import (
	"regexp"
	"slices"
	"strings"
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
}, all("Keys", listedKey).unlessEmpty().common(), object("KeyMetadata", keyFromAPI).decisive("KeyState", "KeyManager"))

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

// IsDescribed is false for a key that was only listed.
func (k *Key) IsDescribed() bool { return k.State != "" }

// Merge keeps a key's own reply over its line in the list.
func (k *Key) Merge(earlier snapshot.Record) snapshot.Record {
	if !k.IsDescribed() {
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

// keyIn returns the id in a key's ARN. Anything else stays as it is.
func keyIn(name string) string {
	if id, ok := strings.CutPrefix(ParseARN(name).Resource, "key/"); ok {
		return id
	}
	return name
}

var ofKey = &Naming{
	Noun: "key", ListedBy: "list-aliases", Candidates: keysIn,
	Strict: &StrictNaming{
		ID:     regexp.MustCompile(`^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|mrk-[0-9a-f]{32})$`),
		Others: regexp.MustCompile(`(?i)bucket[-_. ]?(policy|acl)|retirable`),
	},
}

// keysIn takes a key's id, the first part of that, and its aliases with the slashes that a file's name cannot have replaced.
func keysIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, key := range Keys.ReadIn(reads...) {
		start, _, _ := strings.Cut(strings.TrimPrefix(key.ID, "mrk-"), "-")
		words[key.ID] = []string{key.ID, start}
	}
	for _, alias := range KeyAliases.ReadIn(reads...) {
		for _, slash := range []string{"-", "_", "."} {
			words[alias.Target] = append(words[alias.Target], strings.ReplaceAll(alias.ID, "/", slash),
				strings.ReplaceAll(strings.TrimPrefix(alias.ID, "alias/"), "/", slash))
		}
	}
	delete(words, "")
	return words
}
