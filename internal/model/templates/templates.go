// Package templates says what a cluster's next nodes will be launched with.
package templates

import (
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
	for _, group := range s.NodeGroups.Seen() {
		if group.Template != nil { // without one, its nodes get only EKS's own security group
			all = append(all, ofLaunchTemplate(s, "nodegroup/"+group.ID, *group.Template))
		}
	}
	for _, group := range s.ScalingGroups.Seen() {
		name := group.ID
		if managed := group.Tags["eks:nodegroup-name"]; managed != "" {
			name = managed
		}
		// EKS launches from its own copy of the node group's template, which is not the one to edit.
		if _, described := s.NodeGroups.Find(name); described || !group.Tags.Names(s.Cluster.Name.Value()) {
			continue
		}
		for _, ref := range group.Templates {
			all = append(all, ofLaunchTemplate(s, "nodegroup/"+name, ref))
		}
	}
	for _, class := range s.NodeClasses.Seen() {
		all = append(all, Template{Subject: "ec2nodeclass/" + class.Name, Name: "EC2NodeClass " + class.Name, Groups: ofNodeClass(s, class)})
	}
	return all
})

var versionsByTemplate = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*snapshot.LaunchTemplate {
	return snapshot.GroupBy(s.LaunchTemplates.Seen(), func(t *snapshot.LaunchTemplate) []string { return []string{t.ID, t.Name} })
})

func ofLaunchTemplate(s *snapshot.Snapshot, subject string, ref snapshot.TemplateRef) Template {
	key, flag := ref.ID, "--launch-template-id "
	if key == "" {
		key, flag = ref.Name, "--launch-template-name "
	}
	var found *snapshot.LaunchTemplate
	for _, version := range versionsByTemplate(s)[key] {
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
		gap := s.LaunchTemplates.Gap()
		if !gap.Tried {
			gap = &fact.Gap{Needs: gap.Needs, Get: "aws ec2 describe-launch-template-versions " + flag + key}
		}
		return Template{Subject: subject, Groups: fact.Unknown[[][]string](gap)}
	}
	name := "launch template " + found.Name + ", version " + strconv.FormatInt(found.Version, 10)
	return Template{Subject: subject, Name: name, Groups: fact.Known(found.Groups, found.From)}
}

// ofNodeClass mirrors Karpenter, which attaches every group that any term selects.
func ofNodeClass(s *snapshot.Snapshot, class *snapshot.NodeClass) fact.Fact[[][]string] {
	groups := s.SecurityGroups.In(s.Cluster.VPC.Value())
	if gap := fact.FirstGap(s.SecurityGroups.Unlisted(), s.Cluster.VPC.Gap(), groups.Gap()); gap != nil {
		return fact.Unknown[[][]string](gap)
	}
	var ids []string
	for _, group := range groups.Value() {
		if slices.ContainsFunc(class.GroupTerms, func(term snapshot.SelectorTerm) bool { return selects(term, group) }) {
			ids = append(ids, group.ID)
		}
	}
	return fact.Known([][]string{ids}, class.From)
}

func selects(term snapshot.SelectorTerm, group *snapshot.SecurityGroup) bool {
	switch {
	case term.ID != "":
		return term.ID == group.ID
	case term.Name != "":
		return snapshot.MatchesFilter(term.Name, group.Name)
	}
	for key, pattern := range term.Tags {
		if value, has := group.Tags[key]; !has || !snapshot.MatchesFilter(pattern, value) {
			return false
		}
	}
	return len(term.Tags) > 0
}
