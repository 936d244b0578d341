package network

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() { scenarios[policyBlocked] = policyScenarios }

var enforcing = PoliciesByVPCCNI("true", "true")

// policed is a cluster in which orders calls payments.
func policed(changes ...change) func() *Cluster {
	return wired(append([]change{func(c *Cluster) {
		c.AddApp("payments")
		c.AddApp("orders", "PAYMENTS_URL", "http://payments.shop.svc.cluster.local")
		c.AddWebhookFor("", 0, "")
		c.Webhooks = nil
		ReadyForPolicies(c)
	}}, changes...)...)
}

func ordersMay(rules ...string) change {
	return NetworkPolicy("orders-egress",
		`{podSelector: {matchLabels: {app: orders}}, policyTypes: [Egress], egress: [`+strings.Join(rules, ",")+`]}`)
}

func admitting(app string, rules ...string) change {
	return NetworkPolicy(app+"-ingress", `{podSelector: {matchLabels: {app: `+app+`}}, ingress: [`+strings.Join(rules, ",")+`]}`)
}

func ordersPod(edit func(*corev1.PodSpec)) change {
	return func(c *Cluster) {
		edit(&c.Pods[slices.IndexFunc(c.Pods, func(pod *corev1.Pod) bool { return pod.Name == "orders-0" })].Spec)
	}
}

var usesPodIdentity = ordersPod(func(spec *corev1.PodSpec) {
	spec.Containers[0].Env = []corev1.EnvVar{
		{Name: "AWS_CONTAINER_CREDENTIALS_FULL_URI", Value: "http://169.254.170.23/v1/credentials"},
	}
})

func behindALB(c *Cluster) { c.AddALB("shop", "internet-facing", Public...) }

func behindNLB(targets, attributes string) change {
	return func(c *Cluster) {
		service, _ := c.AddNLB("shop", "internet-facing", targets, Public...)
		admit("nodes", fromNodes, fromControlPlane, Permit("tcp", 0, 65535, "0.0.0.0/0"))(c)
		if attributes != "" {
			service.Annotations[LB+"target-group-attributes"] = attributes
		}
	}
}

func keepingClients(isOn bool) change {
	return func(c *Cluster) { c.SetAttributes(&Balancer{Group: c.TargetGroups[0]}, false, isOn) }
}

func behindNginx(c *Cluster) {
	c.AddNginx("v1.13.0")
	c.AddHostIngress("payments", "/").Spec.IngressClassName = new("public-nginx")
	ReadyForPolicies(c)
}

const (
	mayAskDNS       = `{to: [{namespaceSelector: {}, podSelector: {matchLabels: {k8s-app: kube-dns}}}], ports: [{port: 53, protocol: UDP}]}`
	mayCallPayments = `{to: [{podSelector: {matchLabels: {app: payments}}}], ports: [{port: 8080}]}`
	mayCallTier     = `{to: [{podSelector: {matchLabels: {tier: backend}}}]}`
	ofTheNamespace  = `{from: [{podSelector: {}}]}`
	ofTheVPC        = `{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: http}]}`
)

var policyScenarios = []scenario{
	{
		Name: "DNS is forgotten", Build: policed(enforcing, ordersMay(mayCallPayments)), Want: check.Failed,
		Says: []string{`"severity":"error"`, "shop/orders-egress", "cluster DNS, UDP 53", "PAYMENTS_URL", "kubectl apply -f -"},
	},
	{Name: "all is allowed", Build: policed(enforcing, ordersMay(mayAskDNS, mayCallPayments)), Want: check.Passed},
	{Name: "no policies", Build: policed(enforcing), Want: check.Passed},
	{
		Name: "two paths are one finding", Build: policed(enforcing, ordersMay()), Want: check.Failed,
		Says: []string{"cluster DNS", "Service shop/payments"},
	},
	{
		Name: "the node's resolver",
		Want: check.Passed,
		Build: policed(
			enforcing,
			ordersMay(mayCallPayments),
			ordersPod(func(p *corev1.PodSpec) { p.DNSPolicy = corev1.DNSDefault }),
		),
	},
	{
		Name: "a pod that names nothing", Want: check.Passed,
		Build: policed(enforcing, ordersMay(), ordersPod(func(p *corev1.PodSpec) { p.Containers[0].Env = nil })),
	},
	{
		Name: "the host network", Want: check.Passed,
		Build: policed(enforcing, ordersMay(), ordersPod(func(p *corev1.PodSpec) { p.HostNetwork = true })),
	},
	{
		Name: "the Service's selector lacks the label", Build: policed(enforcing, ordersMay(mayAskDNS, mayCallTier)),
		Want: check.Failed, Says: []string{"selector of Service shop/payments", "app=payments"},
	},
	{Name: "which Calico does not mind", Build: policed(PoliciesByCalico, ordersMay(mayAskDNS, mayCallTier)), Want: check.Passed},
	{
		Name: "the callee admits the Service's port", Build: policed(enforcing, admitting("payments", `{ports: [{port: 80}]}`)),
		Want: check.Failed, Says: []string{"payments-ingress", "TCP 8080"},
	},
	{
		Name: "the Pod Identity agent", Build: policed(enforcing, usesPodIdentity, ordersMay(mayAskDNS)),
		Want: check.Failed, Says: []string{"169.254.170.23/32"},
	},
	{
		Name: "strict mode", Build: policed(PoliciesByVPCCNI("true", "true", "NETWORK_POLICY_ENFORCING_MODE", "strict")),
		Want: check.Failed, Findings: 3, Says: []string{"NETWORK_POLICY_ENFORCING_MODE"},
	},
	{
		Name: "a webhook", Build: policed(enforcing, hook, admitting("web", ofTheNamespace)),
		Want: check.Failed, Says: []string{`"severity":"error"`, "the control plane", "hook.example.com"},
	},
	{
		Name: "one that is ignored", Build: policed(enforcing, webhook(443, "Ignore"), admitting("web", ofTheNamespace)),
		Want: check.Failed, Says: []string{`"severity":"warning"`},
	},
	{Name: "a webhook that admits the VPC", Build: policed(enforcing, hook, admitting("web", ofTheVPC)), Want: check.Passed},
	{
		Name: "a load balancer", Build: policed(enforcing, behindALB, admitting("web", ofTheNamespace)),
		Want: check.Failed, Says: []string{"the load balancer of ingress/shop/shop"}, SaysNot: []string{"0.0.0.0/0"},
	},
	{Name: "one that is admitted", Build: policed(enforcing, behindALB, admitting("web", ofTheVPC)), Want: check.Passed},
	{
		Name: "one that keeps its clients' addresses", Want: check.Failed, Says: []string{"those of the clients"},
		Build: policed(enforcing, behindNLB("ip", "preserve_client_ip.enabled=true"), admitting("web", ofTheVPC)),
	},
	{
		Name: "one whose target group is seen to keep them", Want: check.Failed, Says: []string{"of target group"},
		Build: policed(enforcing, behindNLB("ip", ""), keepingClients(true), admitting("web", ofTheVPC)),
	},
	{
		Name: "or not to", Want: check.Passed,
		Build: policed(enforcing, behindNLB("ip", ""), keepingClients(false), admitting("web", ofTheVPC)),
	},
	{
		Name: "or was not read", Want: check.Undecided, Says: []string{"target group attributes"},
		Build: policed(enforcing, behindNLB("ip", ""), admitting("web", ofTheVPC)),
	},
	{
		Name: "and admits some", Want: check.Passed,
		Build: policed(enforcing, behindNLB("ip", "preserve_client_ip.enabled=true"),
			admitting("web", ofTheVPC, `{from: [{ipBlock: {cidr: 52.1.0.0/16}}]}`)),
	},
	{
		Name: "node ports", Build: policed(enforcing, behindNLB("instance", ""), admitting("web", ofTheNamespace)),
		Want: check.Failed, Says: []string{"through the nodes"},
	},
	{
		Name:  "the nodes are admitted",
		Build: policed(enforcing, behindNLB("instance", ""), admitting("web", ofTheVPC)),
		Want:  check.Passed,
	},
	{
		Name: "ingress-nginx", Build: policed(enforcing, behindNginx, admitting("payments", ofTheNamespace)),
		Want: check.Failed, Says: []string{"backend of Ingress shop/payments"},
	},
	{
		Name: "not enforced", Build: policed(PoliciesByVPCCNI("false", "false"), ordersMay(mayAskDNS, mayCallTier)),
		Want: check.Failed, Says: []string{`"severity":"warning"`, "enableNetworkPolicy", "Service's own selector"},
	},
	{
		Name: "not enforced, and harmless", Build: policed(PoliciesByVPCCNI("true", "false"), ordersMay(`{}`)),
		Want: check.Passed, Findings: 1, Says: []string{`"severity":"note"`, "networkpolicy/shop/orders-egress"},
	},
	{
		Name: "a policy of Calico's", Want: check.Undecided, Says: []string{"globalnetworkpolicy/all"},
		Build: policed(PoliciesByCalico, ordersMay(), Policy("GlobalNetworkPolicy", "all", `{selector: all()}`)),
	},
	{Name: "no list", Build: policed(enforcing, Without(PolicyFile("NetworkPolicy"))), Want: check.Undecided},
}

func TestThePrintedPoliciesEndTheFinding(t *testing.T) {
	applied := 0
	for _, s := range policyScenarios {
		built := s.Build()
		findings := func() []check.Finding {
			return testcheck.Standing(
				check.Run([]*check.Check{policyBlocked}, Read(t, built.Files()).Clusters[0], ""),
				policyBlocked,
			)
		}
		before := applied
		for _, finding := range findings() {
			for _, command := range finding.Remedy.Commands() {
				var policy struct {
					Metadata kube.Meta
					Spec     json.RawMessage
				}
				if err := json.Unmarshal([]byte(command.Words()[0]), &policy); err != nil {
					t.Fatalf("%s: %s: %v", s.Name, command, err)
				}
				Policy("NetworkPolicy", policy.Metadata.Key(), string(policy.Spec))(built)
				applied++
			}
		}
		for _, finding := range findings() {
			if applied > before && finding.Severity > check.Note {
				t.Errorf("%s: it is still there: %s", s.Name, finding.Why)
			}
		}
	}
	if applied < 10 {
		t.Errorf("only %d policies were printed", applied)
	}
}
