package aws

import (
	"cmp"
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var groupPageSize = sdk.Int32(100)

// readNodeTemplates reads the cluster's groups, and then each launch template version that they or the fleet's instances use.
func (r *reader) readNodeTemplates(ctx context.Context, f *fleet) {
	if !r.wants(snapshot.LaunchTemplates) || r.name == "" {
		return
	}
	var refs []snapshot.TemplateRef
	var configurations []string
	use := func(ref snapshot.TemplateRef) {
		if ref.Configuration != "" {
			configurations = append(configurations, ref.Configuration)
			return
		}
		if ref.ID != "" {
			ref.Name = "" // the call takes one or the other
		}
		if ref.Version = cmp.Or(ref.Version, "$Default"); !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	for _, group := range r.readScalingGroups(ctx) {
		for _, ref := range group.Templates {
			use(ref)
		}
	}
	f.groups = r.readNodeGroups(ctx)
	for _, group := range f.groups {
		if group.Template != nil {
			use(*group.Template)
		}
	}
	for _, instance := range f.instances {
		if ref := instance.Template(); ref.ID != "" && instance.Pool() == "" {
			use(ref)
		}
	}

	c := r.begin(ctx, snapshot.LaunchTemplates, "ec2:DescribeLaunchTemplateVersions")
	r.add(c.end(each(c, refs, func(ctx context.Context, ref snapshot.TemplateRef) error {
		input := &ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{ref.Version}}
		if ref.ID != "" {
			input.LaunchTemplateId = &ref.ID
		} else {
			input.LaunchTemplateName = &ref.Name
		}
		reply, err := r.ec2.DescribeLaunchTemplateVersions(ctx, input)
		if err == nil {
			keepAll(c, reply.LaunchTemplateVersions, convertLaunchTemplate)
		}
		return err
	})))
	f.templates = slices.Concat(snapshot.RecordsOf[*snapshot.LaunchTemplate](c.kind, c.read), r.readLaunchConfigurations(ctx, distinct(configurations)))
}

func (r *reader) readLaunchConfigurations(ctx context.Context, names []string) []*snapshot.LaunchTemplate {
	if len(names) == 0 {
		return nil
	}
	const mostNames = 50
	c := r.begin(ctx, snapshot.LaunchConfigurations, "autoscaling:DescribeLaunchConfigurations")
	err := each(c, slices.Collect(slices.Chunk(names, mostNames)), func(_ context.Context, batch []string) error {
		input := &autoscaling.DescribeLaunchConfigurationsInput{LaunchConfigurationNames: batch, MaxRecords: groupPageSize}
		return pages(c, autoscaling.NewDescribeLaunchConfigurationsPaginator(r.scaling, input),
			func(page *autoscaling.DescribeLaunchConfigurationsOutput) []scaling.LaunchConfiguration {
				return page.LaunchConfigurations
			},
			convertLaunchConfiguration)
	})
	return snapshot.RecordsOf[*snapshot.LaunchTemplate](c.kind, r.add(c.end(err)))
}

func (r *reader) readScalingGroups(ctx context.Context) []*snapshot.ScalingGroup {
	c := r.begin(ctx, snapshot.ScalingGroups, "autoscaling:DescribeAutoScalingGroups")
	// The tags that can tie a group to a cluster have different keys, which one filter cannot express.
	err := pages(c, autoscaling.NewDescribeAutoScalingGroupsPaginator(r.scaling, &autoscaling.DescribeAutoScalingGroupsInput{MaxRecords: groupPageSize}),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []scaling.AutoScalingGroup {
			return page.AutoScalingGroups
		},
		func(group *scaling.AutoScalingGroup, from fact.Origin) []snapshot.Record {
			return slices.DeleteFunc(convertScalingGroup(group, from), func(record snapshot.Record) bool {
				tags := record.(*snapshot.ScalingGroup).Tags
				return !tags.Names(r.name) && !tags.Has("k8s.io/cluster-autoscaler/"+r.name)
			})
		})
	return snapshot.RecordsOf[*snapshot.ScalingGroup](c.kind, r.add(c.endList(err)))
}

func (r *reader) readNodeGroups(ctx context.Context) []*snapshot.NodeGroup {
	if r.cluster == nil {
		return nil
	}
	list := r.begin(ctx, snapshot.NodeGroups, "eks:ListNodegroups")
	var names []string
	for p := eks.NewListNodegroupsPaginator(r.eks, &eks.ListNodegroupsInput{ClusterName: &r.name, MaxResults: groupPageSize}); p.HasMorePages(); {
		page, err := p.NextPage(ctx)
		if err != nil {
			r.add(list.end(err))
			return nil
		}
		names = append(names, page.Nodegroups...)
	}
	c := r.begin(ctx, snapshot.NodeGroups, "eks:DescribeNodegroup")
	err := each(c, names, func(ctx context.Context, name string) error {
		reply, err := r.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &r.name, NodegroupName: &name})
		if err == nil && reply.Nodegroup != nil {
			c.keep(convertNodeGroup(reply.Nodegroup, c.origin()))
		}
		return err
	})
	return snapshot.RecordsOf[*snapshot.NodeGroup](c.kind, r.add(c.endList(err)))
}
