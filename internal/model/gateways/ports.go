package gateways

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Port is a listener of the load balancer. The AWS Load Balancer Controller makes one of all of a Gateway's on a port.
type Port struct {
	Number int32
	// Protocol is HTTP, HTTPS, TCP, UDP, TCP_UDP or TLS. A listener that passes TLS through gives TCP.
	Protocol string
	From     fact.Origin
	// Hosts are those that certificates are discovered for, sorted.
	Hosts []string
	// Routes are those that it forwards by. A network load balancer takes only the oldest that attaches.
	Routes []*kube.Route
	// Gap is set if further routes may attach.
	Gap *fact.Gap
}

// EndsTLS reports whether the port needs a certificate.
func (p *Port) EndsTLS() bool { return p.Protocol == "HTTPS" || p.Protocol == "TLS" }

// PortsOf returns those of a Gateway whose class names the AWS Load Balancer Controller, in the order of its listeners.
var PortsOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, gateway *kube.Gateway) (ports []*Port) {
	unlisted := fact.FirstGap(UnlistedRoutes(s, gateway)...)
	byNumber := map[int32]*Port{}
	for _, l := range ListenersOf(s, gateway) {
		if l.Flaw != "" || l.Gap != nil {
			continue
		}
		protocol := l.Protocol
		if protocol == "TLS" && l.IsPassthrough {
			protocol = "TCP"
		}
		port := byNumber[l.Port]
		if port == nil {
			port = &Port{Number: l.Port, Protocol: protocol, From: l.From, Gap: unlisted}
			byNumber[l.Port], ports = port, append(ports, port)
		} else if port.Protocol != protocol && isPlain(protocol) {
			port.Protocol = "TCP_UDP"
		}
		port.Hosts = append(port.Hosts, l.Host)
	}
	var undecided *fact.Gap
	for _, a := range AttachmentsTo(s, gateway.Key()) {
		undecided = fact.FirstGap(undecided, a.Gap)
		for _, l := range a.Listeners {
			port := byNumber[l.Port]
			port.Routes = append(port.Routes, a.Route)
			port.Hosts = append(port.Hosts, SharedHosts(l.Host, a.Route.Hosts)...)
		}
	}
	for _, port := range ports {
		port.Gap = fact.FirstGap(port.Gap, undecided)
		port.Hosts = xslices.Remove(xslices.SortedSet(port.Hosts), "")
		port.Routes = xslices.Distinct(port.Routes)
		if ServingOf(s, gateway).Type == aws.Network && len(port.Routes) > 1 {
			port.Routes = []*kube.Route{
				slices.MinFunc(port.Routes, func(a, b *kube.Route) int { return compareAge(&a.Meta, &b.Meta) }),
			}
		}
	}
	return ports
})
