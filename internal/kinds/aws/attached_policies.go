package aws

import (
	"regexp"
	"slices"
	"strings"

	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// AttachedPolicies is the kind of the managed policies that each role has. The ID is the role's name, and the Items are ARNs.
var AttachedPolicies = define(Type{
	ID: "attached-policies", Name: "the roles' attached policies", Scope: snapshot.InAccount,
	Commands: byKey("iam list-attached-role-policies", "--role-name").from("iam list-roles", "Roles[].RoleName"),
	Unnamed:  ofRole,
	Hint:     orAccountDetails(saveForRole("list-attached-role-policies")),
	Terraform: conversions{
		"aws_iam_role":                              rolesAttachedFromPlan,
		"aws_iam_role_policy_attachment":            attachmentFromPlan,
		"aws_iam_policy_attachment":                 attachmentFromPlan,
		"aws_iam_role_policy_attachments_exclusive": exclusiveAttachedFromPlan,
	},
	Pieces: snapshot.PieceNames{"role-list": RoleList{}, "role-link": RoleLink{}},
}, object("AttachedPolicies", attachedFromAPI).decisive("AttachedPolicies", "PolicyArn").flat())

type attachedReply struct {
	page
	AttachedPolicies []iamtypes.AttachedPolicy
}

func attachedFromAPI(in *attachedReply, from fact.Origin) *NameList {
	if in.AttachedPolicies == nil {
		return nil
	}
	return nameList("", attachedARNs(in.AttachedPolicies), in.continues(), from)
}

func attachedARNs(policies []iamtypes.AttachedPolicy) []string {
	return xslices.Map(policies, func(p iamtypes.AttachedPolicy) string { return text(p.PolicyArn) })
}

// plannedARNs returns the policies that an attribute lists. The resource's address stands for those that are not known.
func plannedARNs(v terraform.Values, attribute string) []string {
	return xslices.SortedSet(
		xslices.Map(v.IDs(attribute, terraform.Policy), func(arn string) string { return orAddress(v, arn) }),
	)
}

func orAddress(v terraform.Values, id string) string {
	if terraform.IsUnread(id) {
		return v.Address
	}
	return id
}

// unknownPolicy says why the policy for which the resource's address stands is unknown, if that is among the ARNs.
func unknownPolicy(v terraform.Values, attribute string, arns ...string) pieces {
	if !slices.Contains(arns, v.Address) {
		return nil
	}
	return pieces{Doubt{Kind: ManagedPolicies, Key: v.Address, Gap: v.Gap(attribute)}}
}

func rolesAttachedFromPlan(v terraform.Values) pieces {
	const attribute = "managed_policy_arns"
	arnsOf := func(v terraform.Values) []string { return plannedARNs(v, attribute) }
	return append(roleList(v, attribute, arnsOf), unknownPolicy(v, attribute, arnsOf(v)...)...)
}

func attachmentFromPlan(v terraform.Values) pieces {
	attribute, roles := "role", []string{v.ID("role", terraform.Role)}
	if v.Type == "aws_iam_policy_attachment" {
		attribute, roles = "roles", v.IDs("roles", terraform.Role)
	}
	arn := orAddress(v, v.ID("policy_arn", terraform.Policy))
	return append(roleLinks(v, attribute, roles, arn), unknownPolicy(v, "policy_arn", arn)...)
}

func exclusiveAttachedFromPlan(v terraform.Values) pieces {
	arns := plannedARNs(v, "policy_arns")
	return append(exclusiveList(v, arns), unknownPolicy(v, "policy_arns", arns...)...)
}

var ofRole = &Naming{
	Noun: "role", ListedBy: "get-role", Candidates: rolesIn,
	Strict: &StrictNaming{TakesAnyName: true, Others: regexp.MustCompile(`(?i)(user|group|key)[-_. ]?policies`)},
}

// rolesIn returns every role that the reads name, whether it was read or not.
func rolesIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, read := range reads {
		read.EachRecord(func(kind snapshot.Kind, record snapshot.Record) {
			for _, role := range rolesNamedBy(kind, record) {
				if name := NameInARN(role); name != "" {
					words[name] = []string{name}
				}
			}
		})
	}
	return words
}

// rolesNamedBy returns names or ARNs, of which some may be "".
func rolesNamedBy(kind snapshot.Kind, record snapshot.Record) []string {
	switch r := record.(type) {
	case *Role:
		return []string{r.ID}
	case *InstanceProfile:
		return []string{value(r.Role).ID}
	case *NodeGroup:
		return []string{r.Role}
	case *FargateProfile:
		return []string{r.Role}
	case *Association:
		return []string{r.Role, r.Target.Fact(r.From).Or("")}
	case *kube.ServiceAccount:
		return []string{r.Role}
	case *kube.NodeClass:
		return []string{r.Role}
	case *HeldPolicy:
		if role, _, _ := strings.Cut(r.ID, "/"); kind == InlinePolicies {
			return []string{role}
		}
	}
	return nil
}
