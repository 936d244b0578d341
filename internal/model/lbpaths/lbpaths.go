// Package lbpaths lists the flows that a load balancer needs to its targets.
package lbpaths

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Path is one flow from a load balancer to a class of its targets.
type Path struct {
	reach.Flow
	// Purpose is "traffic port" or "health check port".
	Purpose string
	// FromClients is set if the traffic keeps its clients' addresses, which are not known.
	FromClients bool
	// Proven is set if a target passes its health check along it.
	Proven bool
}

// Answer returns whether the path is open.
func (p Path) Answer(s *snapshot.Snapshot) reach.Answer {
	if p.FromClients {
		return reach.AdmitsAnyone(s, p.Flow)
	}
	return reach.Ask(s, p.Flow)
}

// A destination is the targets that share a class and a port.
type destination struct {
	fleet *fleets.Fleet
	port  int32
	ipv6  bool
}

// Of returns the paths of a pool: to the registered targets, or where those were not read, to the ones that the owner will
// register.
func Of(s *snapshot.Snapshot, pool *targets.Pool) (paths []Path, gap *fact.Gap) {
	all, gap := targetsOf(s, pool)
	var destinations []destination
	healthy := map[destination]bool{}
	// A passed health check proves the path only as long as nothing on it changes. Where Auto Mode's instances were left out
	// of the lists, it is worth asking for them.
	isProof := !s.AutoMode && !s.Changes(aws.SecurityGroups, aws.NetworkACLs, aws.RouteTables, aws.Instances)
	for _, target := range all {
		passes := isProof && target.State == aws.Healthy
		address, err := netip.ParseAddr(target.ID)
		found := fleets.OfNodes(s).Of(target.ID)
		if err == nil {
			found = fleets.At(s, address)
		}
		fleet, ok := found.Get()
		if !ok {
			if !passes || !checksTrafficPort(pool, target) {
				gap = cmp.Or(gap, found.Gap())
			}
			continue
		}
		d := destination{fleet, target.Port, address.Is6()}
		if _, seen := healthy[d]; !seen {
			destinations = append(destinations, d)
		}
		healthy[d] = healthy[d] || passes
	}
	sources, sourcesGap := fleets.OfBalancer(s, pool.Balancer).Unpack()
	if len(destinations) > 0 {
		gap = cmp.Or(gap, sourcesGap)
	}
	for _, d := range destinations {
		for _, source := range sources {
			// Only an application load balancer crosses zones by default.
			if pool.Balancer.Type == aws.Application || source.Subnet.Zone == d.fleet.Subnet.Zone {
				paths = append(paths, between(pool, source, d, healthy[d])...)
			}
		}
	}
	return paths, gap
}

// checksTrafficPort reports whether a passed health check shows that the target's traffic gets through too.
func checksTrafficPort(pool *targets.Pool, target aws.Target) bool {
	ports, protocols := trafficOf(pool, target.Port)
	isOther := func(port int32) bool { return pool.HealthCheck.Port != 0 && port != pool.HealthCheck.Port }
	return !slices.Contains(protocols, inet.UDP) && !slices.ContainsFunc(ports, isOther)
}

// trafficOf returns where a pool sends the traffic for a target that is registered with the port, or with 0.
func trafficOf(pool *targets.Pool, port int32) ([]int32, []inet.Protocol) {
	if pool.Group == nil {
		return pool.Balancer.InstancePorts, []inet.Protocol{inet.TCP}
	}
	ports := []int32{cmp.Or(port, pool.Group.Port)}
	switch pool.Group.Protocol {
	case "UDP", "QUIC":
		return ports, []inet.Protocol{inet.UDP}
	case "TCP_UDP", "TCP_QUIC":
		return ports, []inet.Protocol{inet.TCP, inet.UDP}
	}
	return ports, []inet.Protocol{inet.TCP}
}

func between(pool *targets.Pool, source *fleets.Fleet, d destination, healthy bool) []Path {
	path := func(purpose string, protocol inet.Protocol, port int32) Path {
		return Path{
			Flow:    reach.Flow{From: source.Class, To: d.fleet.Class, Port: inet.Port(protocol, port), IPv6: d.ipv6},
			Purpose: purpose,
		}
	}
	ports, protocols := trafficOf(pool, d.port)
	health := path("health check port", inet.TCP, cmp.Or(append([]int32{pool.HealthCheck.Port}, ports...)...))
	health.Proven = healthy
	paths := []Path{health}
	for _, port := range ports {
		for _, protocol := range protocols {
			if traffic := path("traffic port", protocol, port); traffic.Flow == health.Flow {
				paths[0].Purpose = "traffic port"
			} else {
				traffic.FromClients = source.Unfiltered
				paths = append(paths, traffic)
			}
		}
	}
	return slices.DeleteFunc(paths, func(p Path) bool { return p.Port.From == 0 })
}

func targetsOf(s *snapshot.Snapshot, pool *targets.Pool) ([]aws.Target, *fact.Gap) {
	b := pool.Backend
	// Targets follow a change only while their controller runs.
	isFed := b != nil && !b.Request.Controller.Idle && !b.Request.Controller.Installed.IsAbsent()
	switch isCurrent := !isFed || (!pool.IsOutdated(s) && !pool.ChangesPods(s)); {
	case isCurrent && pool.Health.IsKnown():
		return pool.Health.Unpack()
	case isCurrent && (pool.Registered.IsKnown() || b == nil):
		return pool.Registered.Unpack()
	case pool.Type == inet.InstanceTargets:
		nodes, gap := targets.Nodes(s, b).Unpack()
		if nodes == nil {
			return nil, gap
		}
		var planned []aws.Target
		for _, node := range nodes.Eligible {
			if id := node.InstanceID(); id != "" {
				planned = append(planned, aws.Target{ID: id})
			}
		}
		return planned, nil
	}
	endpoints, gap := targets.PodEndpoints(s, b).Unpack()
	service, ok := b.Service.Get()
	if !ok {
		return nil, gap
	}
	port, _ := service.Port(b.Port)
	var planned []aws.Target
	for _, endpoint := range endpoints {
		number := targets.PortAt(s, port, endpoint)
		if number == 0 {
			return nil, fact.FirstGap(pool.Registered.Gap(), kube.Pods.Need("the pod port behind Service "+b.ServiceKey))
		}
		planned = append(planned, aws.Target{ID: endpoint.Address.String(), Port: number})
	}
	return planned, gap
}
