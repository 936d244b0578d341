package aws

import (
	"slices"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// FargateProfiles is the kind of FargateProfile.
var FargateProfiles = define(Type{
	ID: "fargate-profiles", Name: "Fargate profiles", Subject: "fargateprofile", Scope: snapshot.InCluster,
	Commands: slices.Concat(
		once("eks list-fargate-profiles").inCluster(clusterFlag),
		forEach("eks describe-fargate-profile", "--fargate-profile-name").
			from("eks list-fargate-profiles", "fargateProfileNames").inCluster(clusterFlag),
	),
	Terraform: conversions{"aws_eks_fargate_profile": fargateProfileFromPlan},
}, all("fargateProfileNames", listedProfile), object("fargateProfile", fargateProfileFromAPI).decisive("selectors", "subnets"))

// A FargateProfile says which pods EKS runs on Fargate. Its ID is its name.
type FargateProfile struct {
	Resource
	// Cluster is "" if the profile was only listed.
	Cluster   string                 `json:"Cluster"`
	Role      string                 `json:"Role"` // the ARN of its pods' execution role
	Subnets   []string               `json:"Subnets"`
	Selectors []FargateSelector      `json:"Selectors"`
	Status    snapshot.Added[Status] `json:"Status"`
}

// A FargateSelector matches the pods of a namespace that have all its labels. Each part may hold wildcards.
type FargateSelector struct {
	Namespace string            `json:"Namespace"`
	Labels    map[string]string `json:"Labels"`
}

// ClusterName returns Cluster.
func (p *FargateProfile) ClusterName() string { return p.Cluster }

// IsDescribed is false for a profile of which only the name was read. EKS requires a selector.
func (p *FargateProfile) IsDescribed() bool { return len(p.Selectors) > 0 }

// Merge keeps a profile's own reply over its line in the list.
func (p *FargateProfile) Merge(earlier snapshot.Record) snapshot.Record {
	if !p.IsDescribed() {
		return earlier
	}
	return p
}

func listedProfile(name *string, from fact.Origin) *FargateProfile {
	return &FargateProfile{Resource: named(name, nil, from)}
}

func fargateProfileFromAPI(in *ekstypes.FargateProfile, from fact.Origin) *FargateProfile {
	profile := &FargateProfile{
		Resource: named(in.FargateProfileName, in.CreatedAt, from), Cluster: text(in.ClusterName), Subnets: in.Subnets,
		Role: text(in.PodExecutionRoleArn),
		Status: statusOf(in.Status, value(in.Health).Issues, func(i ekstypes.FargateProfileIssue) Issue {
			return newIssue(i.Code, i.Message, i.ResourceIds)
		}),
	}
	profile.Tags = kube.OnlyIgnoreKey(in.Tags)
	for _, selector := range in.Selectors {
		profile.Selectors = append(profile.Selectors, FargateSelector{text(selector.Namespace), selector.Labels})
	}
	return profile
}

func fargateProfileFromPlan(v terraform.Values) pieces {
	profile := &FargateProfile{
		Resource: planned(v, v.Named("fargate_profile_name")),
		Cluster:  v.Cluster(), Subnets: v.IDs("subnet_ids", terraform.Subnet),
	}
	if role := v.ID("pod_execution_role_arn", terraform.Role); role != terraform.AfterApply {
		profile.Role = role
	}
	for _, selector := range v.Blocks("selector") {
		if selector.IsUnknown("namespace") || selector.IsPending("labels") {
			return pieces{v.Unresolved("selector", profile.ID)}
		}
		profile.Selectors = append(profile.Selectors, FargateSelector{selector.Text("namespace"), selector.Pairs("labels")})
	}
	return pieces{v.Whole(profile)}
}
