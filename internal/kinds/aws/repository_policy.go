package aws

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// RepositoryPolicies is the kind of the policies of ECR's repositories. The ID is that of RepositoryKey.
var RepositoryPolicies = define(Type{
	ID: "repository-policies", Name: "repository policies",
	Commands: byKey("ecr get-repository-policy", "--repository-name").
		from("ecr describe-repositories", "repositories[].repositoryName"),
	Hint: saveRepositoryPolicies,
	Terraform: conversions{
		"aws_ecr_repository": newRepositorysPolicy, "aws_ecr_repository_policy": repositoryPolicyFromPlan,
	},
	Absence: &Absence{Code: "RepositoryPolicyNotFoundException", record: noRepositoryPolicy},
}, object("policyText", repositoryPolicyFromAPI).flat())

// RepositoryKey returns the key of a repository's policy. A reply does not tell its region.
func RepositoryKey(account, name string) string { return account + "/" + name }

type repositoryPolicyReply struct{ RegistryID, RepositoryName, PolicyText string }

func repositoryPolicyFromAPI(in *repositoryPolicyReply, from fact.Origin) *HeldPolicy {
	if in.RepositoryName == "" || in.RegistryID == "" {
		return nil
	}
	key := RepositoryKey(in.RegistryID, in.RepositoryName)
	return &HeldPolicy{Resource{ID: key, From: from}, requirePolicy(ParsePolicy(in.PolicyText))}
}

var repositoryInError = regexp.MustCompile(`with\s+name\s+'([^']+)'\s+in\s+the\s+registry\s+with\s+id\s+'(\d+)'`)

func noRepositoryPolicy(message string, from fact.Origin) snapshot.Record {
	match := repositoryInError.FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	return &HeldPolicy{Resource: Resource{ID: RepositoryKey(match[2], match[1]), From: from}}
}

func plannedRepositoryKey(v terraform.Values, name string) string {
	return RepositoryKey(cmp.Or(v.Known("registry_id"), ParseARN(v.Account()+":").AccountID), name)
}

// newRepositorysPolicy says that it has none.
func newRepositorysPolicy(v terraform.Values) pieces {
	return holdersPolicy(v, v.Kind, plannedRepositoryKey(v, v.Named("name")))
}

func repositoryPolicyFromPlan(v terraform.Values) pieces {
	return attachedPolicy(
		v,
		"repository",
		terraform.Repository,
		func(name string) string { return plannedRepositoryKey(v, name) },
	)
}

// saveRepositoryPolicies keeps the whole name in the file's, since team-a/api and team-b/api end alike.
func saveRepositoryPolicies(c snapshot.Cluster, keys []string) string {
	const file = "ecr-get-repository-policy-"
	var lines []string
	for _, key := range xslices.SortedSet(xslices.Remove(keys, "")) {
		account, name, _ := strings.Cut(key, "/")
		if canBeNamed(account) && canBeNamed(name) {
			lines = append(lines, saveInto(c, shell.Quote(file+strings.ReplaceAll(key, "/", "+")),
				shell.Join("ecr", "get-repository-policy", "--registry-id", account, "--repository-name", name))+keepErrors)
		}
	}
	if len(lines) > 0 && len(lines) <= mostKeysInHint {
		return strings.Join(lines, "; ")
	}
	return loop("id", askFor(c, "repositories[].repositoryName", "ecr describe-repositories"),
		saveInto(c, file+`"$(echo "$id" | tr / +)"`, `ecr get-repository-policy --repository-name "$id"`)+keepErrors)
}
