package ingress

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() {
	scenarios[gatewayUnserved] = slices.Concat(gatewayScenarios, vendorScenarios, attachmentScenarios, balancerRouteScenarios)
}

func served(changes ...func(*Cluster)) func() *Cluster {
	return With(With(WithGateways(), ServedGateway), changes...)
}

func adding(kind, key, spec string) func(*Cluster) {
	return func(c *Cluster) { c.Add(kind, key, spec) }
}

func proposing(kind, key, spec string) func(*Cluster) {
	return func(c *Cluster) { c.Manifest(kind, key, spec) }
}

func gatewayOf(class string, more string) string {
	return "{gatewayClassName: " + class + ", listeners: [{name: http, port: 80, protocol: HTTP}], " + more + "}"
}

func unanswered(class string) func(*Cluster) {
	return func(c *Cluster) {
		c.Object("GatewayClass", class)["status"] = Conditions("Accepted", "Unknown", "Pending")
	}
}

var gatewayScenarios = []scenario{
	{Name: "a served Gateway", Build: served(), Want: check.Passed},
	{
		Name:  "no such class",
		Build: served(adding("Gateway", "shop/office", gatewayOf("alb-internal", ""))),
		Want:  check.Failed, Says: []string{"gateway/shop/office", "alb-internal does not exist", "alb and nlb"},
	},
	{
		Name:  "the gate is off, and the status still says accepted",
		Build: With(WithGateways("--feature-gates=ALBGatewayAPI=false"), ServedGateway),
		Want:  check.Failed, Says: []string{"ALBGatewayAPI=true", "whatever their status says"},
	},
	{
		Name:  "only the other gate is off",
		Build: With(WithGateways("--feature-gates=NLBGatewayAPI=false"), ServedGateway),
		Want:  check.Passed,
	},
	{
		Name:  "the gate is off by default",
		Build: With(OnEKS("v3.1.0"), InstallGatewayAPI, proposing("Gateway", "shop/edge", gatewayOf("alb", ""))),
		Want:  check.Failed, Says: []string{"off by default before 3.2"},
	},
	{
		Name: "an older controller with the gate on",
		Build: With(OnEKS("v2.14.0", "--feature-gates=ALBGatewayAPI=true"), InstallGatewayAPI,
			proposing("Gateway", "shop/edge", gatewayOf("alb", ""))),
		Want: check.Passed,
	},
	{
		Name:  "a controller from before Gateways",
		Build: With(OnEKS("v2.12.0"), InstallGatewayAPI, proposing("Gateway", "shop/edge", gatewayOf("alb", ""))),
		Want:  check.Failed, Says: []string{"from 2.13"},
	},
	{
		Name:  "no controller",
		Build: With(OnEKS(""), InstallGatewayAPI, adding("Gateway", "shop/edge", gatewayOf("alb", ""))),
		Want:  check.Failed, Says: []string{"not installed"},
	},
	{
		Name:  "another namespace is watched",
		Build: With(WithGateways("--watch-namespace=other"), proposing("Gateway", "shop/edge", gatewayOf("alb", ""))),
		Want:  check.Failed, Says: []string{"--watch-namespace"},
	},
	{
		Name:  "the controller started before the definitions",
		Build: With(WithGateways(), unanswered("alb"), adding("Gateway", "shop/edge", gatewayOf("alb", ""))),
		Want:  check.Failed, Says: []string{"rollout restart deployment/aws-load-balancer-controller"},
	},
	{
		Name: "a class in its first minutes",
		Build: With(WithGateways(), unanswered("alb"), proposing("Gateway", "shop/edge", gatewayOf("alb", "")),
			func(c *Cluster) { MakeNew(MetaOf(c.Object("GatewayClass", "alb"))) }),
		Want: check.Undecided, Says: []string{"definitions"},
	},
	{
		Name: "a new class beside an accepted one",
		Build: served(proposing("GatewayClass", "inner", "controllerName: gateway.k8s.aws/alb"),
			proposing("Gateway", "shop/office", gatewayOf("inner", ""))),
		Want: check.Passed,
	},
	{
		Name: "a refused class beside an accepted one",
		Build: served(
			adding("GatewayClass", "inner", "controllerName: gateway.k8s.aws/alb"),
			adding("Gateway", "shop/office", gatewayOf("inner", "")),
			func(c *Cluster) {
				c.Object("GatewayClass", "inner")["status"] = Conditions("Accepted", "False", "InvalidParameters")
			},
		),
		Want: check.Failed,
		Says: []string{"has refused the class"},
	},
	{
		Name: "an unanswered class under a gate that is set",
		Build: With(
			WithGateways("--feature-gates=ALBGatewayAPI=true"),
			unanswered("alb"),
			adding("Gateway", "shop/edge", gatewayOf("alb", "")),
		),
		Want:    check.Failed,
		Says:    []string{"until it has accepted its class"},
		SaysNot: []string{"restart"},
	},
	{
		Name:  "a malformed class",
		Build: served(proposing("GatewayClass", "alb", "{controllerName: gateway.k8s.aws/alb, parametersRef: edge}")),
		Want:  check.Undecided, Says: []string{"/spec/parametersRef"},
	},
	{
		Name:  "its configuration is missing",
		Build: served(proposing("Gateway", "shop/office", gatewayOf("alb", "infrastructure: {parametersRef: {name: office}}"))),
		Want:  check.Failed, Says: []string{"loadbalancerconfiguration/shop/office does not exist"},
	},
	{
		Name: "its default for targets is a Service's",
		Build: served(proposing("TargetGroupConfiguration", "shop/pods",
			"{targetReference: {name: web}, defaultConfiguration: {targetType: ip}}")),
		Want: check.Failed, Says: []string{"has a targetReference"},
	},
	{
		Name:  "HTTP on a network load balancer",
		Build: served(proposing("Gateway", "shop/office", gatewayOf("nlb", ""))),
		Want:  check.Failed, Says: []string{"only TCP, UDP and TLS, not HTTP"},
	},
	{
		Name:  "no classes",
		Build: served(Without(ListFile("GatewayClass"))),
		Want:  check.Undecided,
		Says:  []string{"gatewayclasses"},
	},
	{Name: "no workloads", Build: served(Without("k8s/pods.json", "k8s/deployments.json")), Want: check.Undecided},
	{
		Name: "a version that is not known",
		Build: served(File("next.yaml", `apiVersion: gateway.networking.k8s.io/v2
kind: Gateway
metadata: {name: next, namespace: shop}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: docs, namespace: shop}
spec: {parentRefs: [{name: next}]}
`)),
		Want: check.Undecided, Says: []string{"gateway.networking.k8s.io/v2"},
	},
}

// envoy adds a Gateway that Envoy Gateway has accepted, and a workload with the image.
func envoy(image string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddController("envoy-gateway-system", image)
		class := c.Add("GatewayClass", "envoy", "controllerName: gateway.envoyproxy.io/gatewayclass-controller")
		class["status"] = Conditions("Accepted", "True", "Accepted")
		c.Add("Gateway", "shop/partners", gatewayOf("envoy", ""))["status"] = Conditions("Accepted", "True", "Accepted")
	}
}

func ofKgateway(c *Cluster) {
	c.Object("GatewayClass", "envoy")["spec"] = YAML("controllerName: kgateway.dev/kgateway")
}

const envoyGateway = "docker.io/envoyproxy/gateway:v1.5.4"

var vendorScenarios = []scenario{
	{Name: "another vendor's", Build: served(envoy(envoyGateway)), Want: check.Passed},
	{
		Name:  "only that vendor's status and proxy are left",
		Build: served(envoy("docker.io/envoyproxy/envoy:v1.35.0")),
		Want:  check.Undecided, Says: []string{"outlives its controller"},
	},
	{
		Name:  "an application's image has the controller's name in its own",
		Build: served(envoy("example.com/not-envoy-gateway:v1")),
		Want:  check.Undecided, Says: []string{"outlives its controller"},
	},
	{
		Name:  "a vendor that is not listed",
		Build: served(envoy("cr.kgateway.dev/kgateway-dev/kgateway:v2.1.0"), ofKgateway),
		Want:  check.Passed,
	},
	{
		Name:  "only that one's proxy is left",
		Build: served(envoy("cr.kgateway.dev/kgateway-dev/envoy-wrapper:v2.1.0"), ofKgateway),
		Want:  check.Undecided, Says: []string{"outlives its controller"},
	},
	{
		Name: "a change gives the controller another image",
		Build: served(envoy(envoyGateway), func(c *Cluster) {
			c.Pods = c.Pods[:len(c.Pods)-1] // which is not the Deployment's
			mirrored := c.LastDeployment().DeepCopy()
			mirrored.UID, mirrored.ResourceVersion = "", ""
			mirrored.APIVersion, mirrored.Kind = "apps/v1", "Deployment"
			mirrored.Spec.Template.Spec.Containers[0].Image = "example.com/mirror/gateway:v1.6.0"
			c.Manifests = append(c.Manifests, mirrored)
		}),
		Want: check.Undecided, Says: []string{"outlives its controller"},
	},
	{
		Name:  "no vendor has accepted the class",
		Build: served(envoy(envoyGateway), unanswered("envoy")),
		Want:  check.Failed, Says: []string{"controllerName"},
	},
	{
		Name: "the vendor has not answered the Gateway",
		Build: served(envoy(envoyGateway), func(c *Cluster) {
			c.Object("Gateway", "partners")["status"] = Conditions("Accepted", "Unknown", "Pending")
		}),
		Want: check.Failed, Says: []string{"has not taken them"},
	},
	{
		Name:  "that vendor takes gRPC in clear text",
		Build: served(envoy(envoyGateway), proposing("GRPCRoute", "shop/api", "parentRefs: [{name: partners}]")),
		Want:  check.Passed,
	},
}

// listening gives the served Gateway a further listener.
func listening(listener string) func(*Cluster) {
	return func(c *Cluster) {
		spec := c.Object("Gateway", "edge")["spec"].(Object)
		spec["listeners"] = append(spec["listeners"].([]any), YAML(listener))
	}
}

var (
	bySelector = listening(`{name: shared, port: 8080, protocol: HTTP, hostname: "*.example.com",
  allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {shared: "true"}}}}}`)
	docs         = adding("Namespace", "docs", "")
	docsIsShared = func(c *Cluster) { MetaOf(c.Object("Namespace", "docs")).Labels = map[string]string{"shared": "true"} }
)

func docsRoute(hosts string) func(*Cluster) {
	return adding("HTTPRoute", "docs/wiki", "{parentRefs: [{name: edge, namespace: shop}], hostnames: "+hosts+"}")
}

func takesSets(c *Cluster) {
	c.Object("Gateway", "edge")["spec"].(Object)["allowedListeners"] = YAML("namespaces: {from: Same}")
}

func throughSet(c *Cluster) {
	c.Add("ListenerSet", "shop/more", "{parentRef: {name: edge}, listeners: [{name: more, port: 81, protocol: HTTP}]}")
	c.Add("HTTPRoute", "shop/more", "parentRefs: [{name: more, kind: ListenerSet}]")
}

var attachmentScenarios = []scenario{
	{
		Name:  "the parent's namespace is left out",
		Build: served(adding("HTTPRoute", "docs/wiki", "parentRefs: [{name: edge}]")),
		Want:  check.Failed, Says: []string{"Gateway docs/edge", "/spec/parentRefs/0/namespace"},
	},
	{
		Name:    "the listener admits only its own namespace",
		Build:   served(docsRoute("[]")),
		Want:    check.Failed,
		Says:    []string{"only its own, shop", "/spec/listeners/0/allowedRoutes/namespaces"},
		SaysNot: []string{"All"},
	},
	{
		Name: "the namespace lacks the label",
		Build: served(bySelector, docs,
			adding("HTTPRoute", "docs/wiki", "parentRefs: [{name: edge, namespace: shop, sectionName: shared}]")),
		Want: check.Failed, Says: []string{"label --overwrite namespace docs shared=true"},
	},
	{
		Name:  "of two listeners, the one that is meant for other namespaces is opened",
		Build: served(bySelector, docs, docsRoute("[wiki.example.com]")),
		Want:  check.Failed, Says: []string{"label --overwrite namespace docs shared=true"}, SaysNot: []string{"patch"},
	},
	{
		Name:  "one patch admits two namespaces",
		Build: served(docsRoute("[]"), adding("HTTPRoute", "blog/posts", "parentRefs: [{name: edge, namespace: shop}]")),
		Want:  check.Failed, Says: []string{"the namespaces blog and docs", `\"shop\",\"blog\",\"docs\"`},
	},
	{
		Name:  "a manifest leaves a label that was added by hand",
		Build: served(bySelector, docs, docsIsShared, docsRoute("[wiki.example.com]"), proposing("Namespace", "docs", "")),
		Want:  check.Passed,
	},
	{
		Name: "a manifest drops a label that the last one had",
		Build: served(
			bySelector,
			docs,
			docsIsShared,
			docsRoute("[wiki.example.com]"),
			proposing("Namespace", "docs", ""),
			func(c *Cluster) {
				MetaOf(c.Object("Namespace", "docs")).Annotations = map[string]string{
					"kubectl.kubernetes.io/last-applied-configuration": `{"metadata":{"labels":{"shared":"true"}}}`,
				}
			},
		),
		Want: check.Failed,
		Says: []string{"introduced"},
	},
	{
		Name: "a chart drops a label",
		Build: served(bySelector, docs, docsIsShared, docsRoute("[wiki.example.com]"), proposing("Namespace", "docs", ""),
			func(c *Cluster) { MarkAsOfRelease(MetaOf(c.Object("Namespace", "docs")), "docs") }),
		Want: check.Failed, Says: []string{"introduced"},
	},
	{
		Name:  "one listener fits one host",
		Build: served(bySelector, docs, docsIsShared, docsRoute("[x.org, a.b.example.com]")),
		Want:  check.Passed,
	},
	{
		Name:  "the route's wildcard is the wider",
		Build: served(bySelector, docs, docsIsShared, docsRoute(`["*.com"]`)),
		Want:  check.Passed,
	},
	{
		Name:  "a wildcard does not cover its own domain",
		Build: served(bySelector, docs, docsIsShared, docsRoute("[example.com]")),
		Want:  check.Failed, Says: []string{"*.example.com", "covers none"},
	},
	{
		Name:  "no namespaces",
		Build: served(bySelector, docsRoute("[]"), Without(ListFile("Namespace"))),
		Want:  check.Undecided, Says: []string{"namespaces"},
	},
	{
		Name:  "no such section",
		Build: served(proposing("HTTPRoute", "shop/wiki", "parentRefs: [{name: edge, sectionName: https}]")),
		Want:  check.Failed, Says: []string{"listener https", "http (80)"},
	},
	{
		Name:  "one of two parents fits",
		Build: served(proposing("HTTPRoute", "shop/wiki", "parentRefs: [{name: gone}, {name: edge, port: 80}]")),
		Want:  check.Passed,
	},
	{
		Name:  "gRPC on an ALB's HTTP listener",
		Build: served(proposing("GRPCRoute", "shop/api", "parentRefs: [{name: edge}]")),
		Want:  check.Failed, Says: []string{"takes GRPCRoutes"},
	},
	{
		Name: "a TCP listener on an ALB",
		Build: served(listening("{name: db, port: 5432, protocol: TCP}"),
			proposing("TCPRoute", "shop/db", "parentRefs: [{name: edge, sectionName: db}]")),
		Want: check.Failed, Says: []string{"passes over the listener db"},
	},
	{Name: "through a ListenerSet", Build: served(takesSets, throughSet), Want: check.Passed},
	{
		Name:  "the Gateway admits no ListenerSet",
		Build: served(throughSet),
		Want:  check.Failed,
		Says:  []string{"allowedListeners"},
	},
	{Name: "no parent", Build: served(proposing("HTTPRoute", "shop/wiki", "hostnames: [a.example.com]")), Want: check.Failed},
	{
		Name:  "a Service as the parent",
		Build: served(proposing("HTTPRoute", "shop/split", `parentRefs: [{group: "", kind: Service, name: web}]`)),
		Want:  check.Passed,
	},
	{
		Name: "a parent of a kind that is not read",
		Build: served(
			proposing(
				"HTTPRoute",
				"shop/wiki",
				"parentRefs: [{group: gateway.networking.x-k8s.io, kind: XListenerSet, name: a}]",
			),
		),
		Want: check.Undecided,
		Says: []string{"XListenerSet"},
	},
	{
		Name:  "a placeholder for the section",
		Build: served(proposing("HTTPRoute", "shop/wiki", `parentRefs: [{name: edge, sectionName: "${LISTENER}"}]`)),
		Want:  check.Undecided,
	},
}

// sharingAPort proposes two routes on one port of a network load balancer, of which the second sends to the port.
func sharingAPort(port string) func(*Cluster) {
	return func(c *Cluster) {
		c.Manifest(
			"Gateway",
			"shop/tls",
			"{gatewayClassName: nlb, listeners: [{name: tls, port: 443, protocol: TLS, tls: {mode: Passthrough}}]}",
		)
		c.Manifest(
			"TargetGroupConfiguration",
			"shop/web",
			"{targetReference: {name: web}, defaultConfiguration: {targetType: ip}}",
		)
		serviceNamed(c, "web").Spec.Ports = append(serviceNamed(c, "web").Spec.Ports, corev1.ServicePort{Name: "tls", Port: 443})
		c.Manifest(
			"TLSRoute",
			"shop/a",
			"{parentRefs: [{name: tls}], hostnames: [a.example.com], rules: [{backendRefs: [{name: web, port: 80}]}]}",
		)
		c.Manifest("TLSRoute", "shop/b",
			"{parentRefs: [{name: tls}], hostnames: [b.example.com], rules: [{backendRefs: [{name: web, port: "+port+"}]}]}")
	}
}

func weighing(parent, weight string) func(*Cluster) {
	return proposing(
		"HTTPRoute",
		"shop/split",
		"{parentRefs: [{name: "+parent+"}], rules: [{backendRefs: [{name: web, port: 80, weight: "+weight+"}]}]}",
	)
}

var balancerRouteScenarios = []scenario{
	{
		Name:  "two routes on a port of an NLB",
		Build: served(sharingAPort("443")),
		Want:  check.Failed,
		Says:  []string{"backends of tlsroute/shop/a"},
	},
	{Name: "both send to one backend", Build: served(sharingAPort("80")), Want: check.Passed},
	{Name: "a weight of 1000", Build: served(weighing("edge", "1000")), Want: check.Failed, Says: []string{"none is above 999"}},
	{Name: "a weight of 999", Build: served(weighing("edge", "999")), Want: check.Passed},
	{
		Name:  "another vendor takes that weight",
		Build: served(envoy(envoyGateway), weighing("partners", "1000")),
		Want:  check.Passed,
	},
}
