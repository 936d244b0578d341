package aws

import (
	"strings"

	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Roles is the kind of IAM roles. Only their list can show that one does not exist.
var Roles = define(Type{
	ID: "roles", Name: "IAM roles", Scope: snapshot.InAccount,
	Commands:    once("iam list-roles"),
	Terraform:   conversions{"aws_iam_role": roleFromPlan},
	Hint:        saveRoles,
	MoreActions: []string{"iam:GetRole"},
}, object("Role", savedDescribedRole).decisive("PermissionsBoundary", "PermissionsBoundaryArn").common(), all("Roles", savedRoleFromAPI).common(),
	several[*Role]("RoleDetailList", detailedRole).complete().unlessEmpty().
		decisive("AttachedManagedPolicies", "PolicyArn", "RolePolicyList", "PermissionsBoundary", "PermissionsBoundaryArn"),
	otherPrincipals("UserDetailList"), otherPrincipals("GroupDetailList"))

// SpotRole is the service-linked role without which EC2 launches no Spot instance.
const SpotRole = "AWSServiceRoleForEC2Spot"

// A Role is an IAM role. Its ID is its name.
type Role struct {
	Resource
	ARN string `json:"ARN"`
	// Trust is nil if the reply left it out.
	Trust *Policy `json:"Trust"`
	// Boundary is the ARN of its permissions boundary, or "". Lists and instance profiles show neither that nor the Tags.
	Boundary snapshot.Added[string] `json:"Boundary"`
}

// IsDescribed reports whether its boundary and its tags were read.
func (r *Role) IsDescribed() bool { return r.Boundary.Fact(r.From).IsKnown() }

// Merge keeps a role's own reply over its line in the list.
func (r *Role) Merge(earlier snapshot.Record) snapshot.Record {
	if other := earlier.(*Role); !r.IsDescribed() && other.IsDescribed() && other.ARN == r.ARN {
		merged := *r
		merged.Boundary, merged.Tags = other.Boundary, other.Tags
		return &merged
	}
	return r
}

// DescribedRoleFromAPI converts what GetRole gives.
func DescribedRoleFromAPI(in *iamtypes.Role, from fact.Origin) *Role {
	return RoleFromAPI(in, from).describedBy(in)
}

func (r *Role) describedBy(in *iamtypes.Role) *Role {
	r.Boundary = snapshot.Keep(text(value(in.PermissionsBoundary).PermissionsBoundaryArn))
	r.Tags = convertTags(in.Tags, func(t iamtypes.Tag) (*string, *string) { return t.Key, t.Value })
	return r
}

// RoleFromAPI converts an element of a list, or the role in an instance profile.
func RoleFromAPI(in *iamtypes.Role, from fact.Origin) *Role {
	return &Role{
		Resource: named(in.RoleName, in.CreateDate, from),
		ARN:      text(in.Arn),
		Trust:    ParsePolicy(text(in.AssumeRolePolicyDocument)),
	}
}

// A savedRole has its trust policy as an object, where the API has a string.
type savedRole struct {
	iamtypes.Role
	AssumeRolePolicyDocument jsontext.Value
}

func savedRoleFromAPI(in *savedRole, from fact.Origin) *Role {
	role := RoleFromAPI(&in.Role, from)
	role.Trust = parseSavedPolicy(in.AssumeRolePolicyDocument)
	return role
}

func savedDescribedRole(in *savedRole, from fact.Origin) *Role {
	return savedRoleFromAPI(in, from).describedBy(&in.Role)
}

func plannedRole(v terraform.Values) *Role {
	arn := terraform.RoleARN(v)
	return &Role{
		Resource: Resource{ID: NameInARN(arn), Created: createdFromPlan(v, "create_date"), From: v.From()},
		ARN:      arn, Trust: ParsePolicy(v.Known("assume_role_policy")),
	}
}

func roleFromPlan(v terraform.Values) pieces {
	role, boundary := plannedRole(v), orAddress(v, v.ID("permissions_boundary", terraform.Policy))
	tags, areKnown := v.Tags()
	role.Boundary, role.Tags = snapshot.Keep(boundary), tags
	for key, value := range tags {
		if terraform.IsUnread(value) {
			tags[key] = terraform.AfterApply
		}
	}
	if !areKnown {
		tags[terraform.AfterApply] = terraform.AfterApply
	}
	return append(pieces{v.Whole(role)}, unknownPolicy(v, "permissions_boundary", boundary)...)
}

// saveRoles needs both calls: only the list shows that a role does not exist, and only get-role shows its boundary.
func saveRoles(c snapshot.Cluster, keys []string) string {
	list := saveAs(c, "", "iam", "list-roles")
	keys = xslices.Remove(keys, "")
	switch names := nameable(keys); {
	case len(keys) == 0:
		return list
	case len(names) == 0:
		return saveAccountDetails(c)
	default:
		describe := func(name string) string { return saveAs(c, name, "iam", "get-role", "--role-name", name) }
		return list + "; " + strings.Join(xslices.Map(names, describe), "; ")
	}
}

// RoleRef returns the reference to the role with an ARN.
func RoleRef(arn string) subject.Ref { return Roles.Ref(NameInARN(arn)) }
