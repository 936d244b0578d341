package targets

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var slicesByService = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*snapshot.EndpointSet {
	return snapshot.GroupBy(s.EndpointSlices.Seen(), func(set *snapshot.EndpointSet) []string { return []string{set.Service} })
})

// ReadyEndpoints returns the ready endpoints behind a backend. There are none if its Service does not exist.
func ReadyEndpoints(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[[]snapshot.Endpoint] {
	switch {
	case b.Service.Gap() != nil:
		return fact.Unknown[[]snapshot.Endpoint](b.Service.Gap())
	case b.Service.IsAbsent():
		return fact.Known[[]snapshot.Endpoint](nil, b.Service.From())
	}
	return readyEndpoints(s, b.Service.Value())
}

var readyEndpoints = snapshot.DeriveBy(func(s *snapshot.Snapshot, service *snapshot.Service) fact.Fact[[]snapshot.Endpoint] {
	// The endpoints of a manifest are yet to be written, so only its selector tells.
	predicted := service.Proposed && len(service.Selector) > 0
	sliced, plain := s.EndpointSlices.In(service.Namespace), s.Endpoints.Get(service.Key())
	switch {
	case !predicted && sliced.IsKnown() && (len(slicesByService(s)[service.Key()]) > 0 || !plain.IsKnown()):
		return ready(sliced.From(), slicesByService(s)[service.Key()]...)
	case !predicted && plain.IsKnown():
		return ready(plain.From(), plain.Value())
	case !predicted && plain.IsAbsent():
		return ready(plain.From())
	case len(service.Selector) == 0:
		return fact.Unknown[[]snapshot.Endpoint](sliced.Gap())
	}

	pods := s.Pods.In(service.Namespace)
	if gap := pods.Gap(); gap != nil {
		if !predicted {
			gap = sliced.Gap()
		}
		return fact.Unknown[[]snapshot.Endpoint](gap)
	}
	selected := &snapshot.EndpointSet{}
	for _, pod := range s.SelectPods(service.Namespace, service.Selector) {
		if len(pod.IPs) > 0 && !pod.Finished && !pod.Deleting {
			selected.Endpoints = append(selected.Endpoints,
				snapshot.Endpoint{Address: pod.IPs[0], Ready: pod.Ready, Pod: pod.Key(), Node: pod.Node, From: pod.From})
		}
	}
	return ready(pods.From(), selected)
})

func ready(from fact.Origin, sets ...*snapshot.EndpointSet) fact.Fact[[]snapshot.Endpoint] {
	var endpoints []snapshot.Endpoint
	for _, set := range sets {
		for _, endpoint := range set.Endpoints {
			if endpoint.Ready {
				endpoints = append(endpoints, endpoint)
			}
		}
	}
	slices.SortStableFunc(endpoints, func(a, b snapshot.Endpoint) int { return a.Address.Compare(b.Address) })
	endpoints = slices.CompactFunc(endpoints, func(a, b snapshot.Endpoint) bool { return a.Address == b.Address && a.Pod == b.Pod })
	if len(endpoints) > 0 {
		from = endpoints[0].From
	}
	return fact.Known(endpoints, from)
}

// PodEndpoints returns the endpoints that the AWS Load Balancer Controller registers as IP targets: only pods.
func PodEndpoints(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[[]snapshot.Endpoint] {
	all := ReadyEndpoints(s, b)
	endpoints, ok := all.Get()
	notPod := func(e snapshot.Endpoint) bool { return e.Pod == "" }
	if !ok || !slices.ContainsFunc(endpoints, notPod) {
		return all
	}
	return fact.Known(slices.DeleteFunc(slices.Clone(endpoints), notPod), all.From())
}

// EndpointAt returns the one of a backend's sorted endpoints that has the address.
func EndpointAt(endpoints []snapshot.Endpoint, address string) (snapshot.Endpoint, bool) {
	parsed, err := netip.ParseAddr(address)
	i, found := slices.BinarySearchFunc(endpoints, parsed, func(e snapshot.Endpoint, a netip.Addr) int { return e.Address.Compare(a) })
	if err != nil || !found {
		return snapshot.Endpoint{}, false
	}
	return endpoints[i], true
}

// LikelyEndpoints returns a stand-in for pods that are yet to be made: one that runs on the pod network.
// There is none if any such pod has an address of the VPC, since the new ones may get one too.
var LikelyEndpoints = snapshot.Derive(func(s *snapshot.Snapshot) (likely []snapshot.Endpoint) {
	for _, pod := range s.Pods.Seen() {
		if pod.HostNetwork || !pod.Ready || len(pod.IPs) == 0 {
			continue
		}
		if _, inVPC := s.SubnetAt(s.Cluster.VPC.Value(), pod.IPs[0]); inVPC {
			return nil
		}
		if likely == nil {
			likely = []snapshot.Endpoint{{Address: pod.IPs[0], Ready: true, Pod: pod.Key(), Node: pod.Node, From: pod.From}}
		}
	}
	return likely
})
