// Package apiaddress finds every place that holds the API server's address, and the certificates that answer there.
package apiaddress

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	hosts.Needs,
	machine.Kubeconfigs,
	machine.Joins,
	machine.Certificates,
	kube.EndpointSlices,
	kube.Endpoints,
}

// A Holder is what keeps a copy of the address.
type Holder int

// The values of Holder, the one that says best what is meant first.
const (
	Endpoint Holder = iota
	Typed
	ClusterInfo
	Proxy
	Kubelet
	Client
)

// A Use is one copy of the address.
type Use struct {
	Holder  Holder
	Subject subject.Ref
	// Place is how evidence speaks of it.
	Place   string
	Address inet.Address
	From    fact.Origin
	// Kubeconfig is nil unless it stands in one, and Host unless that is on a machine.
	Kubeconfig *machine.Kubeconfig
	Host       *hosts.Host
}

// Evidence shows the use.
func (u Use) Evidence() fact.Evidence { return fact.Shows(u.Place, u.Address.String(), u.From) }

// CheckedName returns the name that the client looks for in the certificate.
func (u Use) CheckedName() string {
	if u.Kubeconfig != nil {
		return cmp.Or(u.Kubeconfig.ServerName, u.Address.Host)
	}
	return u.Address.Host
}

// Uses returns every copy that was read. Those of clients may be for other clusters.
var Uses = snapshot.Derive(func(s *snapshot.Snapshot) (all []Use) {
	add := func(holder Holder, ref subject.Ref, place string, address inet.Address, from fact.Origin) {
		if !address.IsZero() {
			all = append(all, Use{Holder: holder, Subject: ref, Place: place, Address: address, From: from})
		}
	}
	addKubeconfig := func(holder Holder, ref subject.Ref, place string, k *machine.Kubeconfig, h *hosts.Host) {
		if k != nil {
			all = append(all, Use{holder, ref, place, k.Server, k.From, k, h})
		}
	}
	if m, ok := kube.ConfigMaps.Find(s, kube.KubeadmMap); ok && m.Kubeadm != nil {
		add(Endpoint, kube.ConfigMaps.Ref(m.Key()), "controlPlaneEndpoint", m.Kubeadm.Endpoint, m.From)
	}
	for _, config := range machine.KubeadmConfigs.Seen(s) {
		add(Endpoint, subject.File.Of(config.Key()), "controlPlaneEndpoint", config.Endpoint, config.From)
		add(Typed, subject.File.Of(config.Key()), "apiServerEndpoint of the join", config.JoinAddress, config.From)
	}
	for _, join := range machine.Joins.Seen(s) {
		add(Typed, subject.File.Of(join.Key()), "address given to kubeadm join", join.Typed, join.TypedFrom)
	}
	if m, ok := kube.ConfigMaps.Find(s, kube.ClusterInfoMap); ok {
		addKubeconfig(ClusterInfo, kube.ConfigMaps.Ref(m.Key()), "server in cluster-info", m.Kubeconfig, nil)
	}
	if m, ok := kube.ConfigMaps.Find(s, kube.ProxyMap); ok {
		addKubeconfig(Proxy, kube.ConfigMaps.Ref(m.Key()), "server of kube-proxy", m.Kubeconfig, nil)
	}
	for _, h := range hosts.All(s) {
		if h.Files != nil {
			addKubeconfig(Kubelet, h.Subject, "server of the kubelet on "+h.Label(), h.Files.Kubelet.Kubeconfig, h)
			addKubeconfig(Proxy, h.Subject, "server of kube-proxy on "+h.Label(), h.Files.Proxy.Kubeconfig, h)
		}
	}
	for _, k := range machine.Kubeconfigs.Seen(s) {
		addKubeconfig(Client, subject.File.Of(k.From.Source), "server of context "+cmp.Or(k.Context, `""`), k, nil)
	}
	xslices.SortBy(all, func(u Use) Holder { return u.Holder })
	return all
})

// ControlPlanes returns the machines that are known to run an API server.
var ControlPlanes = snapshot.Derive(func(s *snapshot.Snapshot) []*hosts.Host {
	return xslices.Filter(hosts.All(s), (*hosts.Host).IsControlPlane)
})

// ControlPlaneCount leaves out files that are tied to nothing, since they may be those of a Node that is counted.
var ControlPlaneCount = snapshot.Derive(func(s *snapshot.Snapshot) int {
	tied := xslices.Filter(ControlPlanes(s), (*hosts.Host).Tied)
	return cmp.Or(len(tied), len(ControlPlanes(s)))
})

// Owner returns the control-plane machine whose own name or address this is, or nil for a shared one.
func Owner(s *snapshot.Snapshot, address inet.Address) *hosts.Host {
	for _, h := range ControlPlanes(s) {
		if h.AnswersTo(address.Host) {
			return h
		}
	}
	return nil
}

// Same reports whether two addresses lead to the same place, such as a machine's name and its address.
func Same(s *snapshot.Snapshot, a, b inet.Address) bool {
	return a.Is(b) || (a.Port == b.Port && Owner(s, a) != nil && Owner(s, a) == Owner(s, b))
}

// Advertised returns the addresses behind the Service default/kubernetes: one for each API server.
var Advertised = snapshot.Derive(func(s *snapshot.Snapshot) (addresses []string) {
	for _, set := range slices.Concat(kube.EndpointSlices.SeenIn(s, "default"), kube.Endpoints.SeenIn(s, "default")) {
		for _, endpoint := range set.Endpoints {
			if set.Service == "default/kubernetes" && endpoint.Address.IsValid() {
				addresses = append(addresses, endpoint.Address.String())
			}
		}
	}
	return xslices.SortedSet(addresses)
})

// IsForCluster reports whether a client's context is for the cluster that the snapshot is of.
func IsForCluster(s *snapshot.Snapshot, k *machine.Kubeconfig) bool {
	if k.From.Live {
		return true
	}
	eks, described := aws.EKS(s)
	if !described {
		name, known := s.Name.Get()
		return k.Current && (!known || k.Cluster == "" || k.Cluster == name)
	}
	if k.Server.Is(inet.ParseAddress(eks.Endpoint, inet.HTTPSPort)) {
		return true
	}
	arn := append(strings.Split(eks.ARN, ":"), make([]string, 5)...)
	agrees := func(mine, theirs string) bool { return mine == "" || theirs == "" || mine == theirs }
	if k.Cluster != eks.ID || !agrees(k.Region, arn[3]) || !agrees(k.Account, arn[4]) {
		return false
	}
	// Without an account it may be a namesake's, which is likely if another context of the file has this cluster's endpoint.
	return k.Account != "" || !machine.Kubeconfigs.Any(s, func(other *machine.Kubeconfig) bool {
		return other.From.Source == k.From.Source && other.Server.Is(inet.ParseAddress(eks.Endpoint, inet.HTTPSPort))
	})
}
