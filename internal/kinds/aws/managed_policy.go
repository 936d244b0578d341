package aws

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ManagedPolicies is the kind of the default versions of managed policies. The ID is the policy's ARN.
var ManagedPolicies = define(Type{
	ID: "managed-policies", Name: "managed policies", Scope: snapshot.InAccount,
	Commands: byKey("iam get-policy-version", "--policy-arn"),
	Unnamed: &Naming{
		Noun: "policy", ListedBy: "list-attached-role-policies", Candidates: managedPoliciesIn, Strict: &StrictNaming{},
	},
}, object("PolicyVersion", policyVersionFromAPI).common().unless(isOtherVersion), some("Policies", detailedPolicy).common())

type policyVersion struct {
	Document         jsontext.Value
	IsDefaultVersion bool
}

func policyVersionFromAPI(in *policyVersion, from fact.Origin) *HeldPolicy {
	if !in.IsDefaultVersion {
		return nil
	}
	return &HeldPolicy{Resource{From: from}, requirePolicy(parseSavedPolicy(in.Document))}
}

func isOtherVersion(in any) string {
	if version := in.(*policyVersion); version.IsDefaultVersion || version.Document == nil {
		return ""
	}
	return "not the policy's default version, which alone counts; get-policy tells which that is"
}

// wordsForPolicy returns its name, and what tells it from a namesake of AWS's or the account's.
func wordsForPolicy(arn string) []string {
	return []string{
		NameInARN(arn), ownedName(arn), strings.ReplaceAll(ownedName(arn), "-"+NameInARN(arn), "_"+NameInARN(arn)),
		strings.NewReplacer(":", "_", "/", "_").Replace(arn), strings.NewReplacer(":", "-", "/", "-").Replace(arn),
	}
}

// ownedName returns a policy's name after its account, which is "aws" for one of AWS's own.
func ownedName(arn string) string { return ParseARN(arn).AccountID + "-" + NameInARN(arn) }

// managedPoliciesIn returns those that the reads attach to a role, or set as its boundary.
func managedPoliciesIn(reads snapshot.Reads) map[string][]string {
	var arns []string
	for _, read := range reads {
		read.EachRecord(func(kind snapshot.Kind, record snapshot.Record) {
			if role, ok := record.(*Role); ok {
				arns = append(arns, role.Boundary.Fact(role.From).Or(""))
			} else if kind == AttachedPolicies {
				arns = append(arns, record.(*NameList).Items...)
			}
		})
	}
	words := map[string][]string{}
	for _, arn := range xslices.Distinct(arns) {
		if ParseARN(arn).Service == "iam" {
			words[arn] = wordsForPolicy(arn)
		}
	}
	return words
}
