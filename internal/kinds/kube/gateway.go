package kube

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The API groups of the Gateway API, and of the Load Balancer Controller's settings for it.
const (
	GatewayGroup       = compat.GatewayGroup
	GatewayConfigGroup = compat.GatewayConfigGroup
)

// Gateways is the kind of the Gateway API's Gateway objects. Istio has an older kind of the same name.
var Gateways = define(Type{
	ID: "gateways", Object: "Gateway", Namespaced: true, HasNamesake: true,
}, version(convertGateway, GatewayGroup+"/v1", GatewayGroup+"/v1beta1"))

// A Gateway asks its class's controller for a load balancer or a proxy.
type Gateway struct {
	Meta
	Class     string     `json:"Class"`
	Listeners []Listener `json:"Listeners"`
	// Config is the key of the object that infrastructure.parametersRef names, or "".
	Config string `json:"Config"`
	// Sets says whose ListenerSets may add to the listeners.
	Sets Admission `json:"Sets"`
	// BalancerAnnotations are those of a Service or an Ingress that say where a load balancer is and what it sends to.
	// They come from its own annotations and from those under infrastructure, and configure nothing.
	BalancerAnnotations map[string]string `json:"BalancerAnnotations"`

	Addresses  []string  `json:"Addresses"`
	Accepted   Condition `json:"Accepted"`
	Programmed Condition `json:"Programmed"`
	// ListenerFaults holds, by a listener's name, the condition in which its controller says that it does not work.
	ListenerFaults map[string]Condition `json:"ListenerFaults"`
}

// A Listener is one of a Gateway or of a ListenerSet.
type Listener struct {
	Name     string `json:"Name"`
	Host     string `json:"Host"`
	Port     int32  `json:"Port"`
	Protocol string `json:"Protocol"`
	// IsPassthrough is set if it leaves TLS to the backend.
	IsPassthrough bool `json:"IsPassthrough"`
	// Routes says whose routes may attach. Kinds is empty if the protocol decides which.
	Routes Admission `json:"Routes"`
	Kinds  []string  `json:"Kinds"`
}

// An Admission is the namespaces whose objects may attach to something.
type Admission struct {
	From string `json:"From"`
	// Selector is in kubectl's syntax. It is nil if it is left out, and "" selects all.
	Selector *string `json:"Selector"`
}

// The values of Admission.From.
const (
	FromNone     = "None"
	FromSame     = "Same"
	FromAll      = "All"
	FromSelector = "Selector"
)

type gateway struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Class          string     `json:"gatewayClassName"`
		Listeners      []listener `json:"listeners"`
		Infrastructure struct {
			Parameters  objectRef         `json:"parametersRef"`
			Annotations map[string]string `json:"annotations"`
		} `json:"infrastructure"`
		AllowedListeners struct {
			Namespaces admission `json:"namespaces"`
		} `json:"allowedListeners"`
	} `json:"spec"`
	Status struct {
		Addresses []struct {
			Value string `json:"value"`
		} `json:"addresses"`
		Conditions []condition      `json:"conditions"`
		Listeners  []listenerStatus `json:"listeners"`
	} `json:"status"`
}

type listenerStatus struct {
	Name       string      `json:"name"`
	Conditions []condition `json:"conditions"`
}

type listener struct {
	Name     string `json:"name"`
	Hostname string `json:"hostname"`
	Port     int32  `json:"port"`
	Protocol string `json:"protocol"`
	TLS      struct {
		Mode string `json:"mode"`
	} `json:"tls"`
	AllowedRoutes struct {
		Namespaces admission   `json:"namespaces"`
		Kinds      []objectRef `json:"kinds"`
	} `json:"allowedRoutes"`
}

type admission struct {
	From     string                `json:"from"`
	Selector *metav1.LabelSelector `json:"selector"`
}

// An objectRef is the Gateway API's reference to another object. Its group is nil if it is left out, since "" is a group.
type objectRef struct {
	Group     *string `json:"group"`
	Kind      string  `json:"kind"`
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
}

// keyFrom returns the key of the object, for a reference that is made in the namespace.
func (r objectRef) keyFrom(namespace string) string {
	if r.Name == "" {
		return ""
	}
	return cmp.Or(r.Namespace, namespace) + "/" + r.Name
}

// kindOr returns the kind of the object. It is followed by its group, unless that is the usual one.
func (r objectRef) kindOr(usualKind, usualGroup string) string {
	kind := cmp.Or(r.Kind, usualKind)
	// Meshes name the group of a Service as "" or as "core".
	if r.Group == nil || *r.Group == usualGroup || *r.Group == "" || *r.Group == "core" {
		return kind
	}
	return kind + "." + *r.Group
}

func convertGateway(in *gateway, meta Meta) *Gateway {
	g := &Gateway{
		Meta:                meta,
		Class:               in.Spec.Class,
		Listeners:           xslices.Map(in.Spec.Listeners, convertListener),
		Config:              in.Spec.Infrastructure.Parameters.keyFrom(meta.Namespace),
		Sets:                convertAdmission(in.Spec.AllowedListeners.Namespaces, FromNone),
		BalancerAnnotations: lbannotation.KeepPlacing(in.Spec.Infrastructure.Annotations, in.Annotations),
		Accepted:            statusOf(in.Status.Conditions, "Accepted", meta),
		Programmed:          statusOf(in.Status.Conditions, "Programmed", meta),
		ListenerFaults:      listenerFaults(in.Status.Listeners, meta),
	}
	if !meta.Proposed {
		for _, address := range in.Status.Addresses {
			g.Addresses = append(g.Addresses, address.Value)
		}
	}
	return g
}

// listenerFaults gives each listener that is not programmed the condition that says most about why.
func listenerFaults(statuses []listenerStatus, meta Meta) map[string]Condition {
	faults := map[string]Condition{}
	for _, status := range statuses {
		of := func(name string) Condition { return statusOf(status.Conditions, name, meta) }
		switch {
		case of("Conflicted").IsTrue():
			faults[status.Name] = of("Conflicted")
		case of("Accepted").IsFalse():
			faults[status.Name] = of("Accepted")
		case of("Programmed").IsFalse() && of("ResolvedRefs").IsFalse():
			faults[status.Name] = of("ResolvedRefs")
		case of("Programmed").IsFalse():
			faults[status.Name] = of("Programmed")
		}
	}
	return faults
}

func convertListener(in listener) Listener {
	return Listener{
		Name:          in.Name,
		Host:          strings.ToLower(in.Hostname),
		Port:          in.Port,
		Protocol:      in.Protocol,
		IsPassthrough: in.TLS.Mode == "Passthrough",
		Routes:        convertAdmission(in.AllowedRoutes.Namespaces, FromSame),
		Kinds:         xslices.Map(in.AllowedRoutes.Kinds, func(r objectRef) string { return r.Kind }),
	}
}

func convertAdmission(in admission, fallback string) Admission {
	out := Admission{From: cmp.Or(in.From, fallback)}
	if in.Selector != nil {
		out.Selector = new(selectorText(in.Selector))
	}
	return out
}

// Inherit keeps the status, unless another class takes the Gateway over. The listeners' faults go, since a manifest may mend them
// by a field that is not kept.
func (g *Gateway) Inherit(present snapshot.Record) {
	old := present.(*Gateway)
	g.Meta.Inherit(old)
	if g.Class == old.Class {
		g.Addresses = old.Addresses
		g.Accepted = old.Accepted
		g.Programmed = old.Programmed
	}
}

// Subject returns the Gateway as findings name it.
func (g *Gateway) Subject() subject.Ref { return Gateways.Ref(g.Key()) }
