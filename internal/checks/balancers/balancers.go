// Package balancers lists the load balancers that a check has to judge, for the topics that need them.
package balancers

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Needs is what the requests are worked out from, for the checks to declare.
var Needs = []*snapshot.Kind{
	snapshot.ServerVersions, snapshot.DaemonSets, snapshot.MutatingWebhooks, snapshot.Ingresses, snapshot.IngressClasses,
	snapshot.IngressClassParams, snapshot.AutoModeParams, snapshot.Bindings, snapshot.TargetGroups,
}

// Requests returns the selected requests for load balancers of AWS's, and declares the lists that they come from.
func Requests(p *check.Pass) []*lbowner.Request {
	s := p.Snapshot
	if gap := snapshot.ServicesOf(s).Unlisted(); len(snapshot.ServicesOf(s).Seen()) > 0 {
		p.DrawsOn(gap)
	} else {
		p.Lacks(nil, gap) // load balancers' tags stand in for some Services, and never for all
	}
	if controller := controllers.LoadBalancer(s)[0]; !controller.Installed.IsAbsent() || controllers.HasAutoMode(s).Value() {
		p.DrawsOn(snapshot.IngressesOf(s).Unlisted())
		if lbowner.HasUnattributedALB(s) {
			p.Lacks(nil, snapshot.IngressesOf(s).Unlisted())
		}
	}
	return slices.DeleteFunc(slices.Clone(lbowner.Requests(s)), func(r *lbowner.Request) bool {
		return !r.IsAWS() || !p.Selects(r.Subjects...)
	})
}

// BoundRequests is Requests for the checks that also judge load balancers made elsewhere, which only bindings show.
func BoundRequests(p *check.Pass) []*lbowner.Request {
	if !controllers.LoadBalancer(p.Snapshot)[0].Installed.IsAbsent() {
		p.DrawsOn(snapshot.BindingsOf(p.Snapshot).Unlisted())
	}
	return Requests(p)
}
