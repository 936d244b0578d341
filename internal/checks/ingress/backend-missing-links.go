package ingress

import (
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/backends"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func brokenLink(s *snapshot.Snapshot, link backends.Link, end backends.End) check.Fault {
	what := "backend of " + link.By.String()
	if link.Action != "" {
		what = link.Action + " of " + link.By.String()
	}
	fault := check.Fault{
		Examples: fact.EvidenceList{
			fact.Shows(what, link.Service+":"+link.Port.String(), link.Object.From).About(kube.Services.Ref(link.Service)),
		},
		Evidence: end.Evidence,
	}
	lead := "Requests fail: "
	if link.Ref.IsIdle() {
		lead, fault.Severity = "Requests will fail once the backend's weight is above 0: ", check.Warning
	}
	switch end.Break {
	case backends.NoService:
		fault.Cause = "service " + link.Service
		fault.Summary = lead + "they are sent to the Service " + link.Service + ", which does not exist."
		fault.Why = "Kubernetes accepts a reference to anything. The load balancer or proxy then answers 500 or 503 by itself."
		fault.Remedy = chooseService(s, link)
	case backends.NotGranted:
		fault.Cause = "grant " + link.Route.Kind + " " + link.Route.Namespace + " " + link.Service
		fault.Summary = lead + "routes of " + link.Route.Namespace + " may not send to the Service " + link.Service + "."
		fault.Why = "A route can name a Service of another namespace only if a ReferenceGrant in that namespace allows it."
		fault.Remedy = grant(s, link)
	default:
		fault.Cause = "port " + link.Service + " " + link.Port.String()
		fault.Summary = lead + "they are sent to port " + link.Port.String() + " of the Service " + link.Service + ", which has none such."
		fault.Why = "A backend names one of the Service's own ports, and not the port of its pods."
		if link.Route != nil && link.Ref.Port == 0 {
			fault.Summary = lead + "they are sent to the Service " + link.Service + " without a port."
			fault.Examples[0].Value = link.Service
		}
		fault.Remedy = choosePort(s, link, end.Service)
	}
	return fault
}

func foreignBackend(route *kube.Route, ref kube.RouteBackend) check.Fault {
	return check.Fault{
		Cause:   "kind " + ref.Kind,
		Summary: "Requests fail: they are sent to a backend of the kind " + ref.Kind + ", which their controller does not know.",
		Examples: fact.EvidenceList{
			fact.Shows("kind of the backend "+ref.Key+" of "+route.Subject().String(), ref.Kind, route.From),
		},
		Why:    "The AWS Load Balancer Controller takes only " + prose.List(gateways.BackendKinds) + ", spelt just so.",
		Remedy: check.Do("Correct the backend's kind, or leave it out for a Service."),
	}
}

// chooseService gives no command, since requests that reach the wrong Service do more harm than those that fail.
func chooseService(s *snapshot.Snapshot, link backends.Link) check.Remedy {
	const mostTypos, mostNamed = 4, 5
	namespace, name, _ := strings.Cut(link.Service, "/")
	names := xslices.Map(kube.Services.SeenIn(s, namespace), func(service *kube.Service) string { return service.Name })
	text := "Apply the Service in " + namespace + ", or correct the name."
	if near, ok := prose.Nearest(name, names, mostTypos); ok {
		text += " The nearest there is " + near + "."
	} else if len(names) > 0 {
		text += " That namespace has " + prose.Some(names, mostNamed) + "."
	}
	if others := namespacesOfService(s, name); len(others) > 0 {
		text += " A Service of that name is in " + prose.Some(xslices.Map(others, (*kube.Service).Scope), mostNamed) + "."
	}
	return check.Do(text)
}

var namespacesOfService = snapshot.Index(kube.Services.Seen, func(service *kube.Service) string { return service.Name })

// grant opens only the one Service, to the one kind and namespace.
func grant(s *snapshot.Snapshot, link backends.Link) check.Remedy {
	route := link.Route
	namespace, service, _ := strings.Cut(link.Service, "/")
	spec := object{
		"from": []object{{"group": kube.GatewayGroup, "kind": route.Kind, "namespace": route.Namespace}},
		"to":   []object{{"group": "", "kind": kube.ServiceKind, "name": service}},
	}
	name := service + "-from-" + strings.ToLower(route.Kind) + "s-of-" + route.Namespace
	return check.Do("If those who own "+namespace+" agree, grant it:",
		balancers.Create(s, kube.GatewayGroup+"/v1beta1", kube.ReferenceGrants, namespace, name, spec))
}

// choosePort gives a command where one port is plainly meant: the only one, or the one that leads to the port that is named.
func choosePort(s *snapshot.Snapshot, link backends.Link, service *kube.Service) check.Remedy {
	meant, isFound := xslices.Find(service.Ports, func(p kube.ServicePort) bool { return p.Target == link.Port })
	if !isFound && len(service.Ports) == 1 {
		meant, isFound = service.Ports[0], true
	}
	if service.Type == "ExternalName" {
		return check.Do("Name a Service that has endpoints. A load balancer cannot send to an ExternalName.")
	}
	if !isFound {
		return check.Do("Name one of the Service's ports, or add the port to the Service.")
	}
	text := fmt.Sprintf("Name the Service's port %d", meant.Port)
	switch {
	case link.Route == nil || link.Object.Proposed:
		return check.Do(text + " in " + link.By.String() + " (" + link.Object.From.String() + ").")
	case service.Proposed:
		return check.Do(text + " in " + link.By.String() + " as part of the change, or keep the Service's old port.")
	}
	path := fmt.Sprintf("/spec/rules/%d/backendRefs/%d/port", link.Ref.Rule, link.Ref.Index)
	change := []object{{"op": "add", "path": path, "value": meant.Port}}
	return check.Do(text+", here and in the manifest:",
		balancers.Patch(s, kube.RouteKinds[link.Route.Kind], link.Object, "json", change))
}
