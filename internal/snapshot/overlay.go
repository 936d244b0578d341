package snapshot

import "slices"

// A manifest laid over an observed object keeps that one's identity and status,
// and the fields that the API server and webhooks filled in.

func (m *Meta) inherit(observed *Meta) {
	m.UID, m.ResourceVersion = observed.UID, observed.ResourceVersion
	m.Finalizers, m.Created = observed.Finalizers, observed.Created
}

func (s *Service) merge(earlier *Service) *Service {
	if !s.Proposed {
		return newer(s, earlier)
	}
	merged := *s
	merged.inherit(&earlier.Meta)
	if len(merged.ClusterIPs) == 0 {
		merged.ClusterIPs = earlier.ClusterIPs
	}
	if s.Type != earlier.Type && !s.IsLoadBalancer() {
		return &merged
	}
	merged.Addresses, merged.HealthCheckNodePort = earlier.Addresses, earlier.HealthCheckNodePort
	if merged.Class == "" {
		merged.Class = earlier.Class
	}
	merged.Ports = slices.Clone(s.Ports)
	for i, port := range merged.Ports {
		for _, old := range earlier.Ports {
			if old.Port == port.Port && port.NodePort == 0 {
				merged.Ports[i].NodePort = old.NodePort
			}
		}
	}
	return &merged
}

func (in *Ingress) merge(earlier *Ingress) *Ingress {
	if !in.Proposed {
		return newer(in, earlier)
	}
	merged := *in
	merged.inherit(&earlier.Meta)
	merged.Addresses = earlier.Addresses
	if merged.ClassName == "" {
		merged.ClassName = earlier.ClassName
	}
	return &merged
}

func newer[T Record](record, earlier T) T {
	if isStale(record, earlier) {
		return earlier
	}
	return record
}
