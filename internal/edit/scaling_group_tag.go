package edit

import (
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ScalingGroupTag sets a tag of an Auto Scaling group, which its instances do not get.
var ScalingGroupTag = define(spec{
	ID: "group-tag", Noun: "tag", Targets: targets{aws.ScalingGroups}, IsShared: true,
	Rights: []string{"autoscaling:DescribeAutoScalingGroups", "autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags"},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		tag := fields{
			"ResourceId":        e.Key(),
			"ResourceType":      "auto-scaling-group",
			"Key":               e.Field,
			"Value":             e.New.Text,
			"PropagateAtLaunch": false,
		}
		return c.AWS("autoscaling", "create-or-update-tags", "--tags", shell.JSON([]fields{tag}))
	},
	Apply: func(d *snapshot.Draft, e Edit) {
		if group, ok := aws.ScalingGroups.Edit(d, e.Key()); ok {
			group.Tags = e.New.setIn(group.Tags, e.Field)
		}
	},
	Risk:      always("the autoscaler will then add and remove the group's nodes"),
	Forbidden: marksAsOwned,
})
