package terraform

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

type pieces = []snapshot.Piece

func networkTypes() map[string]conversion {
	identifier := func(v values) pieces { return pieces{snapshot.Identifier(v.self())} }
	return map[string]conversion{
		"aws_vpc": convertVPC, "aws_vpc_ipv4_cidr_block_association": convertRange, "aws_subnet": convertSubnet,
		"aws_vpc_dhcp_options": convertOptions, "aws_vpc_dhcp_options_association": convertOptionsLink,
		"aws_route_table": convertTable, "aws_default_route_table": convertTable, "aws_route": convertRoute,
		"aws_route_table_association": convertTableLink, "aws_main_route_table_association": convertMainTable,
		"aws_nat_gateway": convertNAT, "aws_vpc_endpoint": convertEndpoint, "aws_ec2_tag": convertTag,
		"aws_vpc_endpoint_route_table_association":    convertEndpointLink,
		"aws_vpc_endpoint_subnet_association":         convertEndpointLink,
		"aws_vpc_endpoint_security_group_association": convertEndpointLink,

		"aws_internet_gateway": identifier, "aws_egress_only_internet_gateway": identifier, "aws_ec2_transit_gateway": identifier,
		"aws_vpc_peering_connection": identifier, "aws_network_interface": identifier, "aws_eip": func(values) pieces { return nil },
	}
}

func whole(kind *snapshot.Kind, record snapshot.Record) snapshot.Piece {
	return snapshot.Whole{Kind: kind, Record: record}
}

// inVPC returns what every record of EC2 has, and the doubts that come with it.
func (v values) inVPC(kind *snapshot.Kind, id string) (resource snapshot.Resource, doubts pieces) {
	tags, hasTags := v.tags()
	resource = snapshot.Resource{ID: id, VPC: v.id("vpc_id", vpcs), Tags: tags, From: v.from()}
	if vpc, _, isAdopted := strings.Cut(id, ".default_"); isAdopted && resource.VPC == "" {
		resource.VPC = vpc
	} else if vpc, isMain := strings.CutSuffix(id, snapshot.MainTableOf); isMain && resource.VPC == "" {
		resource.VPC = vpc
	}
	if resource.VPC == snapshot.AfterApply {
		doubts = append(doubts, v.doubt(kind, "vpc_id"))
	}
	if !hasTags && (kind == snapshot.Subnets || kind == snapshot.SecurityGroups) {
		doubts = append(doubts, v.doubt(kind, "tags", id))
	}
	return resource, doubts
}

// adopted returns the id of what AWS made with a VPC, and an aws_default_ resource takes over.
func adopted(v values) string {
	switch {
	case !strings.HasPrefix(v.kind, "aws_default_") || v.known("id") != "":
		return v.self()
	case v.kind == "aws_default_route_table":
		return v.id("default_route_table_id", tables)
	case v.kind == "aws_default_network_acl":
		return v.id("default_network_acl_id", acls)
	}
	return v.id("vpc_id", vpcs) + snapshot.DefaultGroupOf
}

// unlessAdopted keeps what an aws_default_ resource leaves in place when it is deleted.
func (v values) unlessAdopted(all pieces) pieces {
	if strings.HasPrefix(v.kind, "aws_default_") && !v.isAfter && v.action.Removes() {
		return nil
	}
	return all
}

func convertVPC(v values) pieces {
	id := v.self()
	vpc := &snapshot.VPC{Resource: snapshot.Resource{ID: id, VPC: id, From: v.from()}, Ranges: v.prefixes("cidr_block", "ipv6_cidr_block"), DHCPOptions: v.known("dhcp_options_id")}
	all := pieces{whole(snapshot.VPCs, vpc)}
	if len(v.prefixes("cidr_block")) == 0 {
		all = append(all, v.doubt(snapshot.VPCs, "cidr_block", id))
	}
	for _, switched := range [][2]string{{snapshot.DNSSupport, "enable_dns_support"}, {snapshot.DNSHostnames, "enable_dns_hostnames"}} {
		attribute := &snapshot.VPCAttribute{VPC: id, Name: switched[0], From: v.from()}
		if on := v.flag(switched[1], attribute.Name == snapshot.DNSSupport); on != nil {
			attribute.On, all = *on, append(all, whole(snapshot.VPCAttributes, attribute))
		} else {
			all = append(all, v.doubt(snapshot.VPCAttributes, switched[1], attribute.Key()))
		}
	}
	if v.isNew() {
		all = append(all, snapshot.NewVPC{ID: id, From: v.from()})
	}
	return all
}

func convertRange(v values) pieces {
	vpc, ranges := v.id("vpc_id", vpcs), v.prefixes("cidr_block")
	if len(ranges) == 0 {
		return pieces{v.doubt(snapshot.VPCs, "cidr_block", vpc)}
	}
	return pieces{snapshot.RangePiece{Of: vpc, Range: ranges[0]}}
}

func convertOptions(v values) pieces {
	if v.isPending("domain_name") {
		return pieces{v.doubt(snapshot.DHCPOptions, "domain_name", v.self())}
	}
	return pieces{whole(snapshot.DHCPOptions, &snapshot.DHCPOptionSet{Resource: snapshot.Resource{ID: v.self(), From: v.from()}, Domain: v.text("domain_name")})}
}

func convertOptionsLink(v values) pieces {
	return pieces{snapshot.DHCPLink{VPC: v.id("vpc_id", vpcs), Options: v.id("dhcp_options_id", optionSets)}}
}

func convertSubnet(v values) pieces {
	resource, all := v.inVPC(snapshot.Subnets, v.self())
	subnet := &snapshot.Subnet{
		Resource: resource, Zone: v.known("availability_zone"), Ranges: v.prefixes("cidr_block", "ipv6_cidr_block"),
		Public: v.is("map_public_ip_on_launch"), Outpost: v.text("outpost_arn") != "",
	}
	if v.isPending("map_public_ip_on_launch") {
		all = append(all, v.doubt(snapshot.Subnets, "map_public_ip_on_launch", subnet.ID))
	}
	if own := v.prefixes("cidr_block"); v.isNew() && len(own) > 0 && own[0].Addr().Is4() && own[0].Bits() > 1 {
		const reservedByAWS = 5
		subnet.Free = new(int32(1)<<(32-own[0].Bits()) - reservedByAWS)
	}
	if v.isNew() {
		all = append(all, snapshot.NewSubnet(subnet.ID))
	}
	return append(all, whole(snapshot.Subnets, subnet))
}

var routeTargets = [][2]string{
	{"nat_gateway_id", "aws_nat_gateway"}, {"gateway_id", "aws_internet_gateway"}, {"transit_gateway_id", "aws_ec2_transit_gateway"},
	{"vpc_endpoint_id", "aws_vpc_endpoint"}, {"vpc_peering_connection_id", "aws_vpc_peering_connection"},
	{"egress_only_gateway_id", "aws_egress_only_internet_gateway"}, {"carrier_gateway_id"}, {"local_gateway_id"}, {"core_network_arn"},
	{"network_interface_id", "aws_network_interface"}, {"instance_id", "aws_instance"},
}

// routeOf returns the attribute that keeps the route from being known, or "".
func routeOf(v values, prefix string) (route snapshot.Route, lacking string) {
	route = snapshot.Route{PrefixList: v.id("destination_prefix_list_id", lists), Blackhole: v.text("state") == "blackhole" && !v.isAfter}
	if ranges := v.prefixes(prefix+"cidr_block", prefix+"ipv6_cidr_block"); len(ranges) > 0 {
		route.Destination = ranges[0]
	} else if route.PrefixList == "" {
		return route, "the destination"
	}
	for _, target := range routeTargets {
		// The provider fills in the interface of an instance, and the other way round.
		if route.Target = v.id(target[0], sort(target[1])); route.Target == snapshot.AfterApply {
			return route, target[0]
		} else if route.Target != "" {
			return route, ""
		}
	}
	return route, "the target"
}

func convertTable(v values) pieces {
	resource, all := v.inVPC(snapshot.RouteTables, adopted(v))
	resource.Tags = nil
	table := &snapshot.RouteTable{Resource: resource, Main: v.kind == "aws_default_route_table"}
	if v.isPending("route") {
		all = append(all, v.doubt(snapshot.RouteTables, "route", table.ID))
	}
	for _, block := range v.blocks("route") {
		if route, lacking := routeOf(block, ""); lacking == "" {
			table.Routes = append(table.Routes, route)
		} else {
			all = append(all, v.doubt(snapshot.RouteTables, lacking+" in a route", table.ID))
		}
	}
	return v.unlessAdopted(append(all, whole(snapshot.RouteTables, table)))
}

// anyOf returns the id, or for one that is not known all those that it may be.
func (v values) anyOf(id string, kind sort) []string {
	if id == snapshot.AfterApply {
		return v.w.made[kind]
	}
	return []string{id}
}

func convertRoute(v values) pieces {
	table := v.id("route_table_id", tables)
	route, lacking := routeOf(v, "destination_")
	if table == snapshot.AfterApply {
		lacking = "route_table_id"
	}
	if lacking != "" {
		return pieces{v.doubt(snapshot.RouteTables, lacking, v.anyOf(table, tables)...)}
	}
	return pieces{snapshot.RoutePiece{Table: table, Route: route}}
}

func convertTableLink(v values) pieces {
	link := snapshot.TableLink{Table: v.id("route_table_id", tables), Subnet: v.id("subnet_id", subnets)}
	switch {
	case link.Subnet == "": // it is a gateway's
		return nil
	case link.Subnet == snapshot.AfterApply:
		return pieces{v.doubt(snapshot.RouteTables, "subnet_id")}
	case link.Table == snapshot.AfterApply:
		return pieces{link, v.doubt(snapshot.RouteTables, "route_table_id")}
	}
	return pieces{link}
}

func convertMainTable(v values) pieces {
	return pieces{snapshot.MainTable{VPC: v.id("vpc_id", vpcs), Table: v.id("route_table_id", tables)}}
}

func convertNAT(v values) pieces {
	gateway := &snapshot.NATGateway{
		Resource: snapshot.Resource{ID: v.self(), VPC: v.known("vpc_id"), From: v.from()},
		Subnet:   v.id("subnet_id", subnets), Private: v.text("connectivity_type") == "private",
	}
	public := v.known("public_ip")
	if eip := v.w.byID[[2]string{string(addresses), v.id("allocation_id", addresses)}]; eip != nil {
		public = cmp.Or(public, v.w.after(eip).known("public_ip"))
	}
	if address, err := netip.ParseAddr(public); err == nil {
		gateway.PublicAddresses = []netip.Addr{address}
	}
	return pieces{whole(snapshot.NATGateways, gateway), snapshot.InVPCOf{Gateway: gateway.ID}}
}

var servicePrefix = regexp.MustCompile(`^(?:cn\.)?com\.amazonaws\.[a-z0-9-]+\.`)

func convertEndpoint(v values) pieces {
	resource, all := v.inVPC(snapshot.VPCEndpoints, v.self())
	resource.Tags = nil
	endpoint := &snapshot.VPCEndpoint{
		Resource: resource, Service: servicePrefix.ReplaceAllString(v.text("service_name"), ""), Working: true,
		Gateway: cmp.Or(v.text("vpc_endpoint_type"), "Gateway") == "Gateway", PrivateDNS: v.is("private_dns_enabled"),
		RouteTables: v.ids("route_table_ids", tables), Subnets: v.ids("subnet_ids", subnets), Groups: v.ids("security_group_ids", groups),
	}
	if endpoint.Service == snapshot.AfterApply || slices.Contains(endpoint.RouteTables, snapshot.AfterApply) {
		all = append(all, v.doubt(snapshot.VPCEndpoints, "service_name or route_table_ids", endpoint.ID))
	}
	return append(all, whole(snapshot.VPCEndpoints, endpoint))
}

func convertEndpointLink(v values) pieces {
	link := snapshot.EndpointLink{
		Endpoint: v.id("vpc_endpoint_id", endpoints), Table: v.id("route_table_id", tables), Subnet: v.id("subnet_id", subnets), Group: v.id("security_group_id", groups),
	}
	if link.Endpoint == snapshot.AfterApply || link.Table == snapshot.AfterApply {
		return pieces{v.doubt(snapshot.VPCEndpoints, "vpc_endpoint_id or route_table_id")}
	}
	return pieces{link}
}

func convertTag(v values) pieces {
	tag := snapshot.TagPiece{Of: v.id("resource_id", groups), Key: v.text("key"), Value: v.text("value")}
	if tag.Of == snapshot.AfterApply {
		tag.Of = v.id("resource_id", subnets)
	}
	isRead := strings.HasPrefix(tag.Key, "kubernetes.io/") || strings.HasPrefix(tag.Key, "karpenter.sh/") || tag.Key == snapshot.LegacyClusterKey
	if tag.Key == snapshot.AfterApply || (tag.Of == snapshot.AfterApply && isRead) {
		return pieces{
			v.doubt(snapshot.Subnets, "resource_id or key", v.anyOf(tag.Of, subnets)...),
			v.doubt(snapshot.SecurityGroups, "resource_id or key", v.anyOf(tag.Of, groups)...),
		}
	}
	return pieces{tag}
}
