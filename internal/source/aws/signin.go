package aws

import (
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	iam "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func convertCaller(in *sts.GetCallerIdentityOutput, from fact.Origin) []snapshot.Record {
	return one(&snapshot.Caller{ARN: text(in.Arn), From: from})
}

func roleOf(in *iam.Role, from fact.Origin) *snapshot.Role {
	return &snapshot.Role{Resource: snapshot.Resource{ID: text(in.RoleName), Created: sdk.ToTime(in.CreateDate), From: from}, ARN: text(in.Arn), Trust: ConvertPolicy(text(in.AssumeRolePolicyDocument))}
}

func convertRole(in *iam.Role, from fact.Origin) []snapshot.Record { return one(roleOf(in, from)) }

func convertInstanceProfile(in *iam.InstanceProfile, from fact.Origin) []snapshot.Record {
	profile := &snapshot.InstanceProfile{Resource: snapshot.Resource{ID: text(in.InstanceProfileName), From: from}, ARN: text(in.Arn)}
	if len(in.Roles) > 0 {
		profile.Role = roleOf(&in.Roles[0], from)
	}
	return one(profile)
}

func convertPrincipal(arn *string, from fact.Origin) []snapshot.Record {
	return one(&snapshot.Principal{Resource: snapshot.Resource{ID: *arn, From: from}})
}

func convertAccessEntry(in *ekstypes.AccessEntry, from fact.Origin) []snapshot.Record {
	return one(&snapshot.AccessEntry{
		Resource: snapshot.Resource{ID: text(in.PrincipalArn), Created: sdk.ToTime(in.CreatedAt), From: from},
		Cluster:  text(in.ClusterName), Type: strings.ToUpper(text(in.Type)), Username: text(in.Username), Groups: in.KubernetesGroups,
	})
}

func convertAccessPolicies(in *eks.ListAssociatedAccessPoliciesOutput, from fact.Origin) []snapshot.Record {
	policies := &snapshot.EntryPolicies{
		Resource: snapshot.Resource{ID: text(in.PrincipalArn), From: from}, Cluster: text(in.ClusterName), Partial: text(in.NextToken) != "",
	}
	for _, policy := range in.AssociatedAccessPolicies {
		if policy.AccessScope != nil && policy.AccessScope.Type == ekstypes.AccessScopeTypeCluster {
			policies.ClusterWide = append(policies.ClusterWide, snapshot.NameInARN(text(policy.PolicyArn)))
		}
	}
	return one(policies)
}
