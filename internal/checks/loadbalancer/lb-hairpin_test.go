package loadbalancer

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func internalNLB(targets string, annotations ...string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddNLB("web", internal, targets, Private...)
		annotating(annotations...)(c)
	}
}

// calledBy adds a Deployment with a pod on a node of its own. HOST in the address stands for the load balancer's name.
func calledBy(address string, selector map[string]string) func(*Cluster) {
	return func(c *Cluster) {
		var host string
		for _, balancer := range c.Balancers {
			host = *balancer.DNSName
		}
		addCaller(c, strings.Replace(address, "HOST", host, 1), selector)
	}
}

func addCaller(c *Cluster, address string, selector map[string]string) {
	node := c.AddNode("batch", "a")
	node.Labels["pool"], node.Labels["node.kubernetes.io/exclude-from-external-load-balancers"] = "batch", ""
	pod := c.AddPod(Namespace, "checkout-0", "example.com/checkout:1", node)
	pod.Spec.Containers[0].Env, pod.Spec.NodeSelector = []corev1.EnvVar{{Name: "WEB_URL", Value: address}}, selector
	OwnedBy(pod, "ReplicaSet", "checkout-5d8f")
	deployment := c.AddDeployment("checkout", "")
	deployment.Namespace, deployment.Spec.Template.Spec = Namespace, *pod.Spec.DeepCopy()
	deployment.Spec.Template.Spec.NodeName = ""
}

func publishing(host string) func(*Cluster) {
	return func(c *Cluster) { lastService(c).Annotations["external-dns.alpha.kubernetes.io/hostname"] = host }
}

// ingressBehind adds another vendor's Ingress for DocsHost, whose status has the load balancer's address.
func ingressBehind(c *Cluster) {
	in := c.AddHostIngress("web", "/")
	in.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{Hostname: *c.Balancers[0].DNSName}}
}

func callsItself(c *Cluster) { AppVariable("PEER", "http://"+*c.Balancers[0].DNSName)(c) }

func init() { scenarios[hairpin] = hairpinScenarios }

var (
	toNodes  = internalNLB("instance")
	keeping  = seenAttributes(false, true)
	byItsDNS = calledBy("http://HOST/orders", nil)
)

var hairpinScenarios = []scenario{
	{
		Name: "instance targets", Build: proxied(toNodes, keeping, byItsDNS), Want: check.Failed,
		Says: []string{`"severity":"warning"`, "deployment/shop/checkout", "can run on node", "preserve_client_ip.enabled=false"},
	},
	{
		Name:  "other attributes stay",
		Want:  check.Failed,
		Says:  []string{"stickiness.enabled=true,preserve_client_ip.enabled=false"},
		Build: proxied(byItsDNSBehind("target-group-attributes", "preserve_client_ip.enabled=true,stickiness.enabled=true")),
	},
	{Name: "addresses are not kept", Build: proxied(toNodes, seenAttributes(false, false), byItsDNS), Want: check.Passed},
	{
		Name:  "as an annotation says",
		Build: proxied(byItsDNSBehind("target-group-attributes", "preserve_client_ip.enabled=false")),
		Want:  check.Passed,
	},
	{Name: "the default says nothing of a group that exists", Build: proxied(toNodes, byItsDNS), Want: check.Undecided},
	{
		Name:  "it does of one that a new target type brings",
		Want:  check.Failed,
		Says:  []string{"by default", `"change":"introduced"`},
		Build: proxied(internalNLB("ip"), seenAttributes(false, false), reapplying("nlb-target-type", "instance"), byItsDNS),
	},
	{
		Name: "called by the cluster's name", Build: proxied(toNodes, keeping, calledBy("http://web.shop.svc", nil)),
		Want: check.Passed, Findings: 1, Says: []string{`"severity":"note"`}, SaysNot: []string{"checkout"},
	},
	{Name: "on another port", Build: proxied(toNodes, keeping, calledBy("https://HOST", nil)), Want: check.Passed},
	{
		Name: "a caller that keeps off the targets", Want: check.Passed,
		Build: proxied(toNodes, keeping, calledBy("http://HOST", map[string]string{"pool": "batch"})),
	},
	{
		Name:    "by a name of external-dns",
		Want:    check.Failed,
		Says:    []string{`"severity":"warning"`, "web.shop.example"},
		SaysNot: []string{"hunter2"},
		Build: proxied(
			toNodes,
			keeping,
			publishing("Web.shop.example."),
			calledBy("http://app:hunter2@web.shop.example/", nil),
		),
	},
	{
		Name:    "by a wildcard",
		Want:    check.Failed,
		Says:    []string{`"severity":"warning"`, "*.shop.example"},
		SaysNot: []string{"hunter2"},
		Build:   proxied(toNodes, keeping, publishing("*.shop.example"), calledBy("hunter2.shop.example:80", nil)),
	},
	{
		Name: "by an Ingress's host", Want: check.Failed, Says: []string{`"severity":"warning"`, DocsHost},
		Build: proxied(toNodes, keeping, ingressBehind, calledBy("http://"+DocsHost, nil)),
	},
	{
		Name: "IP targets that call themselves", Build: proxied(internalNLB("ip"), keeping, callsItself),
		Want: check.Failed, Says: []string{"are themselves its targets"},
	},
	{
		Name: "UDP",
		Want: check.Failed,
		Says: []string{"cannot be switched off"},
		Build: proxied(
			internalNLB("ip"),
			callsItself,
			func(c *Cluster) { lastService(c).Spec.Ports[0].Protocol = corev1.ProtocolUDP },
		),
	},
	{
		Name: "a Gateway's new group", Want: check.Failed, Says: []string{`"severity":"warning"`, "TargetGroupConfiguration"},
		Build: With(withGateways, routedBy(internal, `{}`), calledBy("http://web.shop.example", nil)),
	},
	{Name: "one that faces the internet", Build: proxied(nlbTo(8080), keeping, byItsDNS), Want: check.NotApplicable},
}

func byItsDNSBehind(annotations ...string) func(*Cluster) {
	return func(c *Cluster) {
		internalNLB("instance", annotations...)(c)
		byItsDNS(c)
	}
}
