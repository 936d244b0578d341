package storage

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/autoscaler"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/scaleup"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var zoneStranded = &check.Check{
	Name:       "volume-zone-stranded",
	Title:      "A pod's volume is in a zone where no node fits it, and none will be added",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{scaleup.Needs, kube.ServerVersions},
	Hops:       hop.VolumeZone | hop.ScaleUp,
	AffectedBy: []edit.Kind{edit.ScalingGroupTag},
	ByHand:     "it adds capacity or moves data",
	Lines: check.Explains("0/3 nodes are available: 3 node(s) had volume node affinity conflict.", "volume node affinity conflict").
		Or("0/3 nodes are available: 3 node(s) didn't match PersistentVolume's node affinity.", `match PersistentVolume.{0,4}s node affinity`).
		Or("0/3 nodes are available: 3 node(s) had no available volume zone.", "no available volume zone", "NoVolumeZoneConflict").
		Or("pod didn't trigger scale-up: 1 max node group size reached", "max node group size reached").
		Or("Found multiple availability zones for ASG").
		Or("incompatible requirements, key topology.kubernetes.io/zone, topology.kubernetes.io/zone In [us-east-1c] not in topology.kubernetes.io/zone In [us-east-1a us-east-1b]",
			`incompatible requirements, key \S*/zone`).
		Or("no instance type has the required offering"),
	Terraform: check.InTerraform(`keep a group whose subnet_ids or vpc_zone_identifier lie in the volume's zone alone, with a max_size above its size.`, "aws_eks_node_group", "aws_autoscaling_group").
		InModule(`keep a node group whose subnet_ids lie in the volume's zone alone, with a max_size above its size.`),
	Kops:    "add an InstanceGroup whose subnets lie in the volume's zone alone.",
	Eksctl:  "add a node group whose availabilityZones is the volume's zone alone.",
	Applies: controllers.MayBeOnAWS,
	Run:     check.Each(check.Records(kube.Pods), judgeStranded),
}

func judgeStranded(s *snapshot.Snapshot, pod *kube.Pod) check.Verdict {
	if len(pod.Claims) == 0 || pod.Finished || pod.Deleting {
		return check.Skip()
	}
	switch request, gap := placement.RequestOf(s, pod).Unpack(); {
	case gap != nil || !slices.ContainsFunc(request.Mounts, isZonalDisk):
		return check.OK().Unless(gap)
	case placement.IsWaiting(pod):
		return judgePending(s, pod, request).About(mountSubjects(pod, request.Mounts)...)
	case pod.Node != "" && !request.NamesNode() && !pod.IsOfDaemonSet():
		return judgeRunning(s, pod, request).About(mountSubjects(pod, request.Mounts)...)
	}
	return check.Skip()
}

func isZonalDisk(mount placement.Mount) bool { return mount.Volume.Driver != volumes.EFS }

func zoneEvidence(pod *kube.Pod, mounts []placement.Mount) (evidence fact.EvidenceList) {
	for _, mount := range mounts {
		evidence.Show("volume of claim "+mount.Claim.Name+", pod "+pod.Key(), "in "+prose.List(mount.Zones), mount.Volume.From)
	}
	return evidence
}

const moveVolume = "snapshot the volume and restore it in a zone that has nodes"

func judgePending(s *snapshot.Snapshot, pod *kube.Pod, request placement.Request) check.Verdict {
	fault := check.Fault{Subjects: mountSubjects(pod, request.Mounts), Examples: zoneEvidence(pod, request.Mounts)}
	if len(request.Zones) == 0 {
		fault.Cause, fault.Summary = "apart/"+
			request.Mounts[0].Claim.Key(), "A pod can never start: its volumes are in different zones."
		fault.Why = "A volume attaches only in its own zone, and a pod runs on one node. A class that binds at once picks a zone for each claim by itself."
		fault.Remedy = check.Do(
			"Snapshot one volume and restore it in the other's zone. Give the class volumeBindingMode WaitForFirstConsumer, so that it does not recur.",
		)
		return check.Fail(fault)
	}
	w, waits := waitOf(s, pod, request)
	if !waits {
		return check.OK()
	}
	zones := prose.List(request.Zones)
	fault.Zones = request.Zones
	if karpenter.ExcludesZones(request.Demand) && w.fit.Node == nil {
		fault.Cause, fault.Summary = "selector/"+
			zones, "Pods stay Pending: their volumes are in "+zones+", which their own node selectors rule out."
		fault.Examples.Show("pod "+pod.Key()+" asks for", placement.SelectorText(request.Placement), pod.From)
		fault.Why = "A volume attaches only in its own zone, so no node can satisfy both."
		fault.Remedy = check.Do("Allow " + zones + " in the workload's node selector or affinity, or " + moveVolume + ".")
		return check.Fail(fault)
	}
	if w.gap != nil {
		return check.Unknown(w.gap)
	}
	best := nearest(w.outlook)
	fault.Cause, fault.Summary = zones, "Pods stay Pending: their volumes are in "+zones+
		", where no node fits them and none will be added."
	fault.Evidence = slices.Concat(w.fit.Steps, w.outlook.Steps(s))
	fault.Why = "A volume attaches only in its own zone. " + explanations[best.Verdict]
	fault.Remedy = growthRemedy(s, best, request.Demand).Do("Or " + moveVolume + ".")
	fault.SymptomOf = otherCauses(pod, w.outlook)
	if best.Verdict != scaleup.Unsuited {
		fault.Cause, fault.Subjects = zones+"/"+best.Subject().String(), append(fault.Subjects, best.Subject())
	}
	return check.Fail(fault)
}

// nearest returns the option that takes least to mend. If nothing suits the pod, it names no group or pool.
func nearest(outlook scaleup.Outlook) scaleup.Option {
	if len(outlook.Options) == 0 || outlook.Options[0].Verdict == scaleup.Unsuited {
		return scaleup.Option{Verdict: scaleup.Unsuited}
	}
	return outlook.Options[0]
}

const oneZoneSimulated = "The autoscaler simulates one node for each group, and so one zone, and Auto Scaling picks a new node's zone by itself. A group of several zones assures none of them."

var explanations = map[scaleup.Verdict]string{
	scaleup.MayGrow:      oneZoneSimulated,
	scaleup.WrongZone:    oneZoneSimulated,
	scaleup.Undiscovered: "The autoscaler does not know the group that could grow there.",
	scaleup.Untold:       "The autoscaler judges an empty group by a template, which lacks what its nodes will have.",
	scaleup.Full:         "What could add a node there has reached its limit.",
	scaleup.Stopped:      "What could add a node there is not working.",
	scaleup.NotScaled:    "Without an autoscaler, no group grows for a pending pod.",
	scaleup.ZoneExcluded: "Karpenter launches only in zones that the NodePool's requirements allow.",
	scaleup.NoSubnet:     "Karpenter launches only in zones where the node class selects a subnet.",
	scaleup.Unsuited:     "No group or NodePool there makes nodes that suit the pod.",
}

// otherCauses links the findings of other checks that would keep a node from coming, or from being of use.
func otherCauses(pod *kube.Pod, outlook scaleup.Outlook) []check.Link {
	links := append(driverMissing.On(pod.Subject()), groupInvisible.On(pod.Subject())...)
	for _, option := range slices.Concat(outlook.With(scaleup.Stopped), outlook.With(scaleup.NoSubnet)) {
		if option.Pool != nil {
			links = append(links, selectorMismatch.On(option.Subject())...)
		}
	}
	return links
}

func judgeRunning(s *snapshot.Snapshot, pod *kube.Pod, request placement.Request) check.Verdict {
	subjects := mountSubjects(pod, request.Mounts)
	homes, homesGap := placement.Homes(s, request.Demand).Unpack()
	if slices.ContainsFunc(homes, func(n *kube.Node) bool { return n.Name != pod.Node }) {
		return check.OK()
	}
	node, gap := kube.Nodes.Require(s, pod.Node).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	replacement := scaleup.Replacement(s, node, request.Demand)
	if replacement.IsKnown() {
		return check.OK()
	}
	if gap := fact.FirstGap(homesGap, replacement.Gap()); gap != nil {
		return check.Unknown(gap)
	}
	outlook := scaleup.For(s, request.Demand)
	best := nearest(outlook)
	fault := check.Fault{
		Cause:     "alone/" + prose.List(request.Zones),
		Severity:  check.Warning,
		Subjects:  subjects,
		Summary:   "Pods will be stranded when their node goes: it is the only one for them in their volume's zone, and no replacement there is assured.",
		Examples:  zoneEvidence(pod, request.Mounts),
		Evidence:  fact.EvidenceList{fact.Shows("the only node for them in "+prose.List(request.Zones), node.Name, node.From)},
		Why:       "A volume attaches only in its own zone. " + explanations[best.Verdict],
		SymptomOf: otherCauses(pod, outlook),
	}
	if group, ok := autoscaler.GroupOf(s, node).Get(); ok && !scaleup.StaysIn(group, request.Demand) {
		best = scaleup.Option{Group: group, Verdict: scaleup.MayGrow}
		fault.Why = "A volume attaches only in its own zone. " + oneZoneSimulated
		fault.Evidence.Show("zones of group "+group.Name, prose.List(group.Zones), group.From)
	} else {
		fault.Evidence.Add(outlook.Steps(s)...)
	}
	if best.Verdict != scaleup.Unsuited {
		fault.Cause, fault.Subjects = "alone/"+best.Subject().String(), append(subjects, best.Subject())
	}
	fault.Remedy = growthRemedy(s, best, request.Demand)
	return check.Fail(fault)
}
