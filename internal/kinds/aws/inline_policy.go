package aws

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// InlinePolicyNames is the kind of the names of each role's inline policies. The ID is the role's name.
var InlinePolicyNames = define(Type{
	ID: "inline-policy-names", Name: "the names of the roles' inline policies", Scope: snapshot.InAccount,
	Commands: byKey("iam list-role-policies", "--role-name").from("iam list-roles", "Roles[].RoleName"),
	Unnamed:  ofRole,
	Hint:     orAccountDetails(saveForRole("list-role-policies")),
	Terraform: conversions{
		"aws_iam_role":                    rolesInlineNamesFromPlan,
		"aws_iam_role_policy":             inlineNameFromPlan,
		"aws_iam_role_policies_exclusive": exclusiveInlineFromPlan,
	},
}, object("PolicyNames", inlineNamesFromAPI).decisive("PolicyNames").flat())

// InlinePolicies is the kind of the roles' inline policies. The ID is that of InlineKey.
var InlinePolicies = define(Type{
	ID: "inline-policies", Name: "the roles' inline policies", Scope: snapshot.InAccount,
	Commands:  byKey("iam get-role-policy", "--policy-name"),
	Hint:      orAccountDetails(saveInlinePolicy),
	Terraform: conversions{"aws_iam_role": rolesInlinePoliciesFromPlan, "aws_iam_role_policy": inlinePolicyFromPlan},
}, object("PolicyDocument", inlinePolicyFromAPI).flat().common())

// InlineKey returns the key of a role's inline policy.
func InlineKey(role, policy string) string { return role + "/" + policy }

type inlineNamesReply struct {
	page
	PolicyNames []string
}

func inlineNamesFromAPI(in *inlineNamesReply, from fact.Origin) *NameList {
	if in.PolicyNames == nil {
		return nil
	}
	return nameList("", in.PolicyNames, in.continues(), from)
}

type inlinePolicyReply struct {
	RoleName, PolicyName string
	PolicyDocument       jsontext.Value
}

func inlinePolicyFromAPI(in *inlinePolicyReply, from fact.Origin) *HeldPolicy {
	if in.RoleName == "" || in.PolicyName == "" {
		return nil
	}
	return &HeldPolicy{
		Resource{ID: InlineKey(in.RoleName, in.PolicyName), From: from},
		requirePolicy(parseSavedPolicy(in.PolicyDocument)),
	}
}

func saveInlinePolicy(c snapshot.Cluster, key string) string {
	role, name, _ := strings.Cut(key, "/")
	return saveAs(c, role+"-"+name, "iam", "get-role-policy", "--role-name", role, "--policy-name="+name)
}

// inlineBlocks returns a role's inline_policy blocks by name. An empty block only says that there are to be none.
func inlineBlocks(v terraform.Values) map[string]terraform.Values {
	blocks := map[string]terraform.Values{}
	for i, block := range v.Blocks("inline_policy") {
		if block.Text("name")+block.Text("policy") != "" {
			blocks[cmp.Or(block.Known("name"), v.Address+".inline_policy["+strconv.Itoa(i)+"]")] = block
		}
	}
	return blocks
}

func rolesInlineNamesFromPlan(v terraform.Values) pieces {
	all := roleList(v, "inline_policy", func(v terraform.Values) []string { return xslices.SortedKeys(inlineBlocks(v)) })
	if v.IsPending("inline_policy") {
		return append(all, doubts(v, "inline_policy", []string{roleName(v)})...)
	}
	return all
}

func rolesInlinePoliciesFromPlan(v terraform.Values) (all pieces) {
	was := inlineBlocks(v.Before())
	for name, block := range xslices.InKeyOrder(inlineBlocks(v)) {
		earlier, existed := was[name]
		if v.IsAfter && !v.IsNew() && existed && earlier.Text("policy") == block.Text("policy") && !block.IsUnread("policy") {
			continue
		}
		piece := plannedPolicy(block, v.Kind, InlineKey(roleName(v), name))
		piece.IsHolders = true
		all = append(all, piece)
	}
	return all
}

func inlineNameFromPlan(v terraform.Values) pieces {
	return roleLinks(v, "role", []string{v.ID("role", terraform.Role)}, v.Named("name"))
}

func inlinePolicyFromPlan(v terraform.Values) pieces {
	role := v.ID("role", terraform.Role)
	if role == terraform.AfterApply {
		return nil // the list of names says so
	}
	return pieces{plannedPolicy(v, v.Kind, InlineKey(NameInARN(role), v.Named("name")))}
}

// exclusiveInlineFromPlan leaves out the names that are not known yet, which the resources that make those policies add.
func exclusiveInlineFromPlan(v terraform.Values) pieces {
	if role := v.ID("role_name", terraform.Role); v.IsPending("policy_names") && role != terraform.AfterApply {
		return append(exclusiveList(v, nil), doubts(v, "policy_names", []string{NameInARN(role)})...)
	}
	return exclusiveList(v, xslices.Without(v.Texts("policy_names"), terraform.IsUnread))
}
