package aws

import (
	"regexp"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// RepositoryPolicies is the kind of the policies of ECR's repositories. The ID is that of RepositoryKey.
var RepositoryPolicies = define(Type{
	ID: "repository-policies", Name: "repository policies",
	Commands: byKey("ecr get-repository-policy", "--repository-name").
		from("ecr describe-repositories", "repositories[].repositoryName"),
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
