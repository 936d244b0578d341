package aws

import (
	"cmp"
	"slices"

	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// BalancerTags holds the tags of load balancers and target groups, which take a call of their own.
var BalancerTags = define(Type{
	ID: "balancer-tags", Name: "load balancer tags",
	Commands: slices.Concat(
		forEach("elbv2 describe-tags",
			"--resource-arns").from("elbv2 describe-load-balancers", "LoadBalancers[].LoadBalancerArn"),
		forEach("elb describe-tags", "--load-balancer-names").from("elb describe-load-balancers", classicNames),
	),
}, some("TagDescriptions", savedTagsFromAPI))

// savedTags has the fields of both ELB APIs, whose replies share one key.
type savedTags struct {
	elbtypes.TagDescription
	LoadBalancerName *string
}

func savedTagsFromAPI(in *savedTags, from fact.Origin) *Resource {
	in.ResourceArn = cmp.Or(in.ResourceArn, in.LoadBalancerName)
	return BalancerTagsFromAPI(&in.TagDescription, from)
}

// BalancerTagsFromAPI converts what the API gives.
func BalancerTagsFromAPI(in *elbtypes.TagDescription, from fact.Origin) *Resource {
	tags := convertTags(in.Tags, func(t elbtypes.Tag) (*string, *string) { return t.Key, t.Value })
	return &Resource{ID: text(in.ResourceArn), Tags: tags, From: from}
}

// ClassicTagsFromAPI converts what the API gives.
func ClassicTagsFromAPI(in *classictypes.TagDescription, from fact.Origin) *Resource {
	return &Resource{
		ID: text(in.LoadBalancerName), From: from,
		Tags: convertTags(in.Tags, func(t classictypes.Tag) (*string, *string) { return t.Key, t.Value }),
	}
}

// TagsOf returns the tags of a load balancer or a target group, if they were read.
func TagsOf(s *snapshot.Snapshot, id string) Tags {
	if tagged, ok := BalancerTags.Find(s, id); ok {
		return tagged.Tags
	}
	return nil
}
