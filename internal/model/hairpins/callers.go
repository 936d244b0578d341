package hairpins

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/dependencies"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/setting"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Caller is a workload whose settings name a load balancer.
type Caller struct {
	*dependencies.Workload
	// Port is 0 if the setting does not tell.
	Port    int32
	Setting fact.Evidence
}

// Callers are those of one load balancer.
type Callers struct {
	All []Caller
	// Gap is set if there may be more.
	Gap *fact.Gap
}

type callerIndex struct {
	byHost map[string][]Caller
	// gap is set if a workload may name any further host, and domainGap if it may name a further domain.
	gap, domainGap *fact.Gap
}

var allCallers = snapshot.Derive(func(s *snapshot.Snapshot) callerIndex {
	index := callerIndex{byHost: map[string][]Caller{}, gap: dependencies.Unlisted(s)}
	for _, w := range dependencies.Workloads(s) {
		index.gap, index.domainGap = cmp.Or(index.gap, w.Gap), cmp.Or(index.domainGap, w.DomainGap)
		for _, d := range slices.Concat(w.All, w.Domains) {
			// A call to a Service's name in the cluster has no far end.
			host, gap := d.FarEnd(s).Unpack()
			if index.gap = cmp.Or(index.gap, gap); host != "" {
				host = plain(host)
				index.byHost[host] = append(index.byHost[host], Caller{w, cmp.Or(d.Port, setting.UsualPort(d.Scheme)), d.Setting})
			}
		}
	}
	return index
})

func plain(host string) string { return strings.TrimPrefix(strings.ToLower(host), "dualstack.") }

// CallersOf returns the workloads that name a request's load balancer, or a domain that leads to it.
var CallersOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, r *lbowner.Request) Callers {
	addresses := xslices.Map(slices.Concat(r.Addresses()...), plain)
	if existing, ok := r.Existing.Get(); ok {
		addresses = append(addresses, plain(existing.DNSName))
	}
	addresses = xslices.Remove(xslices.Distinct(addresses), "")
	domains := xslices.FlatMap(r.Objects(), (*kube.Meta).DNSNames)
	if r.Gateway != nil {
		domains = append(domains, domainsOf(s, r.Gateway)...)
	}
	for _, address := range addresses {
		domains = append(domains, domainsAt(s)[address]...)
	}
	index := allCallers(s)
	callers := Callers{Gap: cmp.Or(index.gap, kube.Ingresses.Unlisted(s))}
	if len(domains) > 0 {
		callers.Gap = cmp.Or(callers.Gap, index.domainGap)
	}
	for _, host := range xslices.SortedSet(append(addresses, domains...)) {
		callers.All = append(callers.All, index.byHost[host]...)
	}
	return callers
})

func domainsOf(s *snapshot.Snapshot, gateway *kube.Gateway) []string {
	domains := gateway.Published()
	for _, a := range gateways.AttachmentsTo(s, gateway.Key()) {
		if len(a.Listeners) > 0 {
			domains = append(domains, a.Route.Published()...)
		}
	}
	return domains
}

// domainsAt holds the domains of Ingresses and Gateways, by the address in their status.
// An Ingress that is yet to get one is taken to get that of the others in its class, unless each has its own.
var domainsAt = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]string {
	index, ofClass := map[string][]string{}, map[string][]string{}
	for _, in := range kube.Ingresses.Seen(s) {
		if class := ingressclass.AskOf(in).Class(); len(ofClass[class]) < 2 {
			ofClass[class] = xslices.Distinct(slices.Concat(ofClass[class], in.Addresses))
		}
	}
	for _, in := range kube.Ingresses.Seen(s) {
		addresses := in.Addresses
		if shared := ofClass[ingressclass.AskOf(in).Class()]; len(addresses) == 0 && len(shared) == 1 {
			addresses = shared
		}
		for _, address := range addresses {
			index[plain(address)] = append(index[plain(address)], in.Published()...)
		}
	}
	for _, gateway := range kube.Gateways.Seen(s) {
		for _, address := range gateway.Addresses {
			index[plain(address)] = append(index[plain(address)], domainsOf(s, gateway)...)
		}
	}
	return index
})
