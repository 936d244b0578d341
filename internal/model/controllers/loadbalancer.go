package controllers

import (
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// LoadBalancer returns the installations of the AWS Load Balancer Controller.
// There is always one, which may be absent or unknown.
var LoadBalancer = snapshot.Derive(func(s *snapshot.Snapshot) []*Controller {
	blank := Controller{Name: "AWS Load Balancer Controller", newest: [2]int{3, 8}}
	var found []*Controller
	for _, match := range findContainers(s, (*kube.Container).IsLoadBalancerController) {
		c := blank.seen(match)
		isReplica := func(other *Controller) bool { return maps.Equal(other.flags, c.flags) }
		// Version 1 is the ALB Ingress Controller, a different program.
		if c.Version.AtLeast(2) && !slices.ContainsFunc(found, isReplica) {
			found = append(found, c)
		}
	}
	if len(found) > 0 {
		return found
	}
	blank.Installed = listedInSystem(s, kube.Pods)
	if !blank.Installed.IsAbsent() {
		blank.Installed = listedInSystem(s, kube.Deployments)
	}
	return []*Controller{&blank}
})

// AutoMode stands for the controller of EKS Auto Mode, which runs unseen. Its code is
// not public, so it is taken to be the newest AWS Load Balancer Controller with no flags.
var AutoMode = &Controller{Name: "EKS Auto Mode", Installed: fact.Known("", fact.Origin{Source: "EKS Auto Mode"})}

// BindingsGap returns nil if a namespace has no more TargetGroupBindings than were read.
// Without their controller, an unread list counts as empty.
func BindingsGap(s *snapshot.Snapshot, namespace string) *fact.Gap {
	if LoadBalancer(s)[0].Installed.IsAbsent() {
		return nil
	}
	return kube.Bindings.In(s, namespace).Gap()
}
