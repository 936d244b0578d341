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
		c.Extra["k8s/params.json"] = Object{"apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "IngressClassParams", "metadata": Object{"name": "alb", "uid": "1"}, "spec": spec}
	}
}

const discoveryLog = `{"level":"error","ts":"2026-03-05T08:00:00Z","msg":"Reconciler error","controller":"service","namespace":"shop","name":"web",` +
	`"error":"unable to resolve at least one subnet (0 match VPC and tags: [kubernetes.io/role/internal-elb])"}` + "\n"

var subnetDiscoveryScenarios = []scenario{
	{
		name:  "no role tags before the fall-back of 2.13",
		build: with(eks("v2.12.1"), noInternalRole, pendingNLB(internal)),
		want:  check.Failed,
		says:  []string{"unable to resolve at least one subnet", "lacks the tag " + InternalRole, "unfiltered", "create-tags"},
	},
	{name: "2.13 falls back on route tables", build: with(eks("v2.13.0"), noInternalRole, pendingNLB(internal)), want: check.Passed},
	{
		name:  "the fall-back is gated off",
		build: with(eks("v2.13.0", "--feature-gates=SubnetDiscoveryByReachability=false"), noInternalRole, pendingNLB(internal)),
		want:  check.Failed,
	},
	{
		name: "one good tag ends the fall-back",
		build: with(eks("v3.7.1"), proposedALB(internal), func(c *Cluster) {
			Tag(&c.Subnet("private-b").Tags, InternalRole, "true")
			Tag(&c.Subnet("private-c").Tags, InternalRole, "true")
		}),
		want: check.Failed,
		says: []string{"1 < 2", "only 1 or empty counts", `"change":"introduced"`},
	},
	{
		name: "a zone's subnet is another cluster's",
		build: with(eks("v2.13.4"), proposedALB(public), func(c *Cluster) {
			Tag(&c.Subnet("public-c").Tags, "kubernetes.io/cluster/staging", "owned")
		}),
		want: check.Failed,
		says: []string{"no subnet in us-east-1c", "tagged for staging", "Key=kubernetes.io/cluster/prod,Value=shared"},
	},
	{
		name: "the cluster tag check is gated off",
		build: with(eks("v2.13.4", "--feature-gates", "SubnetsClusterTagCheck=false"), proposedALB(public), func(c *Cluster) {
			Tag(&c.Subnet("public-c").Tags, "kubernetes.io/cluster/staging", "owned")
		}),
		want: check.Passed,
	},
	{
		name:  "too few free addresses",
		build: with(eks("v2.13.4"), pendingNLB(internal), func(c *Cluster) { c.Subnet("private-b").AvailableIpAddressCount = new(int32(7)) }),
		want:  check.Failed,
		says:  []string{"has 7 free addresses"},
	},
	{
		name: "through 2.12 an NLB with its own addresses needs no free ones",
		build: with(eks("v2.12.0"), pendingNLB(internal, "private-ipv4-addresses", "10.0.1.5,10.0.3.5,10.0.5.5"),
			func(c *Cluster) { c.Subnet("private-b").AvailableIpAddressCount = new(int32(7)) }),
		want: check.Passed,
	},
	{
		name: "a tagged subnet in a Local Zone",
		build: with(eks("v2.13.4"), pendingNLB(public), func(c *Cluster) {
			Tag(&c.AddSubnet("boston", "-bos-1a", "public").Tags, PublicRole, "1")
		}),
		want: check.Failed,
		says: []string{"multiple locales", "delete-tags --resources " + subnetID("boston")},
	},
	{name: "through 2.1.1 the cluster's tag is needed", build: with(eks("v2.1.1"), proposedALB(public)), want: check.Failed, says: []string{"valued shared or owned"}},
	{name: "from 2.1.2 it is not", build: with(eks("v2.1.2"), proposedALB(public)), want: check.Passed},
	{name: "dual-stack without IPv6", build: with(eks("v3.5.0"), proposedALB(public, "ip-address-type", "dualstack")), want: check.Failed, says: []string{"no IPv6 range"}},
	{
		name: "dual-stack with IPv6",
		build: with(eks("v3.5.0"), proposedALB(public, "ip-address-type", "dualstack"), func(c *Cluster) {
			for _, subnet := range c.Subnets {
				subnet.Ipv6CidrBlockAssociationSet = []ec2.SubnetIpv6CidrBlockAssociation{
					{Ipv6CidrBlock: new("2001:db8::/64"), Ipv6CidrBlockState: &ec2.SubnetCidrBlockState{State: "associated"}},
				}
			}
		}),
		want: check.Passed,
	},
	{
		name:  "IngressClassParams selects by a tag that no subnet has",
		build: with(eks("v2.13.4"), proposedALB(public), classParams(Object{"subnets": Object{"tags": Object{"tier": []string{"edge"}}}})),
		want:  check.Failed,
		says:  []string{"lacks the tag tier=edge"},
	},
	{
		name:  "IngressClassParams selects by a wildcard",
		build: with(eks("v2.13.4"), proposedALB(public), classParams(Object{"subnets": Object{"tags": Object{"Name": []string{"public-*"}}}})),
		want:  check.Passed,
	},
	{
		name:  "Kubernetes 1.6 with role tags only",
		build: with(kops("v1.6.2"), func(c *Cluster) { c.RetagSubnets(c.Key()) }, proposedService("internal", "true")),
		want:  check.Failed,
		says:  []string{"no subnet in us-east-1b and us-east-1c", "falls back", "add their cluster tags too"},
	},
	{
		name:  "Kubernetes 1.21 needs no cluster tag",
		build: with(kops("v1.21.0"), func(c *Cluster) { c.RetagSubnets(c.Key()) }, proposedService("internal", "true")),
		want:  check.Passed,
	},
	{
		name:  "the cloud controller's own subnet is private",
		build: with(kops("v1.32.1"), taggedForAnother, proposedService()),
		want:  check.Failed,
		says:  []string{"could not find any suitable subnets"},
	},
	{
		name:  "on EKS one unknown subnet cannot serve three zones",
		build: with(eks(""), taggedForAnother, proposedService()),
		want:  check.Failed,
		says:  []string{"all but one of"},
	},
	{
		name:  "the webhook hands a plain Service to the other controller",
		build: with(eks("v2.8.0"), (*Cluster).AddServiceWebhook, noInternalRole, proposedService()),
		want:  check.Failed,
		says:  []string{"No internal load balancer"},
	},
	{name: "without the webhook it stays the cloud controller's", build: with(eks("v2.8.0"), noInternalRole, proposedService()), want: check.Passed},
	{
		name: "a new scheme replaces the load balancer",
		build: with(eks("v2.8.0"), noInternalRole, func(c *Cluster) {
			service, _ := c.AddNLB("web", public, "ip", Public...)
			changed := service.DeepCopy()
			changed.Annotations[LB+"scheme"], changed.Status = internal, corev1.ServiceStatus{}
			c.Propose(changed)
		}),
		want: check.Failed,
	},
	{
		name:  "IngressClassParams names a subnet that is gone",
		build: with(eks("v2.13.4"), proposedALB(public), classParams(Object{"subnets": Object{"ids": []string{"subnet-0gone", subnetID("public-a")}}})),
		want:  check.Failed,
		says:  []string{"no subnet subnet-0gone"},
	},
	{name: "explicit subnets", build: with(eks("v2.8.0"), noInternalRole, pendingNLB(internal, "subnets", "private-a")), want: check.Passed},
	{
		name:  "only the log shows it",
		build: with(eks("v2.8.0"), noInternalRole, pendingNLB(internal), without("aws/*"), func(c *Cluster) { c.Extra["controller.log"] = discoveryLog }),
		want:  check.Failed,
		says:  []string{"controller.log:1", "0 match VPC and tags"},
	},
	{name: "subnets not read", build: with(eks("v2.13.4"), pendingNLB(internal), without("aws/subnets.json")), want: check.Undecided, says: []string{"describe-subnets"}},
	{name: "the controller's version is not known", build: with(eks("latest"), noInternalRole, pendingNLB(internal)), want: check.Undecided, says: []string{"version"}},
	{name: "webhooks not read", build: with(eks("v2.8.0"), proposedService(), without("k8s/webhooks.json")), want: check.Undecided},
}
