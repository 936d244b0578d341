package aws

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ManagedPolicies is the kind of the default versions of managed policies. The ID is the policy's ARN.
var ManagedPolicies = define(Type{
	ID: "managed-policies", Name: "managed policies", Scope: snapshot.InAccount,
	Commands:  byKey("iam get-policy-version", "--policy-arn"),
	Hint:      orAccountDetails(saveManagedPolicy),
	Terraform: conversions{"aws_iam_policy": managedPolicyFromPlan},
	Pieces:    snapshot.PieceNames{"policy-document": DocumentPiece{}, "doubt-of-record": Doubt{}},
	Unnamed: &Naming{
		Noun: "policy", ListedBy: "list-attached-role-policies", Candidates: managedPoliciesIn, Strict: &StrictNaming{},
	},
}, object("PolicyVersion", policyVersionFromAPI).unless(isOtherVersion), some("Policies", detailedPolicy).common())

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

func managedPolicyFromPlan(v terraform.Values) pieces {
	return pieces{plannedPolicy(v, v.Kind, terraform.PolicyARN(v))}
}

// saveManagedPolicy first asks which version is the default.
func saveManagedPolicy(c snapshot.Cluster, arn string) string {
	version := askFor(c, "Policy.DefaultVersionId", shell.Join("iam", "get-policy", "--policy-arn", arn))
	return saveInto(c, shell.Quote("iam-get-policy-version-"+ownedName(arn)),
		shell.Join("iam", "get-policy-version", "--policy-arn", arn)+` --version-id "`+version+`"`)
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
		read.EachRecord(func(_ snapshot.Kind, record snapshot.Record) {
			if role, ok := record.(*Role); ok {
				arns = append(arns, role.Boundary.Fact(role.From).Or(""))
			} else if list, ok := record.(*NameList); ok {
				arns = append(arns, list.Items...)
			}
			for _, piece := range piecesIn(record) {
				switch p := piece.(type) {
				case RoleLink:
					arns = append(arns, p.Item)
				case RoleList:
					arns = append(arns, p.Items...)
				}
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
