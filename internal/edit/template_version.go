package edit

import (
	"regexp"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	// Latest asks EC2 for the newest version of a launch template.
	Latest = "$Latest"
	// NewVersion stands for the one that a UserData edit makes. Its number is not known ahead, since EC2 never uses one again.
	NewVersion = "the new one"
)

// DefaultVersion makes the new version of a launch template its default.
var DefaultVersion = define(spec{
	ID: "default-version", Noun: "default version", Targets: targets{aws.LaunchTemplates},
	Rights: []string{"ec2:DescribeLaunchTemplateVersions", "ec2:ModifyLaunchTemplate"},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		modify := c.AWS("ec2", "modify-launch-template", "--launch-template-id", e.Key())
		return shell.Format("%s --default-version %s", modify, NewestVersion(c, e.Key()))
	},
	Apply: func(d *snapshot.Draft, e Edit) {
		for _, number := range []string{e.Old.Text, versionAfter(e)} {
			if version, ok := aws.LaunchTemplates.Edit(d, e.Key()+":"+number); ok {
				version.Default = number != e.Old.Text
			}
		}
	},
	Risk:   always("whatever uses the template's default version gets the new one"),
	Record: func(e Edit) (snapshot.Kind, string) { return aws.LaunchTemplates, e.Key() + ":" + e.Old.Text },
})

// GroupVersion points an Auto Scaling group at the new version of the template in its Field.
var GroupVersion = define(spec{
	ID:      "group-version",
	Noun:    "version of template",
	Targets: targets{aws.ScalingGroups},
	Rights: []string{
		"autoscaling:DescribeAutoScalingGroups",
		"autoscaling:UpdateAutoScalingGroup",
		"ec2:DescribeLaunchTemplateVersions",
	},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		update := c.AWS("autoscaling", "update-auto-scaling-group", "--auto-scaling-group-name", e.Key())
		return shell.Format("%s --launch-template %s%s", update, shell.New("LaunchTemplateId="+e.Field+",Version="),
			NewestVersion(c, e.Field))
	},
	Apply: func(d *snapshot.Draft, e Edit) {
		if group, ok := aws.ScalingGroups.Edit(d, e.Key()); ok {
			group.Templates = []aws.TemplateRef{{ID: e.Field, Version: versionAfter(e)}}
		}
	},
	Risk: always("the group's next nodes boot with other user data"),
})

// versionAfter returns the number that a trial gives the new version.
func versionAfter(e Edit) string {
	old, _ := strconv.Atoi(e.Old.Text) // the check wrote it
	return strconv.Itoa(old + 1)
}

var notInVariable = regexp.MustCompile(`[^A-Za-z0-9]`)

func versionVariable(template string) shell.Command {
	return shell.New("version_" + notInVariable.ReplaceAllString(template, "_"))
}

// NewestVersion returns a shell word that gives the number of the launch template version which an earlier command
// has made. In another shell it asks EC2, whose answer can lag.
func NewestVersion(c snapshot.Cluster, template string) shell.Command {
	ask := c.AWS("ec2", "describe-launch-template-versions", "--launch-template-id", template, "--versions", Latest,
		"--query", "LaunchTemplateVersions[0].VersionNumber", "--output", "text")
	return shell.Format(`"${%s:-$(%s)}"`, versionVariable(template), ask)
}
