package aws

import (
	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// KeyGrants is the kind of GrantList.
var KeyGrants = define(Type{
	ID: "key-grants", Name: "the grants of KMS keys",
	Commands: byKey("kms list-grants", "--key-id").from("kms list-keys", "Keys[].KeyId"),
	Unnamed:  ofKey,
}, object("Grants", grantsFromAPI).decisive("Grants", "Operations", "GranteePrincipal", "Constraints").flat().alone().common())

// A GrantList holds the grants of the key whose ID it has.
type GrantList struct {
	Resource
	Grants []Grant `json:"Grants"`
	// Partial is set if there may be more, as on a further page.
	Partial bool `json:"Partial"`
}

// A Grant lets a principal use a key, whatever the key's policy says.
type Grant struct {
	Grantee string `json:"Grantee"`
	// Operations are as KMS spells them, without "kms:".
	Operations []string `json:"Operations"`
	// IsConstrained is set if it holds only for some encryption contexts, which are not kept.
	IsConstrained bool `json:"IsConstrained"`
}

type grantsReply struct {
	page
	Grants []kmstypes.GrantListEntry
}

// grantsFromAPI takes the key from the grants, if there are any. Those of several keys are from list-retirable-grants.
func grantsFromAPI(in *grantsReply, from fact.Origin) *GrantList {
	keys := xslices.Distinct(xslices.Map(in.Grants, func(g kmstypes.GrantListEntry) string { return keyIn(text(g.KeyId)) }))
	if in.Grants == nil || len(keys) > 1 {
		return nil
	}
	return &GrantList{Resource{ID: only(keys), From: from}, xslices.Map(in.Grants, GrantFromAPI), in.continues()}
}

func (l *GrantList) isPartial() bool { return l.Partial }

func (l *GrantList) include(other pagedRecord) {
	l.Grants = append(l.Grants, other.(*GrantList).Grants...)
}

// GrantFromAPI converts what the API gives.
func GrantFromAPI(in kmstypes.GrantListEntry) Grant {
	constraints := value(in.Constraints)
	return Grant{
		Grantee:       text(in.GranteePrincipal),
		Operations:    xslices.Map(in.Operations, func(operation kmstypes.GrantOperation) string { return string(operation) }),
		IsConstrained: len(constraints.EncryptionContextEquals)+len(constraints.EncryptionContextSubset) > 0,
	}
}
