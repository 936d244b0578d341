package releases

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var hostsByNode = snapshot.Index(hosts.All, func(h *hosts.Host) *kube.Node { return h.Node })

var nodesByGroup = snapshot.IndexEach(hosts.All, func(h *hosts.Host) []string {
	if h.Node == nil {
		return nil
	}
	return []string{h.Group}
})

var nextByGroup = snapshot.IndexEach(hosts.All, func(h *hosts.Host) []subject.Ref {
	if !h.Next {
		return nil
	}
	return h.Subjects()
})

// kubeletOf returns a Node's kubelet, or that of its successor if a change has EKS or Karpenter replace it with another version.
func kubeletOf(s *snapshot.Snapshot, node *kube.Node) Component {
	own := component(Kubelet, node.Subject(), node.Name, node.KubeletVersion, node.From)
	u, isUpgraded := kube.UpgradeOf(s)
	if isUpgraded && ((!u.NodesMoved && u.Previous == u.Today) || !kube.UpgradedKubelet(s, own.Subject).IsAbsent()) {
		return upgraded(s, own)
	}
	h, ok := xslices.First(hostsByNode(s, node))
	if !ok || s.Before == nil {
		return own
	}
	group := aws.NodeGroups.Ref(h.Group)
	if _, isManaged := aws.NodeGroups.Find(s, h.Group); h.Class != nil {
		group = kube.NodeClasses.Ref(h.Class.Name)
	} else if !isManaged {
		return own
	}
	next, exists := xslices.First(nextByGroup(s, group))
	was, existed := xslices.First(nextByGroup(s.Before, group))
	if !exists || !existed {
		return own
	}
	successor := kubeletOfNext(s, next)
	if successor.Minor == kubeletOfNext(s.Before, was).Minor {
		return own
	}
	successor.Subject, successor.Node, successor.IsNext = own.Subject, own.Node, false
	return successor
}

// upgraded returns a kubelet as an upgrade has left it. One that may have stayed matters only if its own version would not do.
func upgraded(s *snapshot.Snapshot, own Component) Component {
	found := kube.UpgradedKubelet(s, own.Subject)
	if kubelet, hasMoved := found.Get(); hasMoved {
		return component(Kubelet, own.Subject, own.Node, compat.Name(kubelet.Minor), found.From())
	}
	if _, isUnsupported := Unsupported(own, APIServers(s).Or(nil)); isUnsupported {
		own.Gap = fact.FirstGap(found.Gap(), own.Gap)
	}
	return own
}

// kubeletOfNext returns that of a group's next node. Karpenter gives an alias the image for the API server's version.
func kubeletOfNext(s *snapshot.Snapshot, h *hosts.Host) Component {
	minor := h.KubeletMinor()
	if h.Class != nil {
		minor = fact.Map(APIServers(s), func(servers []Component) int { return servers[0].Minor })
		if selected := images.OfClass(s, h.Class); len(selected) > 0 {
			minor = fact.Map(selected[0], func(image images.Image) int { return image.Minor })
		}
	}
	number, gap := minor.Unpack()
	return Component{
		Program: Kubelet, Subject: h.Subject, IsNext: true,
		Version: fmt.Sprintf("1.%d", number), Minor: number, From: minor.From(), Gap: gap,
	}
}

// nextKubelets returns those of the groups' next nodes, unless a Node has that version already.
// An AMI of one's own tells no version, so there the group's Nodes stand in.
func nextKubelets(s *snapshot.Snapshot, running []Component) (next []Component) {
	for _, h := range hosts.All(s) {
		if !h.Next || h.IsKubeadm() || h.Specified != nil {
			continue
		}
		c := kubeletOfNext(s, h)
		isRunning := c.Gap == nil && slices.ContainsFunc(running, func(other Component) bool { return other.Minor == c.Minor })
		if !isRunning && (c.Gap == nil || !h.HasForeignImage() || len(nodesByGroup(s, h.Group)) == 0) {
			next = append(next, c)
		}
	}
	return next
}
