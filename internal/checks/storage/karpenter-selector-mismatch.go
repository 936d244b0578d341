package storage

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed karpenter-selector-mismatch.md
var selectorMismatchPage string

var selectorMismatch = &check.Check{
	Name:     "karpenter-selector-mismatch",
	Topic:    topic,
	Title:    "An EC2NodeClass in use selects no subnet or security group, or ones in another VPC",
	Severity: check.Error,
	Needs:    []snapshot.Kind{kube.NodeClasses, kube.NodePools, aws.SecurityGroups},
	Lines: []check.Line{
		check.Explains("SubnetSelector did not match any Subnets"),
		check.Explains("SecurityGroupSelector did not match any SecurityGroups"),
		check.Explains("no subnets matched selector", "no subnets (?:matched selector|exist given constraints|found)"),
		check.Explains("no security groups exist given constraints"),
		check.Explains("Security group sg-0123456789abcdef0 and subnet subnet-0123456789abcdef0 belong to different networks.", "belong to different networks"),
		check.Explains("ignoring nodepool, not ready", "ignoring nodepool, not ready", "NodeClassNotReady"),
	},
	Terraform: []check.Setting{
		{
			Types:    "aws_subnet aws_security_group aws_ec2_tag",
			Advice:   `keep in tags what the EC2NodeClass selects by.`,
			InModule: `put what the EC2NodeClass selects by in node_security_group_tags.`,
		},
	},
	Page: selectorMismatchPage,
	Run:  checkSelectors,
}

// A selector is one of the two of an EC2NodeClass.
type selector struct {
	class       *kube.NodeClass
	noun, field string
	terms       []kube.SelectorTerm
	selection   fact.Fact[karpenter.Selection]
}

func checkSelectors(p *check.Pass) {
	s := p.Snapshot
	if !karpenter.Installed(s).IsAbsent() {
		p.DrawsOn(kube.NodeClasses.Of(s).Unlisted())
	}
	users := map[string][]string{}
	for _, pool := range kube.NodePools.Of(s).Seen() {
		if !karpenter.IsAutoMode(pool) && !pool.Deleting {
			users[pool.Class] = append(users[pool.Class], "nodepool/"+pool.Name)
		}
	}
	for _, class := range kube.NodeClasses.Of(s).Seen() {
		subjects := append([]string{"ec2nodeclass/" + class.Name}, users[class.Name]...)
		var unused *fact.Gap
		if len(users[class.Name]) == 0 {
			if unused = kube.NodePools.Of(s).Unlisted(); unused == nil {
				p.OK()
				continue
			}
		}
		for _, sel := range []selector{
			{class, "subnet", "subnetSelectorTerms", class.SubnetTerms, karpenter.Subnets(s, class)},
			{class, "security group", "securityGroupSelectorTerms", class.GroupTerms, karpenter.Groups(s, class)},
		} {
			switch fault := sel.judge(p); {
			case fault.IsAbsent():
				p.OK()
			case !p.Lacks(subjects, fault.Gap(), unused):
				f := fault.Value()
				f.Cause, f.Subjects = class.Name+"/"+sel.field, subjects
				p.Fail(f)
			}
		}
	}
}

// judge returns what is wrong with the selector. It is absent if nothing is.
func (sel selector) judge(p *check.Pass) fact.Fact[check.Fault] {
	selection, known := sel.selection.Get()
	if !known {
		return fact.Unknown[check.Fault](sel.selection.Gap())
	}
	if len(selection.Picked) == 0 {
		return sel.emptyFault(p)
	}
	vpc := p.Snapshot.Cluster.VPC
	gap := vpc.Gap()
	var foreign []karpenter.Pick
	for _, pick := range selection.Picked {
		if gap = fact.FirstGap(gap, pick.VPC.Gap()); vpc.IsKnown() && pick.VPC.Gap() == nil && pick.VPC.Value() != vpc.Value() {
			foreign = append(foreign, pick)
		}
	}
	switch {
	case len(foreign) > 0:
		return fact.Known(sel.foreignFault(p, foreign), sel.class.From)
	case gap != nil:
		return fact.Unknown[check.Fault](gap)
	}
	return fact.Absent[check.Fault](sel.class.From)
}

func (sel selector) evidence() fact.Evidence {
	var terms []string
	for _, term := range sel.terms {
		terms = append(terms, cmp.Or(term.ID, term.Name, labels.Set(term.Tags).String()))
	}
	return fact.Shows(sel.field+" of "+sel.class.Name, cmp.Or(strings.Join(terms, ", or "), "none"), sel.class.From)
}

func (sel selector) emptyFault(p *check.Pass) fact.Fact[check.Fault] {
	matched := fact.Shows(sel.noun+"s in its status", "none", sel.class.From)
	if !sel.selection.Value().Reported {
		// An unrendered template or a blanked name matches nothing either.
		if gap := redact.Gap("a selector of EC2NodeClass "+sel.class.Name, strings.ReplaceAll(sel.evidence().Value, "*", "")); gap != nil {
			return fact.Unknown[check.Fault](gap)
		}
		matched = fact.Lacks(sel.noun+"s that match", "none", sel.selection.From())
	}
	inUse := sel.usedByNodes(p.Snapshot)
	fault := check.Fault{
		Summary:  "Karpenter launches no node from EC2NodeClass " + sel.class.Name + ": it selects no " + sel.noun + ".",
		Evidence: []fact.Evidence{sel.evidence(), matched},
		Why:      "A term matches only what has all of its tags, with the same values in the same case. The class is then not ready, and its NodePools are passed over.",
		Remedy:   []check.Step{check.Do("Correct " + sel.field + ", or tag each " + sel.noun + " that nodes are to use so that a term matches.")},
	}
	if len(inUse) > 0 {
		var terms []map[string]string
		for _, id := range inUse {
			terms = append(terms, map[string]string{"id": id})
		}
		fault.Remedy = append(fault.Remedy, check.Do("Until then, select what the cluster's nodes use now:", sel.patch(p, terms)))
	}
	return fact.Known(fault, sel.class.From)
}

func (sel selector) patch(p *check.Pass, terms []map[string]string) string {
	return p.Kubectl("", "patch", "ec2nodeclass", sel.class.Name, "--type", "merge", "-p", asJSON(map[string]any{"spec": map[string]any{sel.field: terms}}))
}

// usedByNodes returns the subnets or security groups of the instances that the class launched.
func (sel selector) usedByNodes(s *snapshot.Snapshot) []string {
	ids := map[string]bool{}
	for _, node := range kube.Nodes.Of(s).Seen() {
		instance, read := aws.Instances.Of(s).Find(node.InstanceID())
		pool, launched := kube.NodePools.Of(s).Find(karpenter.PoolOf(node))
		if !read || !launched || pool.Class != sel.class.Name {
			continue
		}
		used := instance.Groups
		if sel.noun == "subnet" {
			used = []string{instance.Subnet}
		}
		for _, id := range used {
			ids[id] = true
		}
	}
	delete(ids, "")
	return slices.Sorted(maps.Keys(ids))
}

func (sel selector) foreignFault(p *check.Pass, foreign []karpenter.Pick) check.Fault {
	vpc := p.Snapshot.Cluster.VPC
	fault := check.Fault{
		Summary:  "Launches from EC2NodeClass " + sel.class.Name + " fail: it selects a " + sel.noun + " outside the cluster's VPC.",
		Evidence: []fact.Evidence{sel.evidence(), fact.Shows("the cluster's VPC", vpc.Value(), vpc.From())},
		Why:      "A selector searches the whole region, and EC2 refuses an instance whose subnet and security groups are not all in one VPC.",
		Remedy:   []check.Step{check.Do("Narrow " + sel.field + " to the cluster's VPC, or take the tag off what is elsewhere, if no other cluster relies on it.")},
	}
	for _, pick := range foreign {
		fault.Evidence = append(fault.Evidence, fact.Shows("VPC of "+pick.ID, cmp.Or(pick.VPC.Value(), "not the cluster's"), pick.VPC.From()))
	}
	var terms []map[string]string
	for _, pick := range sel.selection.Value().Picked {
		if pick.VPC.Value() == vpc.Value() {
			terms = append(terms, map[string]string{"id": pick.ID})
		}
	}
	if len(terms) > 0 {
		fault.Remedy = append(fault.Remedy, check.Do("To select the right ones by id:", sel.patch(p, terms)))
	}
	return fault
}
