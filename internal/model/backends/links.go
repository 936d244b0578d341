// Package backends follows what Ingresses, routes and TargetGroupBindings name to a Service's port, and that to its pods.
package backends

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	lbowner.Needs, targets.Needs, kube.Pods, kube.Deployments, kube.DaemonSets, kube.StatefulSets,
}

// A Link is one object's reference to a Service's port.
type Link struct {
	By     subject.Ref
	Object *kube.Meta
	// Service is a key.
	Service string
	Port    intstr.IntOrString

	// Action is the annotation through which an Ingress names the Service, or "".
	Action string
	// Route and Ref are set for a route's.
	Route *kube.Route
	Ref   kube.RouteBackend
	// IsExact is set if the port has to be the Service's own. Other controllers than AWS's also take its target.
	IsExact bool
}

// ActionKey returns the annotation that defines one of an Ingress's backends, or "" if that is a Service.
func ActionKey(backend kube.IngressBackend) string {
	if backend.Port.StrVal != "use-annotation" {
		return ""
	}
	return lbannotation.IngressPrefix + "actions." + backend.Service
}

// OfIngress returns an Ingress's links, those in its actions included.
func OfIngress(s *snapshot.Snapshot, in *kube.Ingress) (links []Link) {
	for _, backend := range in.Backends {
		for _, to := range lbowner.Forwards(in, backend) {
			links = append(links, Link{
				By: in.Subject(), Object: &in.Meta, Service: in.Namespace + "/" + to.Service, Port: to.Port,
				Action: ActionKey(backend), IsExact: isOnALB(s)[in],
			})
		}
	}
	return links
}

var isOnALB = snapshot.Derive(func(s *snapshot.Snapshot) map[*kube.Ingress]bool {
	served := map[*kube.Ingress]bool{}
	for _, group := range lbowner.IngressGroups(s) {
		for _, member := range group.Certain().Members {
			served[member.Ingress] = true
		}
	}
	return served
})

// OfRoute returns a route's links. Backends of other kinds than Service have none.
func OfRoute(route *kube.Route) (links []Link) {
	for _, ref := range route.Backends {
		if ref.Kind == kube.ServiceKind {
			links = append(links, Link{
				By: route.Subject(), Object: &route.Meta, Service: ref.Key, Port: intstr.FromInt32(ref.Port),
				Route: route, Ref: ref, IsExact: true,
			})
		}
	}
	return links
}

// OfBinding returns the link of a TargetGroupBinding.
func OfBinding(binding *kube.Binding) Link {
	return Link{
		By: kube.Bindings.Ref(binding.Key()), Object: &binding.Meta, Service: binding.Service, Port: binding.Port, IsExact: true,
	}
}

// A Break is why a link leads nowhere.
type Break int

// The breaks.
const (
	Unbroken Break = iota
	NoService
	NotGranted
	NoPort
)

// An End is where a link leads.
type End struct {
	Break Break
	// Service is nil if it is missing or was not read. Port is the zero value unless the link has reached one.
	Service *kube.Service
	Port    kube.ServicePort
	// Evidence shows what is missing.
	Evidence fact.EvidenceList
	Gap      *fact.Gap
}

// Follow returns where the link leads.
func (l Link) Follow(s *snapshot.Snapshot) End {
	if gap := fact.FirstGap(l.Object.MalformedGap(l.By), l.Object.Unfilled(l.Service, l.Port.StrVal)); gap != nil {
		return End{Gap: gap}
	}
	found := kube.Services.Get(s, l.Service)
	service, exists := found.Get()
	end := End{Service: service, Gap: found.Gap()}
	if found.IsAbsent() {
		end.Break = NoService
		end.Evidence.Add(fact.ShowsAbsence("Service "+l.Service, "does not exist", found.From()))
		return end
	}
	if l.Route != nil && !gateways.IsOnlyInMesh(l.Route) {
		granted := gateways.MayRefer(s, l.Route, l.Service)
		if granted.Is(false) {
			end.Break = NotGranted
			what := "ReferenceGrant for " + l.Route.Kind + "s of " + l.Route.Namespace + " to Service " + l.Service
			end.Evidence.Add(fact.ShowsAbsence(what, "none", granted.From()))
			return end
		}
		end.Gap = fact.FirstGap(end.Gap, granted.Gap())
	}
	if !exists {
		return end
	}
	if service.Type != "ExternalName" {
		l.findPort(s, &end)
		return end
	}
	// Other controllers dial such a name on any port.
	isOnAWS, gap := l.isOnAWS(s).Unpack()
	end.Gap = fact.FirstGap(end.Gap, gap)
	if isOnAWS {
		l.findPort(s, &end)
		end.Port = kube.ServicePort{} // it leads to no pods
	}
	return end
}

// isOnAWS reports whether the AWS Load Balancer Controller follows the link.
func (l Link) isOnAWS(s *snapshot.Snapshot) fact.Fact[bool] {
	if l.Route != nil {
		return gateways.IsOnAWS(s, l.Route)
	}
	if gap := controllerGaps(s)[l.By]; gap != nil && !l.IsExact {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(l.IsExact)
}

func (l Link) findPort(s *snapshot.Snapshot, end *End) {
	service := end.Service
	port, has := service.Port(l.Port)
	names := xslices.Map(service.Ports, func(p kube.ServicePort) string { return p.Name })
	target, isTarget := xslices.Find(service.Ports, func(p kube.ServicePort) bool { return p.Target == l.Port })
	switch gap := fact.FirstGap(service.MalformedGap(service.Subject()), service.Unfilled(names...)); {
	case has:
		end.Port = port
	case gap != nil:
		end.Gap = gap
	case isTarget && !l.IsExact:
		end.Port, end.Gap = target, controllerGaps(s)[l.By]
	default:
		end.Break = NoPort
		end.Evidence.Show(
			"ports of Service "+l.Service,
			cmp.Or(prose.Commas(xslices.Map(service.Ports, describePort)), "none"),
			service.From,
		)
	}
}

// controllerGaps has a gap for each Ingress that may be one that the AWS Load Balancer Controller serves.
var controllerGaps = snapshot.Derive(func(s *snapshot.Snapshot) map[subject.Ref]*fact.Gap {
	gaps := map[subject.Ref]*fact.Gap{}
	for _, group := range lbowner.IngressGroups(s) {
		for _, member := range subject.Of(group.Members) {
			gaps[member] = fact.FirstGap(gaps[member], group.Gap)
		}
	}
	return gaps
})

func describePort(p kube.ServicePort) string {
	return strings.TrimSpace(fmt.Sprintf("%s %d (to the pods' port %s)", p.Name, p.Port, p.Target.String()))
}
