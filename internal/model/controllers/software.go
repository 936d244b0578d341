package controllers

import (
	"maps"
	"slices"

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
	if !blank.Installed.IsAbsent() {
		blank.Installed = listedInSystem(s, kube.Deployments)
		mayBeDaemonSet := software != kube.Autoscaler && software != kube.Karpenter && software != kube.CertManager
		if blank.Installed.IsAbsent() && mayBeDaemonSet {
			blank.Installed = listedInSystem(s, kube.DaemonSets)
		}
	}
	return []*Controller{&blank}
})
