package awsapi

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var pathKinds = []snapshot.Kind{
	aws.VPCs, aws.Subnets, aws.RouteTables, aws.Interfaces, aws.Instances, aws.PrefixLists, aws.Balancers, aws.Listeners,
	aws.Databases, aws.DatabaseClusters, aws.DatabaseProxies,
	aws.Peerings, aws.TransitGateways, aws.TransitAttachments, aws.TransitVPCAttachments, aws.TransitRoutes,
}

const ownAccount = "111122223333"

func filtered(form url.Values, name string) (values []string) {
	for i := 1; form.Get("Filter.1.Name") == name && form.Has(fmt.Sprint("Filter.1.Value.", i)); i++ {
		values = append(values, form.Get(fmt.Sprint("Filter.1.Value.", i)))
	}
	return values
}

// item takes names and texts in turn.
func item(pairs ...string) string {
	var fields []string
	for pair := range slices.Chunk(pairs, 2) {
		fields = append(fields, element(pair[0], pair[1]))
	}
	return element("item", fields...)
}

func ec2List(set string, items ...string) api {
	return func(url.Values) (int, string) { return ec2Reply(element(set, items...)) }
}

// perVPC answers with one item for each VPC that is asked for.
func perVPC(set string, of func(vpc string) string) api {
	return func(form url.Values) (int, string) {
		return ec2Reply(element(set, xslices.Map(filtered(form, "vpc-id"), of)...))
	}
}

func hostOf(database string) string { return database + ".abc.eu-west-1.rds.amazonaws.com" }

// withNeighbours gives the cluster's VPC the routes, and puts each database db-N into a VPC of its own, on a page of its own.
func withNeighbours(databases int, routes ...string) *account {
	a := newAccount()
	a.apis["DescribeVpcs"] = perVPC("vpcSet", func(vpc string) string { return item("vpcId", vpc, "cidrBlock", "10.1.0.0/16") })
	a.apis["DescribeSubnets"] = perVPC("subnetSet", func(vpc string) string { return item("subnetId", "of-"+vpc, "vpcId", vpc) })
	a.apis["DescribeRouteTables"] = perVPC("routeTableSet", func(vpc string) string {
		return item("routeTableId", "of-"+vpc, "vpcId", vpc, "routeSet", strings.Join(routes, ""))
	})
	a.apis["DescribeNetworkInterfaces"] = ec2List("networkInterfaceSet")
	a.apis["DescribeDBClusters"] = func(form url.Values) (int, string) { return queryReply(form, "") }
	a.apis["DescribeDBProxies"] = a.apis["DescribeDBClusters"]
	a.apis["DescribeDBInstances"] = func(form url.Values) (int, string) {
		if form.Get("Marker") == "" {
			return queryReply(form, element("Marker", "second"))
		}
		return queryReply(form, element("DBInstances", xslices.Map(numbered("db-", databases), func(name string) string {
			return element(
				"DBInstance",
				element("DBInstanceIdentifier", name),
				element("Endpoint", element("Address", hostOf(name))),
				element("DBSubnetGroup", element("VpcId", "vpc-"+name)),
			)
		})...))
	}
	return a
}

func expectVPCs(t *testing.T, s *snapshot.Snapshot, want ...string) {
	t.Helper()
	got := xslices.Filter(aws.VPCs.Keys(s), func(vpc string) bool { return aws.Subnets.In(s, vpc).IsKnown() })
	if !slices.Equal(got, want) || aws.Subnets.All(s).IsKnown() {
		t.Errorf("the subnets of %v are known, want those of %v", got, want)
	}
}

func TestWithoutFarEndsOnlyTheClustersVPCIsRead(t *testing.T) {
	a := withNeighbours(3)
	a.ends = []string{"example.com", "10.1.2.3", "i-1", "169.254.170.23", ""}
	_, s := a.read(t, Target{}, pathKinds...)
	expectVPCs(t, s, "vpc-1")
	a.expectCalls(t, map[string]int{"DescribeDBInstances": 0, "DescribeNetworkInterfaces": 1, "DescribeSubnets": 1})
}

func TestRequestsDoNotGrowWithDatabasesAndTheirVPCs(t *testing.T) {
	var counts []int
	for _, count := range []int{2, 60} {
		a := withNeighbours(count + 1)
		named := numbered("db-", count+1)[:count]
		a.ends = xslices.Map(named, func(name string) string { return strings.ToUpper(hostOf(name)) })
		_, s := a.read(t, Target{}, pathKinds...)
		expectVPCs(
			t,
			s,
			xslices.SortedSet(append(xslices.Map(named, func(name string) string { return "vpc-" + name }), "vpc-1"))...)
		if counts = append(counts, a.requests()); !s.VPC.Is("vpc-1") || len(aws.Databases.All(s).Or(nil)) != count+1 {
			t.Errorf("got %d databases, and the cluster in %v", len(aws.Databases.Seen(s)), s.VPC)
		}
	}
	if counts[0] != counts[1] {
		t.Errorf("got %v requests", counts)
	}
}

func TestASnapshotGetsTheDatabasesAndNotTheirVPCs(t *testing.T) {
	a := withNeighbours(2)
	a.ends = []string{LaterEnds}
	_, s := a.read(t, Target{}, pathKinds...)
	if expectVPCs(t, s, "vpc-1"); len(aws.Databases.All(s).Or(nil)) != 2 {
		t.Errorf("got %v", aws.Databases.Keys(s))
	}
}

func TestADeniedFarEndLeavesTheClustersListsAlone(t *testing.T) {
	a := withNeighbours(1)
	a.ends = xslices.Map(numbered("db-", 1), hostOf)
	subnets := a.apis["DescribeSubnets"]
	a.apis["DescribeDBProxies"] = denied
	a.apis["DescribeSubnets"] = func(form url.Values) (int, string) {
		if slices.Contains(filtered(form, "vpc-id"), "vpc-1") {
			return subnets(form)
		}
		return denied(form)
	}
	result, s := a.read(t, Target{}, pathKinds...)
	expectVPCs(t, s, "vpc-1")
	gap := aws.DatabaseProxies.Incomplete(s)
	if isFatal(result) || aws.Subnets.Unlisted(s) != nil || gap == nil || !strings.Contains(gap.Get, "rds:DescribeDBProxies") {
		t.Errorf("got %+v, and for subnets %+v", gap, aws.Subnets.Unlisted(s))
	}
}

func TestAPeeringLeadsOnlyToVPCsOfTheAccountAndRegion(t *testing.T) {
	a := withNeighbours(0, item("vpcPeeringConnectionId", "pcx-1", "destinationPrefixListId", "pl-1"))
	side := func(vpc, owner, region, cidr string) string {
		return element("vpcId", vpc) + element("ownerId", owner) + element("region", region) + element("cidrBlock", cidr)
	}
	with := func(vpc, owner, region, cidr string) string {
		return item(
			"vpcPeeringConnectionId",
			"pcx-"+vpc,
			"accepterVpcInfo",
			side("vpc-1", ownAccount, "eu-west-1", "10.1.0.0/16"),
			"requesterVpcInfo",
			side(vpc, owner, region, cidr),
		)
	}
	a.apis["DescribeVpcPeeringConnections"] = ec2List(
		"vpcPeeringConnectionSet",
		with("vpc-near", ownAccount, "eu-west-1", "10.2.0.0/16"),
		with("vpc-unasked", ownAccount, "eu-west-1", "10.5.0.0/16"),
		with(
			"vpc-abroad",
			ownAccount,
			"us-east-1",
			"10.3.0.0/16",
		),
		with("vpc-foreign", "999999999999", "eu-west-1", "10.4.0.0/16"),
	)
	a.apis["GetManagedPrefixListEntries"] = ec2List("entrySet", item("cidr", "10.0.0.0/8"))
	a.ends = []string{"10.2.0.9", "10.3.0.9", "10.4.0.9"}
	_, s := a.read(t, Target{}, pathKinds...)
	expectVPCs(t, s, "vpc-1", "vpc-near")
	a.expectCalls(t, map[string]int{"DescribeVpcPeeringConnections": 1, "GetManagedPrefixListEntries": 1})
}

func TestATransitGatewaysTablesAreReadForBothSides(t *testing.T) {
	a := withNeighbours(0, item("transitGatewayId", "tgw-1"))
	attachment := func(vpc string) string {
		return item(
			"transitGatewayAttachmentId",
			"to-"+vpc,
			"transitGatewayId",
			"tgw-1",
			"resourceType",
			"vpc",
			"resourceId",
			vpc,
			"resourceOwnerId",
			ownAccount,
			"association",
			element("transitGatewayRouteTableId", "from-"+vpc),
		)
	}
	a.apis["DescribeTransitGateways"] = ec2List("transitGatewaySet", item("transitGatewayId", "tgw-1", "ownerId", ownAccount))
	a.apis["DescribeTransitGatewayVpcAttachments"] = ec2List("transitGatewayVpcAttachments")
	a.apis["DescribeTransitGatewayAttachments"] = ec2List("transitGatewayAttachments",
		attachment("vpc-1"), attachment("vpc-2"), attachment("vpc-3"))
	a.apis["SearchTransitGatewayRoutes"] = func(form url.Values) (int, string) {
		if form.Get("NextToken") == "" {
			return ec2Reply(element("nextToken", "second") + element("additionalRoutesAvailable", "true"))
		}
		return ec2Reply(element("routeSet", item("destinationCidrBlock", "10.2.0.0/16",
			"transitGatewayAttachments", item("transitGatewayAttachmentId", "to-vpc-2"))))
	}
	a.ends = []string{"10.2.0.9"}
	_, s := a.read(t, Target{}, pathKinds...)
	expectVPCs(t, s, "vpc-1", "vpc-2")
	got := aws.TransitRoutes.Keys(s)
	if !slices.Equal(got, []string{"from-vpc-1", "from-vpc-2"}) || aws.TransitRoutes.Seen(s)[0].Partial {
		t.Errorf("got %v", got)
	}
}

func TestAServiceIsFoundByItsInterfaces(t *testing.T) {
	for host, description := range map[string]string{
		"master.carts.abc123.euw1.cache.amazonaws.com":         "ElastiCache carts-0001-002",
		"carts-ro.abc123.ng.0001.euw1.cache.amazonaws.com":     "ElastiCache+carts-001",
		"vpc-my-search-abc123.eu-west-1.es.amazonaws.com":      "ES my-search",
		"b-1.myevents.abc123.c2.kafka.eu-west-1.amazonaws.com": aws.KafkaInterface + "arn:aws:kafka:eu-west-1:1:cluster/My-Events/a-4.",
		"fs-0123456789abcdef0":                                 "EFS mount target for fs-0123456789abcdef0 (fsmt-1)",
		"eu-west-1a.fs-01234567.efs.eu-west-1.amazonaws.com":   "EFS mount target for fs-01234567 (fsmt-1)",
	} {
		a := withNeighbours(0)
		a.ends = []string{host}
		a.apis["DescribeNetworkInterfaces"] = func(form url.Values) (int, string) {
			if filtered(form, "description") == nil {
				return ec2Reply("")
			}
			return ec2Reply(
				element("networkInterfaceSet", item("networkInterfaceId", "eni-1", "vpcId", "vpc-2", "description", description),
					item("networkInterfaceId", "eni-2", "vpcId", "vpc-3", "description", "ElastiCache carts-eu-001")),
			)
		}
		t.Run(host, func(t *testing.T) {
			_, s := a.read(t, Target{}, pathKinds...)
			expectVPCs(t, s, "vpc-1", "vpc-2")
		})
	}
}

func TestListenersAreReadOnlyForFarEnds(t *testing.T) {
	a := withNeighbours(0)
	balancer := func(name, vpc string) string {
		return element("member", element("LoadBalancerArn", name), element("VpcId", vpc),
			element("DNSName", name+".elb.eu-west-1.amazonaws.com"))
	}
	a.apis["DescribeLoadBalancers"] = func(form url.Values) (int, string) {
		return queryReply(
			form,
			element("LoadBalancers", balancer("own", "vpc-1"), balancer("far", "vpc-2"), balancer("other", "vpc-3")),
		)
	}
	a.apis["DescribeListeners"] = func(form url.Values) (int, string) { return queryReply(form, "") }
	a.ends = []string{"far.elb.eu-west-1.amazonaws.com"}
	_, s := a.read(t, Target{}, pathKinds...)
	expectVPCs(t, s, "vpc-1", "vpc-2")
	if got := fmt.Sprint(aws.Balancers.Keys(s), aws.Listeners.Keys(s)); got != "[far own] [far]" {
		t.Errorf("got %s", got)
	}
}

func TestAnAccountWithoutAClusterIsReadForItsEnds(t *testing.T) {
	target := Target{Region: "eu-west-1", Kubernetes: func(...snapshot.Kind) snapshot.Reads { return nil }}
	for end, want := range map[string][]string{"i-1": {"vpc-1"}, LaterEnds: nil} {
		a := withNeighbours(1)
		a.apis["/clusters"], a.ends = fixed(`{"clusters": []}`), []string{end}
		result, s := a.read(t, target, pathKinds...)
		if expectVPCs(t, s, want...); (result.Reads[0].Status == snapshot.StatusSkipped) != (want == nil) {
			t.Errorf("%s: got %+v", end, result.Reads[0])
		}
	}
}
