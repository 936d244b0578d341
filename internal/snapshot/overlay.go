package snapshot

import (
	"cmp"
	"reflect"
	"slices"
)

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

// layOver is for the kinds that need no rule of their own beyond their status.
func layOver[T Record](manifest, observed T) T {
	fresh := reflect.New(reflect.TypeOf(manifest).Elem())
	fresh.Elem().Set(reflect.ValueOf(manifest).Elem())
	merged := fresh.Interface().(Object)
	merged.Metadata().inherit(Record(observed).(Object).Metadata())
	switch m := merged.(type) {
	case *Workload:
		old := Record(observed).(*Workload)
		m.Idle = m.Idle || (old.Idle && reflect.DeepEqual(m.Containers, old.Containers))
	case *Pod: // hardly anything of a running pod can be changed
		running := *Record(observed).(*Pod)
		running.Labels = m.Labels
		merged = &running
	case *Node:
		running := *Record(observed).(*Node)
		running.Labels = Tags(running.Labels).changed(nil, m.Labels)
		merged = &running
	case *Claim:
		old := Record(observed).(*Claim)
		m.Class, m.Volume, m.Bound, m.SelectedNode = cmp.Or(m.Class, old.Class), cmp.Or(m.Volume, old.Volume), old.Bound, old.SelectedNode
	case *Volume:
		old := Record(observed).(*Volume)
		m.Claim, m.Affinity = cmp.Or(m.Claim, old.Claim), cmp.Or(m.Affinity, old.Affinity)
	case *Binding:
		m.TargetType = cmp.Or(m.TargetType, Record(observed).(*Binding).TargetType)
	case *NodePool:
		old := Record(observed).(*NodePool)
		if m.Used = old.Used; m.Class == old.Class {
			m.Unready = old.Unready
		}
	case *NodeClass:
		if old := Record(observed).(*NodeClass); reflect.DeepEqual(m.GroupTerms, old.GroupTerms) && reflect.DeepEqual(m.SubnetTerms, old.SubnetTerms) {
			m.Groups, m.Subnets, m.HasStatus = old.Groups, old.Subnets, old.HasStatus
		}
	case *ManagedCertificate:
		if old := Record(observed).(*ManagedCertificate); slices.Equal(m.DNSNames, old.DNSNames) && m.Issuer.Name == old.Issuer.Name {
			m.Ready, m.Issuing, m.Ingress = old.Ready, old.Issuing, old.Ingress
		}
	}
	return merged.(T)
}
