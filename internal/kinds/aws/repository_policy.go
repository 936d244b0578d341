package aws

import (
	"github.com/kubeseam/kubeseam/internal/fact"
)

// RepositoryPolicies is the kind of the policies of ECR's repositories. The ID is that of RepositoryKey.
var RepositoryPolicies = define(Type{
	ID: "repository-policies", Name: "repository policies",
	Commands: byKey("ecr get-repository-policy", "--repository-name").
		from("ecr describe-repositories", "repositories[].repositoryName"),
}, object("policyText", repositoryPolicyFromAPI).flat())

// RepositoryKey returns the key of a repository's policy. A reply does not tell its region.
func RepositoryKey(account, name string) string { return account + "/" + name }

type repositoryPolicyReply struct{ RegistryID, RepositoryName, PolicyText string }

func repositoryPolicyFromAPI(in *repositoryPolicyReply, from fact.Origin) *HeldPolicy {
	if in.RepositoryName == "" {
		return nil
	}
	return &HeldPolicy{Resource{ID: RepositoryKey(in.RegistryID, in.RepositoryName), From: from}, ParsePolicy(in.PolicyText)}
}
