package netpolicy

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// IdentityAgent is where pods ask for the credentials of Pod Identity. It is an address of their own node.
var IdentityAgent = netip.MustParsePrefix("169.254.170.23/32")

var (
	allIPv4 = netip.MustParsePrefix("0.0.0.0/0")
	allIPv6 = netip.MustParsePrefix("::/0")
	// private holds the ranges that policies usually leave out of the internet.
	private = prefixes("10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16")
	// unrouted holds the others in which no public host lies.
	unrouted = prefixes("0.0.0.0/8", "127.0.0.0/8", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3")
	public     = without(allIPv4, slices.Concat(private, unrouted))
	publicIPv6 = prefixes("2000::/3")
)

func prefixes(texts ...string) []netip.Prefix { return xslices.Map(texts, netip.MustParsePrefix) }

func isNode(p Peer) bool {
	return p.Node != "" || (len(p.Addresses) == 1 && p.Addresses[0] == IdentityAgent)
}

// isIPv6 goes by the cluster's family for a pod that has no address yet.
func isIPv6(s *snapshot.Snapshot, pod *kube.Pod) bool {
	if len(pod.IPs) > 0 {
		return pod.IPs[0].Is6()
	}
	eks, isRead := aws.EKS(s)
	return isRead && eks.ServiceRange.Addr().Is6()
}

func holds(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

func halves(prefix netip.Prefix) (low, high netip.Prefix) {
	bits := prefix.Bits() + 1
	return netip.PrefixFrom(prefix.Addr(), bits).Masked(), netip.PrefixFrom(inet.LastOf(prefix), bits).Masked()
}

// without returns what is left of a range.
func without(whole netip.Prefix, holes []netip.Prefix) []netip.Prefix {
	holes = xslices.Filter(holes, whole.Overlaps)
	switch {
	case len(holes) == 0:
		return []netip.Prefix{whole}
	case slices.ContainsFunc(holes, func(hole netip.Prefix) bool { return holds(hole, whole) }):
		return nil
	}
	low, high := halves(whole)
	return append(without(low, holes), without(high, holes)...)
}

// share tells whether ipBlocks, taken together, hold some of the addresses and whether they hold all.
func share(blocks []kube.PolicyPeer, addresses []netip.Prefix) (some, all bool) {
	var held []netip.Prefix
	for _, block := range blocks {
		if slices.ContainsFunc(addresses, block.Block.Overlaps) {
			held = append(held, without(block.Block, block.Except)...)
		}
	}
	all = true
	for _, prefix := range addresses {
		some = some || slices.ContainsFunc(held, prefix.Overlaps)
		all = all && without(prefix, held) == nil
	}
	return some, all
}
