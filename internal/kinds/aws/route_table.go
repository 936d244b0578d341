package aws

import (
	"cmp"
	"net/netip"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// RouteTables is the kind of RouteTable.
var RouteTables = define(Type{
	ID: "route-tables", Name: "route tables", Scope: snapshot.InVPC,
	Commands: once("ec2 describe-route-tables"),
	Terraform: conversions{
		"aws_route_table":                  routeTableFromPlan,
		"aws_default_route_table":          routeTableFromPlan,
		"aws_route":                        routeFromPlan,
		"aws_route_table_association":      tableLinkFromPlan,
		"aws_main_route_table_association": mainTableFromPlan,
		"aws_internet_gateway":             targetFromPlan,
		"aws_egress_only_internet_gateway": targetFromPlan,
		"aws_ec2_transit_gateway":          targetFromPlan,
		"aws_vpc_peering_connection":       targetFromPlan,
		"aws_network_interface":            targetFromPlan,
	},
	Pieces:  snapshot.PieceNames{"route-piece": RoutePiece{}, "table-link": TableLink{}, "main-table": MainTable{}},
	Derived: []snapshot.Derivation{snapshot.DerivedFrom(nil, markBlackholes)},
}, all("RouteTables", routeTableFromAPI).decisive("Routes"))

// A RouteTable is a VPC's route table.
type RouteTable struct {
	Resource
	Main    bool     `json:"Main"`
	Subnets []string `json:"Subnets"`
	Routes  []Route  `json:"Routes"`
}

// A Route is one row of a route table.
type Route struct {
	Destination netip.Prefix `json:"Destination"` // not valid for a prefix list
	Target      string       `json:"Target"`      // "local", or an id whose prefix tells what it is
	Blackhole   bool         `json:"Blackhole"`
	PrefixList  string       `json:"PrefixList"`
}

func routeTableFromAPI(in *ec2types.RouteTable, from fact.Origin) *RouteTable {
	table := &RouteTable{Resource: ec2Resource(in.RouteTableId, in.VpcId, in.Tags, from)}
	for _, association := range in.Associations {
		table.Main = table.Main || value(association.Main)
		if association.SubnetId != nil {
			table.Subnets = append(table.Subnets, *association.SubnetId)
		}
	}
	for _, r := range in.Routes {
		destination, _ := netip.ParsePrefix(cmp.Or(text(r.DestinationCidrBlock), text(r.DestinationIpv6CidrBlock)))
		table.Routes = append(table.Routes, Route{
			Destination: destination, PrefixList: text(r.DestinationPrefixListId),
			Blackhole: r.State == ec2types.RouteStateBlackhole,
			Target: cmp.Or(text(r.GatewayId), text(r.NatGatewayId), text(r.TransitGatewayId), text(r.VpcPeeringConnectionId),
				text(r.InstanceId), text(r.NetworkInterfaceId), text(r.EgressOnlyInternetGatewayId),
				text(r.CarrierGatewayId), text(r.LocalGatewayId), text(r.CoreNetworkArn)),
		})
	}
	return table
}

func routeTableFromPlan(v terraform.Values) pieces {
	resource, all := resourceFromPlan(v, terraform.Adopted(v))
	resource.Tags = nil
	table := &RouteTable{Resource: resource, Main: v.Type == "aws_default_route_table"}
	if v.IsPending("route") {
		all = append(all, v.Unresolved("route", table.ID))
	}
	for _, block := range v.Blocks("route") {
		if route, lacking := routeOf(block, ""); lacking == "" {
			table.Routes = append(table.Routes, route)
		} else {
			all = append(all, v.Unresolved(lacking+" in a route", table.ID))
		}
	}
	return unlessAdopted(v, append(all, v.Whole(table)))
}

func routeFromPlan(v terraform.Values) pieces {
	table := v.ID("route_table_id", terraform.RouteTable)
	route, lacking := routeOf(v, "destination_")
	if table == terraform.AfterApply {
		lacking = "route_table_id"
	}
	if lacking != "" {
		return pieces{v.Unresolved(lacking, v.AnyOf(table, terraform.RouteTable)...)}
	}
	return pieces{RoutePiece{Table: table, Route: route}}
}

var routeTargets = [][2]string{
	{
		"nat_gateway_id",
		"aws_nat_gateway",
	},
	{"gateway_id", "aws_internet_gateway"},
	{"transit_gateway_id", "aws_ec2_transit_gateway"},
	{"vpc_endpoint_id", "aws_vpc_endpoint"},
	{"vpc_peering_connection_id", "aws_vpc_peering_connection"},
	{
		"egress_only_gateway_id",
		"aws_egress_only_internet_gateway",
	},
	{"carrier_gateway_id"},
	{"local_gateway_id"},
	{"core_network_arn"},
	{"network_interface_id", "aws_network_interface"},
	{"instance_id", "aws_instance"},
}

// routeOf returns the attribute that keeps the route from being known, or "".
func routeOf(v terraform.Values, prefix string) (route Route, lacking string) {
	route = Route{
		PrefixList: v.ID("destination_prefix_list_id", terraform.PrefixList),
		Blackhole:  v.Text("state") == "blackhole" && !v.IsAfter,
	}
	if ranges := v.Prefixes(prefix+"cidr_block", prefix+"ipv6_cidr_block"); len(ranges) > 0 {
		route.Destination = ranges[0]
	} else if route.PrefixList == "" {
		return route, "the destination"
	}
	for _, target := range routeTargets {
		// The provider fills in the interface of an instance, and the other way round.
		route.Target = v.ID(target[0], terraform.Type(target[1]))
		if route.Target == terraform.AfterApply {
			return route, target[0]
		} else if route.Target != "" {
			return route, ""
		}
	}
	return route, "the target"
}

func tableLinkFromPlan(v terraform.Values) pieces {
	link := TableLink{Table: v.ID("route_table_id", terraform.RouteTable), Subnet: v.ID("subnet_id", terraform.Subnet)}
	switch {
	case link.Subnet == "": // it is a gateway's
		return nil
	case link.Subnet == terraform.AfterApply:
		return pieces{v.Unresolved("subnet_id")}
	case link.Table == terraform.AfterApply:
		return pieces{link, v.Unresolved("route_table_id")}
	}
	return pieces{link}
}

func mainTableFromPlan(v terraform.Values) pieces {
	return pieces{MainTable{VPC: v.ID("vpc_id", terraform.VPC), Table: v.ID("route_table_id", terraform.RouteTable)}}
}

// A RoutePiece is one row of a route table.
type RoutePiece struct {
	snapshot.Part
	Table string `json:"Table"`
	Route
}

// Take implements snapshot.Piece.
func (p RoutePiece) Take(d *snapshot.Draft) {
	if table, ok := RouteTables.Edit(d, p.Table); ok {
		table.Routes = slices.DeleteFunc(table.Routes, func(r Route) bool {
			return r.Destination == p.Destination && r.PrefixList == p.PrefixList
		})
	}
}

// Target returns the id of the resource that it changes.
func (p RoutePiece) Target() string { return p.Table }

// Put implements snapshot.Piece.
func (p RoutePiece) Put(d *snapshot.Draft) {
	p.Take(d)
	if table, ok := RouteTables.Edit(d, p.Table); ok {
		table.Routes = append(table.Routes, p.Route)
	}
}

// A TableLink associates a subnet with a route table.
type TableLink struct {
	snapshot.Part
	Table  string `json:"Table"`
	Subnet string `json:"Subnet"`
}

// Target returns the id of the resource that it changes.
func (p TableLink) Target() string { return p.Subnet }

// Put implements snapshot.Piece.
func (p TableLink) Put(d *snapshot.Draft) {
	associate(d, RouteTables, func(t *RouteTable) *[]string { return &t.Subnets }, p.Subnet, p.Table)
}

// Take implements snapshot.Piece.
func (p TableLink) Take(d *snapshot.Draft) { TableLink{Subnet: p.Subnet}.Put(d) }

// A MainTable makes a route table its VPC's main one.
type MainTable struct {
	snapshot.Part
	VPC   string `json:"VPC"`
	Table string `json:"Table"`
}

// Put implements snapshot.Piece.
func (p MainTable) Put(d *snapshot.Draft) {
	for table := range RouteTables.Unsorted(d.Snapshot) {
		if table.VPC != p.VPC || table.Main == (table.ID == p.Table) {
			continue
		}
		if own, ok := RouteTables.Edit(d, table.ID); ok {
			own.Main = table.ID == p.Table
		}
	}
}

// Take implements snapshot.Piece.
func (p MainTable) Take(d *snapshot.Draft) { MainTable{VPC: p.VPC}.Put(d) }

// markBlackholes does what EC2 does to a route whose target is deleted.
func markBlackholes(d *snapshot.Draft, tables *snapshot.KindOf[*RouteTable], deleted map[string]bool) {
	for table := range tables.Unsorted(d.Snapshot) {
		for i, route := range table.Routes {
			if !deleted[route.Target] {
				continue
			}
			if own, ok := tables.Edit(d, table.ID); ok {
				own.Routes[i].Blackhole = true
			}
		}
	}
}

// targetFromPlan is for what has no record, and matters only as the target of routes.
func targetFromPlan(v terraform.Values) pieces { return pieces{snapshot.Identifier(v.Self())} }

// RouteTarget is the type of a reference to what a route leads to, which may have no record.
const RouteTarget subject.Type = "routetarget"
