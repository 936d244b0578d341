package kube

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Endpoints are read only where EndpointSlices are not served.
var Endpoints = define(Type{
	ID: "endpoints", Name: "Endpoints", Object: "Endpoints", Plural: "endpoints", Namespaced: true,
}, version(convertEndpoints, "v1"))

//nolint:staticcheck // Clusters before 1.21 have only Endpoints.
func convertEndpoints(in *corev1.Endpoints, meta Meta) *EndpointSet {
	set := &EndpointSet{Meta: meta, Service: meta.Key()}
	set.Labels = nil
	var ports []EndpointPort
	add := func(addresses []corev1.EndpointAddress, ready bool) {
		for _, endpoint := range addresses {
			address, _ := netip.ParseAddr(endpoint.IP)
			set.Endpoints = append(set.Endpoints, Endpoint{
				Address: address, Ready: ready, Pod: podKey(endpoint.TargetRef, meta.Namespace),
				Node: ptr.Deref(endpoint.NodeName, ""), Ports: ports, From: meta.From,
			})
		}
	}
	for _, subset := range in.Subsets {
		ports = nil
		for _, port := range subset.Ports {
			ports = append(ports, EndpointPort{Name: port.Name, Port: port.Port})
		}
		add(subset.Addresses, true)
		add(subset.NotReadyAddresses, false)
	}
	return set
}
