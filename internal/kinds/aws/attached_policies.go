package aws

import (
	"regexp"
	"strings"

	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// AttachedPolicies is the kind of the managed policies that each role has. The ID is the role's name, and the Items are ARNs.
var AttachedPolicies = define(Type{
	ID: "attached-policies", Name: "the roles' attached policies", Scope: snapshot.InAccount,
	Commands: byKey("iam list-attached-role-policies", "--role-name").from("iam list-roles", "Roles[].RoleName"),
	Unnamed:  ofRole,
}, object("AttachedPolicies", attachedFromAPI).decisive("AttachedPolicies", "PolicyArn").flat().common())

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
