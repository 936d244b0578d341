package awsapi

import (
	"context"
	"slices"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const tagBatchSize = 20

func listClassicBalancers(c *call) error {
	p := elb.NewDescribeLoadBalancersPaginator(c.elb, &elb.DescribeLoadBalancersInput{PageSize: elbPageSize})
	return pagesWhere(c, p, func(b *aws.Balancer) bool { return b.VPC == c.vpc })
}

func listBalancers(c *call) error {
	p := elbv2.NewDescribeLoadBalancersPaginator(c.elbv2, &elbv2.DescribeLoadBalancersInput{PageSize: elbPageSize})
	return pagesWhere(c, p, func(b *aws.Balancer) bool { return b.VPC == c.vpc })
}

func listTargetGroups(c *call) error {
	p := elbv2.NewDescribeTargetGroupsPaginator(c.elbv2, &elbv2.DescribeTargetGroupsInput{PageSize: elbPageSize})
	return pagesWhere(c, p, func(g *aws.TargetGroup) bool { return g.VPC == c.vpc })
}

func describeClassicTags(c *call) error {
	names := xslices.Map(aws.ClassicBalancers.ReadIn(c.earlier...), (*aws.Balancer).Key)
	return inBatches(c, names, tagBatchSize, func(ctx context.Context, names []string) error {
		reply, err := c.elb.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})
		if err == nil {
			keepAll(c, reply.TagDescriptions, aws.ClassicTagsFromAPI)
		}
		return err
	})
}

func describeTags(c *call) error {
	arns := xslices.Map(aws.Balancers.ReadIn(c.earlier...), (*aws.Balancer).Key)
	arns = append(arns, xslices.Map(c.attachedGroups(), (*aws.TargetGroup).Key)...)
	return inBatches(c, arns, tagBatchSize, func(ctx context.Context, arns []string) error {
		reply, err := c.elbv2.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: arns})
		if err == nil {
			keepAll(c, reply.TagDescriptions, aws.BalancerTagsFromAPI)
		}
		return err
	})
}

func (c *call) attachedGroups() []*aws.TargetGroup {
	return xslices.Filter(aws.TargetGroups.ReadIn(c.earlier...), func(g *aws.TargetGroup) bool { return len(g.Balancers) > 0 })
}

// ownBalancers returns the ids of those that serve the cluster. Health costs a
// request each, so it is not read for the others that share the VPC.
func (c *call) ownBalancers(balancers []*aws.Balancer) map[string]bool {
	ids := map[string]bool{}
	if len(balancers) == 0 {
		return ids
	}
	hosts := kube.BalancerHosts(c.target.Kubernetes(kube.Services, kube.Ingresses, kube.Gateways))
	for _, balancer := range balancers {
		ids[balancer.ID] = hosts[strings.ToLower(balancer.DNSName)]
	}
	for _, tagged := range aws.BalancerTags.ReadIn(c.earlier...) {
		ids[tagged.ID] = ids[tagged.ID] || tagged.Tags.Names(c.name)
	}
	return ids
}

func describeInstanceHealth(c *call) error {
	balancers := aws.ClassicBalancers.ReadIn(c.earlier...)
	isOwn := c.ownBalancers(balancers)
	balancers = xslices.Filter(balancers, func(b *aws.Balancer) bool { return isOwn[b.ID] && len(b.Instances) > 0 })
	return each(c, balancers, func(ctx context.Context, balancer *aws.Balancer) error {
		reply, err := c.elb.DescribeInstanceHealth(ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: &balancer.ID})
		if err == nil {
			c.keepAs(balancer.ID, c.convert(reply))
		}
		return err
	})
}

// ownGroups returns the target groups in use that serve the cluster.
func (c *call) ownGroups() []*aws.TargetGroup {
	isOwn := c.ownBalancers(aws.Balancers.ReadIn(c.earlier...))
	for _, binding := range kube.Bindings.ReadIn(c.target.Kubernetes(kube.Bindings)...) {
		isOwn[binding.TargetGroup] = true
	}
	return xslices.Filter(c.attachedGroups(), func(g *aws.TargetGroup) bool {
		return isOwn[g.ID] || slices.ContainsFunc(g.Balancers, func(arn string) bool { return isOwn[arn] })
	})
}

func describeTargetHealth(c *call) error {
	return each(c, c.ownGroups(), func(ctx context.Context, group *aws.TargetGroup) error {
		reply, err := c.elbv2.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: &group.ID})
		if err == nil {
			c.keepAs(group.ID, c.convert(reply))
		}
		return err
	})
}
