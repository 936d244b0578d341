// Package autoscaler mirrors what the cluster autoscaler does with Auto Scaling groups. The rules are those of
// cluster-autoscaler/cloudprovider/aws and processors/nodeinfosprovider, up to 1.36.
package autoscaler

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Group is an Auto Scaling group of the cluster.
type Group struct {
	*aws.ScalingGroup
	// Name is that of the managed node group if Managed is set, and otherwise the group's own.
	Name    string
	Managed bool
	Nodes   []*kube.Node
	// Discovery is how the autoscaler stands to it. It is absent if none is installed.
	Discovery fact.Fact[Discovery]
	// ownerGap is set if it may be another cluster's.
	ownerGap *fact.Gap
}

// Subject returns the group as findings name it.
func (g *Group) Subject() subject.Ref { return aws.NodeGroups.Ref(g.Name) }

// Max returns the most nodes that it may have. The limit in --nodes overrides the group's own.
func (g *Group) Max() int32 {
	if discovery, ok := g.Discovery.Get(); ok && discovery.Limit != nil {
		return *discovery.Limit
	}
	return g.Size.Max
}

// IsDiscovered reports whether an autoscaler is known to manage the group.
func (g *Group) IsDiscovered() bool {
	discovery, ok := g.Discovery.Get()
	return ok && discovery.Found
}

// IsLaunching reports whether it is to have more nodes than have come up.
func (g *Group) IsLaunching(s *snapshot.Snapshot) bool {
	return !g.Frozen && int(g.Size.Desired) > arrived(s, g)
}

var arrived = snapshot.DeriveBy(func(s *snapshot.Snapshot, g *Group) (count int) {
	for _, node := range g.Nodes {
		if node.IsReady() || !s.Clock.IsYoung(node.Created).Is(true) {
			count++
		}
	}
	return count
})

// Groups returns the cluster's groups among those that were read. Unread says whether there may be more.
var Groups = snapshot.Derive(func(s *snapshot.Snapshot) (groups []*Group) {
	byLabel := xslices.GroupBy(kube.Nodes.Seen(s), func(n *kube.Node) string { return n.Labels[nodeGroupKey] })
	for _, scaling := range aws.ScalingGroups.Seen(s) {
		managed := scaling.ManagedBy()
		g := &Group{ScalingGroup: scaling, Name: scaling.GroupName(), Managed: managed != "", Discovery: discover(s, scaling)}
		for _, instance := range scaling.Instances {
			if node, ok := kube.NodeOn(s, instance); ok {
				g.Nodes = append(g.Nodes, node)
			}
		}
		if !g.claim(s) {
			continue
		}
		if g.Managed && len(scaling.Instances) == 0 && scaling.Size.Desired > 0 { // a reply that was trimmed of its instances
			g.Nodes = byLabel[managed]
		}
		groups = append(groups, g)
	}
	return groups
})

// claim reports whether the group may be the cluster's, and notes the gap if that is not certain.
func (g *Group) claim(s *snapshot.Snapshot) bool {
	cluster, named := s.Name.Get()
	owners := g.Tags.Clusters()
	switch {
	case len(g.Nodes) > 0:
		return true
	case g.Tags.Has("k8s.io/role/bastion"):
		return false
	case slices.Contains(owners, cluster) || (named && g.Tags.Has(tagPrefix+cluster)):
		return true
	case named && len(owners) > 0:
		return false
	case g.IsDiscovered():
		return true
	}
	g.ownerGap = fact.FirstGap(s.Name.Gap(), g.Discovery.Gap())
	return len(owners) > 0
}

var groupsByNode = snapshot.IndexEach(Groups, func(g *Group) []*kube.Node { return g.Nodes })

// GroupOf returns the group that launched a node. It is absent if none did.
func GroupOf(s *snapshot.Snapshot, node *kube.Node) fact.Fact[*Group] {
	if groups := groupsByNode(s, node); len(groups) > 0 {
		return fact.Known(groups[0], groups[0].From)
	}
	all := aws.ScalingGroups.All(s)
	instance, described := aws.Instances.Find(s, node.InstanceID())
	switch {
	case node.Labels["karpenter.sh/nodepool"] != "":
		return fact.Absent[*Group](node.From)
	case !all.IsKnown():
		return fact.Unknown[*Group](all.Gap())
	case node.InstanceID() == "":
		return fact.Unknown[*Group](kube.Nodes.Need("the Nodes' provider IDs, which tie them to their groups"))
	case described && instance.Tags.Has(launchedByTag):
		if _, read := aws.ScalingGroups.Find(s, instance.Tags[launchedByTag]); !read {
			return fact.Unknown[*Group](unreadGroup(instance.Tags[launchedByTag]))
		}
	}
	return fact.Absent[*Group](all.From())
}

const launchedByTag = "aws:autoscaling:groupName"

// Unread returns what would show further groups that the autoscaler can grow, or nil.
var Unread = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	configs, gap := configsOf(s).Unpack()
	if configs == nil {
		return gap
	}
	if gap := aws.ScalingGroups.Incomplete(s); gap != nil {
		return gap
	}
	// A live read keeps only the groups that are tagged for the cluster, and the autoscaler may know others.
	var names []string
	for _, c := range configs {
		names = append(names, c.named...)
	}
	for _, node := range kube.Nodes.Seen(s) {
		if instance, ok := aws.Instances.Find(s, node.InstanceID()); ok && instance.Tags.Has(launchedByTag) {
			names = append(names, instance.Tags[launchedByTag])
		}
	}
	for _, name := range names {
		if _, read := aws.ScalingGroups.Find(s, name); !read {
			return unreadGroup(name)
		}
	}
	return nil
})

func unreadGroup(name string) *fact.Gap {
	return aws.ScalingGroups.Need("Auto Scaling group " + name)
}
