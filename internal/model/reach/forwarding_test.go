package reach

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A datagram is forwarded as routers do it: by its header alone, with no knowledge of where it is meant to arrive.
type datagram struct {
	source, target netip.AddrPort
	isReply        bool
	// met holds the kinds of gateway that it has gone through.
	met []string
}

// A connection holds what the gateways remember of a request.
type connection struct {
	*network
	// natPort is the one that NAT gateways pick, and inside holds the source that each has replaced.
	natPort uint16
	inside  map[string]netip.AddrPort
}

func (c *connection) passesIn(subnet *aws.Subnet, d *datagram) bool {
	return aclPasses(c.acls[subnet.ID].In, d.source.Addr(), inet.TCP, int32(d.target.Port()))
}

func (c *connection) routeOf(subnet *aws.Subnet, to netip.Addr) (best aws.Route) {
	longest := -1
	for _, route := range c.tables[subnet.ID].Routes {
		destination := route.Destination
		if route.PrefixList == s3List {
			destination = netip.PrefixFrom(s3Address, 15)
		} else if route.PrefixList != "" {
			destination = c.lists[route.PrefixList].Ranges[0]
		}
		if destination.Contains(to) && destination.Bits() > longest {
			best, longest = route, destination.Bits()
		}
	}
	return best
}

// leave routes a datagram from a subnet, and reports whether it arrives. sender is nil once it has come from another VPC.
func (c *connection) leave(at *aws.Subnet, sender *host, d *datagram) bool {
	const timeToLive = 12
	to := d.target.Addr()
	if at.Ranges[0].Contains(to) {
		return c.arrive(d)
	}
	route := c.routeOf(at, to)
	kind, _, _ := strings.Cut(route.Target, "-")
	d.met = append(d.met, kind)
	if len(d.met) > timeToLive || route.Blackhole || !aclPasses(c.acls[at.ID].Out, to, inet.TCP, int32(d.target.Port())) {
		return false
	}
	switch kind {
	case "local":
		return c.passesIn(c.subnetAt(to), d) && c.arrive(d)
	case "vpce":
		return sender != nil
	case "igw":
		if sender == nil || !sender.public.IsValid() || to.IsPrivate() {
			return false
		}
		d.source = netip.AddrPortFrom(sender.public, d.source.Port())
		return c.onInternet(d)
	case "nat":
		return c.translate(c.nats[route.Target], at, d)
	case "pcx":
		peering, next := c.peerings[route.Target], c.subnetAt(to)
		return sender != nil && peering.Status == "active" && next != nil &&
			(next.VPC == peering.Sides[0].VPC || next.VPC == peering.Sides[1].VPC) && c.passesIn(next, d) && c.arrive(d)
	case "tgw":
		return c.crossTransit(at, d)
	}
	return false
}

func (c *connection) asHost(nat *aws.NATGateway) *host {
	address := nat.PrivateAddress.Fact(nat.From).Or(netip.Addr{})
	h := &host{subnet: c.subnetAt(address), address: address}
	h.public, _ = xslices.First(nat.PublicAddresses)
	return h
}

func (c *connection) translate(nat *aws.NATGateway, from *aws.Subnet, d *datagram) bool {
	own := c.asHost(nat)
	if _, isKnown := c.inside[nat.ID]; nat.Gone || d.isReply || isKnown || own.subnet == from || !c.passesIn(own.subnet, d) {
		return false
	}
	c.inside[nat.ID], d.source = d.source, netip.AddrPortFrom(own.address, c.natPort)
	return c.leave(own.subnet, own, d)
}

// arrive hands a datagram to what has its address. A NAT gateway passes a reply on.
func (c *connection) arrive(d *datagram) bool {
	for id, source := range c.inside {
		if own := c.asHost(c.nats[id]); own.address == d.target.Addr() {
			d.target = source
			return c.leave(own.subnet, own, d)
		}
	}
	return true
}

// onInternet lets a datagram in through the internet gateway of the VPC that has its public address, if one does.
func (c *connection) onInternet(d *datagram) bool {
	all := slices.Clone(c.hosts)
	for _, nat := range c.nats {
		all = append(all, c.asHost(nat))
	}
	h, isOwn := xslices.Find(all, func(h *host) bool { return h.public == d.target.Addr() })
	if !isOwn {
		return !d.target.Addr().IsPrivate()
	}
	d.target, d.met = netip.AddrPortFrom(h.address, d.target.Port()), append(d.met, "igw")
	return c.passesIn(h.subnet, d) && c.arrive(d)
}

func (c *connection) crossTransit(from *aws.Subnet, d *datagram) bool {
	inZone := func(a *aws.TransitVPCAttachment, zone string) *aws.Subnet {
		subnet, _ := xslices.Find(
			c.subnets,
			func(s *aws.Subnet) bool { return slices.Contains(a.Subnets, s.ID) && s.Zone == zone },
		)
		return subnet
	}
	entry := c.attachments[from.VPC]
	door, table := inZone(entry, from.Zone), c.transit[entry.ID]
	if door == nil || table == nil || (door != from && !c.passesIn(door, d)) {
		return false
	}
	var best aws.TransitRoute
	for _, route := range table.Routes {
		if route.Destination.Contains(d.target.Addr()) && route.Destination.Bits() > best.Destination.Bits() {
			best = route
		}
	}
	if !best.Destination.IsValid() || best.Blackhole {
		return false
	}
	exit, zone := c.attachments["vpc-"+strings.TrimPrefix(best.Attachments[0], "tgw-attach-")], from.Zone
	last := c.subnetAt(d.target.Addr())
	isLast := last != nil && last.VPC == exit.VPC
	if isLast {
		zone = last.Zone
	}
	if !isLast || !entry.RefersToGroups || !exit.RefersToGroups || !c.gateway.RefersToGroups {
		d.met = append(d.met, "anonymous")
	}
	door = inZone(exit, zone)
	switch {
	case isLast && (door == nil || door == last):
		return c.passesIn(last, d) && c.arrive(d)
	case door == nil:
		door, _ = xslices.Find(c.subnets, func(s *aws.Subnet) bool { return s.ID == exit.Subnets[0] })
	}
	return c.leave(door, nil, d)
}

// admits applies a host's groups. peer is nil where rules cannot name its groups.
func (c *connection) admits(own, peer *host, inbound bool, address netip.Addr) bool {
	return own.subnet == nil ||
		c.groupsPass(own.class(), &Class{Groups: groupsOf(peer)}, inbound, address, inet.Port(inet.TCP, 443))
}

func groupsOf(h *host) []string {
	if h == nil {
		return nil
	}
	return h.groups
}

// open sends a request and its reply. It returns the gateways that the request met, and the source that the target saw.
func (c *connection) open(from, to *host, dialled netip.Addr, port uint16) (works bool, met []string, seen netip.Addr) {
	send := func(sender *host, d *datagram) bool {
		if sender.subnet == nil {
			return c.onInternet(d)
		}
		return c.leave(sender.subnet, sender, d)
	}
	request := &datagram{source: netip.AddrPortFrom(from.address, port), target: netip.AddrPortFrom(dialled, 443)}
	if !send(from, request) {
		return false, request.met, seen
	}
	peerUnless := func(peer *host, kinds ...string) *host {
		if slices.ContainsFunc(request.met, func(kind string) bool { return slices.Contains(kinds, kind) }) {
			return nil
		}
		return peer
	}
	if !c.admits(from, peerUnless(to, "nat", "igw", "tgw"), false, dialled) ||
		!c.admits(to, peerUnless(from, "nat", "igw", "anonymous"), true, request.source.Addr()) {
		return false, request.met, seen
	}
	reply := &datagram{source: request.target, target: request.source, isReply: true}
	if slices.Contains(request.met, "vpce") {
		works = c.passesIn(c.subnetAt(reply.target.Addr()), reply) && c.arrive(reply)
	} else {
		works = send(to, reply)
	}
	return works && reply.target == netip.AddrPortFrom(from.address, port), request.met, request.source.Addr()
}

// A call is one question, as the model and as the packets take it.
type call struct {
	Flow
	from, to *host
	dialled  netip.Addr
}

func (n *network) someCall() call {
	from, to := pick(n.layout, n.hosts...), pick(n.layout, n.hosts...)
	isPublic := false
	switch n.IntN(8) {
	case 0:
		from, isPublic = &host{address: stranger}, true
	case 1:
		to = &host{address: stranger}
	case 2:
		to = &host{address: s3Address}
	case 3:
		isPublic = to.public.IsValid() && to != from
	}
	c := call{Flow{From: from.class(), To: to.class(), Port: inet.Port(inet.TCP, 443), IsPublic: isPublic}, from, to, to.address}
	if to.address == s3Address {
		c.To.Service = "s3"
	}
	if isPublic && to.public.IsValid() {
		c.dialled = to.public
	}
	return c
}

// try opens the connection with the lowest and the highest port that a NAT gateway may pick.
func (n *network) try(c call) (works bool, met []string, seen netip.Addr) {
	for _, port := range []uint16{1024, 65535} {
		works, met, seen = (&connection{n, port, map[string]netip.AddrPort{}}).open(c.from, c.to, c.dialled, 40000)
		if !works {
			break
		}
	}
	return works, met, seen
}

func TestAgreesWithPacketsThroughGateways(t *testing.T) {
	const networks, callsEach, fewest = 600, 50, 30
	random := rand.New(rand.NewPCG(2018, 1))
	passed, refusedAt := map[string]int{}, map[string]int{}
	for i := range networks {
		n := newNetwork(random)
		s := n.snapshot(nil)
		for range callsEach {
			c := n.someCall()
			works, met, seen := n.try(c)
			switch got := Follow(s, c.Flow); {
			case !got.Allowed.Is(works), works && !slices.Equal(got.Seen.Addresses, []netip.Addr{seen}):
				t.Fatalf("network %d, from %s to %s: the packets work: %t, through %v, as %s; the model says\n%s",
					i, c.from.address, c.dialled, works, met, seen, describe(got))
			case works:
				passed[strings.Join(xslices.Remove(xslices.Remove(met, "anonymous"), "local"), " ")]++
			default:
				refusedAt[got.Refusal().Name]++
			}
		}
	}
	t.Logf("%d calls, allowed through %v; refused at %v", networks*callsEach, passed, refusedAt)
	for _, way := range []string{"igw", "nat igw", "nat igw igw", "pcx", "tgw", "tgw nat igw", "vpce"} {
		if passed[way] < fewest {
			t.Errorf("too few calls go through %s", way)
		}
	}
	for _, gate := range []string{"route", "network ACL", "internet gateway", "peering", "attachment", "transit gateway"} {
		if refusedAt[gate] < fewest {
			t.Errorf("too few calls are refused at the %s", gate)
		}
	}
}

func describe(answer Answer) string {
	return strings.Join(xslices.Map(answer.Steps, func(step Step) string {
		if gap := step.Passes.Gap(); gap != nil {
			return step.Name + " needs " + gap.Needs
		}
		return step.Place + ": " + step.Rule + " " + step.Why
	}), "\n")
}

func TestAWithheldListNeverChangesAnAnswer(t *testing.T) {
	const networks, callsEach = 60, 40
	random := rand.New(rand.NewPCG(2018, 2))
	kinds := snapshot.Inputs{Needs, BeyondVPC}.Kinds()
	for i := range networks {
		n := newNetwork(random)
		whole, parts := n.snapshot(nil), xslices.Map(kinds, n.snapshot)
		for range callsEach {
			c := n.someCall()
			want := Follow(whole, c.Flow)
			for j, part := range parts {
				// Without its subnets a VPC has no classes to ask about.
				if allowed, ok := Follow(part, c.Flow).Allowed.Get(); ok && !want.Allowed.Is(allowed) && kinds[j] != aws.Subnets {
					t.Fatalf("network %d, from %s to %s: without the %s the model says\n%s\nand with them\n%s",
						i, c.from.address, c.dialled, kinds[j].Name(), describe(Follow(part, c.Flow)), describe(want))
				}
			}
		}
	}
}
