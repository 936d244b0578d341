package loadbalancer

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The checks judge a Gateway by the rules of an Ingress. These scenarios cover where its settings come from, and its remedies.

func withRoute(gateway string, more ...[3]string) func(*Cluster) {
	return func(c *Cluster) {
		c.Manifest("Gateway", "shop/edge", gateway)
		c.Manifest("HTTPRoute", "shop/web", WebRoute)
		for _, object := range more {
			c.Manifest(object[0], object[1], object[2])
		}
	}
}

const plainGateway = "{gatewayClassName: alb, listeners: [{name: http, port: 80, protocol: HTTP}]}"

func balancerConfig(spec string) [3]string {
	return [3]string{"LoadBalancerConfiguration", "shop/edge", spec}
}

func webTargets(spec string) [3]string {
	return [3]string{"TargetGroupConfiguration", "shop/web", "{targetReference: {name: web}, " + spec + "}"}
}

var podTargets = webTargets("defaultConfiguration: {targetType: ip}")

// classConfig gives the class alb a configuration.
func classConfig(spec string) func(*Cluster) {
	return func(c *Cluster) {
		c.Add("LoadBalancerConfiguration", "kube-system/all", spec)
		c.Object("GatewayClass", "alb")["spec"].(Object)["parametersRef"] = YAML("{name: all, namespace: kube-system}")
	}
}

func annotatedGateway(name, value string) func(*Cluster) {
	return func(c *Cluster) {
		gateway := c.Manifests[slices.IndexFunc(c.Manifests, func(m any) bool { return m.(Object)["kind"] == "Gateway" })]
		gateway.(Object)["metadata"].(Object)["annotations"] = Object{"alb.ingress.kubernetes.io/" + name: value}
	}
}

func oneInternalSubnet(c *Cluster) {
	for _, name := range Private[1:] {
		c.Subnet(name).Tags = nil
	}
}

func namingSubnets(names ...string) string {
	entries := xslices.Map(names, func(name string) string { return "{identifier: " + ID("subnet", name) + "}" })
	return "loadBalancerSubnets: [" + strings.Join(entries, ", ") + "]"
}

func answering404(c *Cluster) {
	b := c.AddGateway(Public...)
	c.SetRules("nodes", Permit("-1", 0, 0, "10.0.0.0/16"))
	b.Group.HealthCheckPath = new("/")
	c.SetHealth(b, "unhealthy", "Target.ResponseCodeMismatch", "Health checks failed with these codes: [404]")
}

// GatewayScenarios are added to each check's own.
var GatewayScenarios = map[*check.Check][]scenario{
	subnetDiscovery: {
		{
			Name: "a Gateway selects subnets by a tag of the team's own",
			Build: With(
				WithGateways(),
				withRoute(HTTPGateway, podTargets, balancerConfig("loadBalancerSubnetsSelector: {tier: [edge]}")),
				func(c *Cluster) { Tag(&c.Subnets[0].Tags, "tier", "edge") },
			),
			Want: check.Failed,
			Says: []string{"1 < 2"},
		},
		{
			Name:  "a Gateway is internal by default",
			Build: With(WithGateways(), oneInternalSubnet, withRoute(plainGateway, podTargets)),
			Want:  check.Failed, Says: []string{"gateway/shop/edge", "1 < 2"},
		},
		{
			Name: "a Gateway's own scheme",
			Build: With(
				WithGateways(),
				oneInternalSubnet,
				withRoute(HTTPGateway, podTargets, balancerConfig("scheme: internet-facing")),
			),
			Want: check.Passed,
		},
		{
			Name: "the class's scheme beats the Gateway's",
			Build: With(WithGateways(), oneInternalSubnet, classConfig("scheme: internal"),
				withRoute(HTTPGateway, podTargets, balancerConfig("scheme: internet-facing"))),
			Want: check.Failed,
		},
		{
			Name: "the class yields to the Gateway",
			Build: With(WithGateways(), oneInternalSubnet, classConfig("{scheme: internal, mergingMode: prefer-gateway}"),
				withRoute(HTTPGateway, podTargets, balancerConfig("scheme: internet-facing"))),
			Want: check.Passed,
		},
		{
			Name:  "a Gateway's configuration names one subnet",
			Build: With(WithGateways(), withRoute(HTTPGateway, podTargets, balancerConfig(namingSubnets("private-a")))),
			Want:  check.Failed, Says: []string{"spec.loadBalancerSubnets of LoadBalancerConfiguration shop/edge"},
		},
		{
			Name: "Gateways' configurations were not saved",
			Build: With(WithGateways(), oneInternalSubnet, withRoute(HTTPGateway, podTargets),
				Without(ListFile("LoadBalancerConfiguration"))),
			Want: check.Undecided,
		},
	},
	AnnotationIgnored: {
		{
			Name:  "a Gateway asks for a scheme as an Ingress would",
			Build: With(WithGateways(), withRoute(plainGateway, podTargets), annotatedGateway("scheme", "internet-facing")),
			Want:  check.Failed,
			Says:  []string{"gateway/shop/edge", "LoadBalancerConfiguration", `\"scheme\":\"internet-facing\"`},
		},
		{
			Name: "a public Gateway that is meant to be internal",
			Build: With(WithGateways(), withRoute(HTTPGateway, podTargets, balancerConfig("scheme: internet-facing")),
				annotatedGateway("scheme", "internal")),
			Want: check.Failed, Says: []string{"will be open to the internet"},
		},
		{
			Name:  "a Gateway asks for a target type",
			Build: With(WithGateways(), withRoute(plainGateway), annotatedGateway("target-type", "ip")),
			Want:  check.Failed,
			Says:  []string{"TargetGroupConfiguration", "targetType"},
			Also:  []*check.Check{TargetTypeMismatch},
		},
		{
			Name: "a Gateway asks for subnets",
			Build: With(WithGateways(), withRoute(plainGateway, podTargets),
				annotatedGateway("subnets", ID("subnet", "private-a")+","+ID("subnet", "private-b"))),
			Want: check.Failed, Says: []string{"loadBalancerSubnets"},
		},
		{
			Name:  "a Gateway gets what its annotation asks for anyway",
			Build: With(WithGateways(), withRoute(plainGateway, podTargets), annotatedGateway("scheme", "internal")),
			Want:  check.Passed,
		},
		{
			Name:  "a Service behind a Gateway chooses its own target type",
			Build: With(WithGateways(), withRoute(plainGateway, podTargets), annotatedGateway("target-type", "instance")),
			Want:  check.Passed,
		},
		{
			Name: "the configuration of an annotated Gateway was not saved",
			Build: With(WithGateways(), withRoute(HTTPGateway, podTargets), annotatedGateway("scheme", "internet-facing"),
				Without(ListFile("LoadBalancerConfiguration"))),
			Want: check.Undecided,
		},
	},
	TargetTypeMismatch: {
		{
			Name:    "a route has instance targets by default",
			Build:   With(WithGateways(), withRoute(plainGateway)),
			Want:    check.Failed,
			Says:    []string{"httproute/shop/web", "TargetGroupConfiguration", "create -f -"},
			SaysNot: []string{"annotat"},
		},
		{Name: "a route has the Gateway's default", Build: With(WithGateways(), ServedGateway), Want: check.Passed},
		{
			Name: "the entry for a route beats those for its kind",
			Build: With(WithGateways(), withRoute(plainGateway), func(c *Cluster) {
				c.Add(
					"TargetGroupConfiguration",
					"shop/web",
					`{targetReference: {name: web}, defaultConfiguration: {targetType: ip},
  routeConfigurations: [{routeIdentifier: {kind: HTTPRoute}, targetGroupProps: {targetType: ip}},
    {routeIdentifier: {kind: HTTPRoute, namespace: shop, name: web}, targetGroupProps: {targetType: instance}}]}`,
				)
			}),
			Want: check.Failed, Says: []string{"/spec/routeConfigurations/1/targetGroupProps/targetType"},
		},
		{
			Name:  "Services' configurations were not saved",
			Build: With(WithGateways(), withRoute(plainGateway), Without(ListFile("TargetGroupConfiguration"))),
			Want:  check.Undecided,
		},
		{
			Name:  "routes were not saved",
			Build: With(WithGateways(), ServedGateway, Without(ListFile("HTTPRoute"))),
			Want:  check.Undecided,
		},
	},
	healthCheckMismatch: {
		{
			Name: "a Service's health check replaces the Gateway's as a whole",
			Build: With(WithGateways(), answering404, func(c *Cluster) {
				c.Add("TargetGroupConfiguration", "shop/web",
					"{targetReference: {name: web}, defaultConfiguration: {healthCheckConfig: {healthCheckInterval: 10}}}")
			}),
			Want: check.Failed,
			Says: []string{"replaces it as a whole", "patch targetgroupconfigurations web", "healthCheckPath"},
		},
		{
			Name: "a change gives a route another health check",
			Build: With(WithGateways(), answering404, func(c *Cluster) {
				c.Manifest(
					"TargetGroupConfiguration",
					"shop/web",
					webTargets("defaultConfiguration: {healthCheckConfig: {healthCheckPath: /up}}")[2],
				)
			}),
			Want: check.Undecided,
		},
	},
	zoneMissing: {
		{
			Name: "a Gateway in two zones",
			Build: With(WithGateways(), func(c *Cluster) {
				c.AddGateway(Public[:2]...)
				c.SetRules("nodes", Permit("-1", 0, 0, "10.0.0.0/16"))
			}),
			Want:    check.Failed,
			Says:    []string{"patch loadbalancerconfigurations edge", ID("subnet", "public-c")},
			SaysNot: []string{"annotate"},
		},
	},
}
