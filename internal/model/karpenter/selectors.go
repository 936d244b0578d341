// Package karpenter mirrors what Karpenter selects and launches. The rules are those of pkg/controllers/provisioning/scheduling
// in kubernetes-sigs/karpenter, and of pkg/providers in aws/karpenter-provider-aws.
package karpenter

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Selection is the subnets or the security groups of a class.
type Selection struct {
	// Picked is empty if nothing is selected.
	Picked []Pick
	// Reported is set if Karpenter says so itself. Otherwise the terms were tried on a list.
	Reported bool
}

// A Pick is one subnet or security group.
type Pick struct {
	kube.Selected
	// VPC is absent if a live list of the cluster's VPC lacks it.
	VPC fact.Fact[string]
}

// Subnets returns the subnets that a class selects.
var Subnets = snapshot.DeriveBy(func(s *snapshot.Snapshot, class kube.SelectingClass) fact.Fact[Selection] {
	return fact.Then(class.Selects(), func(own kube.Selectors) fact.Fact[Selection] { return SubnetsBy(s, class, own) })
})

// Groups returns the security groups that a class selects.
var Groups = snapshot.DeriveBy(func(s *snapshot.Snapshot, class kube.SelectingClass) fact.Fact[Selection] {
	return fact.Then(class.Selects(), func(own kube.Selectors) fact.Fact[Selection] { return GroupsBy(s, class, own) })
})

// SubnetsBy returns the subnets that some selectors of a class select.
func SubnetsBy(s *snapshot.Snapshot, class kube.SelectingClass, own kube.Selectors) fact.Fact[Selection] {
	describe := func(subnet *aws.Subnet) candidate { return candidate{Resource: &subnet.Resource, zone: subnet.Zone} }
	status := report{class.Metadata(), own.HasStatus, own.Subnets, own.NoSubnets}
	return selection(s, aws.Subnets, status, own.SubnetTerms, describe)
}

// GroupsBy returns the security groups that some selectors of a class select.
func GroupsBy(s *snapshot.Snapshot, class kube.SelectingClass, own kube.Selectors) fact.Fact[Selection] {
	describe := func(group *aws.SecurityGroup) candidate {
		return candidate{Resource: &group.Resource, name: group.Name}
	}
	status := report{class.Metadata(), own.HasStatus, own.Groups, own.NoGroups}
	return selection(s, aws.SecurityGroups, status, own.GroupTerms, describe)
}

type candidate struct {
	*aws.Resource
	name, zone string
}

// A report is what a class's status says of one selector.
type report struct {
	class    *kube.Meta
	exists   bool
	selected []kube.Selected
	none     bool
}

// selection prefers the status. An empty one proves nothing by itself: Karpenter may not have got that far.
func selection[T snapshot.Record](
	s *snapshot.Snapshot,
	kind *snapshot.KindOf[T],
	status report,
	terms []kube.SelectorTerm,
	describe func(T) candidate,
) fact.Fact[Selection] {
	list := kind.In(s, s.VPC.Or(""))
	listGap := fact.FirstGap(kind.Unlisted(s), s.VPC.Gap(), list.Gap())
	vpcOf := func(id string) fact.Fact[string] {
		if row, ok := kind.Find(s, id); ok && describe(row).VPC != "" {
			return fact.Known(describe(row).VPC, describe(row).From)
		}
		if listGap == nil && list.From().Live {
			return fact.Absent[string](list.From())
		}
		return fact.Unknown[string](fact.FirstGap(listGap, kind.GapForMore(s)))
	}

	var found Selection
	found.Reported = status.exists && (len(status.selected) > 0 || status.none)
	if found.Reported {
		for _, selected := range status.selected {
			found.Picked = append(found.Picked, Pick{selected, vpcOf(selected.ID)})
		}
		return fact.Known(found, status.class.From)
	}
	listGap = fact.FirstGap(listGap, aws.TagsGap(s, kube.TagsIn(terms)...), status.class.UnfilledIn(terms))
	for _, term := range terms {
		if term.ID != "" {
			listGap = fact.FirstGap(listGap, vpcOf(term.ID).Gap())
		}
	}
	if listGap != nil {
		return fact.Unknown[Selection](listGap)
	}
	for _, row := range kind.Seen(s) {
		if c := describe(row); slices.ContainsFunc(terms, func(term kube.SelectorTerm) bool {
			return aws.TermSelects(term, c.Resource, c.name)
		}) {
			found.Picked = append(found.Picked, Pick{kube.Selected{ID: c.ID, Zone: c.zone}, vpcOf(c.ID)})
		}
	}
	return fact.Known(found, list.From())
}
