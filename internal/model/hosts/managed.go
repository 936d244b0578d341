package hosts

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Compute is a way in which AWS runs a node for its user. Such a node has no user data, and lies in the account's own subnets.
type Compute string

// The values of Compute, as Nodes' labels spell them.
const (
	AutoMode Compute = "auto"
	Fargate  Compute = "fargate"
)

// ComputeOf returns that of a Node, or "" if its user sets it up.
func ComputeOf(node *kube.Node) Compute {
	if compute := Compute(node.ComputeType()); compute == AutoMode || compute == Fargate {
		return compute
	}
	return ""
}

// Managed returns the hosts that All leaves out: Fargate's and Auto Mode's Nodes, the instances of Auto Mode that have none,
// and the next node of each of its NodePools.
var Managed = snapshot.Derive(func(s *snapshot.Snapshot) (all []*Host) {
	add := func(h *Host) {
		h.Launch = unknownLaunch(s, aws.Instances.GapForMore(s))
		if h.Instance != nil {
			h.useProfile(s, h.Instance.Profile, h.Instance.From)
		}
		all = append(all, h)
	}
	for _, pool := range kube.NodePools.Seen(s) {
		if pool.IsAutoMode() && !pool.Deleting {
			add(&Host{Subject: kube.NodePools.Ref(pool.Name), Group: pool.Name, Compute: AutoMode, Next: true})
		}
	}
	for _, node := range kube.Nodes.Seen(s) {
		if compute := ComputeOf(node); compute != "" && !node.Deleting {
			instance, _ := aws.Instances.Find(s, node.InstanceID())
			add(&Host{Subject: node.Subject(), Group: GroupOf(node), Compute: compute, Node: node, Instance: instance})
		}
	}
	for _, i := range aws.Instances.Seen(s) {
		if _, hasNode := kube.NodeOn(s, i.ID); i.Managed && !hasNode && !i.Gone && !i.Stopped && i.Tags.Names(s.Name.Or("")) {
			add(&Host{Subject: i.Subject(), Group: i.Tags["eks:kubernetes-node-pool-name"], Compute: AutoMode, Instance: i})
		}
	}
	return all
})

// ManagedLists is Lists for a check that judges those of Managed too.
func ManagedLists(s *snapshot.Snapshot) []*fact.Gap {
	if s.AutoMode && !IsPlanned(s) {
		return append(Lists(s), kube.NodePools.Unlisted(s))
	}
	return Lists(s)
}

// OfAutoClass returns the next node of one of Auto Mode's pools, with the role that its class gives it.
func (h *Host) OfAutoClass(s *snapshot.Snapshot, class *kube.AutoNodeClass) *Host {
	own, launch := *h, *h.Launch
	own.Launch, launch.Source = &launch, "NodeClass "+class.Name
	identity, gap := class.Identity.Fact(class.From).Unpack()
	switch gap = fact.FirstGap(gap, class.Unfilled(identity.Role, identity.Profile)); {
	case gap != nil:
		launch.Role = fact.Unknown[Role](gap)
	case identity.Role != "":
		launch.Role = fact.Known(Role{Name: aws.NameInARN(identity.Role)}, class.From)
	default:
		launch.useProfile(s, identity.Profile, class.From)
	}
	return &own
}
