package autoscaler

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Simulation sets what the autoscaler expects of a group's next node beside what that node will be like.
type Simulation struct {
	// Suits is whether the real node would take the pod, if it came up in the right zone.
	Suits fact.Fact[bool]
	// Refusal says why the autoscaler expects no use of it, or is "". Sometimes is set if that depends on which node it copies.
	Refusal   fact.Fact[string]
	Sometimes bool
	// Untold holds the tags that would put the autoscaler right. Guessed is set if a value in them is the pod's, since the
	// group's was not read.
	Untold  []Tag
	Guessed bool
	// Steps shows where the real node gets what Untold describes.
	Steps fact.EvidenceList
	// Like is a node such as the group's next, or nil if none was tried.
	Like *kube.Node
}

// Simulate tries a demand on a group's next node. Rooms has to know each amount that it compares the demand with.
func Simulate(s *snapshot.Snapshot, g *Group, d *placement.Demand) Simulation {
	if gap := fact.FirstGap(g.ownerGap, g.unknownZones()); gap != nil {
		return undecided(gap)
	}
	if !slices.ContainsFunc(g.Zones, d.Allows) {
		return Simulation{Suits: fact.Known(false, g.From), Refusal: fact.Known("it is only in "+prose.List(g.Zones), g.From)}
	}
	if gap := kube.Nodes.Incomplete(s); gap != nil {
		return undecided(gap)
	}
	if samples := samplesOf(s, sampling{g, strings.Join(d.Keys(), "\n")}); len(samples) > 0 {
		return copyNodes(s, g, d, samples)
	}
	return imagineNode(s, g, d)
}

func undecided(gap *fact.Gap) Simulation {
	return Simulation{Suits: fact.Unknown[bool](gap), Refusal: fact.Unknown[string](gap)}
}

func (g *Group) unknownZones() *fact.Gap {
	if len(g.Zones) > 0 {
		return nil
	}
	return aws.ScalingGroups.Need("the zones of group " + g.Name)
}

type sampling struct {
	group *Group
	keys  string
}

// samplesOf returns one of each sort among the nodes that the autoscaler may copy.
var samplesOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, by sampling) (samples []*kube.Node) {
	usable := xslices.Without(by.group.Nodes, func(node *kube.Node) bool {
		leaving := slices.ContainsFunc(node.Taints, func(t kube.Taint) bool { return t.Key == "ToBeDeletedByClusterAutoscaler" })
		return !node.IsReady() || node.Unschedulable || leaving
	})
	for _, alike := range placement.Alike(s, usable, append(strings.Split(by.keys, "\n"), corev1.LabelInstanceTypeStable)) {
		samples = append(samples, placement.Settled(alike[0]))
	}
	return samples
})

// copyNodes is for a group with live nodes. The autoscaler copies any one of them, zone and all, and ignores the tags.
func copyNodes(s *snapshot.Snapshot, g *Group, d *placement.Demand, samples []*kube.Node) Simulation {
	var zones []string
	var refusal string
	fitting, suits := 0, false
	for _, node := range samples {
		reason, gap := refuses(s, d, node, node.Allocatable, unknownRoom(node)).Unpack()
		if gap != nil {
			return undecided(gap)
		}
		zones = append(zones, node.Zone())
		if reason == "" {
			fitting++
		} else if reason != placement.Elsewhere {
			refusal = "its next node, like " + node.Name + ", " + reason
		}
		suits = suits || reason == "" || (reason == placement.Elsewhere && SuitsElsewhere(d, node))
	}
	if fitting > 0 {
		return Simulation{Suits: fact.Known(true, g.From), Refusal: fact.Known("", g.From), Sometimes: fitting < len(samples)}
	}
	slices.Sort(zones)
	copies := "it spans " + prose.List(g.Zones) + ", but the autoscaler copies one of its nodes, which are in " +
		prose.List(slices.Compact(zones))
	return Simulation{
		Suits: fact.Known(suits, g.From), Refusal: fact.Known(cmp.Or(refusal, copies), g.From), Like: samples[len(samples)-1],
	}
}

// SuitsElsewhere reports whether a node like this one would take the pod, were it not for its volumes.
func SuitsElsewhere(d *placement.Demand, node *kube.Node) bool {
	free := placement.Demand{Placement: d.Placement}
	return free.Refuses(placement.Settled(node), false) == "" && node.Allocatable.Short(kube.Resources{}, d.Requests) == ""
}

func unknownRoom(node *kube.Node) *fact.Gap {
	if node.Allocatable.Pods > 0 {
		return nil
	}
	return kube.Nodes.Need("the Nodes' allocatable resources")
}

// refuses tries a new node that runs only DaemonSets. It has no CSINode, so in-tree volumes are not translated.
// With roomGap set, room is a lower bound.
func refuses(
	s *snapshot.Snapshot,
	d *placement.Demand,
	node *kube.Node,
	room kube.Resources,
	roomGap *fact.Gap,
) fact.Fact[string] {
	if reason := d.Refuses(node, false); reason != "" {
		return fact.Known(reason, node.From)
	}
	short := room.Short(placement.Overhead(s, node), d.Requests)
	switch unlisted := kube.DaemonSets.Unlisted(s); {
	case short != "" && roomGap != nil:
		return fact.Unknown[string](roomGap)
	case short != "":
		return fact.Known(placement.Lacking(short), node.From)
	case unlisted != nil && d.Requests.CPU+d.Requests.Memory > 0:
		return fact.Unknown[string](unlisted)
	}
	return fact.Known("", node.From)
}

// imagineNode is for a group without a usable node. The autoscaler may still hold a copy of an earlier one, but only until it
// restarts.
func imagineNode(s *snapshot.Snapshot, g *Group, d *placement.Demand) Simulation {
	if gap := fact.FirstGap(g.Described(s).Gap(), g.unknownLabels(s, d)); gap != nil {
		return undecided(gap)
	}
	room, roomGap := g.capacity(s)
	next, suits := g.suitingNext(s, d)
	sim := Simulation{Suits: suits, Refusal: fact.Known("", g.From)}
	if suits.Is(false) {
		sim.Refusal = fact.Known("its next node "+g.refusesNext(s, d, next).Or(""), g.From)
		sim.Like = next.Node
		sim.Like.Allocatable, _ = g.allocatable(s)
		sim.Like.Allocatable.Storage = d.Requests.Storage // a real node has a disk
		return sim
	}
	discovery, installed := g.Discovery.Get()
	if !installed {
		return sim
	}
	template := g.template(s, discovery.By.Version)
	refusal := refuses(s, d, template, room, roomGap)
	switch reason, gap := refusal.Unpack(); {
	case gap != nil || reason == "":
		sim.Refusal = refusal
	case reason == placement.Elsewhere:
		sim.Refusal = fact.Known("it has no node to copy, so the autoscaler reckons only with "+template.Zone(), g.From)
	default:
		sim.Refusal = fact.Known("it has no node to copy, and the autoscaler's template for it "+reason, g.From)
		if sim.Suits.Is(true) {
			sim.tell(d, template, next, room)
		}
	}
	return sim
}

// unknownLabels returns the gap that hides a label which the pod looks at.
func (g *Group) unknownLabels(s *snapshot.Snapshot, d *placement.Demand) *fact.Gap {
	for _, key := range d.Keys() {
		switch {
		case g.Tags.Has(LabelTag + key):
		case strings.HasSuffix(key, "kubernetes.io/arch") && !g.machine(s).IsKnown():
			return g.machine(s).Gap()
		case strings.HasSuffix(key, "kubernetes.io/instance-type") && !g.instanceType(s).IsKnown():
			return g.instanceType(s).Gap()
		}
	}
	return nil
}

// suitingNext returns the group's next node, in a zone where it suits the pod if there is one.
func (g *Group) suitingNext(s *snapshot.Snapshot, d *placement.Demand) (next nextNode, suits fact.Fact[bool]) {
	for _, zone := range g.Zones {
		if !d.Allows(zone) {
			continue
		}
		next = g.next(s, d, zone)
		reason, gap := g.refusesNext(s, d, next).Unpack()
		if gap := fact.FirstGap(gap, next.unread); gap != nil {
			return next, fact.Unknown[bool](gap)
		}
		if reason == placement.Unselected && next.unseen != nil {
			suits = fact.Unknown[bool](next.unseen)
			continue
		}
		suits = fact.Known(reason == "", g.From)
		if reason == "" {
			break
		}
	}
	return next, suits
}

func (g *Group) refusesNext(s *snapshot.Snapshot, d *placement.Demand, next nextNode) fact.Fact[string] {
	room, gap := g.allocatable(s)
	anyDisk := *d // a real node has a disk, of a size that is not read
	anyDisk.Requests.Storage = 0
	return refuses(s, &anyDisk, next.Node, room, gap)
}

// tell notes the tags that the template would need to be like the real node.
func (sim *Simulation) tell(d *placement.Demand, template *kube.Node, next nextNode, room kube.Resources) {
	if template.Zone() != next.Zone() {
		return // a zone's tag on a group of several zones only fools the simulation
	}
	for _, key := range d.Keys() {
		value, has := next.Labels[key]
		if told, isTold := template.Labels[key]; !has || (isTold && told == value) {
			continue
		}
		sim.Untold, sim.Guessed = append(sim.Untold, Tag{LabelTag + key, value}), sim.Guessed || next.guessed[key]
		if source, ok := next.sources[key]; ok {
			sim.Steps = append(sim.Steps, source)
		}
	}
	if d.Requests.Storage > 0 && room.Storage == 0 {
		sim.Untold = append(sim.Untold, Tag{Key: ResourceTag + "ephemeral-storage"})
	}
}
