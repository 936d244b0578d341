package network

import (
	"fmt"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func defaultRoute(route ec2.Route) change {
	route.DestinationCidrBlock = new("0.0.0.0/0")
	return func(c *Cluster) { privateTable(c).Routes[1] = route }
}

func irsa(c *Cluster) {
	c.Pods[0].Spec.Containers[0].Env = []corev1.EnvVar{{Name: "AWS_WEB_IDENTITY_TOKEN_FILE", Value: "/var/run/secrets/token"}}
}

var toInternet = defaultRoute(ec2.Route{GatewayId: new(ID("igw", "prod"))})

func init() { scenarios[noEgress] = egressScenarios }

var egressScenarios = []scenario{
	{
		Name:  "the NAT gateway was deleted",
		Build: wired(defaultRoute(ec2.Route{NatGatewayId: new(ID("nat", "old")), State: ec2.RouteStateBlackhole})),
		Want:  check.Failed,
		Says:  []string{"which is gone", "replace-route", "--nat-gateway-id " + ID("nat", "prod")},
	},
	{
		Name:    "the NAT gateway is in a private subnet",
		Build:   wired(func(c *Cluster) { c.Route("public-a", "main") }),
		Want:    check.Failed,
		Says:    []string{"own subnet has no route"},
		SaysNot: []string{"replace-route"},
	},
	{
		Name:  "no public address",
		Build: wired(toInternet),
		Want:  check.Failed,
		Says:  []string{"only instances with a public address"},
	},
	{
		Name:  "no endpoint for S3",
		Build: wired(noDefaultRoute, vpcEndpoints("ec2", "ecr.api", "ecr.dkr", "elasticloadbalancing")),
		Want:  check.Failed,
		Says:  []string{"create-vpc-endpoint", "com.amazonaws.us-east-1.s3"},
	},
	{
		Name: "the endpoint for S3 is in another table",
		Build: wired(noDefaultRoute, func(c *Cluster) {
			c.SetVPCEndpoints("s3", "ec2", "ecr.api", "ecr.dkr", "elasticloadbalancing")[0]["RouteTableIds"] = []string{
				ID("rtb", "main"),
			}
		}),
		Want: check.Failed,
		Says: []string{"modify-vpc-endpoint", "--add-route-table-ids " + ID("rtb", "private")},
	},
	{
		Name:  "IRSA without STS",
		Build: wired(noDefaultRoute, allEndpoints, irsa),
		Want:  check.Failed,
		Says:  []string{"VPC endpoint for sts"},
	},
	{
		Name:  "an endpoint refuses, with NAT",
		Build: wired(irsa, vpcEndpoints("sts"), admit("endpoints")),
		Want:  check.Failed,
		Says:  []string{"--group-id " + ID("sg", "endpoints")},
	},
	{Name: "a NAT gateway", Build: wired(), Want: check.Passed},
	{Name: "all endpoints", Build: wired(noDefaultRoute, allEndpoints), Want: check.Passed},
	{
		Name: "public addresses",
		Build: wired(toInternet, func(c *Cluster) {
			for i, instance := range c.Instances {
				instance.PublicIpAddress = new(fmt.Sprint("198.51.100.", i+1))
			}
		}),
		Want: check.Passed,
	},
	{
		Name:  "an endpoint that the cluster does not call",
		Build: wired(vpcEndpoints("rds"), admit("endpoints")),
		Want:  check.Passed,
	},
	{
		Name:  "an interface for S3 beside the gateway",
		Build: wired(vpcEndpoints("s3", "s3 interface"), admit("endpoints")),
		Want:  check.Passed,
	},
	{
		Name: "only the control plane's subnet is cut off",
		Build: wired(func(c *Cluster) {
			c.Route("public-c", "main")
			c.VPCConfig()["subnetIds"] = []string{ID("subnet", "public-c")}
		}),
		Want: check.Passed,
	},
	{
		Name:  "a transit gateway",
		Build: wired(defaultRoute(ec2.Route{TransitGatewayId: new(ID("tgw", "hub"))})),
		Want:  check.Undecided,
	},
	{
		Name:  "who calls STS was not read",
		Build: wired(irsa, vpcEndpoints("sts"), admit("endpoints"), Without("k8s/pods.json")),
		Want:  check.Undecided,
	},
}
