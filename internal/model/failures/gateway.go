package failures

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ofGateways leaves out the Gateways that have a request, whose failures are their load balancers'.
func ofGateways(s *snapshot.Snapshot) (all []Object) {
	hasRequest := map[*kube.Gateway]bool{}
	for _, r := range lbowner.Requests(s) {
		hasRequest[r.Gateway] = true
	}
	for _, gateway := range kube.Gateways.Seen(s) {
		if !hasRequest[gateway] {
			found := OfGateway(s, gateway)
			if len(found.All) == 0 {
				found = OfListeners(s, gateway, gateways.ListenersInUse(s, gateway))
			}
			all = append(all, Object{gateway.Subject(), found})
		}
	}
	for _, route := range kube.Routes(s) {
		all = append(all, Object{route.Subject(), OfRoute(s, route)})
	}
	return all
}

// OfGateway returns the failure of a Gateway that its controller has refused, or has not brought up.
func OfGateway(s *snapshot.Snapshot, gateway *kube.Gateway) Found {
	condition, hasFailed := xslices.Find([]kube.Condition{gateway.Accepted, gateway.Programmed}, kube.Condition.IsFalse)
	if !hasFailed || gateway.Deleting {
		return Found{}
	}
	ref := gateway.Subject()
	proxies := subject.Of(gateways.ProxyServices(s, gateway))
	return one(&Failure{
		Report: ReportOnCondition(ref, condition, gateway.From), Sort: Gateway, Hop: hop.Balancer,
		IsOutage: len(gateway.Addresses) == 0,
		Suspects: []hop.Scope{hop.GatewayClass.On(ref), (making | hop.Backend).On(proxies...)},
		Excuse:   s.Clock.IsYoung(gateway.Created, condition.Since),
	})
}

// OfListeners returns the failures that another vendor reports of some of a Gateway's own listeners.
// The AWS Load Balancer Controller's are predicted, and show on the routes that need them.
func OfListeners(s *snapshot.Snapshot, gateway *kube.Gateway, listeners []*gateways.Listener) (found Found) {
	ref := gateway.Subject()
	for _, l := range listeners {
		condition, hasFailed := gateway.ListenerFaults[l.Name]
		if !hasFailed || l.Owner != ref || gateway.Deleting || gateways.ServingOf(s, gateway).Type != "" {
			continue
		}
		found.All = append(found.All, &Failure{
			Report: ReportOnCondition(ref, condition, gateway.From), Sort: Listener, Awaited: l.Name, Hop: hop.Listener,
			Suspects: []hop.Scope{hop.GatewayClass.On(ref)},
			Excuse:   s.Clock.IsYoung(gateway.Created, condition.Since),
		})
	}
	return found
}

// OfRoute returns the failure of a route that every parent has refused, or whose references one cannot resolve.
func OfRoute(s *snapshot.Snapshot, route *kube.Route) Found {
	isAccepted := slices.ContainsFunc(route.Reports, func(r kube.RouteReport) bool { return r.Accepted.IsTrue() })
	for _, report := range route.Reports {
		condition := report.Resolved
		if report.Accepted.IsFalse() {
			condition = report.Accepted
		}
		if route.Deleting || !condition.IsFalse() || (isAccepted && report.Accepted.IsFalse()) {
			continue
		}
		if report.Parent.Kind == kube.GatewayKind && kube.Gateways.Get(s, report.Parent.Key).IsAbsent() {
			continue // the report has outlived its Gateway, which gateway-unserved names
		}
		return one(&Failure{
			Report: ReportOnCondition(route.Subject(), condition, route.From), Sort: Route, Hop: hop.Listener,
			Suspects: []hop.Scope{
				(hop.Listener | hop.Backend | hop.Targets).On(route.Subject()),
				hop.GatewayClass.On(kube.Gateways.Ref(report.Parent.Key)),
			},
			Excuse: s.Clock.IsYoung(route.Created, condition.Since),
		})
	}
	return Found{}
}
