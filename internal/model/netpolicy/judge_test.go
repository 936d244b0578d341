package netpolicy_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

type change = func(*Cluster)

// A call makes the connection that a test asks about from that of orders to the pod of payments.
type call = func(*snapshot.Snapshot, *netpolicy.Connection)

var (
	vpcCNI = PoliciesByVPCCNI("true", "true")
	strict = PoliciesByVPCCNI("true", "true", "NETWORK_POLICY_ENFORCING_MODE", "strict")
	cilium = PoliciesByCilium("enable-policy", "default")

	noPolicyList = Without(PolicyFile("NetworkPolicy"))
	denyAll      = NetworkPolicy("deny", `{podSelector: {}, policyTypes: [Ingress, Egress]}`)
)

func shop(changes ...change) *Cluster {
	c := EKS("")
	c.AddApp("orders")
	c.AddApp("payments")
	ReadyForPolicies(c)
	return With(func() *Cluster { return c }, changes...)()
}

func egress(rule string) change {
	return NetworkPolicy("out", `{podSelector: {matchLabels: {app: orders}}, policyTypes: [Egress], egress: [`+rule+`]}`)
}

func ingress(rule string) change {
	return NetworkPolicy("in", `{podSelector: {matchLabels: {app: payments}}, ingress: [`+rule+`]}`)
}

func eachNode(labels ...string) change {
	return func(c *Cluster) {
		for _, node := range c.Nodes {
			for i := 0; i < len(labels); i += 2 {
				node.Labels[labels[i]] = labels[i+1]
			}
		}
	}
}

var autoNodes = eachNode(kube.ComputeTypeKey, "auto", "eks.amazonaws.com/nodeclass", "default")

func podNamed(name string, edit func(*corev1.Pod)) change {
	return func(c *Cluster) {
		pod, _ := xslices.Find(c.Pods, func(pod *corev1.Pod) bool { return pod.Name == name })
		edit(pod)
	}
}

func connection(s *snapshot.Snapshot, calls ...call) netpolicy.Connection {
	peer := func(name string) netpolicy.Peer {
		return netpolicy.PeerOf(kube.Pods.Require(s, Namespace+"/"+name).Or(nil))
	}
	c := netpolicy.Connection{From: peer("orders-0"), To: peer("payments-0"), Port: inet.Port(inet.TCP, PodPort)}
	for _, edit := range calls {
		if edit != nil {
			edit(s, &c)
		}
	}
	return c
}

func byService(s *snapshot.Snapshot, c *netpolicy.Connection) {
	c.Service, _ = kube.Services.Find(s, Namespace+"/payments")
	c.ServicePort = c.Service.Ports[0]
}

func toInternet(_ *snapshot.Snapshot, c *netpolicy.Connection) {
	c.To = netpolicy.Peer{Name: "the internet", IsInternet: true}
}

func toAgent(_ *snapshot.Snapshot, c *netpolicy.Connection) {
	c.To = netpolicy.Peer{Name: "the agent", Addresses: []netip.Prefix{netpolicy.IdentityAgent}}
}

func fromRanges(ranges ...string) call {
	return func(_ *snapshot.Snapshot, c *netpolicy.Connection) {
		c.From = netpolicy.Peer{Name: "a balancer", Addresses: xslices.Map(ranges, netip.MustParsePrefix)}
	}
}

func fromNode(isOwn bool) call {
	return func(s *snapshot.Snapshot, c *netpolicy.Connection) {
		node, _ := xslices.Find(kube.Nodes.Seen(s), func(n *kube.Node) bool { return (n.Name == c.To.Pod.Node) == isOwn })
		c.From = netpolicy.Peer{Name: node.Name, Node: node.Name, Addresses: []netip.Prefix{netip.MustParsePrefix("10.0.9.9/32")}}
	}
}

func fromNextPod(_ *snapshot.Snapshot, c *netpolicy.Connection) {
	next := *c.From.Pod
	next.Node, next.IPs = "", nil
	c.From = netpolicy.PeerOf(&next)
}

func manyPorts(count int) string {
	var ports []string
	for i := range count {
		ports = append(ports, fmt.Sprintf("{port: %d}", PodPort+i))
	}
	return `{ports: [` + strings.Join(ports, ",") + `]}`
}

func proposed(spec string) change {
	return func(c *Cluster) {
		c.Manifests = append(
			c.Manifests,
			YAML(
				`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: new, namespace: shop}, spec: `+spec+`}`,
			),
		)
	}
}

func addOn(before, after string) change {
	values := func(text string) Object {
		return Object{"cluster_name": "prod", "addon_name": "vpc-cni", "configuration_values": text}
	}
	return Plans(Updates("aws_eks_addon.cni", values(before), values(after)))
}

func all(changes ...change) []change { return changes }

const (
	allowed = "allowed"
	refused = "refused"
	unknown = "unknown"

	in  = netpolicy.Ingress
	out = netpolicy.Egress

	switchedOn = `{"enableNetworkPolicy": "true"}`
	toTier     = `{to: [{podSelector: {matchLabels: {tier: backend}}}]}`
	fromVPC    = `{from: [{ipBlock: {cidr: 10.0.0.0/16}}]}`
)

var gateTests = []struct {
	name      string
	changes   []change
	call      call
	direction netpolicy.Direction
	// says is in the evidence, the fault or the gap.
	want, says string
}{
	{"no enforcer needs no list", all(noPolicyList), nil, in, allowed, "none, so they refuse nothing"},
	{"the agent is off", all(PoliciesByVPCCNI("false", "true"), denyAll), nil, in, allowed, "refuse nothing"},
	{"the controller is off", all(PoliciesByVPCCNI("true", "false"), denyAll), nil, in, allowed, "refuse nothing"},
	{"the ConfigMap was not read", all(vpcCNI, denyAll, Without("k8s/configmaps.json")), nil, in, unknown, "ConfigMaps"},
	{
		"what policies allow needs no ConfigMap",
		all(vpcCNI, ingress(`{}`), Without("k8s/configmaps.json")),
		nil,
		in,
		allowed,
		"perhaps",
	},
	{
		"a plan turns it on",
		all(PoliciesByVPCCNI("false", "false"), denyAll, addOn(`{}`, switchedOn)),
		nil,
		in,
		refused,
		"shop/deny",
	},
	{"a plan drops the switch", all(vpcCNI, denyAll, addOn(switchedOn, `{}`)), nil, in, allowed, "refuse nothing"},
	{
		"a plan keeps the switch",
		all(vpcCNI, denyAll, addOn(switchedOn, "enableNetworkPolicy: true")),
		nil,
		in,
		refused,
		"shop/deny",
	},
	{"a plan hides the switch", all(vpcCNI, denyAll, addOn(switchedOn, `{{`)), nil, in, unknown, "enable-network-policy"},
	{"the plugin was not read", all(vpcCNI, denyAll, Without("k8s/daemonsets.json")), nil, in, unknown, "DaemonSets"},
	{"Fargate", all(vpcCNI, denyAll, eachNode(kube.ComputeTypeKey, "fargate")), nil, in, allowed, "none on Fargate"},
	{"Windows", all(vpcCNI, denyAll, eachNode(corev1.LabelOSStable, "windows")), nil, in, allowed, "none on Windows"},
	{"an unread node may be either", all(vpcCNI, denyAll, Without("k8s/nodes.json")), nil, in, unknown, "odes"},
	{
		"Auto Mode needs only the key",
		all(PoliciesByVPCCNI("false", "true"), autoNodes, denyAll),
		nil,
		in,
		refused,
		"EKS Auto Mode",
	},
	{"Cilium is switched off", all(PoliciesByCilium("enable-policy", "never"), denyAll), nil, in, allowed, "refuse nothing"},
	{
		"another plugin",
		all(func(c *Cluster) { c.SetCNI("antrea", "antrea/antrea-ubuntu:v2") }, denyAll),
		nil,
		in,
		unknown,
		"antrea",
	},

	{"strict closes an unselected pod", all(strict), nil, out, refused, "NETWORK_POLICY_ENFORCING_MODE"},
	{"strict leaves the other direction open", all(strict, egress(``)), func(_ *snapshot.Snapshot, c *netpolicy.Connection) {
		c.From, c.To = c.To, c.From
	}, in, allowed, "none"},
	{"the list was not read", all(vpcCNI, noPolicyList), nil, in, unknown, "NetworkPolicies"},
	{"an allowing manifest needs no list", all(vpcCNI, noPolicyList, proposed(`{ingress: [{}]}`)), nil, in, allowed, "shop/new"},
	{"a refusing manifest does", all(vpcCNI, noPolicyList, proposed(`{}`)), nil, in, unknown, "NetworkPolicies"},
	{
		"a placeholder for a range",
		all(vpcCNI, proposed(`{ingress: [{from: [{ipBlock: {cidr: "${VPC}"}}]}]}`)),
		nil,
		in,
		unknown,
		"shop/new",
	},
	{
		"that on another port",
		all(vpcCNI, proposed(`{ingress: [{ports: [{port: 1}], from: [{ipBlock: {cidr: x}}]}]}`)),
		nil,
		in,
		refused,
		"",
	},
	{
		"a placeholder for a label",
		all(vpcCNI, proposed(`{podSelector: {matchLabels: {app: "${APP}"}}}`)),
		nil,
		in,
		unknown,
		"shop/new",
	},
	{"rules of the wrong type", all(vpcCNI, proposed(`{ingress: {from: x}}`)), nil, in, unknown, "shop/new"},
	{
		"a namespace's labels were not read",
		all(vpcCNI, ingress(`{from: [{namespaceSelector: {matchLabels: {a: b}}}]}`)),
		nil,
		in,
		unknown,
		"Namespaces",
	},
	{
		"its name needs no Namespace",
		all(
			vpcCNI,
			ingress(`{from: [{namespaceSelector: {matchLabels: {a: b, kubernetes.io/metadata.name: docs}}}]}`),
		),
		nil,
		in,
		refused,
		"",
	},

	{"a label that the Service's selector lacks", all(vpcCNI, egress(toTier)), byService, out, refused, "Service's own selector"},
	{"the same to the pod", all(vpcCNI, egress(toTier)), nil, out, allowed, "egress rule 1"},
	{"the same under Calico", all(PoliciesByCalico, egress(toTier)), byService, out, allowed, "Calico"},
	{
		"the pods' range lacks the Service",
		all(vpcCNI, egress(`{to: [{ipBlock: {cidr: 10.0.0.0/16}}]}`)),
		byService,
		out,
		refused,
		"TCP 80 to",
	},
	{"the port is mapped", all(vpcCNI, egress(`{to: [{podSelector: {}}], ports: [{port: 8080}]}`)), byService, out, allowed, ""},
	{"but not for a rule without peers", all(vpcCNI, egress(`{ports: [{port: 8080}]}`)), byService, out, refused, ""},
	{
		"no owner",
		all(vpcCNI, denyAll, podNamed("payments-0", func(p *corev1.Pod) { p.OwnerReferences = nil })),
		nil,
		in,
		unknown,
		"no owner",
	},
	{"24 ports", all(vpcCNI, ingress(manyPorts(24))), nil, in, allowed, ""},
	{"25 ports", all(vpcCNI, ingress(manyPorts(25))), nil, in, unknown, "more than 24"},

	{"its own node", all(PoliciesByCalico, denyAll), fromNode(true), in, allowed, "never shut out"},
	{"another node", all(PoliciesByCalico, denyAll), fromNode(false), in, refused, ""},
	{"an ipBlock with a pod under Cilium", all(cilium, ingress(fromVPC)), nil, in, refused, "matches no pod"},
	{"with a node", all(cilium, ingress(fromVPC)), fromNode(false), in, refused, "no node"},
	{"with the agent", all(cilium, egress(`{to: [{ipBlock: {cidr: 0.0.0.0/0}}]}`)), toAgent, out, refused, "no node"},
	{"with a load balancer", all(cilium, ingress(fromVPC)), fromRanges("10.0.0.0/24"), in, allowed, ""},
	{
		"with a match mode",
		all(PoliciesByCilium("policy-cidr-match-mode", "nodes"), ingress(fromVPC)),
		fromNode(false),
		in,
		unknown,
		"match-mode",
	},

	{
		"part of a subnet",
		all(vpcCNI, ingress(`{from: [{ipBlock: {cidr: 10.0.0.0/25}}]}`)),
		fromRanges("10.0.0.0/24"),
		in,
		unknown,
		"only some",
	},
	{
		"two rules hold it together",
		all(
			vpcCNI,
			ingress(`{from: [{ipBlock: {cidr: 10.0.0.0/24, except: [10.0.0.64/26]}}]}, {from: [{ipBlock: {cidr: 10.0.0.0/25}}]}`),
		),
		fromRanges("10.0.0.0/24"),
		in,
		allowed,
		"",
	},
	{
		"the internet less private ranges",
		all(vpcCNI, egress(`{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}]}`)),
		toInternet,
		out,
		allowed,
		"",
	},
	{"some of the internet", all(vpcCNI, egress(`{to: [{ipBlock: {cidr: 52.0.0.0/8}}]}`)), toInternet, out, unknown, "only some"},
	{"a subnet of two families", all(vpcCNI, ingress(fromVPC)), fromRanges("10.0.0.0/24", "2600:1f16::/64"), in, allowed, ""},
	{"none of it", all(vpcCNI, egress(`{to: [{ipBlock: {cidr: 10.0.0.0/8}}]}`)), toInternet, out, refused, ""},
	{"a next pod is isolated", all(vpcCNI, denyAll), fromNextPod, out, refused, ""},
	{"and has no address", all(vpcCNI, ingress(fromVPC)), fromNextPod, in, unknown, "only some"},
	{
		"and may land where nothing enforces",
		all(vpcCNI, denyAll, func(c *Cluster) {
			c.DaemonSets[0].Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: Region + "a"}
		}), fromNextPod, out, unknown, "yet to be placed",
	},

	{
		"Calico's list was not read",
		all(PoliciesByCalico, Without(PolicyFile("calico.NetworkPolicy"))),
		nil,
		in,
		unknown,
		"Calico's",
	},
	{"nor need Cilium's be", all(PoliciesByCalico, Without(PolicyFile("CiliumNetworkPolicy"))), nil, in, allowed, ""},
	{
		"the VPC CNI's was not",
		all(vpcCNI, Without(PolicyFile("ClusterNetworkPolicy"))),
		nil,
		in,
		unknown,
		"ClusterNetworkPolicies",
	},
}

func answerOf(d netpolicy.Decision) string {
	switch {
	case d.Passes.Is(true):
		return allowed
	case d.Passes.Is(false):
		return refused
	}
	return unknown
}

func TestTheGate(t *testing.T) {
	for _, test := range gateTests {
		t.Run(test.name, func(t *testing.T) {
			s := shop(test.changes...).Snapshot(t)
			d := netpolicy.Judge(s, connection(s, test.call), test.direction)
			text := fmt.Sprint(d.Evidence, d.Fault, d.Passes.Gap())
			if answerOf(d) != test.want || !strings.Contains(text, test.says) || (d.Fault != "") != (test.want == refused) {
				t.Errorf("got %s, want %s with %q: %s", answerOf(d), test.want, test.says, text)
			}
		})
	}
}

func TestWhichPodsAVendorsPolicyMaySelect(t *testing.T) {
	for _, test := range []struct {
		kind, key, spec string
		may             bool
	}{
		{"GlobalNetworkPolicy", "a", `{selector: all()}`, true},
		{"GlobalNetworkPolicy", "a", `{selector: "app == 'payments' && has(tier)"}`, true},
		{"GlobalNetworkPolicy", "a", `{selector: "app == 'web' && has(tier)"}`, false},
		{"GlobalNetworkPolicy", "a", `{selector: "app == 'web' && has(a) || has(tier)"}`, true},
		{"GlobalNetworkPolicy", "a", `{selector: "!(has(a) && app == 'web' && has(b))"}`, true},
		{"GlobalNetworkPolicy", "a", `{selector: "app not in {'web', 'payments'}"}`, false},
		{"GlobalNetworkPolicy", "a", `{selector: "!has(tier)"}`, false},
		{"GlobalNetworkPolicy", "a", `{selector: "projectcalico.org/orchestrator == 'k8s'"}`, true},
		{"GlobalNetworkPolicy", "a", `{selector: "projectcalico.org/namespace != 'shop'"}`, false},
		{"GlobalNetworkPolicy", "a", `{namespaceSelector: "projectcalico.org/name in {'docs'}"}`, false},
		{"calico.NetworkPolicy", "shop/deny", `{}`, true},
		{"calico.NetworkPolicy", "docs/deny", `{}`, false},
		{"CiliumNetworkPolicy", "shop/a", `{endpointSelector: {matchLabels: {"k8s:app": payments}}}`, true},
		{"CiliumNetworkPolicy", "shop/a", `{endpointSelector: {matchLabels: {"any:app": web}}}`, false},
		{"CiliumNetworkPolicy", "shop/a", `{endpointSelector: {matchLabels: {io.cilium.k8s.policy.serviceaccount: a}}}`, true},
		{"CiliumClusterwideNetworkPolicy", "a", `{endpointSelector: {matchLabels: {io.kubernetes.pod.namespace: shop}}}`, true},
		{"CiliumClusterwideNetworkPolicy", "a", `{nodeSelector: {}}`, false},
		{"ApplicationNetworkPolicy", "shop/a", `{podSelector: {matchLabels: {app: web}}}`, false},
		{"ClusterNetworkPolicy", "a", `{subject: {namespaces: {}}}`, true},
		{"AdminNetworkPolicy", "a", `{subject: {pods: {podSelector: {matchLabels: {app: payments}}}}}`, true},
		{"AdminNetworkPolicy", "a", `{subject: {namespaces: {matchLabels: {kubernetes.io/metadata.name: docs}}}}`, false},
	} {
		s := shop(PoliciesByCalico, denyAll, Policy(test.kind, test.key, test.spec)).Snapshot(t)
		want := map[bool]string{true: unknown, false: refused}[test.may]
		if got := answerOf(netpolicy.Judge(s, connection(s), in)); got != want {
			t.Errorf("%s %s %s: got %s, want %s", test.kind, test.key, test.spec, got, want)
		}
	}
}

func TestAnEmptyListOfCalicosIsNotOneOfKubernetes(t *testing.T) {
	for _, group := range []string{"crd.projectcalico.org", "projectcalico.org"} {
		c := shop(noPolicyList, Without(PolicyFile("calico.NetworkPolicy")))
		c.Extra["k8s/networkpolicies."+group+".json"] = `{"apiVersion": "v1", "kind": "List", "items": []}`
		if s := c.Snapshot(t); kube.NetworkPolicies.HasList(s) || !kube.CalicoPolicies.HasList(s) {
			t.Errorf("the file of %s is taken for another kind", group)
		}
	}
}

func TestTheBlocksOfTerraformsPolicy(t *testing.T) {
	const payments = `pod_selector: [{match_labels: {app: payments}, match_expressions: []}], policy_types: [Ingress], egress: []`
	for spec, want := range map[string]string{
		`pod_selector: [null], policy_types: [Ingress], ingress: []`: refused,
		payments + `, ingress: [null]`:                               allowed,
		payments + `, ingress: [{from: [], ports: []}]`:              allowed,
		payments + `, ingress: [{ports: [{port: "1"}]}, {ports: [{port: "2"}, {port: "8080", end_port: 0, protocol: TCP}]}]`: allowed,
		payments + `, ingress: [{ports: [{port: "8000", end_port: 9000}]}]`:                                                  allowed,
		payments + `, ingress: [{ports: [{port: http, protocol: UDP}]}]`:                                                     refused,
		payments + `, ingress: [{from: [{ip_block: [{cidr: 10.0.0.0/8, except: [10.0.0.0/16]}], pod_selector: []}]}]`:        refused,
		payments + `, ingress: [{from: [{pod_selector: [{match_labels: {app: web}}]}, {namespace_selector: [null]}]}]`:       allowed,
		payments + `, ingress: [{from: [{pod_selector: [{match_expressions: [{key: app, operator: In, values: [web]}]}]}]}]`: refused,
	} {
		for _, resource := range []string{"kubernetes_network_policy", "kubernetes_network_policy_v1"} {
			policy := YAML(`{metadata: [{name: new, namespace: shop}], spec: [{` + spec + `}]}`)
			s := shop(vpcCNI, Plans(Creates(resource+".new", policy))).Snapshot(t)
			d := netpolicy.Judge(s, connection(s), in)
			if answerOf(d) != want || len(d.Policies) != 1 {
				t.Errorf("%s: got %s, want %s: %v %v", spec, answerOf(d), want, d.Evidence, d.Passes.Gap())
			}
		}
	}
}
