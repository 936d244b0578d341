package trace

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/components"
	"github.com/kubeseam/kubeseam/internal/model/failures"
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
	if isAwaited(s, claim) {
		hops = append(hops, rareHop("key", hop.Key.On(hops[0].Subjects...)))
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
	if software := volumes.Software[driver.Name]; software != "" && isAwaited(s, claim) {
		link.dependOn(components.Controller(s, software), "the driver's controller", "")
	}
	all := kube.CSINodes.All(s)
	if link.addGap(all.Gap()) {
		return link
	}
	count := len(volumes.Registered(s, driver.Name))
	link.show(driver.Name, "registered on "+prose.Count(count, "node"), all.From())
	// The check speaks only of claims that a pod uses.
	if count == 0 && len(volumes.Users(s, claim)) == 0 {
		link.addGap(kube.Pods.Need("a pod that uses the claim, to show whether its node has the driver"))
	}
	return link
}

// isAwaited reports whether a claim's volume is yet to be made or attached. Afterwards the controller plays no part.
func isAwaited(s *snapshot.Snapshot, claim *kube.Claim) bool {
	return !claim.Bound || slices.ContainsFunc(volumes.Users(s, claim), func(pod *kube.Pod) bool { return pod.Pending })
}

func volumeHop(s *snapshot.Snapshot, claim *kube.Claim) Hop {
	found := volumes.Of(s, claim)
	link := Hop{Name: "volume", Gap: found.Gap()}
	switch volume, known := found.Get(); {
	case known:
		link.show("zone of volume "+volume.Name, cmp.Or(prose.List(volumes.Zones(volume)), "any"), volume.From)
		link.IDs, link.Subjects = hop.VolumeZone, subject.List(claim.Subject())
		link.judged("that the claim's volume exists")
	case claim.Volume == "":
		link.show("volume of claim "+claim.Key(), "none yet", claim.From)
		link.addUnbound(s, claim)
	case found.IsAbsent():
		link.Facts = fact.EvidenceList{fact.ShowsAbsence("volume "+claim.Volume, "not found", found.From())}
		link.Fault = "The claim names volume " + claim.Volume + ", which does not exist."
	}
	return link
}

// addUnbound breaks the hop if a claim ought to have its volume by now.
func (h *Hop) addUnbound(s *snapshot.Snapshot, claim *kube.Claim) {
	h.addFailures(failures.OfClaim(s, claim), "The claim's volume cannot be made.")
	h.Next = new(s.Kubectl(claim.Namespace, "describe", "pvc", claim.Name))
	h.Suspects = append(h.Suspects, (hop.StorageClass | hop.Driver).On(claim.Subject()))
	switch class := volumes.ClassOf(s, claim); {
	case h.Fault != "", h.addGap(class.Gap()):
	case !claim.Exists() || (claim.SelectedNode == "" && class.Or(&kube.StorageClass{}).WaitsForPod):
		h.addGap(notYet("the claim's volume"))
	case s.Clock.IsYoung(claim.Created).Is(true):
		h.addGap(firstMinutes)
	default:
		h.Fault = "The claim has no volume."
	}
}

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
	return claimHops(s, claim)
}
