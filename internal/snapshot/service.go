package snapshot

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// A Service is a Kubernetes Service.
type Service struct {
	Meta
	Type  string
	Class string
	// ClusterIPs holds its addresses as they are written, which may be None or redacted.
	ClusterIPs          []string
	Selector            map[string]string
	Ports               []ServicePort
	NoNodePorts         bool // allocateLoadBalancerNodePorts is false
	HasSourceRanges     bool
	LocalTraffic        bool
	HealthCheckNodePort int32
	Addresses           []string // host names and addresses in the status
}

// A ServicePort is one port of a Service.
type ServicePort struct {
	Name           string
	Port, NodePort int32
	Target         intstr.IntOrString
	Protocol       Protocol
}

// IsLoadBalancer reports whether the Service has type LoadBalancer.
func (s *Service) IsLoadBalancer() bool { return s.Type == "LoadBalancer" }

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

// An EndpointSet is an EndpointSlice, or the Endpoints object that came before it.
type EndpointSet struct {
	Meta
	Service   string // its key
	Endpoints []Endpoint
}

// An EndpointPort is where the Service port of the same name leads.
type EndpointPort struct {
	Name string
	Port int32
}

// An Endpoint is one address behind a Service.
type Endpoint struct {
	Address    netip.Addr
	Ready      bool
	Pod        string // its key, or "" if the endpoint is not a pod
	Node, Zone string
	// Ports is shared with the other endpoints of its set.
	Ports []EndpointPort
	From  fact.Origin
}
