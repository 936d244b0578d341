package testcluster

import (
	"path"
	"strings"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

const gatewayAPI = "gateway.networking.k8s.io/v1"

// gatewayKinds holds the API of each kind that InstallGatewayAPI saves a list of.
var gatewayKinds = map[string]string{
	"GatewayClass": gatewayAPI, "Gateway": gatewayAPI, "ListenerSet": gatewayAPI, "ReferenceGrant": gatewayAPI,
	"HTTPRoute": gatewayAPI, "GRPCRoute": gatewayAPI, "TLSRoute": gatewayAPI, "TCPRoute": gatewayAPI, "UDPRoute": gatewayAPI,
	"LoadBalancerConfiguration": "gateway.k8s.aws/v1",
	"TargetGroupConfiguration":  "gateway.k8s.aws/v1",
	"ListenerRuleConfiguration": "gateway.k8s.aws/v1",
	"Namespace":                 "v1",
	"StatefulSet":               "apps/v1",
}

// ListFile returns the file that holds the objects of one of those kinds.
func ListFile(kind string) string { return "k8s/" + strings.ToLower(kind) + "-list.json" }

// InstallGatewayAPI saves the lists of the Gateway API and of what its checks read, with the accepted classes alb and nlb.
func InstallGatewayAPI(c *Cluster) {
	for kind, api := range gatewayKinds {
		c.Extra[ListFile(kind)] = list{api, kind + "List", []Object{}}
	}
	for _, name := range []string{"alb", "nlb"} {
		c.Add("GatewayClass", name, "controllerName: gateway.k8s.aws/"+name)["status"] = Conditions(
			"Accepted",
			"True",
			"Accepted",
		)
	}
	c.Add("Namespace", Namespace, "")
}

// InstallIstio adds Istio's controller, and its accepted class istio. It needs InstallGatewayAPI.
func InstallIstio(c *Cluster) {
	c.AddController("istio-system", "docker.io/istio/pilot:1.28.0")
	class := c.Add("GatewayClass", "istio", "controllerName: istio.io/gateway-controller")
	class["status"] = Conditions("Accepted", "True", "Accepted")
}

// WithGateways returns a cluster whose AWS Load Balancer Controller serves Gateways, and a ClusterIP Service web for its app.
func WithGateways(flags ...string) func() *Cluster {
	return With(OnEKS("v3.5.0", flags...), InstallGatewayAPI, func(c *Cluster) { c.AddInnerService("web") })
}

// Conditions returns a status with one condition.
func Conditions(name, status, reason string) Object {
	return Object{"conditions": []Object{StatusCondition(name, status, reason, "")}}
}

// Add adds an object of one of those kinds, with its spec as YAML. Its metadata is a *metav1.ObjectMeta.
func (c *Cluster) Add(kind, key, spec string) Object {
	namespace, name := path.Split(key)
	object := Object{"metadata": new(c.meta(strings.TrimSuffix(namespace, "/"), name)), "spec": YAML(spec)}
	held := c.Extra[ListFile(kind)].(list)
	held.Items = append(held.Items.([]Object), object)
	c.Extra[ListFile(kind)] = held
	return object
}

// Object returns one that Add has added.
func (c *Cluster) Object(kind, name string) Object {
	object, _ := xslices.Find(
		c.Extra[ListFile(kind)].(list).Items.([]Object),
		func(o Object) bool { return MetaOf(o).Name == name },
	)
	return object
}

// MetaOf returns the metadata of an object that Add has added.
func MetaOf(object Object) *metav1.ObjectMeta { return object["metadata"].(*metav1.ObjectMeta) }

// Manifest is Add for an object that is not applied yet.
func (c *Cluster) Manifest(kind, key, spec string) {
	namespace, name := path.Split(key)
	meta := Object{"namespace": strings.TrimSuffix(namespace, "/"), "name": name}
	c.Manifests = append(
		c.Manifests,
		Object{"apiVersion": gatewayKinds[kind], "kind": kind, "metadata": meta, "spec": YAML(spec)},
	)
}

// The specs of what AddGateway adds.
const (
	HTTPGateway = `{gatewayClassName: alb, listeners: [{name: http, port: 80, protocol: HTTP}],
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: edge}}}`
	WebRoute = `{parentRefs: [{name: edge}], hostnames: [shop.example.com], rules: [{backendRefs: [{name: web, port: 80}]}]}`
)

// AddGateway adds the Gateway edge with an internet-facing load balancer, and its route web to the Service of that name.
// Its configuration edge has the default pods, which asks for IP targets that are checked on /healthz.
func (c *Cluster) AddGateway(subnets ...string) *Balancer {
	const tag = "gateway.k8s.aws.alb/"
	service, _ := xslices.Find(c.Services, func(s *corev1.Service) bool { return s.Name == "web" })
	b := c.addBalancer("k8s-shop-edge-"+digest("edge")[:10], "application", "internet-facing", "ip", service, subnets)
	b.Group.Protocol, b.Group.HealthCheckProtocol = elbv2.ProtocolEnumHttp, elbv2.ProtocolEnumHttp
	b.Group.HealthCheckPath, b.Group.Matcher = new("/healthz"), &elbv2.Matcher{HttpCode: new("200-399")}
	c.bind(b, service, tag+"stack", "edge")
	c.Bindings[len(c.Bindings)-1]["metadata"].(metav1.ObjectMeta).Labels[tag+"stack-namespace"] = Namespace
	c.BalancerTags[*b.Group.TargetGroupArn] = map[string]string{tag + "resource": "shop/edge:shop-web:HTTPRoute-shop-web:http"}

	c.Add(
		"TargetGroupConfiguration",
		"shop/pods",
		"defaultConfiguration: {targetType: ip, healthCheckConfig: {healthCheckPath: /healthz}}",
	)
	c.Add("LoadBalancerConfiguration", "shop/edge", "{scheme: internet-facing, defaultTargetGroupConfiguration: {name: pods}}")
	c.Add("HTTPRoute", "shop/web", WebRoute)
	gateway := c.Add("Gateway", "shop/edge", HTTPGateway)
	MetaOf(gateway).Finalizers = []string{"gateway.k8s.aws/alb"}
	status := Conditions("Accepted", "True", "Accepted")
	status["addresses"] = []Object{{"value": *b.DNSName}}
	gateway["status"] = status
	return b
}

// ServedGateway adds that Gateway in the public subnets, and lets it reach the pods.
func ServedGateway(c *Cluster) {
	c.AddGateway(Public...)
	c.SetRules("nodes", Permit("-1", 0, 0, "10.0.0.0/16"))
}

// UnadmittedRoute has that Gateway admit namespaces by a label, and adds a route with its Service in a namespace that lacks it.
func UnadmittedRoute(c *Cluster) {
	listener := c.Object("Gateway", "edge")["spec"].(Object)["listeners"].([]any)[0].(Object)
	listener["allowedRoutes"] = YAML(`namespaces: {from: Selector, selector: {matchLabels: {shared-gateway: "true"}}}`)
	MetaOf(c.Object("Namespace", Namespace)).Labels = map[string]string{"shared-gateway": "true"}
	MetaOf(c.Add("Namespace", "docs", "")).Labels = map[string]string{"team": "docs"}

	app := map[string]string{"app": "handbook"}
	c.AddPod("docs", "handbook-a", "example.com/handbook:1.0", c.Nodes[0]).Labels = app
	service := c.AddInnerService("handbook")
	service.Namespace, service.Spec.Selector = "docs", app
	route := c.Add("HTTPRoute", "docs/handbook", `{parentRefs: [{name: edge, namespace: shop}], hostnames: [handbook.example.com],
  rules: [{backendRefs: [{name: handbook, port: 80}]}]}`)
	report := Conditions("Accepted", "False", "NotAllowedByListeners")
	report["parentRef"] = Object{"name": "edge", "namespace": Namespace}
	route["status"] = Object{"parents": []Object{report}}
}
