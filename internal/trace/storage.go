package trace

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/scaleup"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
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
	hop := Hop{Name: "class", Checks: []string{"storage-class-missing", "volume-binds-early"}, Subjects: []string{claim.Subject()}}
	asked := "none, so the default"
	switch {
	case volumes.IsStatic(claim):
		hop.Facts = []fact.Evidence{fact.Shows("claim "+claim.Key(), "asks for a volume that exists", claim.From)}
		return hop
	case claim.Class != nil:
		asked = *claim.Class
	}
	hop.Facts = []fact.Evidence{fact.Shows("class of claim "+claim.Key(), asked, claim.From)}
	found := volumes.ClassOf(s, claim)
	if class, ok := found.Get(); ok {
		mode := "binds at once"
		if class.WaitsForPod {
			mode = "waits for the first pod"
		}
		hop.Facts = append(hop.Facts, fact.Shows("StorageClass "+class.Name, class.Provisioner+", "+mode, class.From))
		hop.Subjects = append(hop.Subjects, "storageclass/"+class.Name)
	}
	if !claim.Bound { // afterwards the class plays no part
		hop.Gap = found.Gap()
	}
	return hop
}

func csiDriverHop(s *snapshot.Snapshot, claim *kube.Claim, found fact.Fact[volumes.Driver]) Hop {
	hop := Hop{Name: "driver", Checks: []string{"csi-driver-missing"}, Subjects: []string{claim.Subject()}, Gap: found.Gap()}
	driver, known := found.Get()
	if !known {
		return hop
	}
	hop.Facts = []fact.Evidence{driver.Step}
	all := kube.CSINodes.Of(s).In(snapshot.Everywhere)
	if hop.Gap = all.Gap(); hop.Gap != nil {
		return hop
	}
	count := len(volumes.Registered(s, driver.Name))
	hop.Facts = append(hop.Facts, fact.Shows(driver.Name, "registered on "+prose.Count(count, "node"), all.From()))
	// The check speaks only of claims that a pod uses.
	if count == 0 && len(volumes.Users(s, claim)) == 0 {
		hop.Gap = &fact.Gap{Needs: "a pod that uses the claim, to show whether its node has the driver", Kind: kube.Pods.Name()}
	}
	return hop
}

func volumeHop(s *snapshot.Snapshot, claim *kube.Claim) Hop {
	found := volumes.Of(s, claim)
	hop := Hop{Name: "volume", Gap: found.Gap()}
	switch volume, known := found.Get(); {
	case known:
		hop.Facts = []fact.Evidence{fact.Shows("zone of volume "+volume.Name, cmp.Or(prose.List(volumes.Zones(volume)), "any"), volume.From)}
		hop.Checks, hop.Subjects = []string{"volume-zone-stranded"}, []string{claim.Subject()}
	case claim.Volume == "":
		hop.Facts = []fact.Evidence{fact.Shows("volume of claim "+claim.Key(), "none yet", claim.From)}
	case found.IsAbsent():
		hop.Facts = []fact.Evidence{fact.Lacks("volume "+claim.Volume, "not found", found.From())}
		hop.Fault = "The claim names volume " + claim.Volume + ", which does not exist."
	}
	return hop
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
		return append(hops, Hop{Name: "nodes", Fault: "No node is tried while " + request.Waits + ".", Facts: []fact.Evidence{fact.Shows("pod "+pod.Key(), "has no node", pod.From)}})
	}
	fit := placement.FitOf(s, request.Demand)
	nodes := Hop{Name: "nodes", Facts: fit.Value().Steps, Gap: fit.Gap()}
	if fit.Value().Node == nil {
		if fit.IsKnown() {
			nodes.Fault = "No node fits the pod today."
		}
		return append(hops, nodes, scaleUpHop(s, pod, request, fit.IsKnown()))
	}
	if pod.Unschedulable != "" {
		nodes.Facts = []fact.Evidence{nodes.Facts[0], fact.Shows("the scheduler last said", pod.Unschedulable, pod.From)}
		nodes.Gap = &fact.Gap{Needs: "why the scheduler refuses a node that fits: host ports, volume limits and rules about other pods are not modelled", Kubectl: []string{"get", "events", "-A", "--field-selector", "reason=FailedScheduling"}}
	}
	return append(hops, nodes)
}

// mountHops leaves a stranded volume to be marked where the pod's path ends, at the nodes or the scale-up.
func mountHops(s *snapshot.Snapshot, key string) []Hop {
	claim := kube.Claims.Of(s).Get(key)
	switch {
	case claim.IsAbsent():
		return []Hop{{Name: "claim", Facts: []fact.Evidence{fact.Lacks("claim "+key, "not found", claim.From())}, Fault: "The pod mounts claim " + key + ", which does not exist."}}
	case !claim.IsKnown():
		return []Hop{{Name: "claim", Gap: claim.Gap()}}
	}
	hops := claimHops(s, claim.Value())
	hops[len(hops)-1].Checks = nil
	return hops
}

func placedHop(s *snapshot.Snapshot, pod *kube.Pod) Hop {
	found := kube.Nodes.Of(s).Get(pod.Node)
	hop := Hop{Name: "node", Gap: found.Gap(), Facts: []fact.Evidence{fact.Shows("node of pod "+pod.Key(), pod.Node, pod.From)}}
	if len(pod.Claims) > 0 {
		hop.Checks, hop.Subjects = []string{"volume-zone-stranded"}, []string{pod.Subject()}
	}
	node, known := found.Get()
	if known && node.Zone() != "" {
		hop.Facts = append(hop.Facts, fact.Shows("its zone", node.Zone(), node.From))
	}
	switch {
	case pod.Finished:
	case found.IsAbsent():
		hop.Fault = "The pod is bound to node " + pod.Node + ", which does not exist."
	case known && node.Ready != "" && !node.IsReady():
		hop.Fault = "Node " + pod.Node + " is not Ready."
	}
	return hop
}

func scaleUpHop(s *snapshot.Snapshot, pod *kube.Pod, request placement.Request, noneFits bool) Hop {
	hop := Hop{Name: "scale-up", Checks: []string{"volume-zone-stranded", "autoscaler-group-invisible"}, Subjects: []string{pod.Subject()}}
	if request.NamesNode() {
		hop.Facts = []fact.Evidence{fact.Shows("pod "+pod.Key(), "asks for a node by name", pod.From)}
		if noneFits {
			hop.Fault = "The node that the pod is tied to does not take it, and no new one can."
		}
		return hop
	}
	outlook := scaleup.For(s, request.Demand)
	if option, grows := outlook.Find(scaleup.Grows); grows {
		hop.Facts = []fact.Evidence{option.Step}
		return hop
	}
	hop.Facts, hop.Gap = outlook.Steps(s), outlook.Gap
	for _, option := range outlook.Options {
		if option.Pool != nil && option.Verdict != scaleup.Unsuited {
			hop.Checks, hop.Subjects = append(hop.Checks[:2], "karpenter-selector-mismatch"), append(hop.Subjects, option.Subject())
		}
	}
	_, mayGrow := outlook.Find(scaleup.MayGrow)
	if mayGrow || outlook.Arriving(s).IsKnown() {
		hop.Gap = cmp.Or(hop.Gap, &fact.Gap{Needs: "the node that a group may add or is launching", Get: "check again in a few minutes"})
	}
	if hop.Gap == nil && noneFits {
		hop.Fault = "No node fits the pod, and nothing will add one that does."
	}
	return hop
}
