package targets

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what tells the endpoints of a Service.
var Needs = snapshot.Inputs{kube.EndpointSlices, kube.Endpoints}

var slicesByService = snapshot.Index(kube.EndpointSlices.Seen, func(set *kube.EndpointSet) string { return set.Service })

// ReadyEndpoints returns the endpoints behind a backend that can take traffic, sorted by address.
// There are none if its Service does not exist.
//
// As IP targets, pods count once their containers are ready: the controller's
// readiness gate keeps them from being Ready until they are healthy targets.
func ReadyEndpoints(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[[]kube.Endpoint] {
	service, gap := b.Service.Unpack()
	switch {
	case gap != nil:
		return fact.Unknown[[]kube.Endpoint](gap)
	case b.Service.IsAbsent():
		return fact.Known[[]kube.Endpoint](nil, b.Service.From())
	}
	return readyEndpoints(s, readyKey{service, !b.TargetType.Is(inet.InstanceTargets)})
}

type readyKey struct {
	service *kube.Service
	gated   bool
}

var readyEndpoints = snapshot.DeriveBy(func(s *snapshot.Snapshot, key readyKey) fact.Fact[[]kube.Endpoint] {
	listed := endpointSets(s, key.service)
	sets, gap := listed.Unpack()
	if gap != nil {
		return fact.Unknown[[]kube.Endpoint](gap)
	}
	if len(sets) == 1 && areReadyAndInOrder(sets[0].Endpoints) { // most are, and need no copy
		return fact.Known(slices.Clip(sets[0].Endpoints), sets[0].Endpoints[0].From)
	}
	var endpoints []kube.Endpoint
	for _, set := range sets {
		for _, endpoint := range set.Endpoints {
			if !endpoint.Ready && key.gated && endpoint.Pod != "" {
				found := kube.Pods.Get(s, endpoint.Pod)
				if gap := found.Gap(); gap != nil {
					return fact.Unknown[[]kube.Endpoint](gap)
				}
				pod, exists := found.Get()
				endpoint.Ready = exists && pod.ContainersReady && !pod.Deleting
			}
			if endpoint.Ready {
				endpoints = append(endpoints, endpoint)
			}
		}
	}
	if rollout, isComing := kube.PodsToCome(s, key.service); isComing && len(endpoints) == 0 {
		return fact.Unknown[[]kube.Endpoint](rollout.Gap())
	}
	if len(endpoints) == 0 {
		return fact.Known(endpoints, listed.From())
	}
	slices.SortStableFunc(endpoints, kube.ByAddress)
	endpoints = slices.CompactFunc(endpoints, func(a, b kube.Endpoint) bool { return a.Address == b.Address && a.Pod == b.Pod })
	return fact.Known(endpoints, endpoints[0].From)
})

func areReadyAndInOrder(endpoints []kube.Endpoint) bool {
	for i, endpoint := range endpoints {
		if !endpoint.Ready || (i > 0 && kube.ByAddress(endpoints[i-1], endpoint) >= 0) {
			return false
		}
	}
	return len(endpoints) > 0
}

// endpointSets returns a Service's slices, or else its Endpoints, or else what its selector gives.
func endpointSets(s *snapshot.Snapshot, service *kube.Service) fact.Fact[[]*kube.EndpointSet] {
	// After a change to the Service or its pods the endpoints are yet to be written, so only its selector tells.
	predicted := (service.Proposed && len(service.Selector) > 0) || len(kube.RolloutsBehind(s, service)) > 0
	sliced, plain := kube.EndpointSlices.In(s, service.Namespace), kube.Endpoints.Get(s, service.Key())
	switch own := slicesByService(s, service.Key()); {
	case !predicted && sliced.IsKnown() && (len(own) > 0 || !plain.IsKnown()):
		return fact.Known(own, sliced.From())
	case !predicted && plain.IsKnown():
		return fact.Map(plain, func(set *kube.EndpointSet) []*kube.EndpointSet { return []*kube.EndpointSet{set} })
	case !predicted && plain.IsAbsent():
		return fact.Known[[]*kube.EndpointSet](nil, plain.From())
	}

	pods := kube.Pods.In(s, service.Namespace)
	switch {
	case predicted && pods.Gap() != nil:
		return fact.Unknown[[]*kube.EndpointSet](pods.Gap())
	case len(service.Selector) == 0 || pods.Gap() != nil:
		return fact.Unknown[[]*kube.EndpointSet](sliced.Gap())
	}
	selected := &kube.EndpointSet{}
	for _, pod := range kube.SelectPods(s, service.Namespace, service.Selector) {
		if len(pod.IPs) > 0 && !pod.Finished && !pod.Deleting {
			selected.Endpoints = append(selected.Endpoints,
				kube.Endpoint{Address: pod.IPs[0], Ready: pod.Ready, Pod: pod.Key(), Node: pod.Node, From: pod.From})
		}
	}
	return fact.Known([]*kube.EndpointSet{selected}, pods.From())
}

// PodEndpoints returns the endpoints that the AWS Load Balancer Controller registers as IP targets: only pods.
func PodEndpoints(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[[]kube.Endpoint] {
	all := ReadyEndpoints(s, b)
	endpoints, ok := all.Get()
	notPod := func(e kube.Endpoint) bool { return e.Pod == "" }
	if !ok || !slices.ContainsFunc(endpoints, notPod) {
		return all
	}
	return fact.Known(xslices.Without(endpoints, notPod), all.From())
}

// EndpointAt returns the one of a backend's sorted endpoints that has the address.
func EndpointAt(endpoints []kube.Endpoint, address string) (kube.Endpoint, bool) {
	parsed, err := netip.ParseAddr(address)
	i, found := slices.BinarySearchFunc(endpoints, parsed, func(e kube.Endpoint, a netip.Addr) int {
		return e.Address.Compare(a)
	})
	if err != nil || !found {
		return kube.Endpoint{}, false
	}
	return endpoints[i], true
}

// LikelyEndpoints returns a stand-in for pods that are yet to be made: one that runs on the pod network.
// There is none if any such pod has an address of the VPC, since the new ones may get one too.
var LikelyEndpoints = snapshot.Derive(func(s *snapshot.Snapshot) (likely []kube.Endpoint) {
	for _, pod := range kube.Pods.Seen(s) {
		if pod.HostNetwork || !pod.Ready || len(pod.IPs) == 0 {
			continue
		}
		if _, inVPC := aws.SubnetAt(s, s.VPC.Or(""), pod.IPs[0]); inVPC {
			return nil
		}
		if likely == nil {
			likely = []kube.Endpoint{{Address: pod.IPs[0], Ready: true, Pod: pod.Key(), Node: pod.Node, From: pod.From}}
		}
	}
	return likely
})

// Ready returns the ready endpoints of a Service, sorted by address.
func Ready(s *snapshot.Snapshot, service *kube.Service) fact.Fact[[]kube.Endpoint] {
	return readyEndpoints(s, readyKey{service: service})
}

// PortAt returns the port of an endpoint that a Service port leads to, or 0 if that cannot be told.
func PortAt(s *snapshot.Snapshot, port kube.ServicePort, endpoint kube.Endpoint) int32 {
	for _, own := range endpoint.Ports {
		if own.Name == port.Name {
			return own.Port
		}
	}
	if pod, ok := kube.Pods.Find(s, endpoint.Pod); ok {
		return PodPort(port.Target, pod)
	}
	return port.Target.IntVal
}

// HasEndpoints reports whether a Service has any, ready or not.
func HasEndpoints(s *snapshot.Snapshot, service *kube.Service) fact.Fact[bool] {
	return fact.Map(endpointSets(s, service), func(sets []*kube.EndpointSet) bool {
		return slices.ContainsFunc(sets, func(set *kube.EndpointSet) bool { return len(set.Endpoints) > 0 })
	})
}

// ResolvesPort reports whether Kubernetes has written an endpoint for the Service's port with the name.
func ResolvesPort(s *snapshot.Snapshot, service *kube.Service, name string) fact.Fact[bool] {
	sets := slices.Clone(slicesByService(s, service.Key()))
	if plain, isRead := kube.Endpoints.Find(s, service.Key()); isRead {
		sets = append(sets, plain)
	}
	for _, set := range sets {
		for _, endpoint := range set.Endpoints {
			for _, port := range endpoint.Ports {
				if port.Name == name && port.Port != 0 {
					return fact.Known(true, endpoint.From)
				}
			}
		}
	}
	if gap := kube.EndpointSlices.In(s, service.Namespace).
		Gap(); gap != nil &&
		kube.Endpoints.Get(s, service.Key()).Gap() != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(false)
}
