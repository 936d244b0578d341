package loadbalancer

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func classicIn(scheme string, subnets ...string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddClassic(c.AddService("web", "internal", map[string]string{public: "false", internal: "true"}[scheme]), scheme, subnets...)
	}
}

func albIn(scheme string, subnets ...string) func(*Cluster) {
	return func(c *Cluster) { c.AddALB("web", scheme, subnets...) }
}

func taggedForAnother(c *Cluster) { c.RetagSubnets(c.Key(), "kubernetes.io/cluster/staging", "shared") }

var zoneMissingScenarios = []scenario{
	{
		name:  "the cloud controller fell back on its own subnet",
		build: with(kops("v1.32.1"), taggedForAnother, classicIn(internal, "private-a")),
		want:  check.Failed,
		says: []string{
			"us-east-1b and us-east-1c", "tagged for staging", "falls back", "Retagging repairs", "kubeseam.io/resync=1000",
			// Tagging only the missing zones would end the fall-back, and lose zone a.
			strings.Join([]string{subnetID("private-a"), subnetID("private-b"), subnetID("private-c")}, " "),
		},
	},
	{
		name:    "Kubernetes 1.5 knows only the legacy tag",
		build:   with(kops("v1.5.2"), classicIn(internal, "private-a"), func(c *Cluster) { Tag(&c.Groups[0].Tags, "KubernetesCluster", c.Name) }),
		want:    check.Failed,
		says:    []string{"lacks the tag KubernetesCluster=k8s.example.com", "attach-load-balancer-to-subnets"},
		saysNot: []string{"create-tags", "Retagging repairs"},
	},
	{
		name: "the cloud controller's network load balancer is older than the tags",
		build: with(kops("v1.32.1"), func(c *Cluster) {
			c.AddCloudNLB(c.AddService("web", "type", "nlb"), public, "public-a", "public-b")
		}, without("aws/health-*")),
		want: check.Failed,
		says: []string{"would be picked today", "never changes", "elbv2 set-subnets", subnetID("public-c")},
	},
	{
		name:  "an application load balancer keeps its subnets",
		build: with(eks("v2.13.4"), albIn(public, "public-a", "public-b"), func(c *Cluster) { Untag(&c.Subnet("public-c").Tags, PublicRole) }),
		want:  check.Failed,
		says:  []string{"lacks the tag " + PublicRole, "Retagging does not repair", ALB + "subnets=" + subnetID("public-a")},
	},
	{
		name:  "before 2.3 the controller discovers again",
		build: with(eks("v2.2.4"), albIn(public, "public-a", "public-b"), func(c *Cluster) { Untag(&c.Subnet("public-c").Tags, PublicRole) }),
		want:  check.Failed,
		says:  []string{"Retagging repairs", "create-tags --resources " + subnetID("public-c")},
	},
	{
		name: "the annotation leaves a zone out",
		build: with(eks("v3.5.0"), func(c *Cluster) {
			service, _ := c.AddNLB("web", public, "instance", "public-a")
			service.Annotations[LB+"subnets"] = "public-a"
		}),
		want:    check.Failed,
		says:    []string{"named explicitly"},
		saysNot: []string{"create-tags"},
	},
	{
		name: "a load balancer made elsewhere",
		build: with(eks("v2.13.4"), func(c *Cluster) {
			c.AddBoundNLB(c.AddService("web", "type", "external"), internal, "private-a", "private-b")
		}),
		want: check.Failed,
		says: []string{"made outside the cluster", "set-subnets"},
	},
	{
		name:  "the zone has no public subnet",
		build: with(eks("v2.13.4"), albIn(public, "public-a", "public-b"), func(c *Cluster) { c.Route("public-c", "private") }),
		want:  check.Failed,
		says:  []string{"No subnet in us-east-1c is suitable"},
	},
	{
		name:  "AWS data alone",
		build: with(kops("v1.32.1"), classicIn(public, "public-a"), without("k8s/*")),
		want:  check.Failed,
		says:  []string{"service/shop/web", "us-east-1b and us-east-1c"},
	},
	{
		name: "two Services with one cause",
		build: with(kops("v1.32.1"), taggedForAnother, classicIn(internal, "private-a"), func(c *Cluster) {
			c.AddClassic(c.AddService("api", "internal", "true"), internal, "private-a")
		}),
		want: check.Failed,
		says: []string{`["service/shop/api","service/shop/web"]`, "annotate --overwrite service api", "annotate --overwrite service web"},
	},
	{
		name: "only the load balancer tells",
		build: with(kops("v1.32.1"), classicIn(public, "public-a"), without("k8s/nodes.json", "aws/instances.json"), func(c *Cluster) {
			state := &c.InstanceHealth[*c.Classics[0].LoadBalancerName][1]
			state.State, state.Description = new("OutOfService"), new("Instance is in the EC2 Availability Zone for which LoadBalancer is not configured to route traffic to.")
		}),
		want: check.Failed,
		says: []string{"not configured to route"},
	},
	{
		name: "the controller was uninstalled",
		build: with(eks("v2.13.4"), albIn(public, "public-a", "public-b"), without("k8s/bindings.json"), func(c *Cluster) {
			c.Deployments, c.Pods = c.Deployments[:1], c.Pods[:len(c.Pods)-1]
		}),
		want: check.Failed,
	},
	{name: "every zone", build: with(kops("v1.32.1"), classicIn(public, Public...)), want: check.Passed},
	{
		name:  "no pod in the missing zone",
		build: with(eks("v2.13.4"), func(c *Cluster) { c.Pods[2].Labels = nil }, albIn(public, "public-a", "public-b")),
		want:  check.Passed,
	},
	{
		name: "the missing zone's only node is excluded",
		build: with(kops("v1.32.1"), func(c *Cluster) {
			c.Nodes[2].Labels["node.kubernetes.io/exclude-from-external-load-balancers"] = "true"
			c.AddCloudNLB(c.AddService("web", "type", "nlb"), public, "public-a", "public-b")
		}, without("aws/health-*")),
		want: check.Passed,
	},
	{
		name:  "load balancers not read",
		build: with(eks("v2.13.4"), albIn(public, Public...), without("aws/elbv2.json")),
		want:  check.Undecided,
		says:  []string{"aws elbv2 describe-load-balancers"},
	},
}
