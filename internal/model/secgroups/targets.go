package secgroups

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Survey is a rule's verdict on a set of targets.
type Survey struct {
	Refusals []*Refusal
	// Gap is set if some targets could not be judged.
	Gap *fact.Gap
}

// A Refusal is the targets that share one set of groups among which the controller cannot choose.
type Refusal struct {
	*Choice
	// Subjects are their nodes, or their pods where these have interfaces of their own.
	Subjects subject.Refs
	// Example is one of their instances or interfaces.
	Example *aws.Resource
}

func (v *Survey) add(found fact.Fact[*Choice], target subject.Ref, carrier *aws.Resource) {
	choice, gap := found.Unpack()
	v.Gap = fact.FirstGap(v.Gap, gap)
	if gap != nil || !choice.Ambiguous() {
		return
	}
	for _, refusal := range v.Refusals {
		if refusal.Choice == choice {
			refusal.Subjects = append(refusal.Subjects, target)
			return
		}
	}
	v.Refusals = append(v.Refusals, &Refusal{Choice: choice, Subjects: subject.List(target), Example: carrier})
}

// WritesRules reports whether a backend's owner has to choose among its targets' groups.
func WritesRules(b *lbowner.Backend) fact.Fact[bool] {
	// How Auto Mode chooses is not public, and its nodes' groups are its own affair.
	if b.Request.Owner == lbowner.AutoMode || b.Request.Controller.Installed.IsAbsent() || b.Service.IsAbsent() ||
		b.TargetType.IsAbsent() {
		return fact.Known(false, b.ManagesRules.From())
	}
	return b.ManagesRules
}

// OfBackend surveys the targets of a backend. It finds nothing where no rule is written for them.
func OfBackend(s *snapshot.Snapshot, b *lbowner.Backend) *Survey {
	writes := WritesRules(b)
	if writes.Is(false) {
		return &Survey{}
	}
	survey := ofTargets(s, b)
	// It matters only where there is a choice to make, and a controller that complains of the choice does write rules.
	if gap := writes.Gap(); gap != nil && len(survey.Refusals) > 0 && !hasComplained(s, b) {
		return &Survey{Gap: gap}
	}
	return survey
}

func hasComplained(s *snapshot.Snapshot, b *lbowner.Backend) bool {
	return slices.ContainsFunc(b.Names(), func(ref subject.Ref) bool {
		return slices.ContainsFunc(
			kube.LinesAbout(s, ref),
			func(line *logs.Line) bool { return line.Topic == logs.SaysAmbiguousGroups },
		)
	})
}

func ofTargets(s *snapshot.Snapshot, b *lbowner.Backend) *Survey {
	switch {
	case b.TargetType.Gap() != nil:
		return &Survey{Gap: b.TargetType.Gap()}
	case b.TargetType.Is(inet.IPTargets):
		return ofEndpoints(s, b.Request, targets.PodEndpoints(s, b))
	}
	nodes, gap := targets.Nodes(s, b).Unpack()
	if gap != nil {
		return OfRegistered(s, b.Request, gap)
	}
	return ofNodes(s, nodesKey{RuleOf(b.Request), nodes})
}

// OfRegistered surveys the instances that the cloud controller has registered, where
// gap keeps the Nodes or the Service from being known. Others may be waiting, so the gap stays.
func OfRegistered(s *snapshot.Snapshot, r *lbowner.Request, gap *fact.Gap) *Survey {
	survey := &Survey{Gap: gap}
	if r.Owner != lbowner.Cloud || !lbowner.CloudManagesRules(s).Is(true) {
		return survey
	}
	for _, pool := range targets.PoolsOf(s, r).All {
		for _, target := range pool.Registered.Or(nil) {
			if instance, ok := aws.Instances.Find(s, target.ID); ok && !instance.Gone {
				survey.add(Choose(s, RuleOf(r), instance.Groups), instance.Subject(), &instance.Resource)
			}
		}
	}
	return survey
}

type nodesKey struct {
	rule  Rule
	nodes *targets.NodeSet
}

var ofNodes = snapshot.DeriveBy(func(s *snapshot.Snapshot, key nodesKey) *Survey {
	survey := &Survey{}
	for _, node := range key.nodes.Eligible {
		instance, described := aws.Instances.Find(s, node.InstanceID())
		primary, hasPrimary := aws.PrimaryInterface(s, node.InstanceID())
		switch {
		case described && instance.Gone:
		// An instance's own list is that of its primary interface, so either stands in for the other.
		case described && (key.rule.Cloud || !hasPrimary):
			survey.add(Choose(s, key.rule, instance.Groups), node.Subject(), &instance.Resource)
		case hasPrimary:
			survey.add(Choose(s, key.rule, primary.Groups), node.Subject(), &primary.Resource)
		default:
			survey.Gap = aws.Instances.GapForMore(s)
		}
	}
	return survey
})

func ofEndpoints(s *snapshot.Snapshot, r *lbowner.Request, listed fact.Fact[[]kube.Endpoint]) *Survey {
	endpoints, gap := listed.Unpack()
	vpc, vpcGap := s.VPC.Unpack() // the pods' own, even if the load balancer is in a peered one
	if vpcGap != nil {
		vpc, vpcGap = r.VPC(s).Unpack()
	}
	survey := &Survey{Gap: gap}
	for _, endpoint := range endpoints {
		eni, found := aws.InterfaceAt(s, vpc, endpoint.Address)
		if pod, ok := kube.Pods.Find(s, endpoint.Pod); ok && pod.BranchInterface != "" {
			eni, found = aws.Interfaces.Find(s, pod.BranchInterface)
		}
		if !found {
			// With every interface read, no interface has the address: it is an overlay's, which another check reports.
			survey.Gap = fact.FirstGap(survey.Gap, aws.Interfaces.Unlisted(s), vpcGap, aws.Interfaces.In(s, vpc).Gap())
			continue
		}
		target := kube.Pods.Ref(endpoint.Pod)
		if node, ok := kube.NodeOn(s, eni.Instance); ok {
			target = node.Subject()
		} else if eni.Instance != "" {
			target = aws.Instances.Ref(eni.Instance)
		}
		survey.add(Choose(s, RuleOf(r), eni.Groups), target, &eni.Resource)
	}
	return survey
}

// StopsRegistration reports whether a refusal keeps a backend's targets from being registered.
// Otherwise they are registered, and only their rules are not written.
func StopsRegistration(b *lbowner.Backend) bool {
	if b.Request.Owner == lbowner.Cloud {
		return b.Request.Type == aws.Classic
	}
	return b.TargetType.Is(inet.InstanceTargets) || !b.Request.Controller.Version.AtLeast(2, 6, 2)
}
