package loadbalancer

import (
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func proxied(changes ...func(*Cluster)) func() *Cluster { return With(OnEKS("v2.13.4"), changes...) }

func lastService(c *Cluster) *corev1.Service { return c.Services[len(c.Services)-1] }

func onlyBalancer(c *Cluster) *Balancer {
	return &Balancer{LoadBalancer: c.Balancers[0], Group: c.TargetGroups[0]}
}

// nlbTo adds an NLB before a port of the pods, with annotations in turn. Its attributes are not saved.
func nlbTo(port int32, annotations ...string) func(*Cluster) {
	return func(c *Cluster) {
		service, _ := c.AddNLB("web", public, "ip", Public...)
		Aim(service, port)
		annotating(annotations...)(c)
	}
}

func annotating(annotations ...string) func(*Cluster) {
	return func(c *Cluster) {
		for i := 0; i < len(annotations); i += 2 {
			lastService(c).Annotations[LB+annotations[i]] = annotations[i+1]
		}
	}
}

// reapplying adds a manifest of the Service with more annotations.
func reapplying(annotations ...string) func(*Cluster) {
	return func(c *Cluster) {
		present := lastService(c)
		c.Services = append(c.Services, present.DeepCopy())
		annotating(annotations...)(c)
		c.Propose(lastService(c))
	}
}

func seenAttributes(sendsHeader, keepsClients bool) func(*Cluster) {
	return func(c *Cluster) { c.SetAttributes(onlyBalancer(c), sendsHeader, keepsClients) }
}

func nginxWith(value string) func(*Cluster) {
	return func(c *Cluster) {
		RunsProxy("registry.k8s.io/ingress-nginx/controller:v1.13.0", "--configmap=shop/proxy", "--http-port=8080")(c)
		ConfigMap("shop/proxy", "use-proxy-protocol", value)(c)
	}
}

func haproxyFrom(sources string) func(*Cluster) {
	return func(c *Cluster) {
		RunsProxy("haproxytech/kubernetes-ingress:3.1.0", "--configmap=shop/proxy")(c)
		ConfigMap("shop/proxy", "proxy-protocol", sources)(c)
	}
}

func traefikWith(arguments ...string) func(*Cluster) {
	return RunsProxy("docker.io/traefik:v3.3.4", append(
		arguments,
		"--entryPoints.web.address=:8080/tcp",
		"--entrypoints.websecure.address=:8443",
		"--entryPoints.websecure.http.tls=true",
	)...)
}

const envoyAPI, istioAPI = "gateway.envoyproxy.io/v1alpha1", "networking.istio.io/v1alpha3"

func envoyWith(policies ...string) func(*Cluster) {
	return func(c *Cluster) {
		RunsProxy("envoyproxy/envoy:v1.35.0",
			"gateway.envoyproxy.io/owning-gateway-name=edge", "gateway.envoyproxy.io/owning-gateway-namespace=shop")(c)
		Observed("gateways", "gateway.networking.k8s.io/v1", "Gateway", "edge", `{gatewayClassName: envoy, listeners: [
			{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS}]}`)(c)
		Observed("patches", envoyAPI, "EnvoyPatchPolicy")(c)
		Observed("policies", envoyAPI, "ClientTrafficPolicy", policies...)(c)
	}
}

const (
	forGateway  = `{targetRefs: [{kind: Gateway, name: edge}], enableProxyProtocol: true}`
	addsHeader  = `{configPatches: [{applyTo: LISTENER_FILTER, patch: {operation: INSERT_FIRST, value: {name: envoy.filters.listener.proxy_protocol}}}]}`
	certificate = "arn:aws:acm:" + Region + ":" + Account + ":certificate/web"
)

func istioWith(mesh string, filters ...string) func(*Cluster) {
	return func(c *Cluster) {
		RunsProxy("docker.io/istio/proxyv2:1.26.0", "proxy", "router")(c)
		ConfigMap("istio-system/istio", "mesh", mesh)(c)
		Observed("filters", istioAPI, "EnvoyFilter", filters...)(c)
		Observed(
			"servers",
			istioAPI,
			"Gateway",
			"edge",
			`{selector: {app: web}, servers: [{port: {number: 80, protocol: HTTPS}}]}`,
		)(
			c,
		)
	}
}

func podsAnnotated(key, value string) func(*Cluster) {
	return func(c *Cluster) {
		for _, pod := range c.Pods[:len(Zones)] {
			pod.Annotations = map[string]string{key: value}
		}
	}
}

func checking(protocol elbv2.ProtocolEnum, port string) func(*Cluster) {
	return func(c *Cluster) {
		c.TargetGroups[0].HealthCheckProtocol, c.TargetGroups[0].HealthCheckPort = protocol, &port
		annotating("healthcheck-protocol", string(protocol), "healthcheck-port", port)(c)
	}
}

// boundTo feeds an NLB that was made elsewhere. Its listener on 443 has the protocol, and one on 80 sends to another group.
func boundTo(port int32, protocol string) func(*Cluster) {
	return func(c *Cluster) {
		service := c.AddService("web")
		service.Spec.Type = corev1.ServiceTypeClusterIP
		Aim(service, port)
		b := c.AddBoundNLB(service, public, Public...)
		b.Group.Protocol = elbv2.ProtocolEnumTcp
		c.SetAttributes(b, false, false)
		listener := func(port int, protocol, group string) Object {
			return Object{
				"LoadBalancerArn": b.LoadBalancerArn, "Port": port, "Protocol": protocol,
				"DefaultActions": []Object{{"TargetGroupArn": group}},
			}
		}
		c.Extra["aws/listeners.json"] = Object{
			"Listeners": []Object{listener(80, "TCP", "another"), listener(443, protocol, *b.Group.TargetGroupArn)},
		}
	}
}

func plansGroup(attribute string, value any) func(*Cluster) {
	return func(c *Cluster) {
		before := Object{"arn": *c.TargetGroups[0].TargetGroupArn, "proxy_protocol_v2": false, "preserve_client_ip": "false"}
		Plans(Updates("aws_lb_target_group.edge", before, Object{attribute: value}))(c)
	}
}

func albTo(port int32) func(*Cluster) {
	return func(c *Cluster) {
		c.AddALB("web", public, Public...)
		Aim(lastService(c), port)
	}
}

func localNodes(state string) func(*Cluster) {
	return func(c *Cluster) {
		service, b := c.AddNLB("web", public, "instance", Public...)
		service.Spec.ExternalTrafficPolicy, service.Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyLocal, 32000
		annotating("proxy-protocol", "*")(c)
		checking("HTTP", "32000")(c)
		c.SetHealth(b, state, "Target.FailedHealthChecks", "")
	}
}

// routedBy adds a Gateway that is yet to get its NLB, with a TCPRoute to the pods and the settings for their target group.
func routedBy(scheme, settings string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddService("web").Spec.Type = corev1.ServiceTypeNodePort
		Observed("configs", "gateway.k8s.aws/v1beta1", "TargetGroupConfiguration")(c)
		c.Extra["manifests/gateway.yaml"] = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: nlb}, spec: {controllerName: gateway.k8s.aws/nlb}}
---
{apiVersion: gateway.k8s.aws/v1beta1, kind: LoadBalancerConfiguration, metadata: {name: edge, namespace: shop}, spec: {scheme: ` + scheme + `}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: nlb
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: edge}}
  listeners: [{name: tcp, port: 80, protocol: TCP, hostname: web.shop.example}]
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata: {name: web, namespace: shop}
spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.k8s.aws/v1beta1
kind: TargetGroupConfiguration
metadata: {name: web, namespace: shop}
spec: {targetReference: {name: web}, defaultConfiguration: ` + settings + `}
`
		Observed("tcproutes", "gateway.networking.k8s.io/v1alpha2", "TCPRoute")(c)
		Observed("tlsroutes", "gateway.networking.k8s.io/v1alpha2", "TLSRoute")(c)
		Observed("udproutes", "gateway.networking.k8s.io/v1alpha2", "UDPRoute")(c)
		Observed("gateways", "gateway.networking.k8s.io/v1", "Gateway")(c)
	}
}

var withGateways = OnEKS("v2.17.0", "--feature-gates=NLBGatewayAPI=true")

func init() { scenarios[backendProtocolMismatch] = backendProtocolScenarios }

var (
	sendsHeader = nlbTo(8080, "proxy-protocol", "*")
	sendsNone   = nlbTo(8080)
)

var backendProtocolScenarios = []scenario{
	{
		Name:  "ingress-nginx does not expect the header",
		Build: proxied(nginxWith("false"), sendsHeader, seenAttributes(true, false)),
		Want:  check.Failed,
		Says:  []string{"use-proxy-protocol", "patch configmap proxy", LB + "proxy-protocol-"},
	},
	{
		Name: "it requires one", Build: proxied(nginxWith("true"), sendsNone),
		Want: check.Failed, Says: []string{"requires the PROXY header", "proxy_protocol_v2.enabled=true"},
	},
	{Name: "both use it", Build: proxied(nginxWith("true"), sendsHeader, seenAttributes(true, false)), Want: check.Passed},
	{Name: "neither does", Build: proxied(nginxWith("no"), sendsNone), Want: check.Passed},
	{Name: "no ConfigMap", Build: proxied(nginxWith("true"), sendsHeader, Without("k8s/configmaps.json")), Want: check.Undecided},
	{Name: "another program", Build: proxied(sendsHeader), Want: check.NotApplicable},
	{
		Name: "a manifest switches it on", Want: check.Failed, Says: []string{`"change":"introduced"`, "manifests.json"},
		Build: proxied(nginxWith("false"), sendsNone, seenAttributes(false, false), reapplying("proxy-protocol", "*")),
	},
	{
		Name: "for another port only", Want: check.Passed,
		Build: proxied(nginxWith("false"), nlbTo(8080, "proxy-protocol-per-target-group", "443",
			"target-group-attributes", "proxy_protocol_v2.enabled=true")),
	},
	{
		Name: "by the attributes of one port", Want: check.Failed, Says: []string{"target-group-attributes.80"},
		Build: proxied(nginxWith("false"), nlbTo(8080, "target-group-attributes.80", "proxy_protocol_v2.enabled=true")),
	},
	{
		Name: "a classic load balancer sends it", Want: check.Failed,
		Build: With(OnKops("v1.31.2"), nginxWith("false"), func(c *Cluster) {
			c.AddClassic(c.AddService("web", "proxy-protocol", "*"), public, Public...)
		}),
	},
	{
		Name: "the cloud controller leaves an NLB's attributes alone",
		Want: check.Undecided,
		Says: []string{"target group attributes"},
		Build: With(OnKops("v1.31.2"), nginxWith("true"), func(c *Cluster) {
			c.AddCloudNLB(c.AddService("web", "type", "nlb"), public, Public...)
		}),
	},
	{
		Name: "an ALB never sends it", Build: proxied(nginxWith("true"), albTo(8080)),
		Want: check.Failed, Says: []string{"An ALB cannot"},
	},
	{
		Name:  "a plan switches it on",
		Build: proxied(nginxWith("false"), boundTo(8080, "TCP"), plansGroup("proxy_protocol_v2", true)),
		Want:  check.Failed,
		Says:  []string{"aws_lb_target_group.edge", "set proxy_protocol_v2"},
	},
	{
		Name: "a group made elsewhere lacks it", Build: proxied(nginxWith("true"), boundTo(8080, "TCP")),
		Want: check.Failed, Says: []string{"modify-target-group-attributes", "Key=proxy_protocol_v2.enabled,Value=true"},
	},
	{
		Name: "a Gateway's configuration does", Want: check.Failed, Says: []string{"TargetGroupConfiguration shop/web"},
		Build: With(withGateways, nginxWith("false"),
			routedBy(public, `{targetGroupAttributes: [{key: proxy_protocol_v2.enabled, value: "true"}]}`)),
	},
	{Name: "or does not", Build: With(withGateways, nginxWith("false"), routedBy(public, `{}`)), Want: check.Passed},

	{
		Name: "a health check on the status port", Build: proxied(nginxWith("true"), sendsHeader, checking("HTTP", "10254")),
		Want: check.Failed, Says: []string{"10254", "healthcheck-port=traffic-port"},
	},
	{Name: "the same over TCP", Build: proxied(nginxWith("true"), sendsHeader, checking("TCP", "10254")), Want: check.Passed},
	{
		Name:  "one on a port that takes it",
		Build: proxied(nginxWith("true"), sendsHeader, checking("HTTPS", "443")),
		Want:  check.Passed,
	},
	{
		Name:  "one of kube-proxy",
		Build: proxied(nginxWith("true"), localNodes("unhealthy")),
		Want:  check.Failed,
		Says:  []string{"kube-proxy"},
	},
	{Name: "that is seen to pass", Build: proxied(nginxWith("true"), localNodes("healthy")), Want: check.Passed},

	{
		Name: "clear text to the TLS port", Build: proxied(nginxWith("false"), nlbTo(443, "ssl-cert", certificate)),
		Want: check.Failed, Says: []string{"sends clear text", "the pods' port 8080", "backend-protocol=ssl"},
	},
	{
		Name: "TLS to the clear port", Want: check.Failed, Says: []string{"sends TLS"},
		Build: proxied(nginxWith("false"), nlbTo(8080, "ssl-cert", certificate, "ssl-ports", "http", "backend-protocol", "ssl")),
	},
	{
		Name:  "TLS ends before the clear port",
		Build: proxied(nginxWith("false"), nlbTo(8080, "ssl-cert", certificate)),
		Want:  check.Passed,
	},
	{
		Name: "TLS passes through", Want: check.Passed,
		Build: proxied(nginxWith("false"), nlbTo(443, "ssl-cert", certificate, "ssl-ports", "8443")),
	},
	{
		Name:  "an ALB before the TLS port",
		Build: proxied(nginxWith("false"), albTo(443)),
		Want:  check.Failed,
		Says:  []string{"HTTPS"},
	},
	{Name: "a listener made elsewhere ends TLS", Build: proxied(nginxWith("false"), boundTo(443, "TLS")), Want: check.Failed},
	{Name: "or passes it on", Build: proxied(nginxWith("false"), boundTo(443, "TCP")), Want: check.Passed},

	{
		Name:  "Traefik refuses the header",
		Build: proxied(traefikWith(), sendsHeader),
		Want:  check.Failed,
		Says:  []string{"entryPoints.web.proxyProtocol"},
	},
	{
		Name:  "or takes it",
		Build: proxied(traefikWith("--entryPoints.web.proxyProtocol.insecure"), sendsHeader),
		Want:  check.Passed,
	},
	{
		Name:  "and never requires it",
		Build: proxied(traefikWith("--entryPoints.web.proxyProtocol.trustedIPs=10.0.0.0/8"), sendsNone),
		Want:  check.Passed,
	},
	{
		Name:  "its settings are in a file",
		Build: proxied(traefikWith("--configFile=/config/static.yaml"), sendsHeader),
		Want:  check.Undecided,
	},
	{Name: "its entry point with TLS", Build: proxied(traefikWith(), nlbTo(8443, "ssl-cert", certificate)), Want: check.Failed},
	{
		Name: "a router may add TLS", Want: check.Passed,
		Build: proxied(traefikWith(), nlbTo(8080, "ssl-cert", certificate, "backend-protocol", "ssl")),
	},

	{
		Name:  "HAProxy requires it of the VPC",
		Build: proxied(haproxyFrom("10.0.0.0/16"), sendsNone, seenAttributes(false, false)),
		Want:  check.Failed,
	},
	{
		Name:  "and gets it",
		Build: proxied(haproxyFrom("10.0.0.0/16"), sendsHeader, seenAttributes(true, false)),
		Want:  check.Passed,
	},
	{
		Name:  "only of others",
		Build: proxied(haproxyFrom("192.168.0.0/16"), sendsHeader, seenAttributes(true, false)),
		Want:  check.Failed,
	},
	{
		Name:  "the clients may be any",
		Build: proxied(haproxyFrom("10.0.0.0/16"), sendsNone, seenAttributes(false, true)),
		Want:  check.Undecided,
	},

	{
		Name: "Envoy Gateway has no policy", Build: proxied(envoyWith(), nlbTo(10080, "proxy-protocol", "*")),
		Want: check.Failed, Says: []string{"ClientTrafficPolicy", "shop/edge"},
	},
	{Name: "its policy requires the header", Build: proxied(envoyWith("all", forGateway), nlbTo(10080)), Want: check.Failed},
	{
		Name: "one for the listener wins", Want: check.Passed,
		Build: proxied(nlbTo(10080), envoyWith("all", forGateway,
			"one", `{targetRef: {kind: Gateway, name: edge, sectionName: http}, proxyProtocol: {optional: true}}`)),
	},
	{
		Name: "one selects the Gateway",
		Want: check.Passed,
		Build: proxied(
			nlbTo(10080, "proxy-protocol", "*"),
			envoyWith("all", `{targetSelectors: [{kind: Gateway}], proxyProtocol: {}}`),
		),
	},
	{
		Name: "a patch may do anything", Want: check.Undecided, Says: []string{"EnvoyPatchPolicy shop/patch"},
		Build: proxied(envoyWith(), nlbTo(10080, "proxy-protocol", "*"),
			Observed("patches", envoyAPI, "EnvoyPatchPolicy", "patch", `{targetRef: {kind: Gateway, name: edge}}`)),
	},
	{Name: "its HTTPS listener", Build: proxied(envoyWith(), nlbTo(10443, "ssl-cert", certificate)), Want: check.Failed},

	{
		Name:  "Istio refuses the header",
		Build: proxied(istioWith("{}"), sendsHeader),
		Want:  check.Failed,
		Says:  []string{"gatewayTopology"},
	},
	{
		Name: "its pods ask for it",
		Want: check.Passed,
		Build: proxied(
			istioWith("{}"),
			podsAnnotated("proxy.istio.io/config", "gatewayTopology: {proxyProtocol: {}}"),
			sendsHeader,
		),
	},
	{
		Name:  "its mesh does",
		Build: proxied(istioWith("defaultConfig: {gatewayTopology: {proxyProtocol: {}}}"), sendsNone),
		Want:  check.Failed,
	},
	{Name: "a filter adds it", Build: proxied(istioWith("{}", "header", addsHeader), sendsHeader), Want: check.Passed},
	{
		Name:  "no filters were read",
		Build: proxied(istioWith("{}"), sendsHeader, Without("k8s/filters.json")),
		Want:  check.Undecided,
	},
	{Name: "its server wants TLS", Build: proxied(istioWith("{}"), nlbTo(8080, "ssl-cert", certificate)), Want: check.Failed},
}
