package reach

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A network is three VPCs of four subnets, with a NAT gateway and a gateway endpoint in each, peerings between them, and a
// transit gateway. Most of it works, so that packets get far enough to meet every gate.
type network struct {
	*layout
	hosts       []*host
	nats        map[string]*aws.NATGateway
	peerings    map[string]*aws.Peering
	gateway     *aws.TransitGateway
	attachments map[string]*aws.TransitVPCAttachment // by VPC
	transit     map[string]*aws.TransitTable         // by the id of the attachment that is associated with it
	records     map[snapshot.Kind][]snapshot.Record
}

// A host is one interface, or with no subnet a machine on the internet.
type host struct {
	subnet          *aws.Subnet
	address, public netip.Addr
	groups          []string
}

const (
	vpcCount = 3
	s3List   = "pl-s3"
)

var (
	stranger  = netip.MustParseAddr("192.0.2.9")
	s3Address = netip.MustParseAddr("52.216.0.9")
)

func addressOf(a, b, c, d int) netip.Addr {
	return netip.MustParseAddr(fmt.Sprintf("%d.%d.%d.%d", a, b, c, d))
}

func vpcID(v int) string { return fmt.Sprint("vpc-", v) }

func vpcRange(v int) netip.Prefix { return netip.MustParsePrefix(fmt.Sprintf("10.%d.0.0/16", v)) }

func (n *network) usually() bool { return n.IntN(12) > 0 }

func (n *network) keep(kind snapshot.Kind, record snapshot.Record) {
	n.records[kind] = append(n.records[kind], record)
}

func newNetwork(random *rand.Rand) *network {
	n := &network{
		layout: &layout{
			Rand: random, groups: map[string]*aws.SecurityGroup{}, acls: map[string]*aws.NetworkACL{},
			tables: map[string]*aws.RouteTable{}, lists: map[string]*aws.PrefixList{},
		},
		nats: map[string]*aws.NATGateway{}, peerings: map[string]*aws.Peering{}, transit: map[string]*aws.TransitTable{},
		attachments: map[string]*aws.TransitVPCAttachment{}, records: map[snapshot.Kind][]snapshot.Record{},
	}
	n.gateway = &aws.TransitGateway{Resource: aws.Resource{ID: "tgw-0"}, RefersToGroups: n.usually()}
	n.keep(aws.TransitGateways, n.gateway)
	for v := range vpcCount {
		n.lists[fmt.Sprint("pl-", v)] = &aws.PrefixList{
			Resource: aws.Resource{ID: fmt.Sprint("pl-", v)}, Ranges: []netip.Prefix{vpcRange(v)},
		}
		n.keep(aws.PrefixLists, n.lists[fmt.Sprint("pl-", v)])
		n.keep(aws.VPCs, &aws.VPC{Resource: aws.Resource{ID: vpcID(v), VPC: vpcID(v)}, Ranges: []netip.Prefix{vpcRange(v)}})
		n.addVPC(v)
		n.addPeering(v, (v+1)%vpcCount)
		n.addAttachment(v)
	}
	return n
}

// addVPC makes subnets 0 and 1 public, and puts the NAT gateway in the first.
func (n *network) addVPC(v int) {
	named := func(format string, i int) aws.Resource {
		return aws.Resource{ID: fmt.Sprintf(format, v, i), VPC: vpcID(v)}
	}
	endpoint := &aws.VPCEndpoint{Resource: named("vpce-%d%d", 0), Service: "s3", Gateway: true, Working: true}
	for i := range 4 {
		at := func(last int) netip.Addr { return addressOf(10, v, i, last) }
		subnet := &aws.Subnet{
			Resource: named(
				"subnet-%d%d",
				i,
			),
			Zone:   fmt.Sprint("zone-", i%2),
			Ranges: []netip.Prefix{netip.PrefixFrom(at(0), 24)},
		}
		own := []string{subnet.ID}
		table := &aws.RouteTable{Resource: named("rtb-%d%d", i), Subnets: own, Routes: n.routesOf(v, i < 2)}
		if n.IntN(2) == 0 {
			table.Routes = append(table.Routes, aws.Route{PrefixList: s3List, Target: endpoint.ID})
			endpoint.RouteTables = append(endpoint.RouteTables, table.ID)
		}
		group := &aws.SecurityGroup{Resource: named("sg-%d%d", i), HasRules: true, In: n.groupRules(), Out: n.groupRules()}
		n.subnets, n.tables[subnet.ID], n.groups[group.ID] = append(n.subnets, subnet), table, group
		n.acls[subnet.ID] = &aws.NetworkACL{Resource: named("acl-%d%d", i), Subnets: own, In: n.aclEntries(), Out: n.aclEntries()}
		n.keep(aws.Subnets, subnet)
		n.keep(aws.RouteTables, table)
		n.keep(aws.SecurityGroups, group)
		n.keep(aws.NetworkACLs, n.acls[subnet.ID])
		h := &host{subnet: subnet, address: at(9), groups: []string{group.ID}}
		if n.IntN(3) > 0 {
			h.public = addressOf(3, v, i, 9)
		}
		n.hosts = append(n.hosts, h)
	}
	nat := &aws.NATGateway{
		Resource: named("nat-%d%d", 0), Subnet: named("subnet-%d%d", 0).ID, Gone: !n.usually(), Private: !n.usually(),
		PrivateAddress: snapshot.Keep(addressOf(10, v, 0, 5)),
	}
	if !nat.Private {
		nat.PublicAddresses = []netip.Addr{addressOf(3, v, 0, 5)}
	}
	n.nats[nat.ID] = nat
	n.keep(aws.NATGateways, nat)
	n.keep(aws.VPCEndpoints, endpoint)
}

func (n *network) routesOf(v int, isPublic bool) []aws.Route {
	routes, nat := []aws.Route{{Destination: vpcRange(v), Target: "local"}}, fmt.Sprintf("nat-%d0", v)
	exit := pick(n.layout, nat, nat, "tgw-0")
	if v > 0 {
		exit = pick(n.layout, exit, "tgw-0")
	}
	if isPublic {
		exit = "igw-0"
	}
	if n.usually() {
		routes = append(routes, aws.Route{Destination: everywhere[0], Target: exit, Blackhole: n.IntN(30) == 0})
	}
	for other := range vpcCount {
		// The peering with the next VPC has this one's number.
		right, wrong := fmt.Sprint("pcx-", v), fmt.Sprint("pcx-", (v+vpcCount-1)%vpcCount)
		if other != (v+1)%vpcCount {
			right, wrong = wrong, right
		}
		route := aws.Route{Destination: vpcRange(other), Target: pick(n.layout, right, right, "tgw-0", "tgw-0", "tgw-0")}
		if !n.usually() {
			route.Target = pick(n.layout, wrong, nat)
		}
		if n.IntN(4) == 0 {
			route.Destination, route.PrefixList = netip.Prefix{}, fmt.Sprint("pl-", other)
		}
		if other != v && n.usually() {
			routes = append(routes, route)
		}
	}
	return routes
}

func (n *network) someRange() netip.Prefix {
	h := addressOf(pick(n.layout, 10, 10, 3), n.IntN(vpcCount), n.IntN(4), pick(n.layout, 5, 9))
	return netip.PrefixFrom(h, pick(n.layout, 8, 16, 24, 32)).Masked()
}

func (n *network) groupRules() (rules []aws.GroupRule) {
	if n.IntN(3) > 0 {
		return []aws.GroupRule{{Ports: everything, Range: everywhere[0]}}
	}
	for range 8 {
		group := fmt.Sprintf("sg-%d%d", n.IntN(vpcCount), n.IntN(4))
		rules = append(rules, aws.GroupRule{Ports: everything, Group: group})
	}
	return append(rules, aws.GroupRule{Ports: everything, Range: n.someRange()})
}

func (n *network) aclEntries() []aws.ACLEntry {
	entries := []aws.ACLEntry{{Ports: everything, Number: 100, Range: everywhere[0], Allows: true}}
	if n.IntN(4) == 0 {
		// The last span holds some ports of a NAT gateway, and none of Linux.
		span := pick(n.layout, [2]int32{443, 443}, [2]int32{1024, 65535}, [2]int32{1024, 20000})
		denied := inet.Ports{Protocol: inet.TCP, From: span[0], To: span[1]}
		entries = slices.Insert(
			entries,
			0,
			aws.ACLEntry{Ports: denied, Number: 10, Range: pick(n.layout, n.someRange(), everywhere[0])},
		)
	}
	return entries
}

func (n *network) addPeering(a, b int) {
	peering := &aws.Peering{Resource: aws.Resource{ID: fmt.Sprint("pcx-", a)}, Status: "active"}
	for i, v := range []int{a, b} {
		peering.Sides[i] = aws.PeeringSide{VPC: vpcID(v), Region: "here", Ranges: []netip.Prefix{vpcRange(v)}}
	}
	if !n.usually() {
		peering.Status = "pending-acceptance"
	}
	n.peerings[peering.ID] = peering
	n.keep(aws.Peerings, peering)
}

func (n *network) addAttachment(v int) {
	attachment := &aws.TransitVPCAttachment{
		Resource: aws.Resource{ID: fmt.Sprint("tgw-attach-", v), VPC: vpcID(v)}, Gateway: n.gateway.ID, State: "available",
		RefersToGroups: n.usually(), Subnets: []string{fmt.Sprintf("subnet-%d%d", v, pick(n.layout, 0, 2, 2))},
	}
	if n.usually() {
		attachment.Subnets = append(attachment.Subnets, fmt.Sprintf("subnet-%d%d", v, pick(n.layout, 1, 3, 3)))
	}
	table := &aws.TransitTable{Resource: aws.Resource{ID: fmt.Sprint("tgw-rtb-", v)}}
	route := func(to netip.Prefix, through int) {
		if n.usually() {
			table.Routes = append(table.Routes, aws.TransitRoute{
				Destination: to, Attachments: []string{fmt.Sprint("tgw-attach-", through)}, Blackhole: n.IntN(30) == 0,
			})
		}
	}
	for other := range vpcCount {
		route(vpcRange(other), other)
	}
	route(everywhere[0], 0) // the first VPC is the way out for all
	listed := &aws.TransitAttachment{Resource: attachment.Resource, Gateway: n.gateway.ID, Type: "vpc", State: "available"}
	if n.usually() {
		listed.Table, n.transit[attachment.ID] = table.ID, table
	}
	n.attachments[attachment.VPC] = attachment
	n.keep(aws.TransitVPCAttachments, attachment)
	n.keep(aws.TransitAttachments, listed)
	n.keep(aws.TransitRoutes, table)
}

// snapshot holds complete lists of all kinds but the withheld one, which may be nil.
func (n *network) snapshot(withheld snapshot.Kind) *snapshot.Snapshot {
	read := &snapshot.Read{Records: map[snapshot.Kind][]snapshot.Record{}}
	for kind, records := range n.records {
		if kind != withheld {
			read.Records[kind], read.Lists = records, append(read.Lists, snapshot.List{Kind: kind})
		}
	}
	return cluster.Build([]*snapshot.Read{read}, snapshot.Options{}).After
}

func (n *network) subnetAt(address netip.Addr) *aws.Subnet {
	subnet, _ := xslices.Find(n.subnets, func(s *aws.Subnet) bool { return s.Ranges[0].Contains(address) })
	return subnet
}

func (h *host) class() *Class {
	if h.subnet == nil {
		return Outside(h.address)
	}
	c := &Class{Subnet: h.subnet, Groups: h.groups, Addresses: []netip.Addr{h.address}, SourcePorts: LinuxPorts}
	c.Public = fact.Absent[[]netip.Addr](fact.Origin{})
	if h.public.IsValid() {
		c.Public = fact.Of([]netip.Addr{h.public})
	}
	return c
}
