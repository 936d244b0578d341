package keys

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// actorsOf returns those of a controller's pods, or else of its next one. There are none if it is not installed.
// The pods of a driver's DaemonSet only mount volumes, and make no call.
var actorsOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, software kube.Software) []*access.Actor {
	var pods []access.Pod
	for _, pod := range controllers.PodsOf(s, software) {
		if !pod.IsOfDaemonSet() && !pod.Deleting {
			pods = append(pods, access.Present(pod).Running(software))
		}
	}
	if len(pods) > 0 {
		return access.OfPods(s, pods...)
	}
	gap := controllers.Of(s, software)[0].Installed.Gap()
	for _, w := range controllers.DeploymentsOf(s, software) {
		pods = append(pods, access.Next(s, kube.Deployments.Ref(w.Key()), w).Running(software))
		if w.Exists() { // a pod that was not read may be older than its role
			gap = fact.FirstGap(gap, kube.Pods.In(s, w.Namespace).Gap())
		}
	}
	if len(pods) == 0 && !controllers.Of(s, software)[0].Installed.IsAbsent() {
		gap = fact.FirstGap(gap, kube.Deployments.GapForMore(s))
	}
	if gap != nil {
		return []*access.Actor{{Gap: gap}}
	}
	return access.OfPods(s, pods...)
})
