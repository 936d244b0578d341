package aws

import (
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// AttachedPolicies is the kind of the managed policies that each role has. The ID is the role's name, and the Items are ARNs.
var AttachedPolicies = define(Type{
	ID: "attached-policies", Name: "the roles' attached policies", Scope: snapshot.InAccount,
	Commands: byKey("iam list-attached-role-policies", "--role-name").from("iam list-roles", "Roles[].RoleName"),
	Unnamed:  ofRole,
}, object("AttachedPolicies", attachedFromAPI).decisive("AttachedPolicies", "PolicyArn").flat())

// A NameList is what a call lists of one resource, whose ID it has.
type NameList struct {
	Resource
	Items []string `json:"Items"`
	// Partial is set if there may be more, as on a further page.
	Partial bool `json:"Partial"`
}

// page holds the ways in which a reply says that another page follows.
type page struct {
	IsTruncated, Truncated        bool
	Marker, NextMarker, NextToken string
}

func (p page) continues() bool {
	return p.IsTruncated || p.Truncated || p.Marker+p.NextMarker+p.NextToken != ""
}

type attachedReply struct {
	page
	AttachedPolicies []iamtypes.AttachedPolicy
}

func attachedFromAPI(in *attachedReply, from fact.Origin) *NameList {
	arns := xslices.Map(in.AttachedPolicies, func(p iamtypes.AttachedPolicy) string { return text(p.PolicyArn) })
	return &NameList{Resource: Resource{From: from}, Items: arns, Partial: in.continues()}
}

var ofRole = &Naming{Noun: "role", ListedBy: "get-role", Candidates: rolesIn}

func rolesIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, role := range Roles.ReadIn(reads...) {
		words[role.ID] = []string{role.ID}
	}
	return words
}
