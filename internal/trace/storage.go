package trace

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/scaleup"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// claimHops follows a claim through its class and its driver to its volume.
func claimHops(s *snapshot.Snapshot, claim *kube.Claim) []Hop {
	hops := []Hop{storageClassHop(s, claim)}
	if driver := volumes.DriverOf(s, claim); !driver.IsAbsent() {
		hops = append(hops, csiDriverHop(s, claim, driver))
	}
	return append(hops, volumeHop(s, claim))
}

func storageClassHop(s *snapshot.Snapshot, claim *kube.Claim) Hop {
	link := Hop{Name: "class", IDs: hop.StorageClass, Subjects: subject.List(claim.Subject())}
	asked := "none, so the default"
	switch {
	case volumes.IsStatic(claim):
		link.show("claim "+claim.Key(), "asks for a volume that exists", claim.From)
		return link
	case claim.Class != nil:
		asked = *claim.Class
	}
	link.show("class of claim "+claim.Key(), asked, claim.From)
	found := volumes.ClassOf(s, claim)
	if class, ok := found.Get(); ok {
		mode := "binds at once"
		if class.WaitsForPod {
			mode = "waits for the first pod"
		}
		link.show("StorageClass "+class.Name, class.Provisioner+", "+mode, class.From)
		link.Subjects = append(link.Subjects, kube.StorageClasses.Ref(class.Name))
	}
	if !claim.Bound { // afterwards the class plays no part
		link.Gap = found.Gap()
	}
	return link
}

func csiDriverHop(s *snapshot.Snapshot, claim *kube.Claim, found fact.Fact[volumes.Driver]) Hop {
	link := Hop{Name: "driver", IDs: hop.Driver, Subjects: subject.List(claim.Subject()), Gap: found.Gap()}
	driver, known := found.Get()
	if !known {
		return link
	}
	link.Facts = fact.EvidenceList{driver.Step}
	all := kube.CSINodes.All(s)
	link.Gap = all.Gap()
	if link.Gap != nil {
		return link
	}
	count := len(volumes.Registered(s, driver.Name))
	link.show(driver.Name, "registered on "+prose.Count(count, "node"), all.From())
	// The check speaks only of claims that a pod uses.
	if count == 0 && len(volumes.Users(s, claim)) == 0 {
		link.Gap = kube.Pods.Need("a pod that uses the claim, to show whether its node has the driver")
	}
	return link
}

func volumeHop(s *snapshot.Snapshot, claim *kube.Claim) Hop {
	found := volumes.Of(s, claim)
	link := Hop{Name: "volume", Gap: found.Gap()}
	switch volume, known := found.Get(); {
	case known:
		link.show("zone of volume "+volume.Name, cmp.Or(prose.List(volumes.Zones(volume)), "any"), volume.From)
		link.IDs, link.Subjects = hop.VolumeZone, subject.List(claim.Subject())
	case claim.Volume == "":
		link.show("volume of claim "+claim.Key(), "none yet", claim.From)
	case found.IsAbsent():
		link.Facts = fact.EvidenceList{fact.ShowsAbsence("volume "+claim.Volume, "not found", found.From())}
		link.Fault = "The claim names volume " + claim.Volume + ", which does not exist."
	}
	return link
}

// schedulingHops follows a pod through its claims to its node or, while it has none, to what could add one.
func schedulingHops(s *snapshot.Snapshot, pod *kube.Pod) (hops []Hop) {
	for _, key := range pod.Claims {
		hops = append(hops, mountHops(s, key)...)
	}
	if pod.Node != "" {
		return append(hops, placedHop(s, pod))
	}
	found := placement.RequestOf(s, pod)
	request, known := found.Get()
	switch {
	case found.IsAbsent() || placement.IsOnFargate(pod):
		return hops
	case !known:
		return append(hops, Hop{Name: "nodes", Gap: found.Gap()})
	case request.Waits != "":
		return append(
			hops,
			Hop{
				Name:  "nodes",
				Fault: "No node is tried while " + request.Waits + ".",
				Facts: fact.EvidenceList{fact.Shows("pod "+pod.Key(), "has no node", pod.From)},
			},
		)
	}
	fit, gap := placement.FitOf(s, request.Demand).Unpack()
	nodes := Hop{Name: "nodes", Facts: fit.Steps, Gap: gap}
	if fit.Node == nil {
		if gap == nil {
			nodes.Fault = "No node fits the pod today."
		}
		return append(hops, nodes, scaleUpHop(s, pod, request, gap == nil))
	}
	if pod.Unschedulable != "" {
		nodes.Facts = fact.EvidenceList{nodes.Facts[0], fact.Shows("the scheduler last said", pod.Unschedulable, pod.From)}
		nodes.Gap = fact.NeedKubectl(
			"why the scheduler refuses a node that fits: host ports, volume limits and rules about other pods are not modelled",
			"get",
			"events",
			"-A",
			"--field-selector",
			"reason=FailedScheduling",
		)
	}
	return append(hops, nodes)
}

// mountHops leaves a stranded volume to be marked where the pod's path ends, at the nodes or the scale-up.
func mountHops(s *snapshot.Snapshot, key string) []Hop {
	found := kube.Claims.Get(s, key)
	claim, gap := found.Unpack()
	switch {
	case found.IsAbsent():
		return []Hop{
			{
				Name:  "claim",
				Facts: fact.EvidenceList{fact.ShowsAbsence("claim "+key, "not found", found.From())},
				Fault: "The pod mounts claim " + key + ", which does not exist.",
			},
		}
	case gap != nil:
		return []Hop{{Name: "claim", Gap: gap}}
	}
	hops := claimHops(s, claim)
	hops[len(hops)-1].IDs = 0
	return hops
}

func placedHop(s *snapshot.Snapshot, pod *kube.Pod) Hop {
	found := kube.Nodes.Get(s, pod.Node)
	link := Hop{
		Name:  "node",
		Gap:   found.Gap(),
		Facts: fact.EvidenceList{fact.Shows("node of pod "+pod.Key(), pod.Node, pod.From)},
	}
	if len(pod.Claims) > 0 {
		link.IDs, link.Subjects = hop.VolumeZone, subject.List(pod.Subject())
	}
	node, known := found.Get()
	if known && node.Zone() != "" {
		link.show("its zone", node.Zone(), node.From)
	}
	switch {
	case pod.Finished:
	case found.IsAbsent():
		link.Fault = "The pod is bound to node " + pod.Node + ", which does not exist."
	case known && node.Ready != "" && !node.IsReady():
		link.Fault = "Node " + pod.Node + " is not Ready."
	}
	return link
}

func scaleUpHop(s *snapshot.Snapshot, pod *kube.Pod, request placement.Request, noneFits bool) Hop {
	link := Hop{Name: "scale-up", IDs: hop.ScaleUp, Subjects: subject.List(pod.Subject())}
	if request.NamesNode() {
		link.show("pod "+pod.Key(), "asks for a node by name", pod.From)
		if noneFits {
			link.Fault = "The node that the pod is tied to does not take it, and no new one can."
		}
		return link
	}
	outlook := scaleup.For(s, request.Demand)
	if option, grows := outlook.Find(scaleup.Grows); grows {
		link.Facts = fact.EvidenceList{option.Step}
		return link
	}
	link.Facts, link.Gap = outlook.Steps(s), outlook.Gap
	for _, option := range outlook.Options {
		if option.Pool != nil && option.Verdict != scaleup.Unsuited {
			link.IDs, link.Subjects = hop.ScaleUp|hop.NodeClass, append(link.Subjects, option.Subject())
		}
	}
	_, mayGrow := outlook.Find(scaleup.MayGrow)
	if mayGrow || outlook.Arriving(s).IsKnown() {
		link.Gap = cmp.Or(link.Gap, fact.Need("the node that a group may add or is launching", "check again in a few minutes"))
	}
	if link.Gap == nil && noneFits {
		link.Fault = "No node fits the pod, and nothing will add one that does."
	}
	return link
}
