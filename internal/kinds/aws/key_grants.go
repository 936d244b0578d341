package aws

import (
	"slices"

	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// KeyGrants is the kind of GrantList.
var KeyGrants = define(Type{
	ID: "key-grants", Name: "the grants of KMS keys",
	Commands:  byKey("kms list-grants", "--key-id").from("kms list-keys", "Keys[].KeyId"),
	Unnamed:   ofKey,
	Terraform: conversions{"aws_kms_key": newKeysGrants, "aws_kms_grant": grantFromPlan},
	Pieces:    snapshot.PieceNames{"key-grant": GrantPiece{}},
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

func (l *GrantList) leaveOpen() { l.Partial = true }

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

func newKeysGrants(v terraform.Values) pieces {
	if !v.IsNew() {
		return nil
	}
	return pieces{v.Whole(&GrantList{Resource: planned(v, v.Self()), Partial: v.InPartialPlan()})}
}

func grantFromPlan(v terraform.Values) pieces {
	key := keyIn(v.ID("key_id", terraform.Key))
	grant := Grant{
		Grantee: v.ID("grantee_principal", terraform.Role), Operations: v.Texts("operations"),
		IsConstrained: len(v.Blocks("constraints")) > 0 || v.IsPending("constraints"),
	}
	switch {
	case key == terraform.AfterApply:
		return doubts(v, "key_id", v.Made(terraform.Key))
	case grant.Grantee == terraform.AfterApply:
		return doubts(v, "grantee_principal", []string{key})
	case slices.ContainsFunc(grant.Operations, terraform.IsUnread):
		return doubts(v, "operations", []string{key})
	}
	return pieces{GrantPiece{Key: key, Grant: grant, From: v.From()}}
}

// A GrantPiece is one grant of a key.
type GrantPiece struct {
	snapshot.Part
	Key   string      `json:"Key"`
	Grant Grant       `json:"Grant"`
	From  fact.Origin `json:"From"`
}

// Target returns the key's id.
func (p GrantPiece) Target() string { return p.Key }

// Put implements snapshot.Piece.
func (p GrantPiece) Put(d *snapshot.Draft) {
	if _, isRead := KeyGrants.Find(d.Snapshot, p.Key); !isRead {
		d.Put(KeyGrants, &GrantList{Resource: Resource{ID: p.Key, From: p.From}, Partial: true})
	}
	if list, ok := KeyGrants.Edit(d, p.Key); ok {
		list.Grants = append(list.Grants, p.Grant)
	}
}

// Take removes one of the grants that are like it.
func (p GrantPiece) Take(d *snapshot.Draft) {
	isLike := func(g Grant) bool {
		return g.Grantee == p.Grant.Grantee && g.IsConstrained == p.Grant.IsConstrained &&
			slices.Equal(xslices.Sorted(g.Operations), xslices.Sorted(p.Grant.Operations))
	}
	if list, ok := KeyGrants.Edit(d, p.Key); ok {
		if i := slices.IndexFunc(list.Grants, isLike); i >= 0 {
			list.Grants = slices.Delete(list.Grants, i, i+1)
		}
	}
}
