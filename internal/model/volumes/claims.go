package volumes

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Default returns the class that a claim gets if it names none. Of several the newest wins.
var Default = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[*kube.StorageClass] {
	var newest *kube.StorageClass
	for _, class := range kube.StorageClasses.Seen(s) {
		if class.Default && (newest == nil || class.Proposed || (!newest.Proposed && class.Created.After(newest.Created))) {
			newest = class
		}
	}
	all := kube.StorageClasses.All(s)
	switch {
	case newest != nil:
		return fact.Known(newest, newest.From)
	case all.IsKnown():
		return fact.Absent[*kube.StorageClass](all.From())
	}
	return fact.Unknown[*kube.StorageClass](all.Gap())
})

// IsStatic reports whether a claim asks for a volume that exists, and so needs no class.
func IsStatic(claim *kube.Claim) bool {
	if claim.Class != nil {
		return *claim.Class == "" || (claim.Volume != "" && !claim.Bound)
	}
	return claim.Volume != ""
}

// ClassOf returns the class that makes a claim's volume. It is absent for a static claim, and if there is no such class.
func ClassOf(s *snapshot.Snapshot, claim *kube.Claim) fact.Fact[*kube.StorageClass] {
	switch {
	case IsStatic(claim):
		return fact.Absent[*kube.StorageClass](claim.From)
	case claim.Class == nil:
		return Default(s)
	}
	return kube.StorageClasses.Get(s, *claim.Class)
}

// Of returns the volume that a claim has or names. It is absent if there is none yet, or no longer.
func Of(s *snapshot.Snapshot, claim *kube.Claim) fact.Fact[*kube.Volume] {
	if claim.Volume == "" {
		return fact.Absent[*kube.Volume](claim.From)
	}
	return kube.Volumes.Get(s, claim.Volume)
}

var users = snapshot.IndexEach(kube.Pods.Seen, func(pod *kube.Pod) []string {
	if pod.Finished {
		return nil
	}
	return pod.Claims
})

// Users returns the pods that were read, have not finished, and mount the claim.
func Users(s *snapshot.Snapshot, claim *kube.Claim) []*kube.Pod { return users(s, claim.Key()) }

type offer struct{ class, claim string }

var offers = snapshot.Derive(func(s *snapshot.Snapshot) map[offer]bool {
	all := map[offer]bool{}
	for _, volume := range kube.Volumes.Seen(s) {
		if volume.Claim == "" {
			all[offer{class: volume.Class}] = true
		} else {
			all[offer{claim: volume.Claim}] = true
		}
	}
	return all
})

// IsOffered reports whether a volume is reserved for the claim, or is free and has its class name. Sizes are not compared.
func IsOffered(s *snapshot.Snapshot, claim *kube.Claim) fact.Fact[bool] {
	var class string
	if claim.Class != nil {
		class = *claim.Class
	}
	offered, all := offers(s)[offer{class: class}] || offers(s)[offer{claim: claim.Key()}], kube.Volumes.All(s)
	if !offered && !all.IsKnown() {
		return fact.Unknown[bool](all.Gap())
	}
	return fact.Known(offered, all.From())
}
