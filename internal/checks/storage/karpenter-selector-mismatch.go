package storage

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var selectorMismatch = &check.Check{
	Name:       "karpenter-selector-mismatch",
	Title:      "A node class in use selects no subnet or security group, or ones in another VPC",
	Severity:   check.Error,
	Needs:      karpenter.Needs,
	Hops:       hop.NodeClass,
	AffectedBy: []edit.Kind{edit.SubnetTag, edit.SecurityGroupTag},
	Lines: check.Explains("SubnetSelector did not match any Subnets").
		Or("SecurityGroupSelector did not match any SecurityGroups").
		Or("no subnets matched selector", "no subnets (?:matched selector|exist given constraints|found)").
		Or("no security groups exist given constraints").
		Or("Security group sg-0123456789abcdef0 and subnet subnet-0123456789abcdef0 belong to different networks.", "belong to different networks").
		Or("ignoring nodepool, not ready", "ignoring nodepool, not ready", "NodeClassNotReady"),
	Terraform: check.InTerraform(`keep in tags what the node class selects by.`, "aws_subnet", "aws_security_group", "aws_ec2_tag").
		InModule(`put what the node class selects by in node_security_group_tags.`),
	Run: check.Each(nodeClasses, judgeSelectors),
}

// A selector is one of a class, for subnets or for security groups.
type selector struct {
	class       kube.SelectingClass
	noun, field string
	terms       []kube.SelectorTerm
	selection   fact.Fact[karpenter.Selection]
}

func nodeClasses(p *check.Pass) check.Subjects[kube.SelectingClass] {
	s := p.Snapshot
	var all []kube.SelectingClass
	for _, record := range slices.Concat(s.Records(kube.NodeClasses), s.Records(kube.AutoNodeClasses)) {
		all = append(all, record.(kube.SelectingClass))
	}
	refs := func(class kube.SelectingClass) subject.Refs { return append(poolsOf(s, class), class.Subject()) }
	if karpenter.Installed(s).IsAbsent() {
		return check.List(all, refs, karpenter.UnlistedAutoClasses(s))
	}
	return check.List(all, refs, kube.NodeClasses.Unlisted(s), karpenter.UnlistedAutoClasses(s))
}

func poolsOf(s *snapshot.Snapshot, class kube.SelectingClass) subject.Refs {
	return kube.NodePools.Refs(xslices.Map(karpenter.PoolsOf(s, class), (*kube.NodePool).Key)...)
}

func judgeSelectors(s *snapshot.Snapshot, class kube.SelectingClass) check.Verdict {
	var mayBeUnused *fact.Gap
	if len(poolsOf(s, class)) == 0 {
		mayBeUnused = kube.NodePools.Unlisted(s)
		if mayBeUnused == nil {
			return check.OK()
		}
	}
	own := class.Selects().Or(kube.Selectors{})
	selectors := []selector{
		{class, "subnet", "subnetSelectorTerms", own.SubnetTerms, karpenter.Subnets(s, class)},
		{class, "security group", "securityGroupSelectorTerms", own.GroupTerms, karpenter.Groups(s, class)},
	}
	return check.ForEach(append(selectors, podSelectors(s, class)...), func(sel selector) check.Verdict {
		verdict := sel.judge(s)
		if verdict.HasFaults() {
			return verdict.Unless(mayBeUnused)
		}
		return verdict
	})
}

// podSelectors returns those by which a class of Auto Mode gives pods a network of their own.
func podSelectors(s *snapshot.Snapshot, class kube.SelectingClass) []selector {
	auto, ok := class.(*kube.AutoNodeClass)
	if !ok || !auto.PlacesPods {
		return nil
	}
	own, gap := auto.SelectsForPods().Unpack()
	if gap != nil {
		return []selector{{selection: fact.Unknown[karpenter.Selection](gap)}}
	}
	return xslices.Filter([]selector{
		{class, "subnet", "podSubnetSelectorTerms", own.SubnetTerms, karpenter.SubnetsBy(s, class, own)},
		{class, "security group", "podSecurityGroupSelectorTerms", own.GroupTerms, karpenter.GroupsBy(s, class, own)},
	}, func(sel selector) bool { return len(sel.terms) > 0 })
}

func (sel selector) isForPods() bool { return strings.HasPrefix(sel.field, "pod") }

func (sel selector) isOfAutoMode() bool { return sel.class.Type().Kind == kube.AutoNodeClasses }

// label names the class with its kind.
func (sel selector) label() string { return sel.class.Type().Object + " " + sel.class.Key() }

// cause is that of the selector's faults. Classes of the two kinds can have one name.
func (sel selector) cause() string {
	if sel.isOfAutoMode() {
		return sel.label() + "/" + sel.field
	}
	return sel.class.Key() + "/" + sel.field
}

func (sel selector) judge(s *snapshot.Snapshot) check.Verdict {
	selection, gap := sel.selection.Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	if len(selection.Picked) == 0 {
		return sel.judgeEmpty(s, selection)
	}
	vpc, gap := s.VPC.Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	var own, foreign []karpenter.Pick
	for _, pick := range selection.Picked {
		switch {
		case pick.VPC.Gap() != nil:
			gap = cmp.Or(gap, pick.VPC.Gap())
		case pick.VPC.Is(vpc):
			own = append(own, pick)
		default:
			foreign = append(foreign, pick)
		}
	}
	if len(foreign) > 0 {
		return check.Fail(sel.foreignFault(s, own, foreign))
	}
	return check.OK().Unless(gap)
}

// ref returns the reference to a subnet or a security group, whichever it selects.
func (sel selector) ref(id string) subject.Ref {
	if sel.noun == "subnet" {
		return aws.Subnets.Ref(id)
	}
	return aws.SecurityGroups.Ref(id)
}

func (sel selector) evidence() fact.Evidence {
	var terms []string
	var refs subject.Refs
	for _, term := range sel.terms {
		terms = append(terms, cmp.Or(term.ID, term.Name, labels.Set(term.Tags).String()))
		if term.ID != "" {
			refs = append(refs, sel.ref(term.ID))
		}
	}
	shown := cmp.Or(strings.Join(terms, ", or "), "none")
	return fact.Shows(sel.field+" of "+sel.class.Key(), shown, sel.class.Metadata().From).About(refs...)
}

func (sel selector) judgeEmpty(s *snapshot.Snapshot, selection karpenter.Selection) check.Verdict {
	matched := fact.Shows(sel.noun+"s in its status", "none", sel.class.Metadata().From)
	if !selection.Reported {
		// An unrendered template or a blanked name matches nothing either.
		if gap := redact.Gap("a selector of "+sel.label(),
			strings.ReplaceAll(sel.evidence().Value, "*", "")); gap != nil {
			return check.Unknown(gap)
		}
		matched = fact.ShowsAbsence(sel.noun+"s that match", "none", sel.selection.From())
	}
	inUse, launcher := sel.usedByNodes(s), "Karpenter"
	if sel.isOfAutoMode() {
		launcher = "Auto Mode"
	}
	fault := check.Fault{
		Cause:    sel.cause(),
		Summary:  launcher + " launches no node from " + sel.label() + ": it selects no " + sel.noun + ".",
		Evidence: fact.EvidenceList{sel.evidence(), matched},
		Why:      "A term matches only what has all of its tags, with the same values in the same case. The class is then not ready, and its NodePools are passed over.",
		Remedy: check.Do(
			"Correct " + sel.field + ", or tag each " + sel.noun + " that nodes are to use so that a term matches.",
		),
	}
	if sel.isForPods() {
		fault.Summary = "Pods on the nodes of " + sel.label() + " get no network: it selects no " + sel.noun + " for them."
		fault.Why = "A term matches only what has all of its tags, with the same values in the same case."
		fault.Remedy = check.Do(
			"Correct " + sel.field + ", or tag each " + sel.noun + " that pods are to use so that a term matches.",
		)
	} else if len(inUse) > 0 {
		terms := xslices.Map(inUse, func(id string) map[string]string { return map[string]string{"id": id} })
		fault.Remedy.Add(check.Do("Until then, select what the cluster's nodes use now:", sel.patch(s, terms)))
	}
	return check.Fail(fault)
}

func (sel selector) patch(s *snapshot.Snapshot, terms []map[string]string) shell.Command {
	resource := "ec2nodeclass"
	if sel.isOfAutoMode() {
		resource = "nodeclasses.eks.amazonaws.com"
	}
	return s.Kubectl("", "patch", resource, sel.class.Key(), "--type", "merge", "-p",
		shell.JSON(map[string]any{"spec": map[string]any{sel.field: terms}}))
}

// usedByNodes returns the subnets or security groups of the instances that the class launched.
func (sel selector) usedByNodes(s *snapshot.Snapshot) []string {
	var ids []string
	for _, node := range kube.Nodes.Seen(s) {
		instance, read := aws.Instances.Find(s, node.InstanceID())
		pool, launched := kube.NodePools.Find(s, karpenter.PoolOf(node))
		if !read || !launched || pool.KindOfClass().Ref(pool.Class) != sel.class.Subject() {
			continue
		}
		if sel.noun == "subnet" {
			ids = append(ids, instance.Subnet)
		} else {
			ids = append(ids, instance.Groups...)
		}
	}
	return xslices.SortedSet(xslices.Remove(ids, ""))
}

func (sel selector) foreignFault(s *snapshot.Snapshot, own, foreign []karpenter.Pick) check.Fault {
	vpc := s.VPC
	fault := check.Fault{
		Cause: sel.cause(),
		Summary: "Launches from " + sel.label() + " fail: it selects a " + sel.noun +
			" outside the cluster's VPC.",
		Evidence: fact.EvidenceList{
			sel.evidence(),
			fact.Shows("the cluster's VPC", vpc.Or(""), vpc.From()).About(aws.VPCs.Ref(vpc.Or(""))),
		},
		Why: "A selector searches the whole region, and EC2 refuses an instance whose subnet and security groups are not all in one VPC.",
		Remedy: check.Do(
			"Narrow " + sel.field +
				" to the cluster's VPC, or take the tag off what is elsewhere, if no other cluster relies on it.",
		),
	}
	for _, pick := range foreign {
		fault.Evidence.Add(
			fact.Shows("VPC of "+pick.ID, cmp.Or(pick.VPC.Or(""), "not the cluster's"), pick.VPC.From()).
				About(sel.ref(pick.ID), aws.VPCs.Ref(pick.VPC.Or(""))),
		)
	}
	var terms []map[string]string
	for _, pick := range own {
		terms = append(terms, map[string]string{"id": pick.ID})
	}
	if len(terms) > 0 {
		fault.Remedy.Add(check.Do("To select the right ones by id:", sel.patch(s, terms)))
	}
	return fault
}
