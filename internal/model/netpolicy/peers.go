package netpolicy

import (
	"net/netip"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// PeerOf returns a pod as one end of a connection. One on the host network counts as its node.
func PeerOf(pod *kube.Pod) Peer { return peerNamed(pod.Lasting().String(), pod) }

// PeersOf is PeerOf for many.
func PeersOf(pods []*kube.Pod) []Peer {
	peers := make([]Peer, len(pods))
	for i, pod := range pods {
		if i > 0 && !pod.Owner.IsZero() && pod.Owner == pods[i-1].Owner && pod.Namespace == pods[i-1].Namespace {
			peers[i] = peerNamed(peers[i-1].Name, pod)
		} else {
			peers[i] = PeerOf(pod)
		}
	}
	return peers
}

func peerNamed(name string, pod *kube.Pod) Peer {
	peer := Peer{Name: name, Pod: pod}
	if len(pod.IPs) > 0 {
		peer.Addresses = []netip.Prefix{netip.PrefixFrom(pod.IPs[0], pod.IPs[0].BitLen())}
	}
	if pod.HostNetwork {
		peer.Pod, peer.Node = nil, pod.Node
	}
	return peer
}

// A Class is peers that have one Key. The first stands for all.
type Class struct {
	Peer
	// elsewhere is one on another node, or nil.
	elsewhere *Peer
}

func (p Peer) nodeName() string {
	if p.Pod != nil {
		return p.Pod.Node
	}
	return p.Node
}

// ClassesOf sorts peers into classes, in the order in which they come.
func ClassesOf(s *snapshot.Snapshot, peers []Peer) (classes []Class) {
	position := map[Key]int{}
	for i, peer := range peers {
		key := KeyOf(s, peer)
		if at, isKnown := position[key]; !isKnown {
			position[key], classes = len(classes), append(classes, Class{Peer: peer})
		} else if class := &classes[at]; class.elsewhere == nil && class.nodeName() != peer.nodeName() {
			class.elsewhere = new(peers[i])
		}
	}
	return classes
}

// Between returns the connection that stands for all from one class to another.
// It is between different nodes if it can be, since a pod's own node is exempt.
func Between(from, to Class) Connection {
	c := Connection{From: from.Peer, To: to.Peer}
	switch {
	case from.nodeName() != to.nodeName():
	case from.elsewhere != nil:
		c.From = *from.elsewhere
	case to.elsewhere != nil:
		c.To = *to.elsewhere
	}
	return c
}
