package kube

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/parse/mask"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Services is the kind of Service objects.
var Services = define(Type{
	ID: "services", Object: "Service", Namespaced: true,
	Annotation: balancerAnnotation, Terraform: "service",
	Mask: mask.Of[corev1.Service](`metadata{` + identityFields + managerFields + `} spec status`),
}, version(convertService, "v1"))

// A Service is a Kubernetes Service.
type Service struct {
	Meta
	Type  string `json:"Type"`
	Class string `json:"Class"`
	// ClusterIPs holds its addresses as they are written, which may be None or redacted.
	ClusterIPs          []string          `json:"ClusterIPs"`
	Selector            map[string]string `json:"Selector"`
	Ports               []ServicePort     `json:"Ports"`
	NoNodePorts         bool              `json:"NoNodePorts"` // allocateLoadBalancerNodePorts is false
	HasSourceRanges     bool              `json:"HasSourceRanges"`
	LocalTraffic        bool              `json:"LocalTraffic"`
	HealthCheckNodePort int32             `json:"HealthCheckNodePort"`
	Addresses           []string          `json:"Addresses"` // host names and addresses in the status
	// IsNodeLocal is set if its address leads only to endpoints on the caller's node.
	IsNodeLocal snapshot.Added[bool] `json:"IsNodeLocal"`
	// ExternalName is the host that a Service of that type stands for, in lower case.
	ExternalName snapshot.Added[string] `json:"ExternalName"`
}

// IsLoadBalancer reports whether the Service has type LoadBalancer.
func (s *Service) IsLoadBalancer() bool { return s.Type == "LoadBalancer" }

// Selects reports whether a pod with the labels is one of the Service's.
func (s *Service) Selects(pod map[string]string) bool {
	return len(s.Selector) > 0 && labels.SelectorFromValidatedSet(s.Selector).Matches(labels.Set(pod))
}

// Port returns the port that ref names by name or number.
func (s *Service) Port(ref intstr.IntOrString) (ServicePort, bool) {
	i := slices.IndexFunc(s.Ports, func(p ServicePort) bool {
		if ref.Type == intstr.String {
			return p.Name == ref.StrVal
		}
		return p.Port == ref.IntVal
	})
	if i < 0 {
		return ServicePort{}, false
	}
	return s.Ports[i], true
}

// A ServicePort is one port of a Service.
type ServicePort struct {
	Name     string             `json:"Name"`
	Port     int32              `json:"Port"`
	NodePort int32              `json:"NodePort"`
	Target   intstr.IntOrString `json:"Target"`
	Protocol inet.Protocol      `json:"Protocol"`
}

var protocols = map[corev1.Protocol]inet.Protocol{
	"":                  inet.TCP,
	corev1.ProtocolTCP:  inet.TCP,
	corev1.ProtocolUDP:  inet.UDP,
	corev1.ProtocolSCTP: inet.SCTP,
}

func convertService(in *corev1.Service, meta Meta) *Service {
	service := &Service{
		Meta:                meta,
		Type:                string(cmp.Or(in.Spec.Type, corev1.ServiceTypeClusterIP)),
		Class:               ptr.Deref(in.Spec.LoadBalancerClass, ""),
		Selector:            in.Spec.Selector,
		NoNodePorts:         !ptr.Deref(in.Spec.AllocateLoadBalancerNodePorts, true),
		HasSourceRanges:     len(in.Spec.LoadBalancerSourceRanges) > 0,
		LocalTraffic:        in.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal,
		HealthCheckNodePort: in.Spec.HealthCheckNodePort,
		IsNodeLocal: snapshot.Keep(
			ptr.Deref(in.Spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal,
		),
		ExternalName: snapshot.Keep(strings.ToLower(inet.ParseAddress(in.Spec.ExternalName, "").Host)),
	}
	service.ClusterIPs = in.Spec.ClusterIPs
	if len(in.Spec.ClusterIPs) < 2 && in.Spec.ClusterIP != "" {
		service.ClusterIPs = []string{in.Spec.ClusterIP}
	}
	for _, port := range in.Spec.Ports {
		target := port.TargetPort
		if target == (intstr.IntOrString{}) {
			target = intstr.FromInt32(port.Port)
		}
		service.Ports = append(service.Ports, ServicePort{
			Name: port.Name, Port: port.Port, NodePort: port.NodePort, Target: target, Protocol: protocols[port.Protocol],
		})
	}
	if !meta.Proposed { // the API server ignores a manifest's status
		for _, address := range in.Status.LoadBalancer.Ingress {
			service.Addresses = append(service.Addresses, cmp.Or(address.Hostname, address.IP))
		}
	}
	return service
}

// Inherit keeps the addresses and ports that the Service was given, and the class that a webhook stamped on it.
func (s *Service) Inherit(present snapshot.Record) {
	old := present.(*Service)
	s.Meta.Inherit(old)
	if len(s.ClusterIPs) == 0 {
		s.ClusterIPs = old.ClusterIPs
	}
	if s.Type != old.Type && !s.IsLoadBalancer() {
		return
	}
	s.Addresses = old.Addresses
	s.HealthCheckNodePort = old.HealthCheckNodePort
	s.Class = cmp.Or(s.Class, old.Class)
	for i, port := range s.Ports {
		for _, was := range old.Ports {
			if was.Port == port.Port && port.NodePort == 0 {
				s.Ports[i].NodePort = was.NodePort
			}
		}
	}
}

// Subject returns the Service as findings name it.
func (s *Service) Subject() subject.Ref { return Services.Ref(s.Key()) }
