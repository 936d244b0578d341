package reach

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// cuts gathers the ranges in rules and routes that hold only a part of one of a flow's classes.
type cuts struct {
	from, to *Class
	ranges   []netip.Prefix
	has      map[netip.Prefix]bool
}

func newCuts(f Flow) *cuts { return &cuts{from: f.From, to: f.To, has: map[netip.Prefix]bool{}} }

// contains reports whether a range holds an address, and notes that the answer rests on that range.
func (c *cuts) contains(r netip.Prefix, address netip.Addr) bool {
	if (c.from.isCutBy(r) || c.to.isCutBy(r)) && !c.has[r] {
		c.has[r], c.ranges = true, append(c.ranges, r)
	}
	return r.Contains(address)
}

func (c *cuts) anyContains(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return c.contains(r, address) })
}

func holds(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) })
}

func (c *Class) isCutBy(r netip.Prefix) bool {
	if c.Subnet == nil {
		return c.isAnyPublic() && r.Bits() > 0 && (IsPublic(r.Addr()) || IsPublic(inet.LastOf(r)))
	}
	return slices.ContainsFunc(c.Subnet.Ranges, func(own netip.Prefix) bool {
		return r.Bits() > own.Bits() && own.Contains(r.Addr())
	})
}

// standIns returns one address for each stretch of the class that the ranges cut it into.
func (c *Class) standIns(ranges []netip.Prefix, ipv6 bool) (chosen []netip.Addr) {
	if c.isAnyPublic() {
		return publicStandIns(ranges, ipv6)
	}
	known := c.Addresses
	if split, _ := slices.BinarySearchFunc(known, netip.IPv6Unspecified(), netip.Addr.Compare); ipv6 {
		known = known[split:]
	} else {
		known = known[:split]
	}
	if c.Subnet == nil {
		return known
	}
	for _, own := range c.Subnet.Ranges {
		if own.Addr().Is6() != ipv6 {
			continue
		}
		starts := []netip.Addr{own.Masked().Addr()}
		for _, r := range ranges {
			if r.Bits() > own.Bits() && own.Contains(r.Addr()) {
				starts = append(starts, bordersOf(r)...)
			}
		}
		for _, start := range starts {
			if i, _ := slices.BinarySearchFunc(known, start, netip.Addr.Compare); len(known) > 0 {
				start = known[min(i, len(known)-1)]
			}
			if own.Contains(start) {
				chosen = append(chosen, start)
			}
		}
	}
	slices.SortFunc(chosen, netip.Addr.Compare)
	return slices.Compact(chosen)
}

// typical holds addresses from which to look for the bulk of the internet. Those of IPv4 lie in its two halves.
var typical = map[bool][typicalCount]netip.Addr{
	false: {netip.MustParseAddr("198.51.100.1"), netip.MustParseAddr("23.0.0.1")},
	true:  {netip.MustParseAddr("2001:db8:ffff::1"), netip.MustParseAddr("2a00::1")},
}

const typicalCount = 2

// publicStandIns begins with the typical addresses, each moved out of the ranges that rules single out.
func publicStandIns(ranges []netip.Prefix, ipv6 bool) (chosen []netip.Addr) {
	const narrow = 8
	ranges = slices.SortedFunc(slices.Values(ranges), netip.Prefix.Compare)
	for _, address := range typical[ipv6] {
		for _, r := range ranges {
			if next := inet.LastOf(r).Next(); r.Bits() >= narrow && r.Contains(address) && IsPublic(next) {
				address = next
			}
		}
		chosen = append(chosen, address)
	}
	for _, r := range ranges {
		chosen = append(chosen, xslices.Filter(append(bordersOf(r), inet.LastOf(r)), func(a netip.Addr) bool {
			return IsPublic(a) && a.Is6() == ipv6
		})...)
	}
	return chosen
}

// bordersOf returns the first address of a range, and the first after it.
func bordersOf(r netip.Prefix) []netip.Addr {
	return []netip.Addr{r.Masked().Addr(), inet.LastOf(r).Next()}
}

// Stretch returns a number that two addresses share only if no rule or route that was read tells them apart.
func Stretch(s *snapshot.Snapshot, address netip.Addr) int {
	i, isBorder := slices.BinarySearchFunc(borders(s), address, netip.Addr.Compare)
	if isBorder {
		return i + 1
	}
	return i
}

var borders = snapshot.Derive(func(s *snapshot.Snapshot) []netip.Addr {
	all := map[netip.Prefix]bool{}
	for _, group := range aws.SecurityGroups.Seen(s) {
		for _, rule := range slices.Concat(group.In, group.Out) {
			all[rule.Range] = true
		}
	}
	for _, acl := range aws.NetworkACLs.Seen(s) {
		for _, entry := range slices.Concat(acl.In, acl.Out) {
			all[entry.Range] = true
		}
	}
	for _, table := range aws.RouteTables.Seen(s) {
		for _, route := range table.Routes {
			all[route.Destination] = true
		}
	}
	for _, table := range aws.TransitRoutes.Seen(s) {
		for _, route := range table.Routes {
			all[route.Destination] = true
		}
	}
	for _, list := range aws.PrefixLists.Seen(s) {
		for _, r := range list.Ranges {
			all[r] = true
		}
	}
	var sorted []netip.Addr
	for r := range all {
		if r.IsValid() {
			sorted = append(sorted, bordersOf(r)...)
		}
	}
	slices.SortFunc(sorted, netip.Addr.Compare)
	return slices.Compact(sorted)
})
