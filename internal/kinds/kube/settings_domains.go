package kube

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/parse/setting"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Domains are the hosts in a setting that an object of the cluster publishes. One that only a wildcard covers has the
// wildcard for its name, since the rest may be a secret.
type Domains []setting.Host

// IsOptional marks the type for the reader of snapshots. One that lacks it also lacks Container.Listening.
func (Domains) IsOptional() {}

// A Publisher is an object that answers under names of its own.
type Publisher interface {
	// Published returns them in lower case. They may be wildcards.
	Published() []string
}

// DNSNames returns those that an object asks external-dns for.
func (m *Meta) DNSNames() []string {
	return xslices.Map(lbannotation.SplitList(m.Annotations["external-dns.alpha.kubernetes.io/hostname"]), plainName)
}

func plainName(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// Published implements Publisher.
func (s *Service) Published() []string { return s.DNSNames() }

// Published implements Publisher.
func (in *Ingress) Published() []string {
	hosts := xslices.Map(in.Paths, func(path IngressPath) string { return plainName(path.Host) })
	return xslices.Remove(xslices.SortedSet(append(hosts, in.DNSNames()...)), "")
}

// Published implements Publisher.
func (r *Route) Published() []string { return slices.Concat(r.Hosts, r.DNSNames()) }

// Published implements Publisher.
func (g *Gateway) Published() []string {
	hosts := xslices.Map(g.Listeners, func(l Listener) string { return l.Host })
	return xslices.Remove(append(hosts, g.DNSNames()...), "")
}

// among returns those that are published.
func (d Domains) among(published map[string]bool) (kept Domains) {
	for _, host := range d {
		if _, parent, _ := strings.Cut(host.Name, "."); !published[host.Name] {
			host.Name = "*." + parent
		}
		if published[host.Name] {
			kept = xslices.AppendNew(kept, host)
		}
	}
	return kept
}
