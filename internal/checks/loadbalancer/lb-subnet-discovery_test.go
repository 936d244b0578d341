package loadbalancer

import (
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func pendingNLB(scheme string, more ...string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddService("web", append([]string{"type", "external", "nlb-target-type", "ip", "scheme", scheme}, more...)...)
	}
}

func proposedALB(scheme string, more ...string) func(*Cluster) {
	return func(c *Cluster) {
		ingress, _ := c.AddIngress("web", append([]string{"scheme", scheme, "target-type", "ip"}, more...)...)
		c.Propose(ingress)
	}
}

func proposedService(annotations ...string) func(*Cluster) {
	return func(c *Cluster) { c.Propose(c.AddService("web", annotations...)) }
}

func noInternalRole(c *Cluster) { c.RetagSubnets(InternalRole) }

func classParams(spec Object) func(*Cluster) {
	return func(c *Cluster) {
		c.Classes[0].Spec.Parameters = &networkingv1.IngressClassParametersReference{Kind: "IngressClassParams", Name: "alb"}
		c.Extra["k8s/params.json"] = Object{
			"apiVersion": "elbv2.k8s.aws/v1beta1",
			"kind":       "IngressClassParams",
			"metadata":   Object{"name": "alb", "uid": "1"},
			"spec":       spec,
		}
	}
}

const discoveryLog = `{"level":"error","ts":"2026-03-05T08:00:00Z","msg":"Reconciler error","controller":"service","namespace":"shop","name":"web",` +
	`"error":"unable to resolve at least one subnet (0 match VPC and tags: [kubernetes.io/role/internal-elb])"}` + "\n"

func init() { scenarios[subnetDiscovery] = subnetDiscoveryScenarios }

var subnetDiscoveryScenarios = []scenario{
	{
		Name:  "no role tags before the fall-back of 2.13",
		Build: With(OnEKS("v2.12.1"), noInternalRole, pendingNLB(internal)),
		Want:  check.Failed,
		Says:  []string{"unable to resolve at least one subnet", "lacks the tag " + InternalRole, "unfiltered", "create-tags"},
	},
	{
		Name:  "2.13 falls back on route tables",
		Build: With(OnEKS("v2.13.0"), noInternalRole, pendingNLB(internal)),
		Want:  check.Passed,
	},
	{
		Name: "the fall-back is gated off",
		Build: With(OnEKS("v2.13.0", "--feature-gates=SubnetDiscoveryByReachability=false"), noInternalRole,
			pendingNLB(internal)),
		Want: check.Failed,
	},
	{Name: "the cloud controller has its defaults", Build: With(OnKops("v1.32.1"), proposedService()), Want: check.Passed},
	{
		Name:  "a cloud config may name another cluster",
		Build: With(OnKops("v1.32.1"), withCloudConfig, proposedService()),
		Want:  check.Undecided,
		Says:  []string{"--cloud-config"},
	},
	{
		Name: "a load balancer's tag shows the name in the cloud config",
		Build: With(OnKops("v1.32.1"), withCloudConfig, proposedService(), func(c *Cluster) {
			c.AddClassic(c.AddService("older"), public, Public...)
		}),
		Want: check.Passed,
	},
	{
		Name: "so does the tag on a load balancer's security group",
		Build: With(OnKops("v1.32.1"), withCloudConfig, proposedService(), func(c *Cluster) {
			c.AddGroup("k8s-elb-a0123456789abcdef0123456789abcde", c.Key(), "owned")
		}),
		Want: check.Passed,
	},
	{
		Name: "one good tag ends the fall-back",
		Build: With(OnEKS("v3.7.1"), proposedALB(internal), func(c *Cluster) {
			Tag(&c.Subnet("private-b").Tags, InternalRole, "true")
			Tag(&c.Subnet("private-c").Tags, InternalRole, "true")
		}),
		Want: check.Failed,
		Says: []string{"1 < 2", "only 1 or empty counts", `"change":"introduced"`},
	},
	{
		Name: "a zone's subnet is another cluster's",
		Build: With(OnEKS("v2.13.4"), proposedALB(public), func(c *Cluster) {
			Tag(&c.Subnet("public-c").Tags, "kubernetes.io/cluster/staging", "owned")
		}),
		Want: check.Failed,
		Says: []string{"no subnet in us-east-1c", "tagged for staging", "Key=kubernetes.io/cluster/prod,Value=shared"},
	},
	{
		Name: "the cluster tag check is gated off",
		Build: With(OnEKS("v2.13.4", "--feature-gates", "SubnetsClusterTagCheck=false"), proposedALB(public), func(c *Cluster) {
			Tag(&c.Subnet("public-c").Tags, "kubernetes.io/cluster/staging", "owned")
		}),
		Want: check.Passed,
	},
	{
		Name: "too few free addresses",
		Build: With(OnEKS("v2.13.4"), pendingNLB(internal), func(c *Cluster) {
			c.Subnet("private-b").AvailableIpAddressCount = new(int32(7))
		}),
		Want: check.Failed,
		Says: []string{"has 7 free addresses"},
	},
	{
		Name: "through 2.12 an NLB with its own addresses needs no free ones",
		Build: With(OnEKS("v2.12.0"), pendingNLB(internal, "private-ipv4-addresses", "10.0.1.5,10.0.3.5,10.0.5.5"),
			func(c *Cluster) { c.Subnet("private-b").AvailableIpAddressCount = new(int32(7)) }),
		Want: check.Passed,
	},
	{
		Name: "a tagged subnet in a Local Zone",
		Build: With(OnEKS("v2.13.4"), pendingNLB(public), func(c *Cluster) {
			Tag(&c.AddSubnet("boston", "-bos-1a", "public").Tags, PublicRole, "1")
		}),
		Want: check.Failed,
		Says: []string{"multiple locales", "delete-tags --resources " + subnetID("boston")},
	},
	{
		Name: "through 2.1.1 the cluster's tag is needed", AlsoElsewhere: []string{"controller-version-unsupported"},
		Build: With(OnEKS("v2.1.1"), proposedALB(public)),
		Want:  check.Failed,
		Says:  []string{"valued shared or owned"},
	},
	{
		Name:          "from 2.1.2 it is not",
		AlsoElsewhere: []string{"controller-version-unsupported"},
		Build:         With(OnEKS("v2.1.2"), proposedALB(public)),
		Want:          check.Passed,
	},
	{
		Name:  "dual-stack without IPv6",
		Build: With(OnEKS("v3.5.0"), InstallGatewayAPI, proposedALB(public, "ip-address-type", "dualstack")),
		Want:  check.Failed,
		Says:  []string{"no IPv6 range"},
	},
	{
		Name: "dual-stack with IPv6",
		Build: With(OnEKS("v3.5.0"), InstallGatewayAPI, proposedALB(public, "ip-address-type", "dualstack"), func(c *Cluster) {
			for _, subnet := range c.Subnets {
				subnet.Ipv6CidrBlockAssociationSet = []ec2.SubnetIpv6CidrBlockAssociation{
					{Ipv6CidrBlock: new("2001:db8::/64"), Ipv6CidrBlockState: &ec2.SubnetCidrBlockState{State: "associated"}},
				}
			}
		}),
		Want: check.Passed,
	},
	{
		Name: "IngressClassParams selects by a tag that no subnet has",
		Build: With(OnEKS("v2.13.4"), proposedALB(public),
			classParams(Object{"subnets": Object{"tags": Object{"tier": []string{"edge"}}}})),
		Want: check.Failed,
		Says: []string{"lacks the tag tier=edge"},
	},
	{
		Name: "IngressClassParams selects by a wildcard",
		Build: With(OnEKS("v2.13.4"), proposedALB(public),
			classParams(Object{"subnets": Object{"tags": Object{"Name": []string{"public-*"}}}})),
		Want: check.Passed,
	},
	{
		Name:  "Kubernetes 1.6 with role tags only",
		Build: With(OnKops("v1.6.2"), func(c *Cluster) { c.RetagSubnets(c.Key()) }, proposedService("internal", "true")),
		Want:  check.Failed,
		Says:  []string{"no subnet in us-east-1b and us-east-1c", "falls back", "add their cluster tags too"},
	},
	{
		Name:  "Kubernetes 1.21 needs no cluster tag",
		Build: With(OnKops("v1.21.0"), func(c *Cluster) { c.RetagSubnets(c.Key()) }, proposedService("internal", "true")),
		Want:  check.Passed,
	},
	{
		Name:  "the cloud controller's own subnet is private",
		Build: With(OnKops("v1.32.1"), taggedForAnother, proposedService()),
		Want:  check.Failed,
		Says:  []string{"could not find any suitable subnets"},
	},
	{
		Name:  "on EKS one unknown subnet cannot serve three zones",
		Build: With(OnEKS(""), taggedForAnother, proposedService()),
		Want:  check.Failed,
		Says:  []string{"all but one of"},
	},
	{
		Name:  "the webhook hands a plain Service to the other controller",
		Build: With(OnEKS("v2.8.0"), (*Cluster).AddServiceWebhook, noInternalRole, proposedService()),
		Want:  check.Failed,
		Says:  []string{"No internal load balancer"},
	},
	{
		Name:  "without the webhook it stays the cloud controller's",
		Build: With(OnEKS("v2.8.0"), noInternalRole, proposedService()),
		Want:  check.Passed,
	},
	{
		Name: "a new scheme replaces the load balancer",
		Build: With(OnEKS("v2.8.0"), noInternalRole, func(c *Cluster) {
			service, _ := c.AddNLB("web", public, "ip", Public...)
			changed := service.DeepCopy()
			changed.Annotations[LB+"scheme"], changed.Status = internal, corev1.ServiceStatus{}
			c.Propose(changed)
		}),
		Want: check.Failed,
	},
	{
		Name: "IngressClassParams names a subnet that is gone",
		Build: With(OnEKS("v2.13.4"), proposedALB(public),
			classParams(Object{"subnets": Object{"ids": []string{"subnet-0gone", subnetID("public-a")}}})),
		Want: check.Failed,
		Says: []string{"no subnet subnet-0gone"},
		Also: []*check.Check{ReferenceUnusable},
	},
	{
		Name:  "explicit subnets",
		Build: With(OnEKS("v2.8.0"), noInternalRole, pendingNLB(internal, "subnets", "private-a")),
		Want:  check.Passed,
	},
	{
		Name: "only the log shows it",
		Build: With(OnEKS("v2.8.0"), noInternalRole, pendingNLB(internal), Without("aws/*"), func(c *Cluster) {
			c.Extra["controller.log"] = discoveryLog
		}),
		Want: check.Failed,
		Says: []string{"controller.log:1", "0 match VPC and tags"},
	},
	{
		Name:  "subnets not read",
		Build: With(OnEKS("v2.13.4"), pendingNLB(internal), Without("aws/subnets.json")),
		Want:  check.Undecided,
		Says:  []string{"describe-subnets"},
	},
	{
		Name:  "the controller's version is not known",
		Build: With(OnEKS("latest"), noInternalRole, pendingNLB(internal)),
		Want:  check.Undecided,
		Says:  []string{"version"},
	},
	{
		Name:  "webhooks not read",
		Build: With(OnEKS("v2.8.0"), proposedService(), Without("k8s/webhooks.json")),
		Want:  check.Undecided,
	},
}
