package aws

import (
	"cmp"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// EBSEncryption is the kind of the region's one EBSDefault that says whether every new volume is encrypted: "true" or "false".
var EBSEncryption = define(Type{
	ID: "ebs-encryption", Name: "EBS encryption by default",
	Commands:  once("ec2 get-ebs-encryption-by-default"),
	Terraform: conversions{"aws_ebs_encryption_by_default": ebsEncryptionFromPlan},
	Pieces:    snapshot.PieceNames{"ebs-reset": EBSReset{}},
}, object("EbsEncryptionByDefault", ebsEncryptionFromAPI).flat())

// EBSKey is the kind of the one that names the key of a volume which names none.
var EBSKey = define(Type{
	ID: "ebs-key", Name: "the default key of EBS",
	Commands:  once("ec2 get-ebs-default-kms-key-id"),
	Terraform: conversions{"aws_ebs_default_kms_key": ebsKeyFromPlan},
}, object("KmsKeyId", ebsKeyFromAPI).alone().common())

// OfRegion is the ID of a record of which a region has one.
const OfRegion = "region"

// An EBSDefault is one of the account's settings for new volumes.
type EBSDefault struct {
	Resource
	Value string `json:"Value"`
}

type ebsEncryptionReply struct{ EbsEncryptionByDefault *bool }

func ebsEncryptionFromAPI(in *ebsEncryptionReply, from fact.Origin) *EBSDefault {
	if in.EbsEncryptionByDefault == nil {
		return nil
	}
	return &EBSDefault{Resource{ID: OfRegion, From: from}, strconv.FormatBool(*in.EbsEncryptionByDefault)}
}

func ebsKeyFromAPI(key *string, from fact.Origin) *EBSDefault {
	if *key == "" {
		return nil
	}
	return &EBSDefault{Resource{ID: OfRegion, From: from}, *key}
}

func ebsEncryptionFromPlan(v terraform.Values) pieces {
	return ebsDefaultFromPlan(v, "enabled", cmp.Or(v.Text("enabled"), "true"), "false")
}

func ebsKeyFromPlan(v terraform.Values) pieces {
	return ebsDefaultFromPlan(v, "key_arn", v.ID("key_arn", terraform.Key), "alias/aws/ebs")
}

func ebsDefaultFromPlan(v terraform.Values, attribute, value, original string) pieces {
	all := pieces{v.Whole(&EBSDefault{planned(v, OfRegion), value})}
	if terraform.IsUnread(value) {
		all = doubts(v, attribute, []string{OfRegion})
	}
	if !v.IsAfter && v.Action.Removes() {
		all = append(all, EBSReset{Kind: v.Kind, Value: original, From: v.After().From()})
	}
	return all
}

// An EBSReset is the value to which a setting returns when Terraform deletes its resource.
type EBSReset struct {
	snapshot.Part
	Kind  snapshot.Kind `json:"Kind"`
	Value string        `json:"Value"`
	From  fact.Origin   `json:"From"`
}

// Put does nothing.
func (EBSReset) Put(*snapshot.Draft) {}

// Take implements snapshot.Piece.
func (p EBSReset) Take(d *snapshot.Draft) {
	d.Put(p.Kind, &EBSDefault{Resource{ID: OfRegion, From: p.From}, p.Value})
}
