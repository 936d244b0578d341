package trace

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hairpins"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/proxies"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// protocolHops has a hop if a known proxy is behind one of the backends, and one if workloads call their internal NLB.
func protocolHops(s *snapshot.Snapshot, r *lbowner.Request, backends []*lbowner.Backend, subjects subject.Refs) []Hop {
	protocol := Hop{Name: "protocol", IDs: hop.BackendProtocol, Subjects: subjects}
	hairpin := Hop{Name: "calls from inside", IDs: hop.Hairpin, Subjects: subjects}
	var callers []hairpins.Caller
	if hairpins.IsProne(r).Is(true) {
		callers = hairpins.CallersOf(s, r).All
	}
	hasProxy := false
	for _, b := range backends {
		hasProxy = showProxies(s, &protocol, b) || hasProxy
		if len(callers) > 0 {
			hairpin.showOnce(targets.KeepsClients(s, b).Or(targets.Attribute{}).Evidence...)
		}
	}
	for _, caller := range xslices.Head(callers, mostFacts) {
		hairpin.showOnce(caller.Setting)
	}
	var hops []Hop
	if hasProxy {
		hops = append(hops, protocol)
	}
	if len(callers) > 0 {
		hops = append(hops, hairpin)
	}
	return hops
}

// showProxies adds what is sent to the backend and what its proxies take, and reports whether it has any.
func showProxies(s *snapshot.Snapshot, link *Hop, b *lbowner.Backend) bool {
	service, exists := b.Service.Get()
	if !exists {
		return false
	}
	port, _ := service.Port(b.Port)
	all := proxies.Behind(s, service).All
	for _, proxy := range all {
		own, listens := proxy.On(s, targets.PodPort(port.Target, proxy.Pod)).Get()
		if !listens || own.Use.Or(proxies.Use{}).PortUse == kube.HealthPort {
			continue
		}
		link.showOnce(xslices.Head(targets.SendsHeader(s, b).Or(targets.Attribute{}).Evidence, 1)...)
		link.showOnce(own.Header.Or(proxies.Header{}).Evidence)
		if stream, isOwn := targets.StreamOf(s, b).Get(); isOwn {
			link.showOnce(stream.Evidence...)
			link.showOnce(own.Use.Or(proxies.Use{}).Evidence)
		}
	}
	return len(all) > 0
}

// showOnce passes over what is empty, or is shown already.
func (h *Hop) showOnce(evidence ...fact.Evidence) {
	for _, e := range evidence {
		if _, isShown := xslices.Find(h.Facts, e.Equal); !isShown && e.Fact != "" {
			h.Facts.Add(e)
		}
	}
}
