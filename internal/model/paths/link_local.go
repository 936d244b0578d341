package paths

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var (
	// linkLocalV6 holds the services that IPv4 has in 169.254.0.0/16.
	linkLocalV6 = netip.MustParsePrefix("fd00:ec2::/32")
	metadata    = []netip.Addr{netip.MustParseAddr("169.254.169.254"), netip.MustParseAddr("fd00:ec2::254")}
)

// beforeAnyGate returns the step for an address that a machine or its hypervisor answers, before any gate of AWS.
// It reports false for any other.
func beforeAnyGate(s *snapshot.Snapshot, from *End, address netip.Addr) (Step, bool) {
	const name, unfiltered = "link-local", ", which no security group, ACL or route applies to"
	switch {
	case from.isOutside():
	case slices.Contains(metadata, address):
		return lacking(name, fact.Need("the hop limit and the state of instance metadata, which reach does not judge",
			"kubeseam why, with the pod or the node, shows them")), true
	case address.IsLinkLocalUnicast() || address.IsLoopback() || linkLocalV6.Contains(address):
		return passing(name, fact.Shows(address.String(), "on the machine itself"+unfiltered, fact.Origin{})), true
	case from.home() != nil:
		id := from.home().VPC
		vpc, gap := aws.VPCs.Require(s, id).Unpack()
		isResolver := func(r netip.Prefix) bool { return r.Addr().Next().Next() == address }
		if gap == nil && slices.ContainsFunc(vpc.Ranges, isResolver) {
			return passing("resolver", fact.Shows(address.String(), "the resolver of "+id+unfiltered, vpc.From)), true
		}
		// Without the VPC's ranges, any address that is two past the start of a range may be its resolver's.
		if own, ok := aws.SubnetAt(s, id, address); gap != nil && (!ok || slices.ContainsFunc(own.Ranges, isResolver)) &&
			address.Is4() && address.As4()[3]%16 == 2 && !reach.IsPublic(address) {
			return lacking("resolver", gap), true
		}
	}
	return Step{}, false
}
