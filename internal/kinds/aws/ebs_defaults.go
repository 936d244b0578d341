package aws

import (
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// EBSEncryption is the kind of the region's one EBSDefault that says whether every new volume is encrypted: "true" or "false".
var EBSEncryption = define(Type{
	ID: "ebs-encryption", Name: "EBS encryption by default",
	Commands: once("ec2 get-ebs-encryption-by-default"),
}, object("EbsEncryptionByDefault", ebsEncryptionFromAPI).flat())

// EBSKey is the kind of the one that names the key of a volume which names none.
var EBSKey = define(Type{
	ID: "ebs-key", Name: "the default key of EBS",
	Commands: once("ec2 get-ebs-default-kms-key-id"),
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
