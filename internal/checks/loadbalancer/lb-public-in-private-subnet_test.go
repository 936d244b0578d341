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

func init() { scenarios[publicInPrivateSubnet] = publicInPrivateSubnetScenarios }

var publicInPrivateSubnetScenarios = []scenario{
	{
		Name: "the role tag is on a subnet behind a NAT gateway",
		Build: With(OnEKS("v2.13.4"), albIn(public, "public-a", "public-b", "private-c"), func(c *Cluster) {
			Untag(&c.Subnet("public-c").Tags, PublicRole)
			Tag(&c.Subnet("private-c").Tags, PublicRole, "1")
			c.AddNLB("api", public, "ip", "public-a", "public-b", "private-c")
		}),
		Want: check.Failed,
		Says: []string{`["ingress/shop/web","service/shop/api"]`, ID("nat", "prod"), "does not look at routes", "in two steps"},
	},
	{
		Name: "a named subnet falls to the main table",
		Build: With(OnEKS("v2.13.4"), proposedALB(public, "subnets", "public-a, public-b, public-c"), func(c *Cluster) {
			c.Route("public-c", "main")
		}),
		Want: check.Failed,
		Says: []string{"main table", "no default route", `"change":"introduced"`},
	},
	{
		Name: "the cloud controller takes a dead gateway for public",
		Build: With(OnKops("v1.32.1"), proposedService(),
			routedThrough(ec2.Route{GatewayId: new("igw-0dead"), State: ec2.RouteStateBlackhole})),
		Want: check.Failed,
		Says: []string{"blackhole"},
	},
	{Name: "public subnets", Build: With(OnEKS("v2.13.4"), albIn(public, Public...)), Want: check.Passed},
	{
		Name: "the main table leads to the gateway",
		Build: With(OnEKS("v2.13.4"), albIn(public, Public...), func(c *Cluster) {
			c.Route("public-c", "main")
			c.RouteTables[0].Routes = c.RouteTables[1].Routes
		}),
		Want: check.Passed,
	},
	{Name: "an internal load balancer", Build: With(OnEKS("v2.13.4"), albIn(internal, Private...)), Want: check.NotApplicable},
	{
		Name:  "a firewall endpoint",
		Build: With(OnEKS("v2.13.4"), albIn(public, Public...), routedThrough(ec2.Route{GatewayId: new("vpce-0f1")})),
		Want:  check.Undecided,
		Says:  []string{"vpce-0f1"},
	},
	{
		Name:  "a transit gateway",
		Build: With(OnEKS("v2.13.4"), albIn(public, Public...), routedThrough(ec2.Route{TransitGatewayId: new("tgw-0f1")})),
		Want:  check.Undecided,
	},
	{
		Name:  "route tables not read",
		Build: With(OnEKS("v2.13.4"), albIn(public, Public...), Without("aws/route-tables.json")),
		Want:  check.Undecided,
	},
}
