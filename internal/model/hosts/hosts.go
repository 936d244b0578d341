// Package hosts joins all that is known of each machine: its Node, its instance,
// its files and what it was launched with. The next node of each group is a host too.
package hosts

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Host is one machine, or the next one that a group will launch. Any of Node, Instance and Files may be nil.
type Host struct {
	Subject subject.Ref
	// Group is the node group, NodePool or Auto Scaling group, or "".
	Group string
	// Compute is "" unless it is one of Managed.
	Compute Compute
	// Next is set if it does not exist yet.
	Next bool

	Node     *kube.Node
	Instance *aws.Instance
	Files    *machine.Machine
	// Roots holds that of each record that went into Files.
	Roots []string
	// Mixed is set if its files name several Nodes, so that no two of them may be compared.
	Mixed *fact.Gap
	*Launch
	// upgraded is nil unless an upgrade has moved its kubelet, or may have.
	upgraded *fact.Fact[kube.Kubelet]
}

// Needs lists the kinds that hosts are made from. A host's role takes snapshot.InstanceProfiles too.
var Needs = snapshot.Inputs{
	machine.Machines, aws.NodeGroups, aws.ScalingGroups, aws.LaunchTemplates, aws.InstanceData, aws.Images,
	kube.NodeClasses, kube.NodePools, machine.KubeadmConfigs, kube.ConfigMaps, controllers.Needs,
}

// Unread returns a host of which nothing is known.
func Unread(s *snapshot.Snapshot, ref subject.Ref) *Host {
	return &Host{Subject: ref, Launch: unknownLaunch(s, kube.Nodes.GapForMore(s))}
}

// All returns the cluster's hosts: the groups, and then the machines. Those that AWS sets up are in Managed.
var All = snapshot.Derive(func(s *snapshot.Snapshot) []*Host {
	next := nextHosts(s)
	groups := xslices.GroupBy(next, func(h *Host) subject.Ref { return h.Subject })
	machines := slices.DeleteFunc(tieFiles(s, candidates(s)), func(h *Host) bool { return !belongs(s, h) })
	for _, h := range machines {
		h.Launch = launchOf(s, h, groups)
	}
	slices.SortStableFunc(machines, func(a, b *Host) int { return subject.Compare(a.Subject, b.Subject) })
	all := append(next, slices.DeleteFunc(machines, (*Host).isBystander)...)
	for _, h := range all {
		if kubelet := kube.UpgradedKubelet(s, h.Subject); !kubelet.IsAbsent() {
			h.upgraded = &kubelet
		}
	}
	return all
})

// Upgraded returns what an upgrade has made of its kubelet. It is absent if none has moved it.
func (h *Host) Upgraded() fact.Fact[kube.Kubelet] {
	if h.upgraded == nil {
		return fact.Absent[kube.Kubelet](fact.Origin{})
	}
	return *h.upgraded
}

func candidates(s *snapshot.Snapshot) (all []*Host) {
	byName := xslices.GroupByEach(aws.Instances.Seen(s), func(i *aws.Instance) []string {
		if i.Gone {
			return nil
		}
		return []string{i.ID, i.Address.String()}
	})
	taken := map[*aws.Instance]bool{}
	for _, node := range kube.Nodes.Seen(s) {
		h := &Host{Subject: node.Subject(), Node: node, Group: GroupOf(node)}
		if found := byName[cmp.Or(node.InstanceID(), node.Address.String())]; len(found) == 1 && mayRunOn(s, node, found[0]) {
			h.Instance = found[0]
			h.Group = cmp.Or(h.Group, found[0].Group())
			taken[found[0]] = true
		}
		all = append(all, h)
	}
	for _, instance := range aws.Instances.Seen(s) {
		if !taken[instance] && !instance.Gone {
			all = append(all, &Host{Subject: instance.Subject(), Instance: instance, Group: instance.Group()})
		}
	}
	return all
}

// mayRunOn guards a match by address, which other VPCs have too and which EC2 hands out again.
func mayRunOn(s *snapshot.Snapshot, node *kube.Node, instance *aws.Instance) bool {
	if node.ProviderID != "" {
		return node.InstanceID() == instance.ID
	}
	_, taken := kube.NodeOn(s, instance.ID)
	vpc, known := s.VPC.Get()
	return node.Address.IsValid() && !taken && (!known || instance.VPC == vpc)
}

// Cause is the same for hosts that one edit mends, such as all groups that share a launch template.
func (h *Host) Cause() string { return cmp.Or(h.sourceID, h.Group) }

// Hostname returns the host name in its files. Amazon Linux may leave localhost there, and take the real one from DHCP.
func (h *Host) Hostname() (machine.Setting, bool) {
	name, ok := h.Setting(machine.Hostname)
	return name, ok && Label(name.Value) != "localhost"
}

// GroupOf returns the group that a Node's labels name, or "".
func GroupOf(node *kube.Node) string {
	return cmp.Or(node.Labels["eks.amazonaws.com/nodegroup"], node.Labels["karpenter.sh/nodepool"])
}

func belongs(s *snapshot.Snapshot, h *Host) bool {
	switch {
	case h.Node != nil:
		return ComputeOf(h.Node) == "" && !h.Node.Deleting
	case h.Files != nil:
		return true
	}
	return !h.Instance.Managed && !h.Instance.Stopped && h.Instance.Tags.MarkNodesOf(s.Name.Or(""))
}

// isBystander reports whether a machine without a Node shows by its user data and its image that it is not meant to have one.
func (h *Host) isBystander() bool {
	data, read := h.UserData.Get()
	return h.Node == nil && h.Files == nil && read && len(data.Bootstraps) == 0 && data.Unseen == "" && data.Ignored == "" &&
		h.MergedBy == "" && h.foreignImage
}

// IsReady reports whether its kubelet runs and is heard.
func (h *Host) IsReady() bool { return h.Node != nil && h.Node.IsReady() }

// ShowReady shows the first of the hosts that is Ready, if any is.
func ShowReady(all ...*Host) fact.EvidenceList {
	if h, ok := xslices.Find(all, (*Host).IsReady); ok {
		return fact.EvidenceList{fact.Shows("condition of node "+h.Node.Name, "Ready", h.Node.From)}
	}
	return nil
}

// LogDate shows the date that its files have under the key.
func (h *Host) LogDate(key machine.Key) fact.Evidence {
	date, _ := h.Setting(key)
	return logs.Dated(date.Value, cmp.Or(date.From, h.Files.From))
}

// IsHybrid reports whether it joined EKS from outside AWS.
func (h *Host) IsHybrid() bool { return h.Node != nil && h.Node.ComputeType() == "hybrid" }

// IsControlPlane reports whether it is known to run an API server.
func (h *Host) IsControlPlane() bool {
	return (h.Node != nil && h.Node.IsControlPlane()) || (h.Files != nil && h.Files.ControlPlane) ||
		(h.Next && h.Specified != nil && h.Specified.ControlPlane)
}

// IsWindows reports whether anything shows it to run Windows.
func (h *Host) IsWindows() bool {
	if h.Node != nil && h.Node.OSImage != "" {
		return h.Node.IsWindows()
	}
	if h.Specified != nil {
		return h.Specified.Windows
	}
	data, hasData := h.UserData.Get()
	isWindowsCall := func(b *machine.Bootstrap) bool { return b.By == machine.WindowsScript }
	return h.Family() == images.Windows || (h.Node != nil && h.Node.IsWindows()) || (h.Instance != nil && h.Instance.Windows) ||
		(h.Files != nil && h.Files.Windows) ||
		(h.Family() == "" && hasData && slices.ContainsFunc(data.Bootstraps, isWindowsCall))
}

// Family returns that of its image, or "".
func (h *Host) Family() images.Family {
	if image, ok := h.Image.Get(); ok || h.Node == nil {
		return image.Family
	}
	return images.Named(h.Node.OSImage)
}

// Setting returns what its files tell under the key.
func (h *Host) Setting(key machine.Key) (machine.Setting, bool) {
	if h.Files == nil {
		return machine.Setting{}, false
	}
	setting, ok := h.Files.Settings[key]
	return setting, ok
}

// InstanceID returns its instance's id, or "".
func (h *Host) InstanceID() string {
	switch {
	case h.Instance != nil:
		return h.Instance.ID
	case h.Node != nil && h.Node.InstanceID() != "":
		return h.Node.InstanceID()
	case h.Files != nil:
		return instanceIn(h.Files)
	}
	return ""
}

// KubeletMinor returns the minor version of its kubelet.
func (h *Host) KubeletMinor() fact.Fact[int] {
	if h.upgraded != nil {
		return fact.Map(*h.upgraded, func(k kube.Kubelet) int { return k.Minor })
	}
	return h.PresentMinor()
}

// PresentMinor is KubeletMinor before any upgrade.
func (h *Host) PresentMinor() fact.Fact[int] {
	known := func(version string, from fact.Origin) (fact.Fact[int], bool) {
		minor, ok := controllers.ParseVersion(version).Minor()
		return fact.Known(minor, from), ok
	}
	// A log tells of the last start, which is later than the last report of a kubelet that no longer starts.
	if logged, ok := h.Setting(machine.KubeletVersion); ok && !h.IsReady() {
		if minor, ok := known(logged.Value, logged.From); ok {
			return minor
		}
	}
	if h.Node != nil {
		if minor, ok := known(h.Node.KubeletVersion, h.Node.From); ok {
			return minor
		}
	}
	if image, ok := h.Image.Get(); ok && image.Minor > 0 {
		return fact.Known(image.Minor, h.Image.From())
	}
	if minor, ok := known(h.version, cmp.Or(h.versionFrom, h.UserData.From())); ok {
		return minor
	}
	return fact.Unknown[int](aws.Images.Need("the kubelet's version, which its Node or the name of its AMI tells"))
}

// Label returns how evidence speaks of it.
func (h *Host) Label() string {
	if h.Next && h.Subject.Type != subject.File {
		return string(h.Subject.Type) + " " + h.Subject.Key()
	}
	return h.Subject.Key()
}

// Tied reports whether its files are known to be those of a Node or an instance that was read.
func (h *Host) Tied() bool { return h.Node != nil || h.Instance != nil }

// Subjects returns the host's own, as a list.
func (h *Host) Subjects() subject.Refs { return subject.List(h.Subject) }
