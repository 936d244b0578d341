package netpolicy

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Key is equal for peers that every policy treats alike. It does not tell whether one peer is the other's own node.
type Key struct {
	class podClass
	site  *site
	ports string
	// stretches says between which borders of ipBlocks its addresses lie.
	stretches string
	// hosted holds the classes of the pods on a node's own network.
	hosted                              string
	isOwned, isIPv6, isNode, isInternet bool
}

// A podClass is all that selectors can tell of a pod.
type podClass struct{ namespace, labels string }

// KeyOf returns the key of a peer.
func KeyOf(s *snapshot.Snapshot, p Peer) Key {
	x := indexOf(s)
	key := Key{isInternet: p.IsInternet, isNode: isNode(p), stretches: x.stretchesOf(p.Addresses)}
	switch {
	case p.Pod != nil:
		key.class, key.site, key.ports = x.classOf(p.Pod), siteOf(s, p.Pod), x.portsOf(p.Pod)
		key.isOwned, key.isIPv6 = !p.Pod.Owner.IsZero(), isIPv6(s, p.Pod)
	case p.Node != "":
		key.hosted = hostedKey(s, p.Node)
	}
	return key
}

func (x *index) classOf(pod *kube.Pod) podClass {
	pairs := make([]string, 0, 8)
	for key, value := range pod.Labels {
		switch values, isNamed := x.labels[key]; {
		case values[value]:
			pairs = append(pairs, key+"="+value)
		case isNamed && pod.Proposed && placeholder.In(value):
			pairs = append(pairs, key+"?")
		case isNamed:
			pairs = append(pairs, key)
		}
	}
	slices.Sort(pairs)
	return podClass{pod.Namespace, strings.Join(pairs, ",")}
}

func (x *index) portsOf(pod *kube.Pod) string {
	var text []byte
	for i := range pod.Containers {
		for _, port := range pod.Containers[i].Ports {
			if x.portNames[port.Name] {
				text = strconv.AppendInt(append(text, " "+port.Name+":"...), int64(port.Port), 10)
				text = strconv.AppendInt(append(text, '/'), int64(port.Protocol.Fact(pod.From).Or(0)), 10)
			}
		}
	}
	return string(text)
}

func (x *index) stretchesOf(addresses []netip.Prefix) string {
	var text []byte
	for _, prefix := range addresses {
		for _, end := range []netip.Addr{prefix.Masked().Addr(), inet.LastOf(prefix)} {
			i, isBorder := slices.BinarySearchFunc(x.borders, end, netip.Addr.Compare)
			if isBorder {
				i++
			}
			text = strconv.AppendInt(text, int64(i), 10)
			text = strconv.AppendBool(text, end.Is4())
		}
	}
	return string(text)
}

var hostPods = snapshot.Index(func(s *snapshot.Snapshot) []*kube.Pod {
	return xslices.Filter(kube.Pods.Seen(s), func(pod *kube.Pod) bool { return pod.HostNetwork && !pod.Finished })
}, func(pod *kube.Pod) string { return pod.Node })

var hostedKey = snapshot.DeriveBy(func(s *snapshot.Snapshot, node string) string {
	x := indexOf(s)
	return strings.Join(xslices.SortedSet(xslices.Map(hostPods(s, node), func(pod *kube.Pod) string {
		return pod.Namespace + " " + x.classOf(pod).labels + x.portsOf(pod)
	})), ";")
})
