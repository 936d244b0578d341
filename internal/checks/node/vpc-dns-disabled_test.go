package node

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func hostnamesOff(c *Cluster) { c.NoDNSHostnames = true }
func supportOff(c *Cluster)   { c.NoDNSSupport = true }

func nodeNamed(name string) func(*Cluster) { return func(c *Cluster) { c.AddNode(name, "a") } }

func kopsSpec(version string) func(*Cluster) {
	return func(c *Cluster) { c.AddKopsSpec("  kubernetesVersion: " + version + "\n") }
}

func init() { scenarios[vpcDNSDisabled] = vpcDNSScenarios }

var vpcDNSScenarios = []scenario{
	{
		Name:    "EKS without host names",
		Build:   With(OnEKS(""), hostnamesOff),
		Want:    check.Failed,
		Says:    []string{"modify-vpc-attribute --vpc-id " + ID("vpc", "prod") + " --enable-dns-hostnames"},
		SaysNot: []string{"--enable-dns-support"},
	},
	{
		Name:  "support is turned on first",
		Build: With(OnEKS(""), hostnamesOff, supportOff),
		Want:  check.Failed,
		Says:  []string{`--enable-dns-support --region us-east-1\n  aws ec2 modify-vpc-attribute`},
	},
	{
		Name:  "a node goes by its private DNS name",
		Build: With(OnKops("v1.32.1"), hostnamesOff, nodeNamed("ip-10-0-1-7.eu-west-1.compute.internal")),
		Want:  check.Failed,
		Says:  []string{"ip-10-0-1-7"},
	},
	{
		Name:  "an old kops cluster that never came up",
		Build: With(OnKops("v1.18.6"), hostnamesOff, kopsSpec("1.18.6"), Without("k8s/*")),
		Want:  check.Failed,
		Says:  []string{"1.18.6"},
	},
	{Name: "both are on", Build: OnEKS(""), Want: check.Passed},
	{
		Name:  "nodes go by instance ID",
		Build: With(OnKops("v1.32.1"), hostnamesOff, nodeNamed("i-0123456789abcdef0")),
		Want:  check.Passed,
	},
	{
		Name:  "nodes have a domain of their own",
		Build: With(OnKops("v1.32.1"), hostnamesOff, nodeNamed("ip-10-0-1-7.example.com")),
		Want:  check.Passed,
	},
	{
		Name: "another VPC has them off",
		Build: With(OnEKS(""), func(c *Cluster) {
			c.Extra["aws/other.json"] = Object{"VpcId": ID("vpc", "other"), "EnableDnsSupport": Object{"Value": false}}
		}),
		Want: check.Passed,
	},
	{
		Name:  "one attribute was not read",
		Build: With(OnEKS(""), Without("aws/dns-hostnames.json")),
		Want:  check.Undecided,
		Says:  []string{"describe-vpc-attribute"},
	},
	{
		Name:  "a recent kops cluster without Nodes",
		Build: With(OnKops("v1.32.1"), hostnamesOff, kopsSpec("1.32.1"), Without("k8s/*")),
		Want:  check.Undecided,
	},
}
