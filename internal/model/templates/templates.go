// Package templates says what a cluster's next nodes will be launched with.
package templates

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Template is what one group of nodes is launched from.
type Template struct {
	// Subject is the node group, Auto Scaling group or EC2NodeClass.
	Subject string
	// Name is the thing to edit, such as "launch template workers, version 3".
	Name string
	// Groups holds the security groups of each network interface, the primary one first.
	Groups fact.Fact[[][]string]
}

// All returns the templates that the snapshot shows for the cluster.
var All = snapshot.Derive(func(s *snapshot.Snapshot) []Template {
	var all []Template
	for _, group := range snapshot.NodeGroupsOf(s).Seen() {
		if group.Template != nil { // without one, its nodes get only EKS's own security group
			all = append(all, ofLaunchTemplate(s, "nodegroup/"+group.ID, *group.Template))
		}
	}
	for _, group := range snapshot.ScalingGroupsOf(s).Seen() {
		name := group.ID
		if managed := group.Tags["eks:nodegroup-name"]; managed != "" {
			name = managed
		}
		// EKS launches from its own copy of the node group's template, which is not the one to edit.
		if _, described := snapshot.NodeGroupsOf(s).Find(name); described || !group.Tags.Names(s.Cluster.Name.Value()) {
			continue
		}
		for _, ref := range group.Templates {
			all = append(all, ofLaunchTemplate(s, "nodegroup/"+name, ref))
		}
	}
	for _, class := range snapshot.NodeClassesOf(s).Seen() {
		all = append(all, Template{Subject: "ec2nodeclass/" + class.Name, Name: "EC2NodeClass " + class.Name, Groups: ofNodeClass(s, class)})
	}
	return all
})

var versionsByTemplate = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*snapshot.LaunchTemplate {
	return snapshot.GroupBy(snapshot.LaunchTemplatesOf(s).Seen(), func(t *snapshot.LaunchTemplate) []string { return []string{t.ID, t.Name} })
})

// Versions returns those that were read of the launch template with the id or name.
func Versions(s *snapshot.Snapshot, template string) []*snapshot.LaunchTemplate {
	return versionsByTemplate(s)[template]
}

// Name returns how findings speak of a version.
func Name(t *snapshot.LaunchTemplate) string {
	if t.IsConfiguration {
		return "launch configuration " + t.Name
	}
	return "launch template " + t.Name + ", version " + strconv.FormatInt(t.Version, 10)
}

func ofLaunchTemplate(s *snapshot.Snapshot, subject string, ref snapshot.TemplateRef) Template {
	found := Version(s, ref)
	if !found.IsKnown() {
		return Template{Subject: subject, Groups: fact.Unknown[[][]string](found.Gap())}
	}
	if slices.Contains(slices.Concat(found.Value().Groups...), snapshot.AfterApply) {
		gap := &fact.Gap{Needs: "the security groups of " + Name(found.Value()) + ", which are known only after apply", Get: "apply what they depend on first, and plan again"}
		return Template{Subject: subject, Name: Name(found.Value()), Groups: fact.Unknown[[][]string](gap)}
	}
	return Template{Subject: subject, Name: Name(found.Value()), Groups: fact.Known(found.Value().Groups, found.From())}
}

// Version returns the one that a reference means.
func Version(s *snapshot.Snapshot, ref snapshot.TemplateRef) fact.Fact[*snapshot.LaunchTemplate] {
	if ref.Configuration != "" {
		return snapshot.LaunchConfigurationsOf(s).Require(ref.Configuration)
	}
	key := cmp.Or(ref.ID, ref.Name)
	var found *snapshot.LaunchTemplate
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
		return fact.Unknown[*snapshot.LaunchTemplate](snapshot.LaunchTemplatesOf(s).GapFor(key))
	}
	return fact.Known(found, found.From)
}

// ofNodeClass mirrors Karpenter, which attaches every group that any term selects.
func ofNodeClass(s *snapshot.Snapshot, class *snapshot.NodeClass) fact.Fact[[][]string] {
	groups := snapshot.SecurityGroupsOf(s).In(s.Cluster.VPC.Value())
	termsGap := fact.FirstGap(s.TagsGap(snapshot.TagsIn(class.GroupTerms)...), class.UnfilledIn(class.GroupTerms))
	if gap := fact.FirstGap(snapshot.SecurityGroupsOf(s).Unlisted(), s.Cluster.VPC.Gap(), groups.Gap(), termsGap); gap != nil {
		return fact.Unknown[[][]string](gap)
	}
	var ids []string
	for _, group := range groups.Value() {
		if slices.ContainsFunc(class.GroupTerms, func(term snapshot.SelectorTerm) bool { return term.Selects(&group.Resource, group.Name) }) {
			ids = append(ids, group.ID)
		}
	}
	return fact.Known([][]string{ids}, class.From)
}

// RefsOf returns the launch templates of the node group or Auto Scaling group with the name.
func RefsOf(s *snapshot.Snapshot, name string) []snapshot.TemplateRef {
	if group, ok := snapshot.NodeGroupsOf(s).Find(name); ok && group.Template != nil {
		return []snapshot.TemplateRef{*group.Template}
	}
	if group, ok := snapshot.ScalingGroupsOf(s).Find(name); ok {
		return group.Templates
	}
	return nil
}

// TypesOf returns the instance types that the group with the name launches.
func TypesOf(s *snapshot.Snapshot, name string) []string {
	if group, ok := snapshot.NodeGroupsOf(s).Find(name); ok && len(group.Types) > 0 {
		return group.Types
	}
	if group, ok := snapshot.ScalingGroupsOf(s).Find(name); ok && len(group.Types) > 0 {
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
