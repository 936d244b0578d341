package network

import (
	"fmt"
	"slices"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

type scenario = testcheck.Scenario

// Each check's own test file adds its scenarios.
var scenarios = map[*check.Check][]scenario{}

type change = func(*Cluster)

const controlPlane = "eks-cluster-sg-prod"

var (
	fromNodes        = Permit("-1", 0, 0, "nodes")
	fromControlPlane = Permit("-1", 0, 0, controlPlane)
)

func wired(changes ...change) func() *Cluster {
	return With(With(OnEKS("v2.13.0"), Wire), changes...)
}

func admit(group string, rules ...ec2.IpPermission) change {
	return func(c *Cluster) { c.SetRules(group, rules...) }
}

func outboundACL(entries ...ec2.NetworkAclEntry) change {
	return func(c *Cluster) { c.SetACL(nil, entries) }
}

func vpcCNI(version string, env ...string) change {
	return func(c *Cluster) { c.SetCNI("aws-node", "public.ecr.aws/eks/amazon-k8s-cni:"+version, env...) }
}

// calico moves the pods to an overlay whose encapsulation is IPIP or VXLAN.
func calico(encapsulation, pool string) change {
	return func(c *Cluster) {
		c.SetCNI("calico-node", "quay.io/calico/node:v3.29.1", "CALICO_IPV4POOL_"+encapsulation, "Always", "CALICO_IPV4POOL_CIDR",
			pool)
		for i, pod := range c.Pods {
			pod.Status.PodIP = fmt.Sprint("192.168.0.", i+1)
		}
	}
}

var overlay = calico("IPIP", "192.168.0.0/16")

func privateTable(c *Cluster) *ec2.RouteTable {
	return c.RouteTables[slices.IndexFunc(c.RouteTables, func(t *ec2.RouteTable) bool { return *t.RouteTableId == ID("rtb", "private") })]
}

func noDefaultRoute(c *Cluster) { privateTable(c).Routes = privateTable(c).Routes[:1] }

func vpcEndpoints(services ...string) change {
	return func(c *Cluster) { c.SetVPCEndpoints(services...) }
}

var allEndpoints = vpcEndpoints("ec2", "ecr.api", "ecr.dkr", "s3", "elasticloadbalancing")

// Scenarios hands them to the suite, which lies outside the package since it imports every topic.
var Scenarios = scenarios
