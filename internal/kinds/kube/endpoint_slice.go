package kube

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/mask"
)

// EndpointSlices is the kind of EndpointSlice objects.
var EndpointSlices = define(Type{
	ID: "endpoint-slices", Object: "EndpointSlice", Namespaced: true,
	Unmanaged: true,
	Mask: mask.Of[discoveryv1.EndpointSlice](`metadata{` + identityFields + `} addressType ports
		endpoints{addresses conditions{ready} nodeName zone targetRef{kind namespace name}}`),
}, version(convertEndpointSlice, "discovery.k8s.io/v1"))

// An EndpointSet is an EndpointSlice, or the Endpoints object that came before it.
type EndpointSet struct {
	Meta
	Service   string     `json:"Service"` // its key
	Endpoints []Endpoint `json:"Endpoints"`
}

// An EndpointPort is where the Service port of the same name leads.
type EndpointPort struct {
	Name string `json:"Name"`
	Port int32  `json:"Port"`
}

// An Endpoint is one address behind a Service.
type Endpoint struct {
	Address netip.Addr `json:"Address"`
	Ready   bool       `json:"Ready"`
	Pod     string     `json:"Pod"` // its key, or "" if the endpoint is not a pod
	Node    string     `json:"Node"`
	Zone    string     `json:"Zone"`
	// Ports is shared with the other endpoints of its set.
	Ports []EndpointPort `json:"Ports"`
	From  fact.Origin    `json:"From"`
}

func convertEndpointSlice(in *discoveryv1.EndpointSlice, meta Meta) *EndpointSet {
	set := &EndpointSet{Meta: meta, Service: meta.Namespace + "/" + in.Labels[discoveryv1.LabelServiceName]}
	set.Labels = nil
	var ports []EndpointPort
	for _, port := range in.Ports {
		ports = append(ports, EndpointPort{Name: ptr.Deref(port.Name, ""), Port: ptr.Deref(port.Port, 0)})
	}
	set.Endpoints = slices.Grow(set.Endpoints, len(in.Endpoints))
	for _, endpoint := range in.Endpoints {
		if len(endpoint.Addresses) == 0 {
			continue
		}
		address, _ := netip.ParseAddr(endpoint.Addresses[0])
		set.Endpoints = append(set.Endpoints, Endpoint{
			Address: address, Ready: ptr.Deref(endpoint.Conditions.Ready, true), Pod: podKey(endpoint.TargetRef, meta.Namespace),
			Node: ptr.Deref(endpoint.NodeName, ""), Zone: ptr.Deref(endpoint.Zone, ""), Ports: ports, From: meta.From,
		})
	}
	slices.SortStableFunc(set.Endpoints, ByAddress) // the controller writes them in no order
	return set
}

// ByAddress orders endpoints.
func ByAddress(a, b Endpoint) int { return a.Address.Compare(b.Address) }

func podKey(ref *corev1.ObjectReference, namespace string) string {
	if ref == nil || ref.Kind != "Pod" {
		return ""
	}
	return cmp.Or(ref.Namespace, namespace) + "/" + ref.Name
}
