package loadbalancer

import (
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func routedThrough(route ec2.Route) func(*Cluster) {
	return func(c *Cluster) {
		c.AddRouteTable("other", &route)
		c.Route("public-c", "other")
	}
}

var publicInPrivateSubnetScenarios = []scenario{
	{
		name: "the role tag is on a subnet behind a NAT gateway",
		build: with(eks("v2.13.4"), albIn(public, "public-a", "public-b", "private-c"), func(c *Cluster) {
			Untag(&c.Subnet("public-c").Tags, PublicRole)
			Tag(&c.Subnet("private-c").Tags, PublicRole, "1")
			c.AddNLB("api", public, "ip", "public-a", "public-b", "private-c")
		}),
		want: check.Failed,
		says: []string{`["ingress/shop/web","service/shop/api"]`, ID("nat", "prod"), "does not look at routes", "in two steps"},
	},
	{
		name:  "a named subnet falls to the main table",
		build: with(eks("v2.13.4"), proposedALB(public, "subnets", "public-a, public-b, public-c"), func(c *Cluster) { c.Route("public-c", "main") }),
		want:  check.Failed,
		says:  []string{"main table", "no default route", `"change":"introduced"`},
	},
	{
		name:  "the cloud controller takes a dead gateway for public",
		build: with(kops("v1.32.1"), proposedService(), routedThrough(ec2.Route{GatewayId: new("igw-0dead"), State: ec2.RouteStateBlackhole})),
		want:  check.Failed,
		says:  []string{"blackhole"},
	},
	{name: "public subnets", build: with(eks("v2.13.4"), albIn(public, Public...)), want: check.Passed},
	{
		name: "the main table leads to the gateway",
		build: with(eks("v2.13.4"), albIn(public, Public...), func(c *Cluster) {
			c.Route("public-c", "main")
			c.RouteTables[0].Routes = c.RouteTables[1].Routes
		}),
		want: check.Passed,
	},
	{name: "an internal load balancer", build: with(eks("v2.13.4"), albIn(internal, Private...)), want: check.NotApplicable},
	{
		name:  "a firewall endpoint",
		build: with(eks("v2.13.4"), albIn(public, Public...), routedThrough(ec2.Route{GatewayId: new("vpce-0f1")})),
		want:  check.Undecided,
		says:  []string{"vpce-0f1"},
	},
	{name: "a transit gateway", build: with(eks("v2.13.4"), albIn(public, Public...), routedThrough(ec2.Route{TransitGatewayId: new("tgw-0f1")})), want: check.Undecided},
	{name: "route tables not read", build: with(eks("v2.13.4"), albIn(public, Public...), without("aws/route-tables.json")), want: check.Undecided},
}
