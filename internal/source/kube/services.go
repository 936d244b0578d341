package kube

import (
	"cmp"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var protocols = map[corev1.Protocol]snapshot.Protocol{"": snapshot.TCP, corev1.ProtocolTCP: snapshot.TCP, corev1.ProtocolUDP: snapshot.UDP, corev1.ProtocolSCTP: snapshot.SCTP}

func convertService(in *corev1.Service, meta snapshot.Meta) snapshot.Record {
	service := &snapshot.Service{
		Meta:                meta,
		Type:                string(cmp.Or(in.Spec.Type, corev1.ServiceTypeClusterIP)),
		Class:               ptr.Deref(in.Spec.LoadBalancerClass, ""),
		Selector:            in.Spec.Selector,
		NoNodePorts:         !ptr.Deref(in.Spec.AllocateLoadBalancerNodePorts, true),
		HasSourceRanges:     len(in.Spec.LoadBalancerSourceRanges) > 0,
		LocalTraffic:        in.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal,
		HealthCheckNodePort: in.Spec.HealthCheckNodePort,
	}
	if service.ClusterIPs = in.Spec.ClusterIPs; len(in.Spec.ClusterIPs) < 2 && in.Spec.ClusterIP != "" {
		service.ClusterIPs = []string{in.Spec.ClusterIP}
	}
	for _, port := range in.Spec.Ports {
		target := port.TargetPort
		if target == (intstr.IntOrString{}) {
			target = intstr.FromInt32(port.Port)
		}
		service.Ports = append(service.Ports, snapshot.ServicePort{Name: port.Name, Port: port.Port, NodePort: port.NodePort, Target: target, Protocol: protocols[port.Protocol]})
	}
	if !meta.Proposed { // the API server ignores a manifest's status
		for _, address := range in.Status.LoadBalancer.Ingress {
			service.Addresses = append(service.Addresses, cmp.Or(address.Hostname, address.IP))
		}
	}
	return service
}

func convertEndpointSlice(in *discoveryv1.EndpointSlice, meta snapshot.Meta) snapshot.Record {
	set := &snapshot.EndpointSet{Meta: meta, Service: meta.Namespace + "/" + in.Labels[discoveryv1.LabelServiceName]}
	set.Labels = nil
	var ports []snapshot.EndpointPort
	for _, port := range in.Ports {
		ports = append(ports, snapshot.EndpointPort{Name: ptr.Deref(port.Name, ""), Port: ptr.Deref(port.Port, 0)})
	}
	for _, endpoint := range in.Endpoints {
		if len(endpoint.Addresses) == 0 {
			continue
		}
		address, _ := netip.ParseAddr(endpoint.Addresses[0])
		set.Endpoints = append(set.Endpoints, snapshot.Endpoint{
			Address: address, Ready: ptr.Deref(endpoint.Conditions.Ready, true), Pod: podKey(endpoint.TargetRef, meta.Namespace),
			Node: ptr.Deref(endpoint.NodeName, ""), Zone: ptr.Deref(endpoint.Zone, ""), Ports: ports, From: meta.From,
		})
	}
	return set
}

//nolint:staticcheck // Clusters before 1.21 have only Endpoints.
func convertEndpoints(in *corev1.Endpoints, meta snapshot.Meta) snapshot.Record {
	set := &snapshot.EndpointSet{Meta: meta, Service: meta.Key()}
	set.Labels = nil
	var ports []snapshot.EndpointPort
	add := func(addresses []corev1.EndpointAddress, ready bool) {
		for _, endpoint := range addresses {
			address, _ := netip.ParseAddr(endpoint.IP)
			set.Endpoints = append(set.Endpoints, snapshot.Endpoint{
				Address: address, Ready: ready, Pod: podKey(endpoint.TargetRef, meta.Namespace),
				Node: ptr.Deref(endpoint.NodeName, ""), Ports: ports, From: meta.From,
			})
		}
	}
	for _, subset := range in.Subsets {
		ports = nil
		for _, port := range subset.Ports {
			ports = append(ports, snapshot.EndpointPort{Name: port.Name, Port: port.Port})
		}
		add(subset.Addresses, true)
		add(subset.NotReadyAddresses, false)
	}
	return set
}

func podKey(ref *corev1.ObjectReference, namespace string) string {
	if ref == nil || ref.Kind != "Pod" {
		return ""
	}
	return cmp.Or(ref.Namespace, namespace) + "/" + ref.Name
}
