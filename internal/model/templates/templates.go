// Package templates says what a cluster's next nodes will be launched with.
package templates

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{aws.LaunchTemplates, aws.ScalingGroups, aws.NodeGroups, kube.NodeClasses}

// A Template is what one group of nodes is launched from.
type Template struct {
	// Subject is the node group, Auto Scaling group or EC2NodeClass.
	Subject subject.Ref
	// Source is the launch template. It is zero for an EC2NodeClass.
	Source subject.Ref
	// Name is the thing to edit, such as "launch template workers, version 3".
	Name string
	// Groups holds the security groups of each network interface, the primary one first.
	Groups fact.Fact[[][]string]
}

// All returns the templates that the snapshot shows for the cluster.
var All = snapshot.Derive(func(s *snapshot.Snapshot) []Template {
	var all []Template
	for _, group := range aws.NodeGroups.Seen(s) {
		if group.Template != nil { // without one, its nodes get only EKS's own security group
			all = append(all, ofLaunchTemplate(s, aws.NodeGroups.Ref(group.ID), *group.Template))
		}
	}
	for _, group := range aws.OwnScalingGroups(s) {
		for _, ref := range group.Templates {
			all = append(all, ofLaunchTemplate(s, aws.NodeGroups.Ref(group.GroupName()), ref))
		}
	}
	for _, class := range kube.NodeClasses.Seen(s) {
		all = append(all, Template{
			Subject: kube.NodeClasses.Ref(class.Name), Name: "EC2NodeClass " + class.Name, Groups: ofNodeClass(s, class),
		})
	}
	return all
})

var versionsByTemplate = snapshot.IndexEach(aws.LaunchTemplates.Seen, func(t *aws.LaunchTemplate) []string {
	return []string{t.ID, t.Name}
})

// Versions returns those that were read of the launch template with the id or name.
func Versions(s *snapshot.Snapshot, template string) []*aws.LaunchTemplate {
	return versionsByTemplate(s, template)
}

// Name returns how findings speak of a version.
func Name(t *aws.LaunchTemplate) string {
	if t.IsConfiguration {
		return "launch configuration " + t.Name
	}
	return "launch template " + t.Name + ", version " + strconv.FormatInt(t.Version, 10)
}

func ofLaunchTemplate(s *snapshot.Snapshot, group subject.Ref, ref aws.TemplateRef) Template {
	template, gap := Version(s, ref).Unpack()
	if gap != nil {
		return Template{Subject: group, Groups: fact.Unknown[[][]string](gap)}
	}
	if slices.Contains(slices.Concat(template.Groups...), terraform.AfterApply) {
		gap := fact.Need("the security groups of "+Name(template)+", which are known only after apply",
			"apply what they depend on first, and plan again")
		return Template{Subject: group, Name: Name(template), Groups: fact.Unknown[[][]string](gap)}
	}
	return Template{
		Subject: group,
		Source:  aws.LaunchTemplates.Ref(template.ID),
		Name:    Name(template),
		Groups:  fact.Known(template.Groups, template.From),
	}
}

// Version returns the one that a reference means.
func Version(s *snapshot.Snapshot, ref aws.TemplateRef) fact.Fact[*aws.LaunchTemplate] {
	if ref.Configuration != "" {
		return aws.LaunchConfigurations.Require(s, ref.Configuration)
	}
	key := cmp.Or(ref.ID, ref.Name)
	var found *aws.LaunchTemplate
	for _, version := range Versions(s, key) {
		switch ref.Version {
		case "$Latest":
			if found == nil || version.Version > found.Version {
				found = version
			}
		case "$Default", "":
			if version.Default {
				found = version
			}
		case strconv.FormatInt(version.Version, 10):
			found = version
		}
	}
	if found == nil {
		return fact.Unknown[*aws.LaunchTemplate](aws.LaunchTemplates.GapFor(s, key))
	}
	return fact.Known(found, found.From)
}

// ofNodeClass mirrors Karpenter, which attaches every group that any term selects.
func ofNodeClass(s *snapshot.Snapshot, class *kube.NodeClass) fact.Fact[[][]string] {
	groups, gap := fact.Then(s.VPC, func(vpc string) fact.Fact[[]*aws.SecurityGroup] { return aws.SecurityGroups.In(s, vpc) }).
		Unpack()
	termsGap := fact.FirstGap(aws.TagsGap(s, kube.TagsIn(class.GroupTerms)...), class.UnfilledIn(class.GroupTerms))
	if gap := fact.FirstGap(aws.SecurityGroups.Unlisted(s), gap, termsGap); gap != nil {
		return fact.Unknown[[][]string](gap)
	}
	var ids []string
	for _, group := range groups {
		if slices.ContainsFunc(class.GroupTerms, func(term kube.SelectorTerm) bool {
			return aws.TermSelects(term, &group.Resource, group.Name)
		}) {
			ids = append(ids, group.ID)
		}
	}
	return fact.Known([][]string{ids}, class.From)
}

// RefsOf returns the launch templates of the node group or Auto Scaling group with the name.
func RefsOf(s *snapshot.Snapshot, name string) []aws.TemplateRef {
	if group, ok := aws.NodeGroups.Find(s, name); ok && group.Template != nil {
		return []aws.TemplateRef{*group.Template}
	}
	if group, ok := aws.ScalingGroups.Find(s, name); ok {
		return group.Templates
	}
	return nil
}

// TypesOf returns the instance types that the group with the name launches.
func TypesOf(s *snapshot.Snapshot, name string) []string {
	if group, ok := aws.NodeGroups.Find(s, name); ok && len(group.Types) > 0 {
		return group.Types
	}
	if group, ok := aws.ScalingGroups.Find(s, name); ok && len(group.Types) > 0 {
		return group.Types
	}
	var types []string
	for _, ref := range RefsOf(s, name) {
		if template, ok := Version(s, ref).Get(); ok && template.Type != "" {
			types = append(types, template.Type)
		}
	}
	return types
}
