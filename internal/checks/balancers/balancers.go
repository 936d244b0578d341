// Package balancers lists the load balancers that a check has to judge, for the topics that need them.
package balancers

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Needs is what the requests are worked out from, for the checks to declare.
var Needs = []snapshot.Kind{
	kube.ServerVersions, kube.DaemonSets, kube.MutatingWebhooks, kube.Ingresses, kube.IngressClasses,
	kube.IngressClassParams, kube.AutoModeParams, kube.Bindings, aws.TargetGroups,
}

// Requests returns the selected requests for load balancers of AWS's, and declares the lists that they come from.
func Requests(p *check.Pass) []*lbowner.Request {
	s := p.Snapshot
	if gap := kube.Services.Of(s).Unlisted(); len(kube.Services.Of(s).Seen()) > 0 {
		p.DrawsOn(gap)
	} else {
		p.Lacks(nil, gap) // load balancers' tags stand in for some Services, and never for all
	}
	if controller := controllers.LoadBalancer(s)[0]; !controller.Installed.IsAbsent() || controllers.HasAutoMode(s).Is(true) {
		p.DrawsOn(kube.Ingresses.Of(s).Unlisted())
		if lbowner.HasUnattributedALB(s) {
			p.Lacks(nil, kube.Ingresses.Of(s).Unlisted())
		}
	}
	return slices.DeleteFunc(slices.Clone(lbowner.Requests(s)), func(r *lbowner.Request) bool {
		return !r.IsAWS() || !p.Selects(r.Subjects...)
	})
}

// BoundRequests is Requests for the checks that also judge load balancers made elsewhere, which only bindings show.
func BoundRequests(p *check.Pass) []*lbowner.Request {
	if !controllers.LoadBalancer(p.Snapshot)[0].Installed.IsAbsent() {
		p.DrawsOn(kube.Bindings.Of(p.Snapshot).Unlisted())
	}
	return Requests(p)
}
