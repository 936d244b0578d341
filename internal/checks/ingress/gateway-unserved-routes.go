package ingress

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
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
	case slices.ContainsFunc(attachments, func(a *gateways.Attachment) bool { return len(a.Listeners) > 0 }):
		return check.OK()
	}
	if undecided, ok := xslices.Find(attachments, func(a *gateways.Attachment) bool { return a.Gap != nil }); ok {
		return check.Unknown(undecided.Gap)
	}
	nearest := slices.MaxFunc(attachments, func(a, b *gateways.Attachment) int { return cmp.Compare(a.Reason, b.Reason) })
	return check.Fail(unattached(s, nearest))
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
		return slices.ContainsFunc(route.Backends, func(b kube.RouteBackend) bool { return strings.HasPrefix(b.Kind, kube.HTTPRouteKind) })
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
		fault.Remedy = check.Do("Name an existing Gateway in the ListenerSet's parentRef, and set spec.allowedListeners.namespaces in that.")
	case gateways.NoSection:
		fault.Cause += " section " + a.Parent.Section + " " + strconv.Itoa(int(a.Parent.Port))
		reason = "they ask the " + parent + " for a listener that it does not have"
		fault.Why = "A sectionName has to be a listener's name, and a port that listener's port."
		fault.Remedy = check.Do("Correct sectionName and port in the route's parentRefs, or leave them out to use every listener that fits.")
	case gateways.FlawedListener:
		fault.Cause += " listener " + l.Name
		reason = "the controller passes over the listener " + l.Name + " of the " + parent
		fault.Why = "It serves the Gateway's other listeners, and says this only in the status of that one."
		fault.Remedy = check.Do("Correct the listener, or attach the routes to a Gateway of the other type.")
		fault.Suspects = []hop.Scope{hop.GatewayClass.On(a.Gateway.Subject())}
	case gateways.WrongKind:
		fault.Cause += " kind " + route.Kind
		reason = "no listener that they ask for in the " + parent + " takes a " + route.Kind
		fault.Why = "A listener takes the kinds in its allowedRoutes, or else those that suit its protocol. An ALB takes gRPC only over HTTPS."
		fault.Remedy = check.Do("Attach the routes to a listener whose protocol suits them, and have their kind in any allowedRoutes.kinds.")
	case gateways.WrongNamespace:
		fault.Cause += " namespace " + route.Namespace
		reason = "the " + parent + " admits none from the namespace " + route.Namespace
		fault.Why = "A listener takes routes only from its own namespace, unless its allowedRoutes say otherwise. A ReferenceGrant does not help."
		fault.Remedy = admitNamespace(s, a)
	default:
		fault.Cause += " hosts " + strings.Join(route.Hosts, ",")
		reason = "the listener " + l.Name + " of the " + parent + " covers none of their host names"
		fault.Why = "A listener with a host name takes only routes that share it. A wildcard covers any subdomain, but not the domain itself."
		fault.Remedy = check.Do("Add a listener with the host name " + route.Hosts[0] + " to the " + parent +
			", with a certificate if it ends TLS, or correct the route's hostnames.")
	}
	fault.Summary = "Routes get no requests: " + reason + "."
	return fault
}

// chooseParent gives a command if the name fits a Gateway of just one other namespace, since a forgotten namespace is the usual slip.
func chooseParent(s *snapshot.Snapshot, a *gateways.Attachment) check.Remedy {
	const mostNamed = 5
	route := a.Route
	_, name, _ := strings.Cut(a.Parent.Key, "/")
	namesakes := gatewaysNamed(s, name)
	switch keys := kube.Gateways.Keys(s); {
	case a.Parent.Kind != kube.GatewayKind || len(keys) == 0:
		return check.Do("Apply the " + a.Parent.Kind + ", or correct the route's parentRefs.")
	case len(namesakes) != 1:
		return check.Do("Apply the Gateway, or name one that exists in the route's parentRefs: " + prose.Some(keys, mostNamed) + ".")
	}
	text := "If the Gateway " + namesakes[0].Key() + " is meant, give the route's parentRefs its namespace"
	if route.Proposed {
		return check.Do(text + ", in " + route.From.String() + ".")
	}
	path := fmt.Sprintf("/spec/parentRefs/%d/namespace", slices.Index(route.Parents, a.Parent))
	change := []object{{"op": "add", "path": path, "value": namesakes[0].Namespace}}
	return check.Do(text+", here and in the manifest:", balancers.Patch(s, kube.RouteKinds[route.Kind], &route.Meta, "json", change))
}

var gatewaysNamed = snapshot.Index(kube.Gateways.Seen, func(g *kube.Gateway) string { return g.Name })

// admitNamespace opens the listener to the one namespace, and never to all.
func admitNamespace(s *snapshot.Snapshot, a *gateways.Attachment) check.Remedy {
	l, namespace := a.Nearest, a.Route.Namespace
	lead := "If " + namespace + " may publish through " + l.Owner.String() + ", "
	if l.Routes.From == kube.FromSelector && l.Routes.Selector != nil {
		wanted, err := labels.ConvertSelectorToLabelsMap(*l.Routes.Selector)
		if err != nil || wanted.Has(corev1.LabelMetadataName) {
			return check.Do(lead + "widen the selector of the listener " + l.Name + " to that namespace, or give that the labels which it asks for.")
		}
		pairs := strings.Split(wanted.String(), ",")
		if own, isRead := kube.Namespaces.Find(s, namespace); isRead && own.Proposed {
			return check.Do(lead + "give it the labels " + prose.List(pairs) + " in " + own.From.String() + ".")
		}
		return check.Do(lead+"label it:", s.Kubectl("", append([]string{"label", "--overwrite", "namespace", namespace}, pairs...)...))
	}
	names := object{"key": corev1.LabelMetadataName, "operator": "In", "values": []string{l.Namespace, namespace}}
	admission := object{"from": kube.FromSelector, "selector": object{"matchExpressions": []object{names}}}
	gateway := a.Gateway
	if gateway.Proposed || l.Owner != gateway.Subject() {
		return check.Do(lead + "set allowedRoutes.namespaces of the listener " + l.Name + " in " + l.From.String() + " to " + shell.JSON(admission))
	}
	index := slices.IndexFunc(gateway.Listeners, func(own kube.Listener) bool { return own.Name == l.Name })
	change := []object{{"op": "add", "path": fmt.Sprintf("/spec/listeners/%d/allowedRoutes/namespaces", index), "value": admission}}
	return check.Do(lead+"admit it, here and in the manifest:", balancers.Patch(s, kube.Gateways, &gateway.Meta, "json", change))
}
