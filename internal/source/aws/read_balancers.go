package aws

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var elbPageSize = sdk.Int32(400)

const tagBatchSize = 20

func (r *reader) balancerReads() []func(context.Context) {
	return []func(context.Context){r.readClassicBalancers, r.readBalancers}
}

// inVPC filters here what ELB's listings cannot filter.
func inVPC[T any](vpc string, convert conversion[T]) conversion[T] {
	return func(value *T, from fact.Origin) []snapshot.Record {
		return slices.DeleteFunc(convert(value, from), func(record snapshot.Record) bool {
			return record.(interface{ VPCID() string }).VPCID() != vpc
		})
	}
}

func keysOf[T snapshot.Record](records []T) []string {
	keys := make([]string, len(records))
	for i, record := range records {
		keys[i] = record.Key()
	}
	return keys
}

// ours returns the IDs of the balancers that serve the cluster. Health costs a
// request each, so it is not read for the others that share the VPC.
func (r *reader) ours(balancers []*snapshot.Balancer, tags *snapshot.Read) map[string]bool {
	hosts, ids := map[string]bool{}, map[string]bool{}
	reads := r.target.Kubernetes(snapshot.Services, snapshot.Ingresses)
	note := func(addresses []string) {
		for _, address := range addresses {
			hosts[strings.ToLower(address)] = true
		}
	}
	for _, service := range snapshot.RecordsOf[*snapshot.Service](snapshot.Services, reads...) {
		note(service.Addresses)
	}
	for _, ingress := range snapshot.RecordsOf[*snapshot.Ingress](snapshot.Ingresses, reads...) {
		note(ingress.Addresses)
	}
	for _, balancer := range balancers {
		ids[balancer.ID] = hosts[strings.ToLower(balancer.DNSName)]
	}
	for _, tagged := range snapshot.RecordsOf[*snapshot.Resource](snapshot.BalancerTags, tags) {
		ids[tagged.ID] = ids[tagged.ID] || tagged.Tags.Names(r.name)
	}
	return ids
}

func (c *call) keepHealth(id string, records []snapshot.Record) {
	records[0].(*snapshot.Health).ID = id
	c.keep(records)
}

func (r *reader) readClassicBalancers(ctx context.Context) {
	c := r.begin(ctx, snapshot.ClassicBalancers, "elasticloadbalancing:DescribeLoadBalancers").from("elb")
	err := pages(c, elb.NewDescribeLoadBalancersPaginator(r.elb, &elb.DescribeLoadBalancersInput{PageSize: elbPageSize}),
		func(page *elb.DescribeLoadBalancersOutput) []classic.LoadBalancerDescription {
			return page.LoadBalancerDescriptions
		},
		inVPC(r.vpc, convertClassicBalancer))
	balancers := snapshot.RecordsOf[*snapshot.Balancer](c.kind, r.add(c.endList(err)))
	if len(balancers) == 0 {
		return
	}

	tags := r.begin(ctx, snapshot.BalancerTags, "elasticloadbalancing:DescribeTags").from("elb")
	r.add(tags.end(inBatches(tags, keysOf(balancers), tagBatchSize, func(ctx context.Context, names []string) error {
		reply, err := r.elb.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})
		if err == nil {
			keepAll(tags, reply.TagDescriptions, convertClassicTags)
		}
		return err
	})))
	if !r.wants(snapshot.InstanceHealth) {
		return
	}

	ours := r.ours(balancers, tags.read)
	balancers = slices.DeleteFunc(balancers, func(b *snapshot.Balancer) bool { return !ours[b.ID] || len(b.Instances) == 0 })
	health := r.begin(ctx, snapshot.InstanceHealth, "elasticloadbalancing:DescribeInstanceHealth").from("elb")
	r.add(health.end(each(health, keysOf(balancers), func(ctx context.Context, name string) error {
		reply, err := r.elb.DescribeInstanceHealth(ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: &name})
		if err == nil {
			health.keepHealth(name, convertInstanceHealth(&reply.InstanceStates, health.origin()))
		}
		return err
	})))
}

func (r *reader) readBalancers(ctx context.Context) {
	c := r.begin(ctx, snapshot.Balancers, "elasticloadbalancing:DescribeLoadBalancers").from("elbv2")
	err := pages(c, elbv2.NewDescribeLoadBalancersPaginator(r.elbv2, &elbv2.DescribeLoadBalancersInput{PageSize: elbPageSize}),
		func(page *elbv2.DescribeLoadBalancersOutput) []types.LoadBalancer { return page.LoadBalancers },
		inVPC(r.vpc, convertBalancer))
	balancers := snapshot.RecordsOf[*snapshot.Balancer](c.kind, r.add(c.endList(err)))

	var groups []*snapshot.TargetGroup
	if r.wants(snapshot.TargetGroups) {
		c := r.begin(ctx, snapshot.TargetGroups, "elasticloadbalancing:DescribeTargetGroups").from("elbv2")
		err := pages(c, elbv2.NewDescribeTargetGroupsPaginator(r.elbv2, &elbv2.DescribeTargetGroupsInput{PageSize: elbPageSize}),
			func(page *elbv2.DescribeTargetGroupsOutput) []types.TargetGroup { return page.TargetGroups },
			inVPC(r.vpc, convertTargetGroup))
		groups = snapshot.RecordsOf[*snapshot.TargetGroup](c.kind, r.add(c.endList(err)))
		groups = slices.DeleteFunc(groups, func(g *snapshot.TargetGroup) bool { return len(g.Balancers) == 0 })
	}
	if len(balancers) == 0 {
		return
	}

	tags := r.begin(ctx, snapshot.BalancerTags, "elasticloadbalancing:DescribeTags").from("elbv2")
	r.add(tags.end(inBatches(tags, append(keysOf(balancers), keysOf(groups)...), tagBatchSize, func(ctx context.Context, arns []string) error {
		reply, err := r.elbv2.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: arns})
		if err != nil {
			return err
		}
		for _, description := range reply.TagDescriptions {
			tags.keep(convertTagDescription(&tagDescription{TagDescription: description}, tags.origin()))
		}
		return nil
	})))
	if r.wants(snapshot.TargetHealth) {
		r.readTargetHealth(ctx, groups, r.ours(balancers, tags.read))
	}
}

func (r *reader) readTargetHealth(ctx context.Context, groups []*snapshot.TargetGroup, ours map[string]bool) {
	for _, binding := range snapshot.RecordsOf[*snapshot.Binding](snapshot.Bindings, r.target.Kubernetes(snapshot.Bindings)...) {
		ours[binding.TargetGroup] = true
	}
	groups = slices.DeleteFunc(groups, func(g *snapshot.TargetGroup) bool {
		return !ours[g.ID] && !slices.ContainsFunc(g.Balancers, func(arn string) bool { return ours[arn] })
	})
	c := r.begin(ctx, snapshot.TargetHealth, "elasticloadbalancing:DescribeTargetHealth").from("elbv2")
	r.add(c.end(each(c, keysOf(groups), func(ctx context.Context, arn string) error {
		reply, err := r.elbv2.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: &arn})
		if err == nil {
			c.keepHealth(arn, convertTargetHealth(&reply.TargetHealthDescriptions, c.origin()))
		}
		return err
	})))
}
