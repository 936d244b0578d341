package trace

import (
	"path"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/backends"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// mostRoutes is how many of a Gateway's routes are shown hop by hop. One hop stands for the others.
const mostRoutes = 10

func gatewayHops(s *snapshot.Snapshot, gateway *kube.Gateway) []Hop {
	attachments := gateways.AttachmentsTo(s, gateway.Key())
	routes := xslices.Distinct(xslices.Map(attachments, func(a *gateways.Attachment) *kube.Route { return a.Route }))
	hops := append(gatewayClassHops(s, gateway), listenersHop(s, gateway))
	hops = append(hops, gatewayBalancerHops(s, gateway, func(*lbowner.Backend) bool { return true })...)

	paths := map[*kube.Route][]Hop{}
	for _, route := range routes {
		paths[route] = hopsBehind(s, gateway, route)
	}
	if len(routes) > mostRoutes {
		isBroken := func(route *kube.Route) bool {
			return slices.ContainsFunc(paths[route], func(h Hop) bool { return h.Fault != "" })
		}
		routes = append(xslices.Filter(routes, isBroken), xslices.Without(routes, isBroken)...)
	}
	for _, route := range xslices.Head(routes, mostRoutes) {
		hops = append(hops, paths[route]...)
	}
	if len(routes) > mostRoutes {
		hops = append(hops, furtherRoutesHop(routes[mostRoutes:], paths))
	}
	return hops
}

// hopsBehind follows one of a Gateway's routes from its listener to its pods.
func hopsBehind(s *snapshot.Snapshot, gateway *kube.Gateway, route *kube.Route) []Hop {
	all := gateways.AttachmentsOf(s, route)
	own := xslices.Filter(all, func(a *gateways.Attachment) bool { return a.Gateway == gateway })
	link := attachmentHop(s, route, own)
	link.Name = route.Subject().String()
	if !slices.ContainsFunc(own, isAttached) {
		// A route that another Gateway serves is no fault of this one.
		link.IsPartial = slices.ContainsFunc(all, isAttached)
		return []Hop{link}
	}
	return append([]Hop{link}, routeBackendHops(s, route, true)...)
}

// furtherRoutesHop has the faults, gaps and findings of all the routes' hops.
func furtherRoutesHop(routes []*kube.Route, paths map[*kube.Route][]Hop) Hop {
	link := Hop{Name: "further routes", IDs: hop.Listener | hop.Backend, Subjects: subject.Of(routes)}
	link.show("not shown", prose.Some(subject.Strings(link.Subjects), mostFacts), routes[0].From)
	for _, route := range routes {
		for _, h := range paths[route] {
			link.addGap(h.Gap)
			link.Also = append(link.Also, h.scopes()...)
			if h.Fault != "" && !h.IsPartial && link.Fault == "" {
				link.Fault, link.Suspects = "The path of "+route.Subject().String()+" breaks. "+h.Fault, h.Suspects
			}
		}
	}
	return link
}

// routeHops follows a route through the Gateways that take it to its own backends, and leaves other routes out.
func routeHops(s *snapshot.Snapshot, route *kube.Route) (hops []Hop) {
	attachments := gateways.AttachmentsOf(s, route)
	shown := xslices.Filter(attachments, isAttached)
	if len(shown) == 0 {
		shown = attachments
	}
	parents := xslices.Remove(
		xslices.Distinct(xslices.Map(shown, func(a *gateways.Attachment) *kube.Gateway { return a.Gateway })),
		nil,
	)
	for _, gateway := range parents {
		hops = append(hops, gatewayClassHops(s, gateway)...)
	}
	link := attachmentHop(s, route, attachments)
	hops = append(hops, link)
	if link.Fault != "" && !link.IsPartial && !slices.ContainsFunc(attachments, isAttached) {
		return hops
	}
	for _, gateway := range parents {
		hops = append(hops, gatewayBalancerHops(s, gateway, func(b *lbowner.Backend) bool { return b.Route == route })...)
	}
	return append(hops, routeBackendHops(s, route, false)...)
}

var isAttached = (*gateways.Attachment).IsAttached

func gatewayClassHops(s *snapshot.Snapshot, gateway *kube.Gateway) []Hop {
	serving := gateways.ServingOf(s, gateway)
	class := Hop{Name: "class"}
	class.show("class of Gateway "+gateway.Key(), gateway.Class, gateway.From)
	controller := Hop{
		Name: "controller", Facts: slices.Clone(serving.Steps), Gap: serving.Gap,
		IDs: hop.GatewayClass, Subjects: subject.List(gateway.Subject()),
	}
	if serving.Type != "" {
		for _, config := range gateways.ConfigOf(s, gateway).Layers {
			controller.show("configuration", config.Subject().String(), config.From)
		}
	} else {
		controller.addFailures(failures.OfGateway(s, gateway), "Its controller has not brought the Gateway up.")
	}
	return []Hop{class, controller}
}

func listenersHop(s *snapshot.Snapshot, gateway *kube.Gateway) Hop {
	link := Hop{Name: "listeners", Gap: fact.FirstGap(gateways.UnlistedRoutes(s, gateway)...)}
	attached := map[*gateways.Listener]int{}
	for _, a := range gateways.AttachmentsTo(s, gateway.Key()) {
		for _, l := range a.Listeners {
			attached[l]++
		}
	}
	for _, l := range gateways.ListenersOf(s, gateway) {
		link.addGap(l.Gap)
		if l.Flaw != "" {
			link.breakWith("The controller passes over a listener.", fact.Shows(l.Name, l.Flaw, l.From))
			link.IsPartial = true
			continue
		}
		link.show(l.Name, l.String()+", with "+prose.Count(attached[l], "route"), l.From)
	}
	if len(attached) == 0 && link.Gap == nil && link.Fault == "" {
		link.Fault, link.IsPartial = "No route is attached.", true
	}
	link.judged("that some route attaches")
	return link
}

// attachmentHop shows the listeners that take a route, or else why none does.
func attachmentHop(s *snapshot.Snapshot, route *kube.Route, attachments []*gateways.Attachment) Hop {
	link := Hop{Name: "listener", IDs: hop.Listener, Subjects: subject.List(route.Subject())}
	if gateways.IsOnlyInMesh(route) || route.UsesDefaults {
		link.Gap = fact.Need("the path through a mesh or a default Gateway, which is not followed", "read the route's status")
		return link
	}
	for _, a := range attachments {
		for _, l := range a.Listeners {
			link.show("listener "+l.Name+" of "+l.Owner.Key(), l.String(), l.From)
		}
	}
	if slices.ContainsFunc(attachments, isAttached) {
		link.judged("that a listener takes the route")
		if d := gateways.DisplacementOf(s, route); d != nil {
			link.breakWith("An older route gets all the connections of its port.", d.Evidence())
		}
		link.addListenerFailures(s, attachments)
		if found := failures.OfRoute(s, route); !slices.ContainsFunc(backends.OfRoute(route), isBrokenIn(s)) {
			link.addFailures(found, "Its controller does not serve it in full.")
		}
		return link
	}
	for _, a := range attachments {
		ofRoute, ofParent := a.Sides(s)
		link.Facts = slices.Concat(link.Facts, ofRoute, ofParent)
		link.addGap(a.Gap)
	}
	if link.Gap == nil && len(attachments) > 0 {
		link.Fault = "No listener takes the route."
	}
	return link
}

// addListenerFailures breaks the hop if a listener that takes the route has failed, and only in part if another has not.
func (h *Hop) addListenerFailures(s *snapshot.Snapshot, attachments []*gateways.Attachment) {
	var failed failures.Found
	listeners := 0
	for _, a := range xslices.Filter(attachments, isAttached) {
		failed.All = append(failed.All, failures.OfListeners(s, a.Gateway, a.Listeners).All...)
		listeners += len(a.Listeners)
	}
	if len(failed.All) > 0 && h.Fault == "" {
		h.addFailures(failed, "Its controller has not brought the listener up.")
		h.IsPartial = len(failed.All) < listeners
	}
}

func isBrokenIn(s *snapshot.Snapshot) func(backends.Link) bool {
	return func(link backends.Link) bool { return link.Follow(s).Break != backends.Unbroken }
}

// gatewayBalancerHops is the Gateway's own load balancer, or that of the Service in front of another vendor's proxy.
func gatewayBalancerHops(s *snapshot.Snapshot, gateway *kube.Gateway, isWanted func(*lbowner.Backend) bool) (hops []Hop) {
	for _, r := range lbowner.Requests(s) {
		if r.Gateway == gateway {
			hops = balancerHops(s, r, isWanted)
			hops[0].Facts = nil // the controller's hop has shown them
			return hops
		}
	}
	serving := gateways.ServingOf(s, gateway)
	proxies := gateways.ProxyServices(s, gateway)
	if len(proxies) == 0 && serving.Type == "" && serving.Obstacle == gateways.NoObstacle {
		gap := fact.Need(
			"the Service in front of the Gateway's proxy, which none is labelled or addressed as",
			"ask why of that Service",
		)
		return []Hop{{Name: "proxy", Gap: fact.FirstGap(kube.Services.Unlisted(s), gap)}}
	}
	for _, service := range proxies {
		own := serviceHops(s, service.Key())
		for i := range own {
			if own[i].Name == "endpoints" || own[i].Name == "pods" {
				own[i].Name += " of the proxy"
			}
		}
		hops = append(hops, own...)
	}
	return hops
}

// routeBackendHops follows a route to its Services' pods. isOneOfMany has each hop say whose it is.
func routeBackendHops(s *snapshot.Snapshot, route *kube.Route, isOneOfMany bool) (hops []Hop) {
	links := backends.OfRoute(route)
	byService := xslices.GroupBy(links, func(link backends.Link) string { return link.Service })
	for key, own := range xslices.InKeyOrder(byService) {
		behind := []Hop{linksHop(s, own)}
		if behind[0].Fault == "" {
			behind = append(behind, backendHops(s, key)...)
		}
		for _, link := range behind {
			if isOneOfMany || len(byService) > 1 {
				link.Name += " of " + path.Base(key)
			}
			link.IsPartial = link.IsPartial || !slices.ContainsFunc(own, func(l backends.Link) bool { return !l.Ref.IsIdle() })
			hops = append(hops, link)
		}
	}
	if other, has := xslices.Find(route.Backends, func(b kube.RouteBackend) bool { return b.Kind != kube.ServiceKind }); has {
		hops = append(
			hops,
			Hop{Name: "backend", Gap: fact.Need("the path to the "+other.Kind+" "+other.Key+", which is not followed",
				"read the route's status")},
		)
	}
	return hops
}

// linksHop is the references of one object to one Service.
func linksHop(s *snapshot.Snapshot, links []backends.Link) Hop {
	key := links[0].Service
	link := Hop{Name: "backend", Selects: isOfLink(links[0].By, key)}
	for _, own := range links {
		end := own.Follow(s)
		link.show("port of Service "+key, own.Port.String(), own.Object.From)
		link.addGap(end.Gap)
		if end.Break != backends.Unbroken {
			link.breakWith("The route's reference to Service "+key+" leads nowhere.", end.Evidence...)
		}
	}
	link.judged("that the Service has the port, and may be sent to")
	return link
}

// gatewayRoutesTo returns the routes that take a host's requests. Those that name the host beat those with a wildcard or none.
func gatewayRoutesTo(s *snapshot.Snapshot, host, namespace string) (routes []route) {
	best := 0
	for _, own := range kube.Routes(s) {
		closeness := gateways.Closeness(s, own, host)
		if closeness < max(best, 1) || !own.Subject().IsIn(namespace) {
			continue
		}
		if closeness > best {
			best, routes = closeness, nil
		}
		routes = append(routes, route{own.Subject(), func() []Hop { return routeHops(s, own) }})
	}
	return routes
}
