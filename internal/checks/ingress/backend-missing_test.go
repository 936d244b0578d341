package ingress

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func init() { scenarios[backendMissing] = slices.Concat(linkScenarios, podScenarios) }

func routeTo(backends string) string {
	return "{parentRefs: [{name: edge}], rules: [{backendRefs: " + backends + "}]}"
}

func throughEnvoy(backends string) func(*Cluster) {
	return adding("HTTPRoute", "shop/a", "{parentRefs: [{name: partners}], rules: [{backendRefs: "+backends+"}]}")
}

var signingIn = adding("HTTPRoute", "shop/a", `{parentRefs: [{name: edge}], rules: [{filters: [{type: ExtensionRef,
  extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: sign-in}}]}]}`)

func externalName(c *Cluster) {
	c.AddService("far").Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "far.example.com"}
}

func serviceNamed(c *Cluster, name string) *corev1.Service {
	service, _ := xslices.Find(c.Services, func(s *corev1.Service) bool { return s.Name == name })
	return service
}

// inOtherNamespace adds a Service docs/manual with a pod, and a route of shop to it.
func inOtherNamespace(c *Cluster) {
	c.AddPod("docs", "manual", "example.com/manual:1", c.Nodes[0]).Labels = map[string]string{"app": "manual"}
	service := c.AddService("manual")
	service.Namespace, service.Spec.Type = "docs", corev1.ServiceTypeClusterIP
	service.Spec.Selector = map[string]string{"app": "manual"}
	c.Manifest("HTTPRoute", "shop/manual", routeTo("[{name: manual, namespace: docs, port: 80}]"))
}

func granting(kind, to string) func(*Cluster) {
	return adding("ReferenceGrant", "docs/shop",
		"{from: [{group: gateway.networking.k8s.io, kind: "+kind+`, namespace: shop}], to: [{group: "", kind: Service`+to+"}]}")
}

// ingressTo proposes an Ingress of the class alb.
func ingressTo(service string, port networkingv1.ServiceBackendPort, annotations ...string) func(*Cluster) {
	return func(c *Cluster) {
		in, _ := c.AddIngress("front", append(annotations, "target-type", "ip")...)
		in.Spec.DefaultBackend.Service = &networkingv1.IngressServiceBackend{Name: service, Port: port}
		c.Propose(in)
	}
}

var (
	byAnnotation = networkingv1.ServiceBackendPort{Name: "use-annotation"}
	port80       = networkingv1.ServiceBackendPort{Number: 80}
)

func forwardingTo(service string) string {
	return `{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"` + service + `","servicePort":"80"}]}}`
}

var linkScenarios = []scenario{
	{Name: "a route to its Service", Build: served(), Want: check.Passed},
	{
		Name: "two routes to one missing Service",
		Build: served(adding("HTTPRoute", "shop/a", routeTo("[{name: webb, port: 80}]")),
			adding("HTTPRoute", "shop/b", routeTo("[{name: webb, port: 81}]"))),
		Want: check.Failed, Says: []string{"httproute/shop/a", "httproute/shop/b", "The nearest there is web"},
	},
	{
		Name:  "a missing Service with the weight 0",
		Build: served(adding("HTTPRoute", "shop/a", routeTo("[{name: canary, port: 80, weight: 0}]"))),
		Want:  check.Failed, Says: []string{`"severity":"warning"`},
	},
	{
		Name:  "a route to the pods' port",
		Build: served(adding("HTTPRoute", "shop/a", routeTo("[{name: web, port: 8080}]"))),
		Want:  check.Failed, Says: []string{"/spec/rules/0/backendRefs/0/port"},
	},
	{
		Name:  "a backend of its vendor's own kind",
		Build: served(envoy(envoyGateway), throughEnvoy("[{group: gateway.envoyproxy.io, kind: Backend, name: far}]")),
		Want:  check.Passed,
	},
	{
		Name:  "a kind that the load balancer controller does not know",
		Build: served(adding("HTTPRoute", "shop/a", routeTo("[{kind: service, name: web, port: 80}]"))),
		Want:  check.Failed, Says: []string{"of the kind service"},
	},
	{
		Name:  "a target group by its name",
		Build: served(adding("HTTPRoute", "shop/a", routeTo("[{kind: TargetGroupName, name: far}]"))),
		Want:  check.Passed,
	},
	{
		Name:  "an ExternalName behind a load balancer",
		Build: served(externalName, adding("HTTPRoute", "shop/a", routeTo("[{name: far, port: 443}]"))),
		Want:  check.Failed, Says: []string{"cannot send to an ExternalName"},
	},
	{
		Name:  "an ExternalName behind a proxy",
		Build: served(externalName, envoy(envoyGateway), throughEnvoy("[{name: far, port: 443}]")),
		Want:  check.Passed,
	},
	{
		Name: "a refused rule configuration",
		Build: served(signingIn, func(c *Cluster) {
			c.Add("ListenerRuleConfiguration", "shop/sign-in", "")["status"] = Object{
				"accepted": false,
				"message":  "secret oidc not found",
			}
		}),
		Want: check.Failed, Says: []string{"secret oidc not found"},
	},
	{
		Name:  "a rule configuration that exists",
		Build: served(signingIn, adding("ListenerRuleConfiguration", "shop/sign-in", "")),
		Want:  check.Passed,
	},
	{Name: "a missing rule configuration", Build: served(signingIn), Want: check.Failed, Says: []string{"shop/sign-in"}},
	{Name: "no grant", Build: served(inOtherNamespace), Want: check.Failed, Says: []string{"kubectl -n docs create -f -"}},
	{Name: "a grant for another kind", Build: served(inOtherNamespace, granting("GRPCRoute", "")), Want: check.Failed},
	{
		Name:  "a grant for another Service",
		Build: served(inOtherNamespace, granting("HTTPRoute", ", name: wiki")),
		Want:  check.Failed,
	},
	{Name: "a grant for all Services", Build: served(inOtherNamespace, granting("HTTPRoute", "")), Want: check.Passed},
	{Name: "grants were not saved", Build: served(inOtherNamespace, Without(ListFile("ReferenceGrant"))), Want: check.Undecided},
	{
		Name:  "an Ingress to a missing Service",
		Build: served(ingressTo("search", port80)),
		Want:  check.Failed,
		Says:  []string{"shop/search"},
	},
	{Name: "a placeholder for its name", Build: served(ingressTo("${APP}", port80)), Want: check.Undecided},
	{
		Name:  "a redirect",
		Build: served(ingressTo("away", byAnnotation, "actions.away", `{"type":"redirect"}`)),
		Want:  check.Passed,
	},
	{
		Name:  "an action that forwards",
		Build: served(ingressTo("split", byAnnotation, "actions.split", forwardingTo("web"))),
		Want:  check.Passed,
	},
	{
		Name:  "an action that forwards to a missing Service",
		Build: served(ingressTo("split", byAnnotation, "actions.split", forwardingTo("green"))),
		Want:  check.Failed, Says: []string{"actions.split", "shop/green"},
	},
	{
		Name:  "a missing action",
		Build: served(ingressTo("split", byAnnotation)),
		Want:  check.Failed,
		Says:  []string{"does not define"},
	},
	{
		Name: "a binding to a missing Service",
		Build: served(File("binding.yaml", `apiVersion: eks.amazonaws.com/v1
kind: TargetGroupBinding
metadata: {name: reviews, namespace: shop}
spec: {targetType: ip, serviceRef: {name: reviews, port: 80}}`)),
		Want: check.Failed, Says: []string{"targetgroupbinding/shop/reviews"},
	},
	{
		Name: "a binding of Auto Mode without its target type",
		Build: served(File("binding.yaml", `apiVersion: eks.amazonaws.com/v1
kind: TargetGroupBinding
metadata: {name: web, namespace: shop}
spec: {serviceRef: {name: web, port: 80}}`)),
		Want: check.Undecided, Says: []string{"/spec/targetType"},
	},
	{Name: "no Services", Build: served(Without("k8s/services.json")), Want: check.Undecided},
}

// selecting adds a ClusterIP Service api with the selector and the target port, and proposes a route to it.
func selecting(selector, target string) func(*Cluster) {
	return func(c *Cluster) {
		service := c.AddService("api")
		service.Spec.Type, service.Spec.Ports[0].TargetPort = corev1.ServiceTypeClusterIP, intstr.Parse(target)
		service.Spec.Selector, _ = labels.ConvertSelectorToLabelsMap(selector)
		c.Manifest("HTTPRoute", "shop/api", routeTo("[{name: api, port: 80}]"))
	}
}

func idleSet(podSpec string) func(*Cluster) {
	return adding("StatefulSet", "shop/store", "{replicas: 0, template: {metadata: {labels: {app: store}}, spec: "+podSpec+"}}")
}

const servesHTTP = "{containers: [{name: main, ports: [{name: http, containerPort: 80}]}]}"

func asNew(c *Cluster) { c.Propose(serviceNamed(c, "api")) }

var podScenarios = []scenario{
	{
		Name:  "a misspelt selector",
		Build: served(idleSet(servesHTTP), selecting("app=stoer", "http")),
		Want:  check.Failed, Says: []string{"app=stoer", "If statefulset/shop/store is meant"},
	},
	{
		Name:  "a StatefulSet that is scaled to zero",
		Build: served(idleSet(servesHTTP), selecting("app=store", "http")),
		Want:  check.Passed,
	},
	{
		Name:  "a label that pods get later",
		Build: served(idleSet(servesHTTP), selecting("app=store,statefulset.kubernetes.io/pod-name=store-0", "http")),
		Want:  check.Passed,
	},
	{
		Name:  "StatefulSets were not saved",
		Build: served(selecting("app=store", "http"), Without(ListFile("StatefulSet"))),
		Want:  check.Undecided, Says: []string{"statefulsets"},
	},
	{
		Name:  "a new Service whose pods an operator may make",
		Build: served(selecting("app=prometheus", "http"), asNew),
		Want:  check.Undecided,
	},
	{
		Name:  "a new Service with a misspelt selector",
		Build: served(idleSet(servesHTTP), selecting("app=stoer", "http"), asNew),
		Want:  check.Failed,
	},
	{
		Name:  "an Argo Rollout's Service",
		Build: served(selecting("app=a,rollouts-pod-template-hash=5d9f", "http")),
		Want:  check.Undecided,
	},
	{
		Name:  "a port name that the pods lack",
		Build: served(selecting("app=web", "grpc")),
		Want:  check.Failed, Says: []string{"port named grpc", "named ports of pod/shop/web-a"},
	},
	{Name: "a port number that nobody declares", Build: served(selecting("app=web", "9090")), Want: check.Passed},
	{
		Name: "a sidecar has the port",
		Build: served(
			selecting("app=store", "proxy"),
			idleSet(
				"{containers: [{name: main}], initContainers: [{name: side, restartPolicy: Always, ports: [{name: proxy, containerPort: 4180}]}]}",
			),
		),
		Want: check.Passed,
	},
	{
		Name:  "neither a selector nor endpoints",
		Build: served(selecting("", "80")),
		Want:  check.Failed,
		Says:  []string{"EndpointSlice"},
	},
	{
		Name: "a LoadBalancer Service that selects nothing",
		Build: served(func(c *Cluster) {
			service, _ := c.AddNLB("feed", "internet-facing", "instance", Public...)
			service.Spec.Selector = map[string]string{"app": "feed"}
		}),
		Want: check.Failed, Says: []string{"service/shop/feed"},
	},
}
