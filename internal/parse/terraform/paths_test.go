package terraform_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	sharedTable = "tgw-rtb-00000001"
	edge        = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:loadbalancer/net/edge/1"
)

func savedDatabase(name, group, cluster string) string {
	return fmt.Sprintf(`{"DBInstanceIdentifier": %q, "Endpoint": {"Address": "%[1]s.rds", "Port": 5432},
		"InstanceCreateTime": "2020-01-01T00:00:00Z", "VpcSecurityGroups": [{"VpcSecurityGroupId": %q}], "DBClusterIdentifier": %q,
		"DBSubnetGroup": {"DBSubnetGroupName": "data", "VpcId": "vpc-b", "Subnets": [{"SubnetIdentifier": "subnet-b"}]}}`,
		name, group, cluster)
}

func savedInterface(id, description, group string) string {
	return fmt.Sprintf(`{"NetworkInterfaceId": %q, "VpcId": "vpc-b", "SubnetId": "subnet-b", "Description": %q,
		"Groups": [{"GroupId": %q}]}`, id, description, group)
}

func listOf(key string, items ...string) string {
	return `{"` + key + `": [` + strings.Join(items, ",") + "]}"
}

// withFarEnds adds a VPC of data services, to which both a peering and a transit gateway lead.
func withFarEnds(c *Cluster) {
	attachment := func(side string) string {
		return fmt.Sprintf(`{"TransitGatewayAttachmentId": "tgw-attach-%s", "TransitGatewayId": "tgw-1", "ResourceType": "vpc",
			"ResourceId": "vpc-%[1]s", "Association": {"TransitGatewayRouteTableId": %q}}`, side, sharedTable)
	}
	route := func(destination, sort, side string) string {
		return fmt.Sprintf(`{"DestinationCidrBlock": %q, "Type": %q,
			"TransitGatewayAttachments": [{"TransitGatewayAttachmentId": "tgw-attach-%s"}]}`, destination, sort, side)
	}
	maps.Copy(c.Extra, Object{
		"far-vpcs.json": listOf("Vpcs", `{"VpcId": "vpc-a", "CidrBlock": "10.1.0.0/16"}`,
			`{"VpcId": "vpc-b", "CidrBlock": "10.2.0.0/16"}`, `{"VpcId": "vpc-c", "CidrBlock": "10.3.0.0/16"}`),
		"far-subnets.json": listOf(
			"Subnets",
			`{"SubnetId": "subnet-b", "VpcId": "vpc-b"}`,
			`{"SubnetId": "subnet-c", "VpcId": "vpc-c"}`,
		),
		"databases.json": listOf(
			"DBInstances",
			savedDatabase("orders", "sg-orders", ""),
			savedDatabase("twin", "sg-twins", ""),
			savedDatabase(
				"other",
				"sg-twins",
				"",
			),
			savedDatabase("main-1", "sg-main", "main"),
			savedDatabase("main-2", "sg-main", "main"),
		),
		"clusters.json": listOf("DBClusters", `{"DBClusterIdentifier": "main", "Port": 5432, "DBClusterMembers": [
			{"DBInstanceIdentifier": "main-1", "IsClusterWriter": true}, {"DBInstanceIdentifier": "main-2"}]}`),
		"proxies.json": listOf(
			"DBProxies",
			`{"DBProxyName": "pool", "EngineFamily": "MYSQL", "VpcSecurityGroupIds": ["sg-old"]}`,
		),
		"far-interfaces.json": listOf(
			"NetworkInterfaces",
			savedInterface("eni-orders", aws.RDSInterface, "sg-orders"),
			savedInterface("eni-twin", aws.RDSInterface, "sg-twins"),
			savedInterface(
				"eni-main",
				aws.RDSInterface,
				"sg-main",
			),
			savedInterface("eni-pool", aws.ProxyInterface+"pool", "sg-old"),
			savedInterface(
				"eni-cache",
				"ElastiCache carts-0001-002",
				"sg-old",
			),
			savedInterface("eni-search", "ES catalog", "sg-old"),
			savedInterface("eni-namesake", "ElastiCache carts-eu-001", "sg-old"),
			savedInterface(
				"eni-kafka",
				"DO NOT DELETE - "+aws.KafkaInterface+"arn:aws:kafka:eu-west-1:1:cluster/my-events/a-4.",
				"sg-old",
			),
		),
		"peerings.json": listOf("VpcPeeringConnections", `{"VpcPeeringConnectionId": "pcx-1", "Status": {"Code": "active"},
			"RequesterVpcInfo": {"VpcId": "vpc-a", "CidrBlock": "10.1.0.0/16"}, "AccepterVpcInfo": {"VpcId": "vpc-b", "CidrBlock": "10.2.0.0/16"}}`),
		"gateways.json": listOf("TransitGateways", `{"TransitGatewayId": "tgw-1", "Options": {
			"DefaultRouteTableAssociation": "enable", "AssociationDefaultRouteTableId": "`+sharedTable+`",
			"DefaultRouteTablePropagation": "enable", "PropagationDefaultRouteTableId": "`+sharedTable+`"}}`),
		"attachments.json": listOf("TransitGatewayAttachments", attachment("a"), attachment("b")),
		sharedTable + ".json": `{"AdditionalRoutesAvailable": false, "Routes": [` + route(
			"10.2.0.0/16",
			"propagated",
			"b",
		) + "," +
			route(
				"0.0.0.0/0",
				"static",
				"a",
			) + "]}",
		"listeners.json": listOf("Listeners", `{"LoadBalancerArn": "`+edge+`", "Port": 80, "Protocol": "TCP"}`),
	})
}

// told returns what paths ask of a record.
func told(s *snapshot.Snapshot, kind snapshot.Kind, key string) string {
	record, _ := s.Record(kind, key)
	more := map[bool]string{true: "..."}
	switch r := record.(type) {
	case *aws.Database:
		return fmt.Sprint(r.Host, ":", r.Port, " ", r.VPC, r.Subnets, r.Groups)
	case *aws.DatabaseCluster:
		return fmt.Sprint(r.Port, " ", r.Writer, r.Readers)
	case *aws.DatabaseProxy:
		return fmt.Sprint(r.Port, r.Groups)
	case *aws.Interface:
		return fmt.Sprint(r.Groups)
	case *aws.Peering:
		return fmt.Sprint(r.Status, r.Sides[0].Ranges, r.Sides[1].Ranges)
	case *aws.TransitAttachment:
		return "table " + r.Table
	case *aws.TransitVPCAttachment:
		return fmt.Sprint(r.Subnets)
	case *aws.TransitTable:
		var routes []string
		for _, route := range r.Routes {
			routes = append(routes, fmt.Sprint(route.Destination, route.Attachments, map[bool]string{true: "!"}[route.Blackhole]))
		}
		return strings.Join(routes, ", ") + more[r.Partial]
	case *aws.ListenerList:
		return fmt.Sprint(r.Listeners) + more[r.Partial]
	}
	if s.Origin(kind, key).Source != "" {
		return "absent"
	}
	return "unknown"
}

type planned struct {
	changes []Change
	want    []outcome
}

func changing(changes ...Change) planned { return planned{changes: changes} }

func (p planned) gives(kind snapshot.Kind, key, want string) planned {
	p.want = append(p.want, outcome{kind, key, want})
	return p
}

func expectAfter(t *testing.T, observed func(*Cluster), tests map[string]planned) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := With(OnManagedEKS, observed, Plans(test.changes...))().Snapshot(t)
			for _, o := range test.want {
				if got := told(s, o.kind, o.key); got != o.want {
					t.Errorf("%s, for %s: got %q, want %q", o.kind.Name(), o.key, got, o.want)
				}
			}
		})
	}
}

const pendingGroups = "[" + terraform.AfterApply + "]"

func databaseInState(name, group string) Object {
	return Object{
		"id": "db-" + name, "identifier": name, "address": name + ".rds", "port": 5432, "db_subnet_group_name": "data",
		"vpc_security_group_ids": []string{group},
	}
}

func TestAPlanChangesDatabasesAndTheirInterfaces(t *testing.T) {
	orders, regrouped := databaseInState("orders", "sg-orders"), Object{"vpc_security_group_ids": []string{"sg-new"}}
	subnets := Object{"id": "data", "name": "data", "subnet_ids": []string{"subnet-b"}}
	main := Object{"id": "main", "cluster_identifier": "main", "port": 5432, "vpc_security_group_ids": []string{"sg-main"}}
	replaced := Updates("aws_db_instance.a", orders, Object{"id": Ref{}, "address": Ref{}, "port": Ref{}, "engine": "mysql"})
	replaced.Actions = "delete,create"
	expectAfter(t, withFarEnds, map[string]planned{
		"other groups and port": changing(Updates("aws_db_instance.a", orders, Object{
			"vpc_security_group_ids": []string{"sg-new"}, "port": 5433,
		})).
			gives(aws.Databases, "orders", "orders.rds:5433 vpc-b[subnet-b] [sg-new]").
			gives(aws.Interfaces, "eni-orders", "[sg-new]").
			gives(aws.Interfaces, "eni-twin", "[sg-twins]"),
		"values from after apply": changing(Updates("aws_db_instance.a", orders, Object{
			"vpc_security_group_ids": Ref{"local.groups"}, "port": Ref{"local.port"},
		})).
			gives(aws.Databases, "orders", "orders.rds:0 vpc-b[subnet-b] "+pendingGroups).
			gives(aws.Interfaces, "eni-orders", pendingGroups),
		"one of two that look alike": changing(Updates("aws_db_instance.a", databaseInState("twin", "sg-twins"), regrouped)).
			gives(aws.Interfaces, "eni-twin", pendingGroups),
		"deleted": changing(Deletes("aws_db_instance.a", orders)).
			gives(aws.Databases, "orders", "absent").
			gives(aws.Interfaces, "eni-orders", "unknown"),
		"replaced": changing(replaced).
			gives(aws.Databases, "orders", "orders.rds:3306 vpc-b[subnet-b] [sg-orders]").
			gives(aws.Interfaces, "eni-orders", "unknown"),
		"renamed": changing(Updates("aws_db_instance.a", orders, Object{"identifier": "sales"})).
			gives(aws.Databases, "orders", "unknown").
			gives(aws.Databases, "sales", ":5432 vpc-b[subnet-b] [sg-orders]"),
		"moved to an unread subnet group": changing(Updates("aws_db_instance.a", orders, Object{"db_subnet_group_name": "x"})).
			gives(aws.Databases, "orders", "orders.rds:5432 [] [sg-orders]"),
		"its subnet group grows": changing(
			Updates("aws_db_subnet_group.a", subnets, Object{"subnet_ids": []string{"subnet-b", "subnet-b2"}}),
		).gives(aws.Databases, "orders", "orders.rds:5432 vpc-b[subnet-b subnet-b2] [sg-orders]"),
		"new": changing(
			Creates("aws_db_subnet_group.a", Object{"name": "fresh", "subnet_ids": []string{"subnet-c"}}),
			Creates("aws_security_group.a", Object{"vpc_id": "vpc-c"}),
			Creates("aws_db_instance.a", Object{
				"identifier": "new", "engine": "postgres", "port": Ref{}, "address": Ref{}, "db_subnet_group_name": "fresh",
				"vpc_security_group_ids": Ref{"aws_security_group.a.id"},
			}),
		).gives(aws.Databases, "new", ":5432 vpc-c[subnet-c] [aws_security_group.a]"),
		"a cluster's groups": changing(Updates("aws_rds_cluster.a", main, regrouped)).
			gives(aws.Databases, "main-2", "main-2.rds:5432 vpc-b[subnet-b] [sg-new]").
			gives(aws.DatabaseClusters, "main", "5432 main-1[main-2]").
			gives(aws.Interfaces, "eni-main", "[sg-new]"),
		"a cluster's members": changing(
			Keeps("aws_rds_cluster.a", main),
			Deletes("aws_rds_cluster_instance.a", Object{"identifier": "main-1", "cluster_identifier": "main"}),
			Creates("aws_rds_cluster_instance.b", Object{"identifier": "main-3", "cluster_identifier": "main"}),
		).
			gives(aws.DatabaseClusters, "main", "5432 main-2[main-3]").
			gives(aws.Databases, "main-3", ":5432 [] [sg-main]"),
	})
}

func TestAPlanChangesTheInterfacesOfServices(t *testing.T) {
	was, will := []string{"sg-old"}, []string{"sg-new"}
	cache := Object{"replication_group_id": "carts", "security_group_ids": was}
	kafka := Object{"cluster_name": "my-events", "broker_node_group_info": []Object{{"security_groups": was}}}
	expectAfter(t, withFarEnds, map[string]planned{
		"other groups": changing(
			Updates("aws_elasticache_replication_group.a", cache, Object{"security_group_ids": will}),
			Updates(
				"aws_opensearch_domain.a",
				Object{"domain_name": "catalog", "vpc_options": []Object{{"security_group_ids": was}}},
				Object{"vpc_options": []Object{{"security_group_ids": will}}},
			),
			Updates(
				"aws_db_proxy.a",
				Object{"name": "pool", "vpc_security_group_ids": was},
				Object{"vpc_security_group_ids": will},
			),
			Updates("aws_msk_cluster.a", kafka, Object{"broker_node_group_info": []Object{{"security_groups": will}}}),
		).
			gives(aws.Interfaces, "eni-cache", "[sg-new]").
			gives(aws.Interfaces, "eni-namesake", "[sg-old]").
			gives(aws.Interfaces, "eni-search", "[sg-new]").
			gives(aws.Interfaces, "eni-kafka", "[sg-new]").
			gives(aws.Interfaces, "eni-pool", "[sg-new]").
			gives(aws.DatabaseProxies, "pool", "3306 [sg-new]"),
		"another change": changing(Updates("aws_elasticache_replication_group.a", cache, Object{"node_type": "large"})).
			gives(aws.Interfaces, "eni-cache", "[sg-old]"),
		"deleted": changing(Deletes("aws_msk_cluster.a", kafka)).gives(aws.Interfaces, "eni-kafka", "unknown"),
	})
}

func TestAPlanChangesPeerings(t *testing.T) {
	peering := func(peer string, accepts bool) Change {
		return Creates("aws_vpc_peering_connection.a", Object{"vpc_id": "vpc-a", "peer_vpc_id": peer, "auto_accept": accepts})
	}
	const made = "aws_vpc_peering_connection.a"
	expectAfter(t, withFarEnds, map[string]planned{
		"deleted": changing(Deletes(made, Object{"id": "pcx-1"})).gives(aws.Peerings, "pcx-1", "absent"),
		"stale in the state": changing(
			Updates(made, Object{"id": "pcx-1", "accept_status": "pending-acceptance"}, Object{"tags": Object{"a": "b"}}),
		).gives(aws.Peerings, "pcx-1", "active[10.1.0.0/16] [10.2.0.0/16]"),
		"new":              changing(peering("vpc-c", true)).gives(aws.Peerings, made, "active[10.1.0.0/16] [10.3.0.0/16]"),
		"not accepted yet": changing(peering("vpc-c", false)).gives(aws.Peerings, made, "unknown"),
		"to an unread VPC": changing(peering("vpc-x", true)).gives(aws.Peerings, made, "unknown"),
		"accepted": changing(peering("vpc-c", false), Creates("aws_vpc_peering_connection_accepter.a", Object{
			"vpc_peering_connection_id": Ref{made + ".id"}, "auto_accept": true,
		})).gives(aws.Peerings, made, "active[10.1.0.0/16] [10.3.0.0/16]"),
		"a further range": changing(
			Creates("aws_vpc_ipv4_cidr_block_association.a", Object{"vpc_id": "vpc-b", "cidr_block": "10.9.0.0/16"}),
		).
			gives(aws.Peerings, "pcx-1", "active[10.1.0.0/16] [10.2.0.0/16 10.9.0.0/16]").
			gives(aws.TransitRoutes, sharedTable, "0.0.0.0/0 [tgw-attach-a], 10.2.0.0/16 [tgw-attach-b], 10.9.0.0/16 [tgw-attach-b]"),
	})
}

func attachmentInState(side string) Object {
	return Object{
		"id":                 "tgw-attach-" + side,
		"transit_gateway_id": "tgw-1",
		"vpc_id":             "vpc-" + side,
		"subnet_ids":         []string{"subnet-" + side},
	}
}

func TestAPlanChangesTransitGateways(t *testing.T) {
	const (
		attachment, route = "aws_ec2_transit_gateway_vpc_attachment.a", "aws_ec2_transit_gateway_route.a"
		toB, toA          = "10.2.0.0/16 [tgw-attach-b]", "0.0.0.0/0 [tgw-attach-a]"
	)
	link := Object{"transit_gateway_attachment_id": "tgw-attach-b", "transit_gateway_route_table_id": sharedTable}
	static := Object{
		"transit_gateway_attachment_id": "tgw-attach-a", "transit_gateway_route_table_id": sharedTable,
		"destination_cidr_block": "0.0.0.0/0",
	}
	onNewGateway := attachmentInState("c")
	onNewGateway["transit_gateway_id"] = Ref{"aws_ec2_transit_gateway.a.id"}
	newTable := "aws_ec2_transit_gateway.a" + terraform.TransitTableOf
	expectAfter(t, withFarEnds, map[string]planned{
		"an attachment goes": changing(Deletes(attachment, attachmentInState("b"))).
			gives(aws.TransitAttachments, "tgw-attach-b", "absent").
			gives(aws.TransitRoutes, sharedTable, toA),
		"that of a static route goes": changing(Deletes(attachment, attachmentInState("a"))).
			gives(aws.TransitRoutes, sharedTable, toB+", 0.0.0.0/0 []!"),
		"other subnets": changing(Updates(attachment, attachmentInState("b"), Object{"subnet_ids": []string{"subnet-x"}})).
			gives(aws.TransitVPCAttachments, "tgw-attach-b", "[subnet-x]").
			gives(aws.TransitAttachments, "tgw-attach-b", "table "+sharedTable).
			gives(aws.TransitRoutes, sharedTable, toB+", "+toA),
		"the defaults are declined": changing(Updates(attachment, attachmentInState("b"), Object{
			"transit_gateway_default_route_table_association": false, "transit_gateway_default_route_table_propagation": false,
		})).
			gives(aws.TransitAttachments, "tgw-attach-b", "table ").
			gives(aws.TransitRoutes, sharedTable, toA),
		"a new attachment": changing(Creates(attachment, attachmentInState("c"))).
			gives(aws.TransitAttachments, attachment, "table "+sharedTable).
			gives(aws.TransitRoutes, sharedTable, toB+", "+toA+", 10.3.0.0/16 ["+attachment+"]"),
		"one of an unread VPC": changing(Creates(attachment, attachmentInState("x"))).
			gives(aws.TransitRoutes, sharedTable, toB+", "+toA+"..."),
		"a new gateway": changing(Creates("aws_ec2_transit_gateway.a", Object{}), Creates(attachment, onNewGateway)).
			gives(aws.TransitAttachments, attachment, "table "+newTable).
			gives(aws.TransitRoutes, newTable, "10.3.0.0/16 ["+attachment+"]").
			gives(aws.TransitRoutes, sharedTable, toB+", "+toA),
		"an association goes": changing(Deletes("aws_ec2_transit_gateway_route_table_association.a", link)).
			gives(aws.TransitAttachments, "tgw-attach-b", "table "),
		"a propagation goes": changing(Deletes("aws_ec2_transit_gateway_route_table_propagation.a", link)).
			gives(aws.TransitRoutes, sharedTable, toA),
		"a route goes": changing(Deletes(route, static)).gives(aws.TransitRoutes, sharedTable, toB),
		"a blackhole": changing(
			Updates(route, static, Object{"blackhole": true}),
		).gives(aws.TransitRoutes, sharedTable, toB+", 0.0.0.0/0 []!"),
		"a route from after apply": changing(Updates(route, static, Object{"transit_gateway_attachment_id": Ref{"local.to"}})).
			gives(aws.TransitRoutes, sharedTable, toB+"..."),
	})
}

func TestAPlanChangesListeners(t *testing.T) {
	listener := Object{"load_balancer_arn": edge, "port": 80, "protocol": "TCP"}
	expectAfter(t, withFarEnds, map[string]planned{
		"another port": changing(
			Updates("aws_lb_listener.a", listener, Object{"port": 81}),
		).gives(aws.Listeners, edge, "[{81 TCP}]"),
		"deleted": changing(Deletes("aws_lb_listener.a", listener)).gives(aws.Listeners, edge, "[]"),
		"a port from after apply": changing(Updates("aws_lb_listener.a", listener, Object{"port": Ref{"local.port"}})).
			gives(aws.Listeners, edge, "[]..."),
	})
}

func TestAStateShowsOnlyWhatItManages(t *testing.T) {
	member := func(name string, isWriter bool) Change {
		return Keeps(
			"aws_rds_cluster_instance."+name,
			Object{"identifier": name, "cluster_identifier": "main", "writer": isWriter},
		)
	}
	const attachment = "aws_ec2_transit_gateway_vpc_attachment.a"
	expectAfter(t, func(*Cluster) {}, map[string]planned{
		"databases": changing(
			Keeps("aws_db_instance.a", databaseInState("orders", "sg-orders")),
			Keeps("aws_db_subnet_group.a", Object{"id": "data", "name": "data", "subnet_ids": []string{"subnet-b"}}),
			Keeps(
				"aws_rds_cluster.a",
				Object{"cluster_identifier": "main", "port": 3306},
			),
			member("one", false),
			member("two", true),
		).
			gives(aws.Databases, "orders", "orders.rds:5432 [subnet-b] [sg-orders]").
			gives(aws.Databases, "other", "unknown").
			gives(aws.DatabaseClusters, "main", "3306 two[one]"),
		"no table": changing(
			Keeps("aws_ec2_transit_gateway_route_table.a", Object{"id": sharedTable}),
			Updates(attachment, attachmentInState("b"), Object{"subnet_ids": []string{"subnet-x"}}),
		).
			gives(aws.TransitRoutes, sharedTable, "unknown").
			gives(aws.TransitAttachments, "tgw-attach-b", "unknown"),
	})
}
