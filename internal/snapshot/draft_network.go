package snapshot

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// part is what the pieces that change another resource's record share.
type part struct{}

func (part) stage() stage { return parts }

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

func with[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// A RulePiece is a security group rule with one peer.
type RulePiece struct {
	part
	Of     string // the group's id
	Egress bool
	GroupRule
}

func (p RulePiece) change(d *draft, change func([]GroupRule, GroupRule) []GroupRule) {
	if group, ok := edit(d, SecurityGroupsOf(d.Snapshot), p.Of); ok && p.Egress {
		group.Out = change(group.Out, p.GroupRule)
	} else if ok {
		group.In = change(group.In, p.GroupRule)
	}
}

func (p RulePiece) put(d *draft)  { p.change(d, with) }
func (p RulePiece) take(d *draft) { p.change(d, without) }

// MoreRules says that a security group may get rules that are not known.
type MoreRules string

func (MoreRules) stage() stage { return doubts }
func (MoreRules) take(*draft)  {}

func (id MoreRules) put(d *draft) {
	if group, ok := edit(d, SecurityGroupsOf(d.Snapshot), string(id)); ok {
		group.HasRules = false
	}
}

// A RoutePiece is one row of a route table.
type RoutePiece struct {
	part
	Table string
	Route
}

func (p RoutePiece) take(d *draft) {
	if table, ok := edit(d, RouteTablesOf(d.Snapshot), p.Table); ok {
		table.Routes = slices.DeleteFunc(table.Routes, func(r Route) bool { return r.Destination == p.Destination && r.PrefixList == p.PrefixList })
	}
}

func (p RoutePiece) put(d *draft) {
	p.take(d)
	if table, ok := edit(d, RouteTablesOf(d.Snapshot), p.Table); ok {
		table.Routes = append(table.Routes, p.Route)
	}
}

func (d *draft) breakRoutes() {
	for id, table := range RouteTablesOf(d.Snapshot).byKey {
		for i, route := range table.Routes {
			if !d.gone[route.Target] {
				continue
			}
			if own, ok := edit(d, RouteTablesOf(d.Snapshot), id); ok {
				own.Routes[i].Blackhole = true
			}
		}
	}
}

// associate moves a subnet to the record with the id, or with "" to none. The index spares a search of every record.
func associate[T Record](d *draft, table *Table[T], index *map[string]string, subnets func(T) *[]string, subnet, id string) {
	if *index == nil {
		*index = map[string]string{}
		for key, record := range table.byKey {
			for _, member := range *subnets(record) {
				(*index)[member] = key
			}
		}
	}
	if _, isHeld := table.byKey[(*index)[subnet]]; isHeld {
		old, ok := edit(d, table, (*index)[subnet])
		if !ok {
			return
		}
		*subnets(old) = without(*subnets(old), subnet)
	}
	if record, ok := edit(d, table, id); ok {
		*subnets(record) = append(*subnets(record), subnet)
	}
	(*index)[subnet] = id
}

// A TableLink associates a subnet with a route table.
type TableLink struct {
	part
	Table, Subnet string
}

func (p TableLink) put(d *draft) {
	associate(d, RouteTablesOf(d.Snapshot), &d.tableOf, func(t *RouteTable) *[]string { return &t.Subnets }, p.Subnet, p.Table)
}

func (p TableLink) take(d *draft) { TableLink{Subnet: p.Subnet}.put(d) }

// A MainTable makes a route table its VPC's main one.
type MainTable struct {
	part
	VPC, Table string
}

func (p MainTable) put(d *draft) {
	for id, table := range RouteTablesOf(d.Snapshot).byKey {
		if table.VPC != p.VPC || table.Main == (id == p.Table) {
			continue
		}
		if own, ok := edit(d, RouteTablesOf(d.Snapshot), id); ok {
			own.Main = id == p.Table
		}
	}
}

func (p MainTable) take(d *draft) { MainTable{VPC: p.VPC}.put(d) }

// An ACLLink associates a subnet with a network ACL, or if ACL is "" with its VPC's default one.
type ACLLink struct {
	part
	ACL, Subnet string
}

func (p ACLLink) put(d *draft) {
	if subnet, ok := SubnetsOf(d.Snapshot).byKey[p.Subnet]; ok && p.ACL == "" {
		for id, acl := range NetworkACLsOf(d.Snapshot).byKey {
			if acl.Default && acl.VPC == subnet.VPC {
				p.ACL = id
			}
		}
	}
	associate(d, NetworkACLsOf(d.Snapshot), &d.aclOf, func(a *NetworkACL) *[]string { return &a.Subnets }, p.Subnet, p.ACL)
}

func (p ACLLink) take(d *draft) { ACLLink{Subnet: p.Subnet}.put(d) }

// An EntryPiece is one rule of a network ACL.
type EntryPiece struct {
	part
	ACL    string
	Egress bool
	ACLEntry
}

func (p EntryPiece) change(d *draft, add ...ACLEntry) {
	acl, ok := edit(d, NetworkACLsOf(d.Snapshot), p.ACL)
	if !ok {
		return
	}
	entries := &acl.In
	if p.Egress {
		entries = &acl.Out
	}
	*entries = append(slices.DeleteFunc(*entries, func(e ACLEntry) bool { return e.Number == p.Number }), add...)
	slices.SortStableFunc(*entries, func(a, b ACLEntry) int { return cmp.Compare(a.Number, b.Number) })
}

func (p EntryPiece) put(d *draft)  { p.change(d, p.ACLEntry) }
func (p EntryPiece) take(d *draft) { p.change(d) }

// A TagPiece is one tag of a subnet, a security group or an Auto Scaling group.
type TagPiece struct {
	part
	Of, Key, Value string
}

func (p TagPiece) tags(d *draft) Tags {
	if subnet, ok := edit(d, SubnetsOf(d.Snapshot), p.Of); ok {
		return subnet.Tags
	} else if group, ok := edit(d, SecurityGroupsOf(d.Snapshot), p.Of); ok {
		return group.Tags
	} else if group, ok := edit(d, ScalingGroupsOf(d.Snapshot), p.Of); ok {
		return group.Tags
	}
	return Tags{}
}

func (p TagPiece) put(d *draft)  { p.tags(d)[p.Key] = p.Value }
func (p TagPiece) take(d *draft) { delete(p.tags(d), p.Key) }

// A RangePiece is a further range of a VPC or a prefix list.
type RangePiece struct {
	part
	Of    string
	Range netip.Prefix
}

func (p RangePiece) change(d *draft, change func([]netip.Prefix, netip.Prefix) []netip.Prefix) {
	if vpc, ok := edit(d, VPCsOf(d.Snapshot), p.Of); ok {
		vpc.Ranges = change(vpc.Ranges, p.Range)
	} else if list, ok := edit(d, PrefixListsOf(d.Snapshot), p.Of); ok {
		list.Ranges = change(list.Ranges, p.Range)
	}
}

func (p RangePiece) put(d *draft)  { p.change(d, with) }
func (p RangePiece) take(d *draft) { p.change(d, without) }

// A DHCPLink gives a VPC an option set.
type DHCPLink struct {
	part
	VPC, Options string
}

func (p DHCPLink) put(d *draft) {
	if vpc, ok := edit(d, VPCsOf(d.Snapshot), p.VPC); ok {
		vpc.DHCPOptions = p.Options
	}
}

func (p DHCPLink) take(d *draft) { DHCPLink{VPC: p.VPC, Options: "default"}.put(d) }

// An EndpointLink gives a VPC endpoint one more route table, subnet or security group. The others are "".
type EndpointLink struct {
	part
	Endpoint, Table, Subnet, Group string
}

func (p EndpointLink) change(d *draft, change func([]string, string) []string) {
	switch endpoint, ok := edit(d, VPCEndpointsOf(d.Snapshot), p.Endpoint); {
	case !ok:
	case p.Table != "":
		endpoint.RouteTables = change(endpoint.RouteTables, p.Table)
	case p.Subnet != "":
		endpoint.Subnets = change(endpoint.Subnets, p.Subnet)
	default:
		endpoint.Groups = change(endpoint.Groups, p.Group)
	}
}

func (p EndpointLink) put(d *draft)  { p.change(d, with) }
func (p EndpointLink) take(d *draft) { p.change(d, without) }

// InstanceGroups are the security groups of an instance's primary interface.
type InstanceGroups struct {
	part
	Instance string
	Groups   []string
}

func (InstanceGroups) take(*draft) {}

func (p InstanceGroups) put(d *draft) {
	instance, ok := edit(d, InstancesOf(d.Snapshot), p.Instance)
	if !ok {
		return
	}
	instance.Groups = p.Groups
	for i, eni := range instance.Interfaces {
		if !eni.Primary {
			continue
		}
		instance.Interfaces[i] = d.copyOf(eni).(*Interface)
		instance.Interfaces[i].Groups = p.Groups
		if listed, ok := edit(d, InterfacesOf(d.Snapshot), eni.ID); ok {
			listed.Groups = p.Groups
		}
	}
}

// A BalancerPlace is the subnets and security groups of a load balancer.
type BalancerPlace struct {
	part
	Balancer        string
	Groups, Subnets []string
}

func (BalancerPlace) take(*draft) {}

func (p BalancerPlace) put(d *draft) {
	if balancer, ok := edit(d, BalancersOf(d.Snapshot), p.Balancer); ok {
		balancer.Groups, balancer.Subnets, balancer.Zones = p.Groups, p.Subnets, d.zonesOf(p.Subnets)
	}
}

// zonesOf returns none unless all the subnets were read.
func (d *draft) zonesOf(subnets []string) (zones []string) {
	for _, id := range subnets {
		subnet, ok := SubnetsOf(d.Snapshot).byKey[id]
		if !ok || subnet.Zone == "" {
			return nil
		}
		zones = with(zones, subnet.Zone)
	}
	return zones
}

// What stands for the ids of the resources that AWS makes with a VPC, after the VPC's own.
const (
	MainTableOf    = ".main_route_table_id"
	DefaultACLOf   = ".default_network_acl_id"
	DefaultGroupOf = ".default_security_group_id"
)

// A NewVPC holds only what AWS makes with it, and what the code puts there.
type NewVPC struct {
	ID   string
	From fact.Origin
}

func (NewVPC) stage() stage { return made }
func (NewVPC) take(*draft)  {}

var anywhere = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}

func (p NewVPC) put(d *draft) {
	if vpc, ok := VPCsOf(d.Snapshot).byKey[p.ID]; ok && !d.own[vpc] {
		return
	}
	resource := func(suffix string) Resource { return Resource{ID: p.ID + suffix, VPC: p.ID, From: p.From} }
	open := []ACLEntry{{AllPorts, 100, anywhere[0], true}, {AllPorts, 101, anywhere[1], true}}
	for _, whole := range []Whole{
		{RouteTables, &RouteTable{Resource: resource(MainTableOf), Main: true}},
		{NetworkACLs, &NetworkACL{Resource: resource(DefaultACLOf), Default: true, In: open, Out: open}},
		{SecurityGroups, SelfContained(resource(DefaultGroupOf), "default")},
	} {
		if _, isManaged := d.tables[whole.Kind].find(whole.Key()); !isManaged {
			d.tables[whole.Kind].set(d.copyOf(whole.Record))
		}
	}
	d.tableOf, d.aclOf = nil, nil
	for _, kind := range []*Kind{Subnets, RouteTables, SecurityGroups, NetworkACLs, NATGateways, VPCEndpoints, Instances, Interfaces} {
		if !d.plan.Partial {
			d.tables[kind].cover(List{Scopes: []string{p.ID}}, fact.Origin{Source: p.From.Source, Planned: true})
		}
	}
}

// SelfContained returns a security group that admits its own members and lets everything out.
func SelfContained(resource Resource, name string) *SecurityGroup {
	return &SecurityGroup{
		Resource: resource, Name: name, HasRules: true, In: []GroupRule{{Ports: AllPorts, Group: resource.ID}},
		Out: []GroupRule{{Ports: AllPorts, Range: anywhere[0]}, {Ports: AllPorts, Range: anywhere[1]}},
	}
}

// A NewSubnet starts with its VPC's default network ACL.
type NewSubnet string

func (NewSubnet) stage() stage    { return placed }
func (NewSubnet) take(*draft)     {}
func (id NewSubnet) put(d *draft) { ACLLink{Subnet: string(id)}.put(d) }

// InVPCOf gives a NAT gateway the VPC of its subnet.
type InVPCOf struct{ Gateway string }

func (InVPCOf) stage() stage { return made }
func (InVPCOf) take(*draft)  {}

func (p InVPCOf) put(d *draft) {
	if gateway, ok := edit(d, NATGatewaysOf(d.Snapshot), p.Gateway); ok && SubnetsOf(d.Snapshot).byKey[gateway.Subnet] != nil {
		gateway.VPC = SubnetsOf(d.Snapshot).byKey[gateway.Subnet].VPC
	}
}
