package fleets

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// SubnetsOf returns the ids of the subnets that a host lies in, or will.
func SubnetsOf(s *snapshot.Snapshot, h *hosts.Host) ([]string, *fact.Gap) {
	subnets, _, gap := Whereabouts(s, h)
	return subnets, gap
}

// Whereabouts returns the subnets that a host is in or may be launched in, and its primary interface's groups.
func Whereabouts(s *snapshot.Snapshot, h *hosts.Host) (subnets, groups []string, gap *fact.Gap) {
	switch {
	case h.Next && h.Compute == hosts.AutoMode:
		return ofAutoModePool(s, h.Group)
	case h.Next:
		return ofGroup(s, h)
	case h.Instance != nil:
		groups = h.Instance.Groups
		if eni, ok := aws.PrimaryInterface(s, h.Instance.ID); ok && len(eni.Groups) > 0 {
			groups = eni.Groups
		}
		return []string{h.Instance.Subnet}, groups, nil
	case h.Compute != hosts.Fargate:
		return nil, nil, aws.Instances.GapForMore(s)
	}
	// A Fargate node is one pod, and its interface is all that the account sees of it.
	if eni, ok := aws.InterfaceAt(s, s.VPC.Or(""), h.Node.Address); ok {
		return []string{eni.Subnet}, eni.Groups, nil
	}
	return nil, nil, aws.Interfaces.GapForMore(s)
}

// ofAutoModePool goes by the pool's NodeClass. The built-in one has the cluster's own subnets and group.
func ofAutoModePool(s *snapshot.Snapshot, name string) (subnets, groups []string, gap *fact.Gap) {
	pool, _ := kube.NodePools.Find(s, name)
	eks, isDescribed := aws.EKS(s)
	hasInstance := func(h *hosts.Host) bool { return h.Instance != nil && h.Group == name }
	switch {
	case pool.Class == kube.BuiltInClass && isDescribed:
		return eks.Subnets, xslices.Remove([]string{primaryGroup(s, eks)}, ""), nil
	case pool.Class == kube.BuiltInClass:
		return nil, nil, aws.EKSClusters.GapForMore(s)
	case slices.ContainsFunc(hosts.Managed(s), hasInstance):
		return nil, nil, nil // its instances stand for it
	}
	class, gap := kube.AutoNodeClasses.Require(s, pool.Class).Unpack()
	if gap != nil {
		return nil, nil, gap
	}
	subnets, subnetsGap := inOwnVPC(s, karpenter.Subnets(s, class))
	groups, groupsGap := inOwnVPC(s, karpenter.Groups(s, class))
	return subnets, groups, fact.FirstGap(subnetsGap, groupsGap)
}

// inOwnVPC returns the ids that a class selects, less those of another VPC, of which karpenter-selector-mismatch speaks.
func inOwnVPC(s *snapshot.Snapshot, found fact.Fact[karpenter.Selection]) (ids []string, gap *fact.Gap) {
	selection, gap := found.Unpack()
	for _, pick := range selection.Picked {
		if pick.VPC.Gap() != nil || pick.VPC.Is(s.VPC.Or("")) {
			ids = append(ids, pick.ID)
		}
	}
	return ids, gap
}

func ofGroup(s *snapshot.Snapshot, h *hosts.Host) (subnets, groups []string, gap *fact.Gap) {
	template := templatesBySubject(s, h.Subject)
	if len(template) > 0 {
		groups, _ = xslices.First(template[0].Groups.Or(nil)) // a class without groups is unknown to whoever asks about it
	}
	if group, ok := aws.NodeGroups.Find(s, h.Group); ok {
		// EKS attaches its own group unless the launch template names some.
		if eks, ok := aws.EKS(s); ok && len(groups) == 0 && eks.SecurityGroup != "" &&
			(len(template) == 0 || template[0].Groups.IsKnown()) {
			groups = []string{eks.SecurityGroup}
		}
		return group.Subnets, groups, nil
	}
	if group, ok := aws.ScalingGroups.Find(s, h.Group); ok {
		return group.Subnets, groups, nil
	}
	if class, ok := kube.NodeClasses.Find(s, h.Group); ok {
		subnets, gap = inOwnVPC(s, karpenter.Subnets(s, class))
	}
	return subnets, groups, gap
}

var templatesBySubject = snapshot.Index(templates.All, func(t templates.Template) subject.Ref { return t.Subject })
