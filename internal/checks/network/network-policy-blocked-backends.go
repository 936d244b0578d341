package network

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/dependencies"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// policyBackends are what lies behind one port of a Service.
type policyBackends struct {
	port    kube.ServicePort
	classes []policyBackend
	// gap is set if there may be more.
	gap *fact.Gap
}

type policyBackend struct {
	netpolicy.Class
	port inet.Ports
}

func onlyBackend(peer netpolicy.Peer, port inet.Ports) policyBackends {
	return policyBackends{classes: []policyBackend{{netpolicy.Class{Peer: peer}, port}}}
}

// areOpen reports whether it is certain that they admit anyone.
func (b policyBackends) areOpen(s *snapshot.Snapshot) bool {
	return b.gap == nil && !slices.ContainsFunc(b.classes, func(to policyBackend) bool {
		return to.Pod != nil && !netpolicy.IsOpen(s, to.Pod, netpolicy.Ingress)
	})
}

func (b policyBackends) areIPv6() bool {
	return len(b.classes) > 0 && len(b.classes[0].Addresses) > 0 && b.classes[0].Addresses[0].Addr().Is6()
}

var classesOfWorkload = snapshot.DeriveBy(func(s *snapshot.Snapshot, w *dependencies.Workload) []netpolicy.Class {
	return netpolicy.ClassesOf(s, netpolicy.PeersOf(w.Pods))
})

type portOfService struct {
	service *kube.Service
	port    kube.ServicePort
}

// backendsBehind counts pods that are not ready too, since a policy may be why.
var backendsBehind = snapshot.DeriveBy(func(s *snapshot.Snapshot, of portOfService) policyBackends {
	service, backends := of.service, policyBackends{port: of.port}
	byPort := map[int32][]netpolicy.Peer{}
	if len(service.Selector) == 0 {
		var endpoints []kube.Endpoint
		endpoints, backends.gap = targets.Ready(s, service).Unpack()
		for _, endpoint := range endpoints {
			number := targets.PortAt(s, of.port, endpoint)
			byPort[number] = append(byPort[number], peerAt(s, endpoint))
		}
	} else {
		backends.gap = kube.Pods.In(s, service.Namespace).Gap()
		pods := xslices.Without(
			kube.SelectPods(s, service.Namespace, service.Selector),
			func(pod *kube.Pod) bool { return pod.Finished },
		)
		if rollout, isComing := kube.PodsToCome(s, service); isComing && len(pods) == 0 {
			pods = append(pods, kube.NextPod(rollout.Subject, rollout.Template))
		}
		for i, peer := range netpolicy.PeersOf(pods) {
			if number := targets.PodPort(of.port.Target, pods[i]); number != 0 {
				byPort[number] = append(byPort[number], peer)
			}
		}
	}
	for number, peers := range xslices.InKeyOrder(byPort) {
		for _, class := range netpolicy.ClassesOf(s, peers) {
			backends.classes = append(backends.classes, policyBackend{class, inet.Port(of.port.Protocol, number)})
		}
	}
	return backends
})

var nodesAt = snapshot.IndexEach(kube.Nodes.Seen, addressesOfNode)

func addressesOfNode(node *kube.Node) (all []netip.Addr) {
	for _, text := range node.Addresses {
		if address, err := netip.ParseAddr(text); err == nil {
			all = append(all, address)
		}
	}
	return all
}

func single(address netip.Addr) []netip.Prefix {
	return []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}
}

func peerAt(s *snapshot.Snapshot, endpoint kube.Endpoint) netpolicy.Peer {
	if pod, ok := kube.Pods.Find(s, endpoint.Pod); ok {
		return netpolicy.PeerOf(pod)
	}
	peer := netpolicy.Peer{Name: endpoint.Address.String(), Addresses: single(endpoint.Address)}
	if node, ok := xslices.First(nodesAt(s, endpoint.Address)); ok {
		peer.Node = node.Name
	}
	return peer
}
