package placement

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Fit is the scheduler's answer to a demand.
type Fit struct {
	// Node is one that fits, or nil.
	Node *kube.Node
	// Steps names that node, or says why each was refused.
	Steps fact.EvidenceList
}

// FitOf says whether some node fits a demand now. Host ports, volume limits and rules about other pods are not modelled.
var FitOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, d *Demand) fact.Fact[Fit] {
	all := kube.Nodes.All(s)
	gap, refused := all.Gap(), map[string][]*Class{}
	for _, class := range Contenders(s, d) {
		node, refusal := d.try(s, class)
		switch reason, reasonGap := refusal.Unpack(); {
		case reasonGap != nil:
			gap = fact.FirstGap(gap, reasonGap)
		case reason == "":
			return fact.Known(Fit{node, fact.EvidenceList{fact.Shows("a node that fits", node.Name, node.From)}}, node.From)
		default:
			refused[reason] = append(refused[reason], class)
		}
	}
	if gap != nil {
		return fact.Unknown[Fit](gap)
	}
	return fact.Known(Fit{Steps: d.refusals(refused, all.From())}, all.From())
})

// try returns a node of the class that fits, or else the reason why none does.
func (d *Demand) try(s *snapshot.Snapshot, class *Class) (*kube.Node, fact.Fact[string]) {
	first := class.Nodes[0]
	if reason := d.refusesLive(s, first); !reason.Is("") {
		return nil, reason
	}
	if first.Allocatable.Pods == 0 {
		return nil, fact.Unknown[string](kube.Nodes.Need("the Nodes' allocatable resources"))
	}
	var short string
	for _, node := range slices.Backward(class.roomiest()) {
		short = node.Allocatable.Short(usedByNode(s)[node.Name], d.Requests)
		if short != "" {
			continue
		}
		// Pods that were not read take room too.
		if gap := kube.Pods.Incomplete(s); gap != nil {
			return nil, fact.Unknown[string](gap)
		}
		return node, fact.Known("", node.From)
	}
	return nil, fact.Known(Lacking(short), first.From)
}

// refusesLive is Refuses for a node that exists. Its CSINode is needed only where translation changes the answer.
func (d *Demand) refusesLive(s *snapshot.Snapshot, node *kube.Node) fact.Fact[string] {
	if node.Deleting && d.Allows(node.Zone()) {
		return fact.Known("is being deleted", node.From)
	}
	migrated := volumes.IsMigrated(s, node)
	reason := d.Refuses(node, migrated.Is(true))
	if !migrated.IsKnown() && (reason == "") != (d.Refuses(node, true) == "") {
		return fact.Unknown[string](migrated.Gap())
	}
	return fact.Known(reason, node.From)
}

func (d *Demand) refusals(refused map[string][]*Class, list fact.Origin) (steps fact.EvidenceList) {
	where := "nodes"
	if len(d.Zones) > 0 {
		where += " in " + prose.List(d.Zones)
		delete(refused, Elsewhere)
	}
	for _, reason := range xslices.SortedKeys(refused) {
		first, count := refused[reason][0].Nodes[0], 0
		for _, class := range refused[reason] {
			count += len(class.Nodes) + class.others
		}
		value := first.Name + " " + reason
		if count > 1 {
			value += " (" + prose.Count(count, "node") + " refused alike)"
		}
		steps.Show(where, value, first.From)
	}
	if steps == nil {
		return fact.EvidenceList{fact.ShowsAbsence(where, "none", list)}
	}
	return steps
}

// Homes returns up to two nodes that could take a demand once they have room and are no longer cordoned, which tells whether one
// is alone.
var Homes = snapshot.DeriveBy(func(s *snapshot.Snapshot, d *Demand) fact.Fact[[]*kube.Node] {
	const enough = 2
	all := kube.Nodes.All(s)
	gap, homes := all.Gap(), []*kube.Node(nil)
	for _, class := range Selected(s, d) {
		reason := d.refusesLive(s, Settled(class.Nodes[0]))
		gap = fact.FirstGap(gap, reason.Gap())
		if reason.Is("") {
			homes = append(homes, xslices.Head(class.Nodes, enough)...)
		}
		if len(homes) >= enough {
			return fact.Known(homes[:enough], homes[0].From)
		}
	}
	if gap != nil {
		return fact.Unknown[[]*kube.Node](gap)
	}
	return fact.Known(homes, all.From())
})

// IsWaiting reports whether a pod waits for the scheduler to find it a node.
func IsWaiting(pod *kube.Pod) bool {
	return pod.Node == "" && !pod.Finished && !pod.Deleting && !pod.Proposed && !IsOnFargate(pod)
}

// IsOnFargate reports whether EKS has claimed a pod for Fargate, which makes a node for it.
func IsOnFargate(pod *kube.Pod) bool { return pod.Labels[ProfileKey] != "" }

// ProfileKey is the label that names a pod's Fargate profile.
const ProfileKey = "eks.amazonaws.com/fargate-profile"

// ProfileOf returns the Fargate profile that has claimed a pod. It names none for a pod that is not on Fargate.
func ProfileOf(pod *kube.Pod) subject.Ref { return aws.FargateProfiles.Ref(pod.Labels[ProfileKey]) }

// IsLeaving reports whether a node is being drained or taken away, so that what fails on it is no news.
func IsLeaving(s *snapshot.Snapshot, node *kube.Node) bool {
	instance, isRead := aws.Instances.Find(s, node.InstanceID())
	return node.Deleting || node.Unschedulable || (isRead && (instance.Gone || instance.Stopped)) ||
		slices.ContainsFunc(node.Taints, func(t kube.Taint) bool {
			return t.Key == "karpenter.sh/disrupted" || t.Key == "karpenter.sh/disruption" ||
				t.Key == "ToBeDeletedByClusterAutoscaler"
		})
}
