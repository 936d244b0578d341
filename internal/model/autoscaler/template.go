package autoscaler

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The prefixes of the tags that describe an empty group's nodes.
const (
	LabelTag    = tagPrefix + "node-template/label/"
	TaintTag    = tagPrefix + "node-template/taint/"
	ResourceTag = tagPrefix + "node-template/resources/"
)

const (
	nodeGroupKey = "eks.amazonaws.com/nodegroup"
	capacityKey  = "eks.amazonaws.com/capacityType"
	templatePods = 110
)

// tagged returns the tags under a prefix, without it.
func (g *Group) tagged(prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range g.Tags {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}

// Described returns the managed node group. It is absent for a plain Auto Scaling group.
func (g *Group) Described(s *snapshot.Snapshot) fact.Fact[*aws.NodeGroup] {
	if !g.Managed {
		return fact.Absent[*aws.NodeGroup](g.From)
	}
	return aws.NodeGroups.Require(s, g.Name)
}

func (g *Group) launchTemplate(s *snapshot.Snapshot) fact.Fact[*aws.LaunchTemplate] {
	if managed, ok := g.Described(s).Get(); ok {
		if managed.Template == nil {
			return fact.Absent[*aws.LaunchTemplate](managed.From)
		}
		return templates.Version(s, *managed.Template)
	}
	if len(g.Templates) == 0 {
		return fact.Unknown[*aws.LaunchTemplate](
			fact.Need("a node of group "+g.Name+", whose launch settings were not read", "start one"))
	}
	return templates.Version(s, g.Templates[0])
}

// instanceType returns the name of the one type that the autoscaler reckons with.
func (g *Group) instanceType(s *snapshot.Snapshot) fact.Fact[string] {
	if len(g.Types) > 0 {
		return fact.Known(g.Types[0], g.From)
	}
	if managed, ok := g.Described(s).Get(); ok && len(managed.Types) > 0 {
		return fact.Known(managed.Types[0], managed.From)
	}
	template, gap := g.launchTemplate(s).Unpack()
	if template != nil && template.Type != "" {
		return fact.Known(template.Type, template.From)
	}
	return fact.Unknown[string](
		fact.FirstGap(gap, fact.Need("a node of group "+g.Name+", which names no instance type", "start one")))
}

func (g *Group) machine(s *snapshot.Snapshot) fact.Fact[*aws.InstanceType] {
	return aws.InstanceTypes.Follow(s, g.instanceType(s))
}

// bare returns a node with the labels that every version derives from the group, and the taints of its tags.
func (g *Group) bare(s *snapshot.Snapshot, zone string) *kube.Node {
	arch, region := "amd64", aws.RegionOfZone(zone)
	if machine, ok := g.machine(s).Get(); ok && strings.HasPrefix(machine.Architecture, "arm64") {
		arch = "arm64"
	}
	node := &kube.Node{Meta: kube.Meta{Name: "template-node-for-" + g.ID, From: g.From, Labels: map[string]string{
		corev1.LabelOSStable:                "linux",
		"beta.kubernetes.io/os":             "linux",
		corev1.LabelArchStable:              arch,
		"beta.kubernetes.io/arch":           arch,
		corev1.LabelInstanceTypeStable:      g.instanceType(s).Or(""),
		corev1.LabelInstanceType:            g.instanceType(s).Or(""),
		volumes.LegacyZoneKey:               zone,
		corev1.LabelFailureDomainBetaRegion: region,
		corev1.LabelHostname:                g.ID,
	}}}
	taints := g.tagged(TaintTag)
	for _, key := range xslices.SortedKeys(taints) {
		value, effect, _ := strings.Cut(taints[key], ":")
		if slices.Contains([]string{"NoSchedule", "NoExecute", "PreferNoSchedule"}, effect) {
			node.Taints = append(node.Taints, kube.Taint{Key: key, Value: value, Effect: effect})
		}
	}
	return node
}

// template returns the node that an autoscaler imagines for an empty group. It mirrors buildNodeFromTemplate.
func (g *Group) template(s *snapshot.Snapshot, version controllers.Version) *kube.Node {
	zone := g.Zones[0]
	node := g.bare(s, zone)
	if version.AtLeast(1, 22) {
		node.Labels[volumes.ZoneKey], node.Labels[corev1.LabelTopologyRegion] = zone, aws.RegionOfZone(zone)
	}
	if knowsDriverZone(version) {
		node.Labels[volumes.DriverZoneKey] = zone
	}
	maps.Copy(node.Labels, g.tagged(LabelTag))
	if managed, ok := g.Described(s).Get(); ok && version.AtLeast(1, 24) && g.Tags.Has("eks:cluster-name") {
		addManaged(node, managed)
		node.Taints = append(node.Taints, xslices.Without(managed.Taints, func(t kube.Taint) bool { return t.Value == "" })...)
	}
	return node
}

func addManaged(node *kube.Node, managed *aws.NodeGroup) {
	node.Labels[nodeGroupKey], node.Labels[capacityKey] = managed.ID, managed.CapacityType
	maps.Copy(node.Labels, managed.Labels)
}

// The EBS driver's zone label came with 1.29, and was carried back to three releases.
func knowsDriverZone(version controllers.Version) bool {
	minor, _ := version.Minor()
	patch, carried := map[int]int{26: 5, 27: 4, 28: 1}[minor]
	return version.AtLeast(1, 29) || (carried && version.AtLeast(1, minor, patch))
}

var nodesByType = snapshot.Index(kube.Nodes.Seen, func(n *kube.Node) string { return n.Labels[corev1.LabelInstanceTypeStable] })

// capacity returns the room of an empty group's template. With a gap it is a lower bound, from a node of the same type if there
// is one.
func (g *Group) capacity(s *snapshot.Snapshot) (room kube.Resources, gap *fact.Gap) {
	room = kube.Resources{Pods: templatePods, Other: map[string]int64{}}
	machine, name := g.machine(s), g.instanceType(s)
	if m, ok := machine.Get(); ok {
		room.CPU = m.CPUs * 1000
		room.Memory = m.MemoryMiB << 20
		room.Other["nvidia.com/gpu"] = m.GPUs
	} else if peers := nodesByType(s, name.Or("")); name.IsKnown() && len(peers) > 0 {
		room.CPU, room.Memory = peers[0].Allocatable.CPU, peers[0].Allocatable.Memory
	}
	for name, text := range g.tagged(ResourceTag) {
		switch quantity, err := resource.ParseQuantity(text); {
		case err != nil:
		case name == "cpu":
			room.CPU = quantity.MilliValue()
		case name == "memory":
			room.Memory = quantity.Value()
		case name == "ephemeral-storage":
			room.Storage = quantity.Value()
		default:
			room.Other[name] = quantity.Value()
		}
	}
	return room, machine.Gap()
}
