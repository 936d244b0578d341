package kube

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The names of the kinds that routes have, and refer to.
const (
	HTTPRouteKind   = "HTTPRoute"
	GRPCRouteKind   = "GRPCRoute"
	TLSRouteKind    = "TLSRoute"
	TCPRouteKind    = "TCPRoute"
	UDPRouteKind    = "UDPRoute"
	GatewayKind     = "Gateway"
	ListenerSetKind = "ListenerSet"
	ServiceKind     = "Service"
)

// The Gateway API's kinds of route, which share one record.
var (
	HTTPRoutes = defineRoutes("http-routes", HTTPRouteKind, "v1", "v1beta1")
	GRPCRoutes = defineRoutes("grpc-routes", GRPCRouteKind, "v1", "v1alpha2")
	TLSRoutes  = defineRoutes("tls-routes", TLSRouteKind, "v1", "v1alpha3", "v1alpha2")
	TCPRoutes  = defineRoutes("tcp-routes", TCPRouteKind, "v1", "v1alpha2")
	UDPRoutes  = defineRoutes("udp-routes", UDPRouteKind, "v1", "v1alpha2")

	// RouteKinds holds them all, by the name in an object's field kind.
	RouteKinds = map[string]*snapshot.KindOf[*Route]{
		HTTPRouteKind: HTTPRoutes,
		GRPCRouteKind: GRPCRoutes,
		TLSRouteKind:  TLSRoutes,
		TCPRouteKind:  TCPRoutes,
		UDPRouteKind:  UDPRoutes,
	}
)

func defineRoutes(id, kind string, versions ...string) *snapshot.KindOf[*Route] {
	apis := xslices.Map(versions, func(v string) string { return GatewayGroup + "/" + v })
	convert := func(in *route, meta Meta) *Route { return convertRoute(kind, in, meta) }
	// Linkerd has an HTTPRoute of its own.
	return define(Type{ID: id, Object: kind, Namespaced: true, HasNamesake: kind == HTTPRouteKind}, version(convert, apis...))
}

// A Route sends what listeners receive to backends. Its matches and filters, which can hold secrets, are not kept.
type Route struct {
	Meta
	Kind    string   `json:"Kind"`
	Parents []Parent `json:"Parents"`
	// UsesDefaults is set if it also attaches to the Gateways that offer themselves as defaults.
	UsesDefaults bool           `json:"UsesDefaults"`
	Hosts        []string       `json:"Hosts"`
	Backends     []RouteBackend `json:"Backends"`
	// RuleConfigs are the keys of the ListenerRuleConfigurations that its filters name.
	RuleConfigs []string `json:"RuleConfigs"`
	// Reports are what controllers say of it, one for each parent that has answered.
	Reports []RouteReport `json:"Reports"`
}

// A Parent is what a route asks to attach to. Section and Port are "" and 0 if any listener will do.
type Parent struct {
	// Kind is followed by its group, unless that is the Gateway API's or the core group.
	Kind    string `json:"Kind"`
	Key     string `json:"Key"`
	Section string `json:"Section"`
	Port    int32  `json:"Port"`
}

// A RouteBackend is an entry of a rule's backendRefs.
type RouteBackend struct {
	// Rule and Index are its place: spec.rules[Rule].backendRefs[Index].
	Rule  int `json:"Rule"`
	Index int `json:"Index"`
	// Kind is as a Parent's.
	Kind string `json:"Kind"`
	Key  string `json:"Key"`
	Port int32  `json:"Port"`
	// Weight is nil if it is left out, which counts as 1.
	Weight *int32 `json:"Weight"`
}

// IsIdle reports whether its weight gives it no requests.
func (b RouteBackend) IsIdle() bool { return ptr.Deref(b.Weight, 1) == 0 }

// A RouteReport is a controller's word on one of a route's parents.
type RouteReport struct {
	Parent   Parent    `json:"Parent"`
	Accepted Condition `json:"Accepted"`
	Resolved Condition `json:"Resolved"`
}

type route struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Parents   []parentRef `json:"parentRefs"`
		Defaults  string      `json:"useDefaultGateways"`
		Hostnames []string    `json:"hostnames"`
		Rules     []struct {
			Backends []struct {
				objectRef
				Port   int32  `json:"port"`
				Weight *int32 `json:"weight"`
			} `json:"backendRefs"`
			Filters []struct {
				Extension objectRef `json:"extensionRef"`
			} `json:"filters"`
		} `json:"rules"`
	} `json:"spec"`
	Status struct {
		Parents []struct {
			Parent     parentRef   `json:"parentRef"`
			Conditions []condition `json:"conditions"`
		} `json:"parents"`
	} `json:"status"`
}

type parentRef struct {
	objectRef
	Section string `json:"sectionName"`
	Port    int32  `json:"port"`
}

func convertRoute(kind string, in *route, meta Meta) *Route {
	parentOf := func(ref parentRef) Parent {
		return Parent{
			Kind: ref.kindOr(GatewayKind, GatewayGroup), Key: ref.keyFrom(meta.Namespace), Section: ref.Section, Port: ref.Port,
		}
	}
	r := &Route{
		Meta:         meta,
		Kind:         kind,
		Parents:      xslices.Map(in.Spec.Parents, parentOf),
		UsesDefaults: in.Spec.Defaults != "" && in.Spec.Defaults != FromNone,
		Hosts:        xslices.Map(in.Spec.Hostnames, strings.ToLower),
	}
	for i, rule := range in.Spec.Rules {
		for j, ref := range rule.Backends {
			r.Backends = append(r.Backends, RouteBackend{
				Rule: i, Index: j, Kind: ref.kindOr(ServiceKind, GatewayGroup), Key: ref.keyFrom(meta.Namespace), Port: ref.Port,
				Weight: ref.Weight,
			})
		}
		for _, filter := range rule.Filters {
			if filter.Extension.kindOr("", "") == "ListenerRuleConfiguration."+GatewayConfigGroup {
				r.RuleConfigs = xslices.AppendNew(r.RuleConfigs, meta.Namespace+"/"+filter.Extension.Name)
			}
		}
	}
	for _, status := range in.Status.Parents {
		// An entry stays behind when its parent is taken out of the route while the controller is away.
		isParent := func(p Parent) bool { return p.Key == parentOf(status.Parent).Key }
		if !meta.Proposed && slices.ContainsFunc(r.Parents, isParent) {
			r.Reports = append(r.Reports, RouteReport{
				Parent:   parentOf(status.Parent),
				Accepted: statusOf(status.Conditions, "Accepted", meta),
				Resolved: statusOf(status.Conditions, "ResolvedRefs", meta),
			})
		}
	}
	return r
}

// Subject returns the route as findings name it.
func (r *Route) Subject() subject.Ref { return RouteKinds[r.Kind].Ref(r.Key()) }

// Routes returns those of every kind that were read.
var Routes = snapshot.Derive(func(s *snapshot.Snapshot) (all []*Route) {
	for _, kind := range xslices.InKeyOrder(RouteKinds) {
		all = append(all, kind.Seen(s)...)
	}
	return all
})
