package ingress

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func judgeAttachment(s *snapshot.Snapshot, route *kube.Route) check.Verdict {
	if gap := route.MalformedGap(route.Subject()); gap != nil {
		return check.Unknown(gap)
	}
	attachments := gateways.AttachmentsOf(s, route)
	switch {
	case route.Deleting || route.UsesDefaults || gateways.IsOnlyInMesh(route):
		return check.Skip()
	case len(attachments) == 0:
		return judgeOrphan(s, route)
	case slices.ContainsFunc(attachments, (*gateways.Attachment).IsAttached):
		return check.All(check.OK(), judgeDisplacement(s, route), judgeWeights(s, route))
	}
	if undecided, ok := xslices.Find(attachments, func(a *gateways.Attachment) bool { return a.Gap != nil }); ok {
		return check.Unknown(undecided.Gap)
	}
	return check.Fail(unattached(s, nearest(attachments)))
}

func nearest(attachments []*gateways.Attachment) *gateways.Attachment {
	return slices.MaxFunc(attachments, func(a, b *gateways.Attachment) int { return cmp.Compare(a.Reason, b.Reason) })
}

func judgeDisplacement(s *snapshot.Snapshot, route *kube.Route) check.Verdict {
	d := gateways.DisplacementOf(s, route)
	if d == nil {
		return check.Skip()
	}
	port := fmt.Sprintf("port %d of the Gateway %s", d.Port, d.Gateway.Key())
	return check.Fail(check.Fault{
		Cause: port,
		Summary: "Routes get no connections: all that reach " + port + " go to the backends of " + d.Winner.Subject().
			String() +
			".",
		Examples: fact.EvidenceList{
			fact.Shows("port that takes "+route.Subject().String(), strconv.Itoa(int(d.Port)), route.From),
		},
		Evidence: fact.EvidenceList{d.Evidence()},
		Why: "A network load balancer cannot choose by host name. The controller serves only the oldest route on a port, " +
			"and calls the others accepted too.",
		Remedy: check.Do("Give each route a listener on a port of its own, or a Gateway of its own."),
		Hops:   hop.Listener,
	})
}

func judgeWeights(s *snapshot.Snapshot, route *kube.Route) check.Verdict {
	ref, isOver := gateways.Overweight(s, route)
	if !isOver {
		return check.Skip()
	}
	gateway := gateways.OnAWS(s, route)[0]
	return check.Fail(check.Fault{
		Cause:   "weight " + gateway.Key(),
		Summary: "The Gateway " + gateway.Key() + " follows no change to any route: one has a weight that the controller refuses.",
		Examples: fact.EvidenceList{
			fact.Shows("weight of "+ref.Key+" in "+route.Subject().String(), strconv.Itoa(int(*ref.Weight)), route.From),
		},
		Evidence: fact.EvidenceList{gateways.ServingOf(s, gateway).Controller.Evidence()},
		Why: fmt.Sprintf(
			"The Gateway API allows weights up to 1,000,000, and a load balancer only up to %d.",
			gateways.MostWeight,
		),
		Remedy: check.Do(fmt.Sprintf("Scale the weights of that rule down, so that none is above %d.", gateways.MostWeight)),
		Hops:   hop.Listener,
	})
}

// judgeOrphan is for a route without parents. Some vendors let another route hand requests on to such a one.
func judgeOrphan(s *snapshot.Snapshot, route *kube.Route) check.Verdict {
	if anyDelegates(s) {
		return check.Unknown(fact.Need("whether another route hands requests on to "+route.Subject().String(), "read its status"))
	}
	return check.Fail(check.Fault{
		Cause:    "no parent",
		Summary:  "Routes get no requests: they name no Gateway.",
		Examples: fact.EvidenceList{fact.Shows("parentRefs of "+route.Subject().String(), "none", route.From)},
		Why:      "A route serves only through a listener of a Gateway that it names.",
		Remedy:   check.Do("Name the Gateway in spec.parentRefs, with its namespace if that is another."),
		Hops:     hop.Listener,
	}).Unless(kube.HTTPRoutes.Unlisted(s))
}

var anyDelegates = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return kube.HTTPRoutes.Any(s, func(route *kube.Route) bool {
		return slices.ContainsFunc(
			route.Backends,
			func(b kube.RouteBackend) bool { return strings.HasPrefix(b.Kind, kube.HTTPRouteKind) },
		)
	})
})

func unattached(s *snapshot.Snapshot, a *gateways.Attachment) check.Fault {
	route, l := a.Route, a.Nearest
	parent := a.Parent.Kind + " " + a.Parent.Key
	fault := check.Fault{Cause: parent, Hops: hop.Listener}
	fault.Examples, fault.Evidence = a.Sides(s)
	var reason string
	switch a.Reason {
	case gateways.NoParent:
		reason = "they name the " + parent + ", which does not exist"
		fault.Why = "A parent without a namespace is looked for in the route's own. No controller answers a route whose Gateway is missing."
		fault.Remedy = chooseParent(s, a)
	case gateways.SetNotAdmitted:
		reason = "their " + parent + " is part of no Gateway"
		fault.Why = "A Gateway takes no ListenerSet unless its allowedListeners admit that one's namespace. " +
			"The AWS Load Balancer Controller reads them from 3.2."
		fault.Remedy = check.Do(
			"Name an existing Gateway in the ListenerSet's parentRef, and set spec.allowedListeners.namespaces in that.",
		)
	case gateways.NoSection:
		fault.Cause += " section " + a.Parent.Section + " " + strconv.Itoa(int(a.Parent.Port))
		reason = "they ask the " + parent + " for a listener that it does not have"
		fault.Why = "A sectionName has to be a listener's name, and a port that listener's port."
		fault.Remedy = check.Do(
			"Correct sectionName and port in the route's parentRefs, or leave them out to use every listener that fits.",
		)
	case gateways.FlawedListener:
		fault.Cause += " listener " + l.Name
		reason = "the controller passes over the listener " + l.Name + " of the " + parent
		fault.Why = "It serves the Gateway's other listeners, and says this only in the status of that one."
		fault.Remedy = check.Do("Correct the listener, or attach the routes to a Gateway of the other type.")
		fault.Suspects = []hop.Scope{hop.GatewayClass.On(a.Gateway.Subject())}
	case gateways.WrongKind:
		fault.Cause += " kind " + route.Kind
		reason = "no listener that they ask for in the " + parent + " takes " + route.Kind + "s"
		fault.Why = "A listener takes the kinds in its allowedRoutes, or else those that suit its protocol."
		if route.Kind == kube.GRPCRouteKind && gateways.ServingOf(s, a.Gateway).Type != "" {
			fault.Why += " An ALB takes gRPC only over HTTPS."
		}
		fault.Remedy = check.Do(
			"Attach the routes to a listener whose protocol suits them, and have their kind in any allowedRoutes.kinds.",
		)
	case gateways.WrongNamespace:
		namespaces := []string{route.Namespace}
		if l.Routes.From == kube.FromSelector {
			fault.Cause += " namespace " + route.Namespace
		} else { // one patch has to admit them all, since each would undo the one before
			fault.Cause += " namespaces " + l.Name
			namespaces = refusedNamespaces(s)[l]
		}
		reason = "the " + parent + " admits none from " + namespacesNamed(namespaces)
		fault.Why = "A listener takes routes only from its own namespace, unless its allowedRoutes say otherwise. A ReferenceGrant does not help."
		fault.Remedy = admitNamespaces(s, a, namespaces)
	default:
		fault.Cause += " hosts " + strings.Join(route.Hosts, ",")
		reason = "the listener " + l.Name + " of the " + parent + " covers none of their host names"
		fault.Why = "A listener with a host name takes only routes that share it. A wildcard covers any subdomain, but not the domain itself."
		fault.Remedy = check.Do("Add a listener with the host name " + route.Hosts[0] + " to the " + parent +
			", with a certificate if it ends TLS, or correct the route's hostnames.")
	}
	fault.Summary = "Routes get no requests: " + reason + "."
	if gateways.HasMeshParent(route) {
		fault.Cause += " beside a mesh"
		fault.Summary = "Routes get requests only inside the mesh: " + reason + "."
	}
	return fault
}
