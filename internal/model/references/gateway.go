package references

import (
	"fmt"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func (n *named) addGateway(s *snapshot.Snapshot, r *lbowner.Request) {
	in := func(config *kube.BalancerConfig, field string) Place {
		if config == nil {
			return Place{Holder: r.Gateway.Subject(), Object: &r.Gateway.Meta, Field: field + " in the LoadBalancerConfiguration"}
		}
		return Place{Holder: config.Subject(), Object: &config.Meta, Field: field}
	}
	names, by := r.Config.Subnets()
	n.add(Subnet, xslices.Remove(names, ""), in(by, "spec.loadBalancerSubnets"), always)
	names, by = r.Config.SecurityGroups(r.Type)
	n.add(Group, names, in(by, "spec.securityGroups"), always)

	for _, listener := range gateways.ListenersOf(s, r.Gateway) {
		n.gap = fact.FirstGap(n.gap, listener.Gap)
	}
	for _, port := range xslices.Filter(gateways.PortsOf(s, r.Gateway), (*gateways.Port).EndsTLS) {
		arns, by := r.Config.Certificates(port.Protocol, port.Number)
		place := in(by, fmt.Sprintf("the certificates for %s:%d", port.Protocol, port.Number))
		first, isIdle := len(n.all), len(port.Routes) == 0
		switch {
		case len(arns) > 0:
			n.add(Certificate, arns, place, always)
		case len(port.Hosts) > 0:
			n.add(Host, port.Hosts, place, always)
		case !isIdle:
			n.all = append(n.all, Reference{Sort: Host, Place: place, Doubt: fact.FirstGap(n.gap, port.Gap)})
		}
		if len(arns) == 0 { // a further route may bring a host
			n.gap = fact.FirstGap(n.gap, port.Gap)
		}
		for i := first; i < len(n.all); i++ {
			n.all[i].IsIdle = isIdle && port.Gap == nil
		}
	}
}
