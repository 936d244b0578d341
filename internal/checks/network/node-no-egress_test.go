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

func cutOffZoneC(c *Cluster) { c.Route("private-c", "main") }

// letOut gives the nodes' group these outbound rules, and one for the VPC.
func letOut(rules ...ec2.IpPermission) change {
	return func(c *Cluster) { c.Groups[0].IpPermissionsEgress = append(rules, Permit("-1", 0, 0, "10.0.0.0/16")) }
}

func allowVPC() ec2.NetworkAclEntry {
	entry := ACLEntry(100, "allow", "-1", 0, 0)
	entry.CidrBlock = new("10.0.0.0/16")
	return entry
}

// admitToPublicSubnets gives the ACL of the NAT gateway's subnet these inbound entries.
func admitToPublicSubnets(entries ...ec2.NetworkAclEntry) change {
	return func(c *Cluster) {
		c.SetACL(entries, nil)
		acls := c.Extra["aws/network-acls.json"].(Object)["NetworkAcls"].([]*ec2.NetworkAcl)
		acls[0].Entries, acls[1].Entries = acls[1].Entries, acls[0].Entries
	}
}

func bottlerocketIn(serviceRange string) change {
	return func(c *Cluster) {
		c.Described()["kubernetesNetworkConfig"] = Object{"serviceIpv4Cidr": serviceRange}
		SelfManaged(Bottlerocket, "[settings.kubernetes]\ncluster-name = \"prod\"\napi-server = \""+Endpoint+
			"\"\ncluster-certificate = \""+EncodedCA("prod")+"\"\n")(c)
		for _, group := range c.Extra["aws/groups.json"].(Object)["AutoScalingGroups"].([]Object) {
			group["VPCZoneIdentifier"] = ID("subnet", "private-a")
		}
		template := c.Extra["aws/template.json"].(Object)["LaunchTemplateVersions"].([]Object)[0]
		template["LaunchTemplateData"].(Object)["SecurityGroupIds"] = []string{ID("sg", "nodes")}
	}
}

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
	{Name: "Fargate behind a NAT gateway", Build: wired(OnFargate), Want: check.Passed},
	{
		Name:  "Fargate without a way out",
		Build: wired(OnFargate, cutOffZoneC),
		Want:  check.Failed,
		Says:  []string{"node/worker-c"},
	},
	{
		Name:  "Fargate, whose interfaces were not read",
		Build: wired(OnFargate, cutOffZoneC, Without("aws/interfaces.json")),
		Want:  check.Undecided,
	},
	{Name: "Auto Mode behind a NAT gateway", Build: wired(OnAutoMode), Want: check.Passed},
	{
		Name:  "Auto Mode without a way out, and Ready all the same",
		Build: wired(OnAutoMode, cutOffZoneC),
		Want:  check.Failed,
		Says:  []string{"node/worker-c", "the input contradicts itself", "Leave them in place"},
	},
	{
		Name:  "Auto Mode, whose instances were left out of the list",
		Build: wired(OnAutoMode, cutOffZoneC, func(c *Cluster) { c.Instances = c.Instances[:2] }),
		Want:  check.Undecided,
		Says:  []string{"--include-managed-resources"},
	},
	{
		Name:    "the group lets out only the VPC",
		Build:   wired(letOut()),
		Want:    check.Failed,
		Says:    []string{"In the outbound rules of " + ID("sg", "nodes") + ", allow TCP 443 to"},
		SaysNot: []string{"0.0.0.0/0"},
	},
	{
		Name:    "the nodes' ACL lets out only the VPC",
		Build:   wired(outboundACL(allowVPC())),
		Want:    check.Failed,
		Says:    []string{"In the outbound rules of " + ID("acl", "private"), "allow TCP 443 to"},
		SaysNot: []string{"0.0.0.0/0"},
	},
	{
		Name:    "the NAT gateway's ACL lets no reply in",
		Build:   wired(admitToPublicSubnets(ACLEntry(100, "allow", "6", 443, 443))),
		Want:    check.Failed,
		Says:    []string{"In the inbound rules of " + ID("acl", "public"), "allow replies on ports 1024-65535 from"},
		SaysNot: []string{"0.0.0.0/0"},
	},
	{
		Name:  "the NAT gateway's ACL lets only replies in",
		Build: wired(admitToPublicSubnets(ACLEntry(100, "allow", "6", 1024, 65535))),
		Want:  check.Failed,
		Says:  []string{ID("acl", "public") + " --ingress", "--cidr-block 10.0.0.0/16 --port-range From=443,To=443"},
	},
	{
		Name:  "the NAT gateway's ACL lets requests and replies in",
		Build: wired(admitToPublicSubnets(ACLEntry(100, "allow", "6", 443, 443), ACLEntry(110, "allow", "6", 1024, 65535))),
		Want:  check.Passed,
	},
	{Name: "the group lets out HTTPS", Build: wired(letOut(Permit("tcp", 443, 443, "0.0.0.0/0"))), Want: check.Passed},
	{
		Name:  "the group lets out some ranges",
		Build: wired(letOut(Permit("tcp", 443, 443, "52.94.0.0/16"))),
		Want:  check.Undecided,
	},
	{
		Name:  "Bottlerocket has to ask EKS for a custom range",
		Build: wired(noDefaultRoute, allEndpoints, bottlerocketIn("10.109.16.0/20")),
		Want:  check.Failed,
		Says:  []string{"VPC endpoint for eks"},
	},
	{
		Name:  "Bottlerocket guesses right",
		Build: wired(noDefaultRoute, allEndpoints, bottlerocketIn("172.20.0.0/16")),
		Want:  check.Passed,
	},
}
