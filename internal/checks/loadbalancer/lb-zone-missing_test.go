package loadbalancer

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func classicIn(scheme string, subnets ...string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddClassic(c.AddService("web", "internal", map[string]string{public: "false", internal: "true"}[scheme]), scheme,
			subnets...)
	}
}

func albIn(scheme string, subnets ...string) func(*Cluster) {
	return func(c *Cluster) { c.AddALB("web", scheme, subnets...) }
}

func taggedForAnother(c *Cluster) { c.RetagSubnets(c.Key(), "kubernetes.io/cluster/staging", "shared") }

func init() { scenarios[zoneMissing] = zoneMissingScenarios }

var zoneMissingScenarios = []scenario{
	{
		Name:  "the cloud controller fell back on its own subnet",
		Build: With(OnKops("v1.32.1"), taggedForAnother, classicIn(internal, "private-a")),
		Want:  check.Failed,
		Says: []string{
			"us-east-1b and us-east-1c", "tagged for staging", "falls back", "Retagging repairs", "kubeseam.io/resync=1000",
			// Tagging only the missing zones would end the fall-back, and lose zone a.
			strings.Join([]string{subnetID("private-a"), subnetID("private-b"), subnetID("private-c")}, " "),
		},
	},
	{
		Name: "Kubernetes 1.5 knows only the legacy tag",
		Build: With(OnKops("v1.5.2"), classicIn(internal, "private-a"), func(c *Cluster) {
			Tag(&c.Groups[0].Tags, "KubernetesCluster", c.Name)
		}),
		Want:    check.Failed,
		Says:    []string{"lacks the tag KubernetesCluster=k8s.example.com", "attach-load-balancer-to-subnets"},
		SaysNot: []string{"create-tags", "Retagging repairs"},
	},
	{
		Name: "the cloud controller's network load balancer is older than the tags",
		Build: With(OnKops("v1.32.1"), func(c *Cluster) {
			c.AddCloudNLB(c.AddService("web", "type", "nlb"), public, "public-a", "public-b")
		}, Without("aws/health-*")),
		Want: check.Failed,
		Says: []string{"would be picked today", "never changes", "elbv2 set-subnets", subnetID("public-c")},
	},
	{
		Name: "an application load balancer keeps its subnets",
		Build: With(OnEKS("v2.13.4"), albIn(public, "public-a", "public-b"), func(c *Cluster) {
			Untag(&c.Subnet("public-c").Tags, PublicRole)
		}),
		Want: check.Failed,
		Says: []string{"lacks the tag " + PublicRole, "Retagging does not repair", ALB + "subnets=" + subnetID("public-a")},
	},
	{
		Name: "before 2.3 the controller discovers again", AlsoElsewhere: []string{"controller-version-unsupported"},
		Build: With(OnEKS("v2.2.4"), albIn(public, "public-a", "public-b"), func(c *Cluster) {
			Untag(&c.Subnet("public-c").Tags, PublicRole)
		}),
		Want: check.Failed,
		Says: []string{"Retagging repairs", "create-tags --resources " + subnetID("public-c")},
	},
	{
		Name: "the annotation leaves a zone out",
		Build: With(OnEKS("v3.5.0"), func(c *Cluster) {
			service, _ := c.AddNLB("web", public, "instance", "public-a")
			service.Annotations[LB+"subnets"] = "public-a"
		}),
		Want:    check.Failed,
		Says:    []string{"named explicitly"},
		SaysNot: []string{"create-tags"},
	},
	{
		Name: "a load balancer made elsewhere",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) {
			c.AddBoundNLB(c.AddService("web", "type", "external"), internal, "private-a", "private-b")
		}),
		Want: check.Failed,
		Says: []string{"made outside the cluster", "set-subnets"},
	},
	{
		Name:  "the zone has no public subnet",
		Build: With(OnEKS("v2.13.4"), albIn(public, "public-a", "public-b"), func(c *Cluster) { c.Route("public-c", "private") }),
		Want:  check.Failed,
		Says:  []string{"No subnet in us-east-1c is suitable"},
	},
	{
		Name:  "AWS data alone",
		Build: With(OnKops("v1.32.1"), classicIn(public, "public-a"), Without("k8s/*")),
		Want:  check.Failed,
		Says:  []string{"service/shop/web", "us-east-1b and us-east-1c"},
	},
	{
		Name: "two Services with one cause",
		Build: With(OnKops("v1.32.1"), taggedForAnother, classicIn(internal, "private-a"), func(c *Cluster) {
			c.AddClassic(c.AddService("api", "internal", "true"), internal, "private-a")
		}),
		Want: check.Failed,
		Says: []string{
			`["service/shop/api","service/shop/web"]`,
			"annotate --overwrite service api",
			"annotate --overwrite service web",
		},
	},
	{
		Name: "only the load balancer tells",
		Build: With(
			OnKops("v1.32.1"),
			classicIn(public, "public-a"),
			Without("k8s/nodes.json", "aws/instances.json"),
			func(c *Cluster) {
				state := &c.InstanceHealth[*c.Classics[0].LoadBalancerName][1]
				state.State, state.Description = new("OutOfService"), new(
					"Instance is in the EC2 Availability Zone for which LoadBalancer is not configured to route traffic to.")
			},
		),
		Want: check.Failed,
		Says: []string{"not configured to route"},
	},
	{
		Name: "the controller was uninstalled",
		Build: With(OnEKS("v2.13.4"), albIn(public, "public-a", "public-b"), Without("k8s/bindings.json"), func(c *Cluster) {
			c.Deployments, c.Pods = c.Deployments[:1], c.Pods[:len(c.Pods)-1]
		}),
		Want:          check.Failed,
		AlsoElsewhere: []string{"ingress-class-unserved", "system-component-down"},
	},
	{Name: "every zone", Build: With(OnKops("v1.32.1"), classicIn(public, Public...)), Want: check.Passed},
	{
		Name:  "no pod in the missing zone",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) { c.Pods[2].Labels = nil }, albIn(public, "public-a", "public-b")),
		Want:  check.Passed,
	},
	{
		Name: "the missing zone's only node is excluded",
		Build: With(OnKops("v1.32.1"), func(c *Cluster) {
			c.Nodes[2].Labels["node.kubernetes.io/exclude-from-external-load-balancers"] = "true"
			c.AddCloudNLB(c.AddService("web", "type", "nlb"), public, "public-a", "public-b")
		}, Without("aws/health-*")),
		Want: check.Passed,
	},
	{
		Name:  "load balancers not read",
		Build: With(OnEKS("v2.13.4"), albIn(public, Public...), Without("aws/elbv2.json")),
		Want:  check.Undecided,
		Says:  []string{"aws elbv2 describe-load-balancers"},
	},
}
