package controllers

import (
	"maps"
	"regexp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// newestKnown is the newest minor release of each that the models were compared with.
var newestKnown = map[kube.Software][2]int{
	kube.Autoscaler: {1, 36}, kube.Karpenter: {1, 9}, kube.IngressNginx: {1, 14}, kube.CertManager: {1, 20}, kube.VPCCNI: {1, 21},
}

// Of returns the installations of a piece of software. There is always one, which may be absent or unknown.
// It is absent if the workload lists lack it, and show kube-system.
var Of = snapshot.DeriveBy(func(s *snapshot.Snapshot, software kube.Software) []*Controller {
	blank := Controller{Name: string(software), newest: newestKnown[software]}
	var found []*Controller
	for _, match := range findContainers(s, func(c *kube.Container) bool { return c.Software() == software }) {
		c := blank.seen(match)
		isReplica := func(other *Controller) bool {
			return other.Namespace == c.Namespace && other.Workload == c.Workload &&
				maps.Equal(other.Container.Flags, c.Container.Flags)
		}
		if !slices.ContainsFunc(found, isReplica) {
			found = append(found, c)
		}
	}
	if len(found) > 0 {
		return found
	}
	blank.Installed = listedInSystem(s, kube.Pods)
	if !blank.Installed.IsAbsent() && !mayBeSavedInSystemOnly(s) {
		blank.Installed = listedInSystem(s, kube.Deployments)
		mayBeDaemonSet := software != kube.Autoscaler && software != kube.Karpenter && software != kube.CertManager
		if blank.Installed.IsAbsent() && mayBeDaemonSet {
			blank.Installed = listedInSystem(s, kube.DaemonSets)
		}
	}
	return []*Controller{&blank}
})

// mayBeSavedInSystemOnly reports whether a saved list of Deployments has none outside kube-system, as one saved with -n does.
// It cannot stand in for the list of pods.
func mayBeSavedInSystemOnly(s *snapshot.Snapshot) bool {
	list := kube.Deployments.In(s, systemNamespace)
	isElsewhere := func(w *kube.Workload) bool { return w.Namespace != systemNamespace }
	return list.IsKnown() && !list.From().Live && !list.From().Planned && !kube.Deployments.Any(s, isElsewhere)
}

// These launch nodes by rules of their own, with or without a group.
var otherAutoscalers = regexp.MustCompile(
	`spotinst|ocean-controller|castai.*/cluster-controller|escalator|kube-aws-autoscaler|machine-controller-manager|cluster-api-aws`,
)

// OtherAutoscaler returns a gap if something that is not modelled may add nodes.
var OtherAutoscaler = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	found := findContainers(s, func(c *kube.Container) bool { return c.Software() == "" && isOtherAutoscaler(s, c.Image) })
	if len(found) == 0 {
		return nil
	}
	return fact.Need("whether "+found[0].workload+" adds a node, since kubeseam does not model that autoscaler",
		"read that controller's log")
})

// isOtherAutoscaler is asked once for each image, which thousands of pods may share.
var isOtherAutoscaler = snapshot.DeriveBy(
	func(_ *snapshot.Snapshot, image string) bool { return otherAutoscalers.MatchString(image) },
)
