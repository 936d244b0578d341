// Package followers works out which nodes take on the version of an upgraded control plane, and which keep their own.
//
// It follows the upgrade guides of EKS, kops and kubeadm, and Karpenter's drift.
package followers

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Needs is what the model reads.
var Needs = hosts.Needs

// A Follower is a Node, or what launches nodes, that an upgrade moves or may move.
type Follower struct {
	Subject subject.Ref
	// Minor is the version of its kubelet, or 0.
	Minor int
	// ManagedGroup is "" unless it moves only when that group of EKS is told to.
	ManagedGroup string
	// InPlace is false if it is replaced, and unknown if it may not follow at all.
	InPlace fact.Fact[bool]
}

// InstallerOf returns what upgrades the cluster.
var InstallerOf = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[kube.Installer] {
	_, hasSpec := iac.Kops(s)
	if hasSpec || kube.Nodes.Any(s, func(n *kube.Node) bool { return n.Labels["kops.k8s.io/instancegroup"] != "" }) ||
		aws.Instances.Any(s, func(i *aws.Instance) bool {
			return i.Tags.Has("kops.k8s.io/instancegroup") && i.Tags.Names(s.Name.Or(""))
		}) {
		return fact.Of(kube.ByKops)
	}
	return fact.Map(controllers.IsEKS(s), func(isEKS bool) kube.Installer {
		if isEKS {
			return kube.ByEKS
		}
		return kube.ByKubeadm
	})
})

// All returns the followers of a cluster over which no upgrade has been laid.
var All = snapshot.Derive(func(s *snapshot.Snapshot) (all []Follower) {
	for _, h := range slices.Concat(hosts.All(s), hosts.Managed(s)) {
		// An instance without a Node never joined, or is no member. Karpenter asks for each launch which image to take.
		if (h.Node == nil && h.Files == nil && !h.Next) || (h.Next && (h.Class != nil || h.Compute != "")) {
			continue
		}
		f := Follower{Subject: h.Subject, Minor: h.KubeletMinor().Or(0)}
		if f.ManagedGroup, f.InPlace = follows(s, h); !f.InPlace.IsAbsent() {
			all = append(all, f)
		}
	}
	return all
})

var (
	replaced = fact.Of(false)
	stays    = fact.Absent[bool](fact.Origin{})
)

func follows(s *snapshot.Snapshot, h *hosts.Host) (managedGroup string, inPlace fact.Fact[bool]) {
	var labels map[string]string
	if h.Node != nil {
		labels = h.Node.Labels
	}
	installer, gap := InstallerOf(s).Unpack()
	_, isManaged := aws.NodeGroups.Find(s, h.Group)
	switch pool := labels["karpenter.sh/nodepool"]; {
	case h.Compute == hosts.AutoMode:
		return "", replaced
	case h.Compute == hosts.Fargate || h.IsHybrid(): // a Fargate pod keeps its kubelet until it is made again
		return "", stays
	case installer == kube.ByKops:
		return "", replaced
	case pool != "" || labels["karpenter.sh/provisioner-name"] != "":
		return "", followsClass(s, pool, h.Class)
	case isManaged || labels["eks.amazonaws.com/nodegroup"] != "":
		return h.Group, followsGroup(s, h.Group)
	case gap != nil:
		return "", fact.Unknown[bool](gap)
	case installer == kube.ByKubeadm && (!h.Next || h.IsKubeadm()): // it does not know of launch templates
		return "", fact.Of(true)
	}
	return "", stays
}

// followsClass takes the class that the node's pool names today. An alias, even with a date, stands for the image of each version.
func followsClass(s *snapshot.Snapshot, poolName string, class *kube.NodeClass) fact.Fact[bool] {
	if pool, ok := kube.NodePools.Find(s, poolName); ok {
		class, _ = kube.NodeClasses.Find(s, pool.Class)
	}
	if class == nil {
		return fact.Unknown[bool](
			kube.NodeClasses.Need("the EC2NodeClasses, which tell whether Karpenter's nodes follow an upgrade"),
		)
	}
	return fact.Then(hosts.HasAlias(class), func(hasAlias bool) fact.Fact[bool] {
		if hasAlias {
			return replaced
		}
		return stays
	})
}

// followsGroup leaves out a group whose launch template names the image.
func followsGroup(s *snapshot.Snapshot, name string) fact.Fact[bool] {
	group, gap := aws.NodeGroups.Require(s, name).Unpack()
	if gap != nil {
		return fact.Unknown[bool](gap)
	}
	isPinned := group.AMIType == "CUSTOM"
	if group.Template != nil {
		template, isRead := templates.Version(s, *group.Template).Get()
		isPinned = isPinned || (isRead && template.Image != "")
	}
	if isPinned {
		return stays
	}
	return replaced
}
