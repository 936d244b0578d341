package calls

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/autoscaler"
	"github.com/kubeseam/kubeseam/internal/model/iam"
)

// The calls are those of cluster-autoscaler/cloudprovider/aws.
var clusterAutoscaler = &component{
	software: kube.Autoscaler, name: "the cluster autoscaler", newest: [2]int{1, 36}, needs: ofAutoscaler,
	harm: "Groups do not grow for pods that wait, or do not shrink.",
}

func ofAutoscaler(l list, in *installation) {
	s := l.s
	l = l.when(fact.Map(in.setting("cloud-provider", ""), func(provider string) bool { return provider == "aws" }))
	unread, hasGroup := autoscaler.Unread(s), false
	in.unlisted(unread)
	for _, g := range autoscaler.Groups(s) {
		manages := fact.Map(g.Discovery, func(d autoscaler.Discovery) bool { return d.Found && d.By == in.Controller })
		hasGroup = hasGroup || manages.Is(true)
		own := l.when(manages)
		own.on(l.resource("autoscaling", "autoScalingGroup:"+iam.Some+":autoScalingGroupName/"+g.ID, tags{}),
			"autoscaling:SetDesiredCapacity TerminateInstanceInAutoScalingGroup")
		// Without a node to copy, it works out what the next one would be like.
		empty := own.only(g.Size.Min == 0).because("minimum size of group "+g.Name, "0", g.From)
		isConfigured := slices.ContainsFunc(g.Templates, func(t aws.TemplateRef) bool { return t.Configuration != "" })
		empty.only(isConfigured).anywhere("autoscaling:DescribeLaunchConfigurations")
		empty.only(!isConfigured).anywhere("ec2:DescribeLaunchTemplateVersions")
		empty.only(g.Managed).when(in.since(1, 23)).optional().
			on(l.resource("eks", "nodegroup/"+s.Name.Or(iam.Some)+"/"+g.Name+"/"+iam.Some, tags{}), "eks:DescribeNodegroup")
	}
	l = l.working(exists(hasGroup, unread))
	l.anywhere("autoscaling:DescribeAutoScalingGroups")
	l.when(in.before(1, 25)).anywhere("autoscaling:DescribeTags")
	l.optional().when(in.since(1, 24)).anywhere("autoscaling:DescribeScalingActivities")
	l.optional().when(in.since(1, 23)).anywhere("ec2:DescribeInstanceTypes")
}
