package reach

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The layouts are small enough to send every packet: 16 addresses in a subnet, and 20 source ports.
const (
	firstSource, lastSource = 40000, 40019
	subnetCount             = 3
)

var (
	groupIDs  = []string{"sg-0", "sg-1", "sg-2"}
	listIDs   = []string{"pl-0", "pl-1"}
	protocols = []inet.Protocol{inet.TCP, inet.TCP, inet.UDP, inet.IPInIP}
	services  = []int32{53, 443, 444}
)

type layout struct {
	*rand.Rand
	subnets []*aws.Subnet
	groups  map[string]*aws.SecurityGroup
	lists   map[string]*aws.PrefixList
	acls    map[string]*aws.NetworkACL // by subnet
	tables  map[string]*aws.RouteTable // by subnet
}

func pick[T any](l *layout, from ...T) T { return from[l.IntN(len(from))] }

// address returns the nth of the VPC, whose subnets lie side by side.
func address(n int, ipv6 bool) netip.Addr {
	if ipv6 {
		return netip.MustParseAddr(fmt.Sprintf("2001:db8::%x", n))
	}
	return netip.MustParseAddr(fmt.Sprintf("10.0.0.%d", n))
}

// block returns a range that holds one address, part of a subnet, one or more subnets, or everything.
func (l *layout) block() netip.Prefix {
	at := address(l.IntN(16*subnetCount), l.IntN(2) == 0)
	return netip.PrefixFrom(at, at.BitLen()-pick(l, 0, 2, 3, 4, 4, 5, 8, 24, at.BitLen())).Masked()
}

func (l *layout) ports() inet.Ports {
	span := pick(l, [2]int32{0, 65535}, [2]int32{53, 53}, [2]int32{443, 443}, [2]int32{53, 443}, [2]int32{444, 40009},
		[2]int32{1024, 65535}, [2]int32{40000, 40000}, [2]int32{40018, 40019}, [2]int32{40001, 65535})
	return inet.Ports{
		Protocol: pick(l, inet.AnyProtocol, pick(l, protocols...), pick(l, protocols...)),
		From:     span[0],
		To:       span[1],
	}
}

var (
	everything = inet.Ports{Protocol: inet.AnyProtocol, To: 65535}
	everywhere = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
)

func (l *layout) rules() (rules []aws.GroupRule) {
	for range l.IntN(6) {
		rule := pick(l, aws.GroupRule{Range: l.block()}, aws.GroupRule{Group: pick(l, groupIDs...)},
			aws.GroupRule{PrefixList: pick(l, listIDs...)})
		rule.Ports = l.ports()
		rules = append(rules, rule)
	}
	for _, all := range everywhere {
		if l.IntN(3) == 0 {
			rules = append(rules, aws.GroupRule{Ports: everything, Range: all})
		}
	}
	return rules
}

func (l *layout) entries() (entries []aws.ACLEntry) {
	var number int32
	add := func(ports inet.Ports, block netip.Prefix, allows bool) {
		number += 10
		entries = append(entries, aws.ACLEntry{Ports: ports, Number: number, Range: block, Allows: allows})
	}
	for range l.IntN(5) {
		add(l.ports(), l.block(), l.IntN(2) == 0)
	}
	for _, all := range everywhere {
		if l.IntN(10) > 0 {
			add(everything, all, true)
		}
	}
	return entries
}

func (l *layout) routes() []aws.Route {
	routes := []aws.Route{
		{Destination: netip.MustParsePrefix("10.0.0.0/16"), Target: "local"},
		{Destination: netip.MustParsePrefix("2001:db8::/56"), Target: "local"},
	}
	for range l.IntN(3) {
		route := aws.Route{Destination: l.block(), Target: "eni-0", Blackhole: l.IntN(2) == 0}
		if !slices.ContainsFunc(routes, func(r aws.Route) bool { return r.Destination == route.Destination }) {
			routes = append(routes, route)
		}
	}
	l.Shuffle(len(routes), func(i, j int) { routes[i], routes[j] = routes[j], routes[i] })
	return routes
}

func newLayout(random *rand.Rand) (*layout, *snapshot.Snapshot) {
	l := &layout{
		Rand: random, groups: map[string]*aws.SecurityGroup{}, lists: map[string]*aws.PrefixList{},
		acls: map[string]*aws.NetworkACL{}, tables: map[string]*aws.RouteTable{},
	}
	records := map[snapshot.Kind][]snapshot.Record{}
	keep := func(kind snapshot.Kind, record snapshot.Record) { records[kind] = append(records[kind], record) }
	named := func(id string) aws.Resource { return aws.Resource{ID: id, VPC: "vpc-0"} }
	for i := range subnetCount {
		id := fmt.Sprint("subnet-", i)
		ranges := []netip.Prefix{netip.PrefixFrom(address(16*i, false), 28), netip.PrefixFrom(address(16*i, true), 124)}
		l.subnets = append(l.subnets, &aws.Subnet{Resource: named(id), Ranges: ranges})
		l.acls[id] = &aws.NetworkACL{Resource: named("acl-" + id), Subnets: []string{id}, In: l.entries(), Out: l.entries()}
		l.tables[id] = &aws.RouteTable{Resource: named("rtb-" + id), Subnets: []string{id}, Routes: l.routes()}
		keep(aws.Subnets, l.subnets[i])
		keep(aws.NetworkACLs, l.acls[id])
		keep(aws.RouteTables, l.tables[id])
	}
	for _, id := range groupIDs {
		l.groups[id] = &aws.SecurityGroup{Resource: named(id), HasRules: true, In: l.rules(), Out: l.rules()}
		keep(aws.SecurityGroups, l.groups[id])
	}
	for _, id := range listIDs {
		l.lists[id] = &aws.PrefixList{Resource: named(id), Ranges: []netip.Prefix{l.block(), l.block()}}
		keep(aws.PrefixLists, l.lists[id])
	}
	return l, cluster.Build([]*snapshot.Read{{Records: records}}, snapshot.Options{}).After
}

// class returns one with the addresses that its packets may have.
func (l *layout) class(ipv6 bool) (c *Class, members []netip.Addr) {
	i := l.IntN(subnetCount)
	c = &Class{Subnet: l.subnets[i], SourcePorts: [2]int32{firstSource, lastSource}, Unfiltered: l.IntN(8) == 0}
	if !c.Unfiltered {
		c.Groups = []string{pick(l, groupIDs...), pick(l, groupIDs...)}
	}
	var all []netip.Addr
	for n := range 16 {
		all = append(all, address(16*i+n, ipv6))
	}
	for range l.IntN(4) {
		members = append(members, pick(l, all...))
	}
	c.Addresses = append(slices.Clone(members), address(16*i+l.IntN(16), !ipv6))
	slices.SortFunc(c.Addresses, netip.Addr.Compare)
	if len(members) == 0 {
		return c, all
	}
	return c, members
}

func applies(rule inet.Ports, protocol inet.Protocol, port int32) bool {
	switch rule.Protocol {
	case inet.AnyProtocol:
		return true
	case inet.IPInIP:
		return protocol == inet.IPInIP
	}
	return rule.Protocol == protocol && port >= rule.From && port <= rule.To
}

func (l *layout) groupsPass(own, peer *Class, inbound bool, at netip.Addr, port inet.Ports) bool {
	for _, id := range own.Groups {
		rules := l.groups[id].Out
		if inbound {
			rules = l.groups[id].In
		}
		for _, rule := range rules {
			ranges := []netip.Prefix{rule.Range}
			if rule.PrefixList != "" {
				ranges = l.lists[rule.PrefixList].Ranges
			}
			isPeer := slices.Contains(peer.Groups, rule.Group) ||
				slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(at) })
			if isPeer && applies(rule.Ports, port.Protocol, port.From) {
				return true
			}
		}
	}
	return own.Unfiltered
}

func aclPasses(entries []aws.ACLEntry, peer netip.Addr, protocol inet.Protocol, port int32) bool {
	for _, entry := range entries {
		if entry.Range.Contains(peer) && applies(entry.Ports, protocol, port) {
			return entry.Allows
		}
	}
	return false
}

func (l *layout) longestRoute(from *Class, to netip.Addr) (best aws.Route) {
	for _, route := range l.tables[from.Subnet.ID].Routes {
		if route.Destination.Contains(to) && route.Destination.Bits() > best.Destination.Bits() {
			best = route
		}
	}
	return best
}

type outcome string

const (
	allowed  outcome = "allowed"
	refused  outcome = "refused"
	diverted outcome = "unknown behind an appliance"
	mixed    outcome = "unknown as the addresses differ"
)

// send follows a request and the reply to each source port.
func (l *layout) send(f Flow, source, target netip.Addr) outcome {
	if !l.groupsPass(f.From, f.To, false, target, f.Port) || !l.groupsPass(f.To, f.From, true, source, f.Port) {
		return refused
	}
	if f.From.Subnet == f.To.Subnet {
		return allowed
	}
	near, far, protocol := l.acls[f.From.Subnet.ID], l.acls[f.To.Subnet.ID], f.Port.Protocol
	if !aclPasses(near.Out, target, protocol, f.Port.From) || !aclPasses(far.In, source, protocol, f.Port.From) {
		return refused
	}
	taken := []aws.Route{l.longestRoute(f.From, target)}
	if !f.OneWay {
		var lostFar, lostNear int
		for port := int32(firstSource); port <= lastSource; port++ {
			if !aclPasses(far.Out, source, protocol, port) {
				lostFar++
			}
			if !aclPasses(near.In, target, protocol, port) {
				lostNear++
			}
		}
		if max(lostFar, lostNear) > 1 { // two of twenty are a tenth
			return refused
		}
		taken = append(taken, l.longestRoute(f.To, source))
	}
	switch {
	case slices.ContainsFunc(taken, func(r aws.Route) bool { return r.Blackhole }):
		return refused
	case slices.ContainsFunc(taken, func(r aws.Route) bool { return r.Target != "local" }):
		return diverted
	}
	return allowed
}

func (l *layout) sendAll(f Flow, sources, targets []netip.Addr) outcome {
	seen := map[outcome]bool{}
	for _, source := range sources {
		for _, target := range targets {
			seen[l.send(f, source, target)] = true
		}
	}
	switch {
	case seen[diverted]:
		return diverted
	case seen[allowed] && seen[refused]:
		return mixed
	case seen[allowed]:
		return allowed
	}
	return refused
}

func TestAgreesWithEveryPacket(t *testing.T) {
	const layouts, flowsEach, fewest = 500, 40, 50
	random := rand.New(rand.NewPCG(2011, 1))
	outcomes, gates := map[bool]map[outcome]int{false: {}, true: {}}, map[Gate]int{}
	for i := range layouts {
		l, s := newLayout(random)
		for range flowsEach {
			ipv6 := l.IntN(2) == 0
			from, sources := l.class(ipv6)
			to, targets := l.class(ipv6)
			flow := Flow{
				From:   from,
				To:     to,
				Port:   inet.Port(pick(l, protocols...), pick(l, services...)),
				IPv6:   ipv6,
				OneWay: l.IntN(8) == 0,
			}
			want, got := l.sendAll(flow, sources, targets), Ask(s, flow)
			if got.Allowed.Is(true) != (want == allowed) || got.IsRefused() != (want == refused) {
				t.Fatalf("layout %d, %s from %+v to %+v: the packets are %s, but the model says %+v", i, flow.Port, from, to,
					want, got)
			}
			if outcomes[ipv6][want]++; want == refused {
				gates[got.Refusal().Gate]++
			}
		}
	}
	t.Logf(
		"%d layouts, %d flows; IPv4 %v; IPv6 %v; refusals by gate %v",
		layouts,
		layouts*flowsEach,
		outcomes[false],
		outcomes[true],
		gates,
	)
	for _, f := range []outcome{allowed, refused, diverted, mixed} {
		if min(outcomes[false][f], outcomes[true][f]) < fewest {
			t.Errorf("too few flows are %s", f)
		}
	}
	for gate := GroupOut; gate <= ReplyACLIn; gate++ {
		if isOfVPC := gate != Gateway && gate != ReplyGateway; isOfVPC && gates[gate] < fewest {
			t.Errorf("gate %d refuses too few flows", gate)
		}
	}
}
