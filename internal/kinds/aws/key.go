package aws

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Keys is the kind of Key. Their list shows which do not exist.
var Keys = define(Type{
	ID: "keys", Name: "KMS keys", Subject: "key",
	Commands: slices.Concat(
		once("kms list-keys"),
		byKey("kms describe-key", "--key-id").from("kms list-keys", "Keys[].KeyId"),
	),
	Terraform: conversions{"aws_kms_key": keyFromPlan},
	Pieces:    snapshot.PieceNames{"key-deletion": KeyDeletion{}},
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

func keyFromPlan(v terraform.Values) pieces {
	key := &Key{Resource: planned(v, v.Self()), ARN: v.Known("arn")}
	switch isEnabled := v.Flag("is_enabled", true); {
	case isEnabled == nil:
		return doubts(v, "is_enabled", []string{key.ID})
	case *isEnabled:
		key.State = string(kmstypes.KeyStateEnabled)
	default:
		key.State = string(kmstypes.KeyStateDisabled)
	}
	if v.IsAfter || !v.Action.Removes() {
		return pieces{v.Whole(key)}
	}
	const defaultWindow = 30 // days
	deletion := KeyDeletion{Key: key.ID, ARN: key.ARN, From: v.After().From()}
	if at := v.PlanTime(); !at.IsZero() {
		deletion.On = at.AddDate(0, 0, int(cmp.Or(v.Number("deletion_window_in_days"), defaultWindow)))
	}
	return pieces{v.Whole(key), deletion}
}

// A KeyDeletion is what becomes of a key that Terraform deletes: it stays for some days, and cannot be used.
type KeyDeletion struct {
	snapshot.Part
	Key  string      `json:"Key"`
	ARN  string      `json:"ARN"`
	On   time.Time   `json:"On"`
	From fact.Origin `json:"From"`
}

// Put does nothing.
func (KeyDeletion) Put(*snapshot.Draft) {}

// Take implements snapshot.Piece.
func (p KeyDeletion) Take(d *snapshot.Draft) {
	d.Put(Keys, &Key{
		Resource: Resource{ID: p.Key, From: p.From}, ARN: p.ARN, State: string(kmstypes.KeyStatePendingDeletion), DeletedOn: p.On,
	})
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
