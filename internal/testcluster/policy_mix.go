package testcluster

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A PolicyMix is namespaces, pods, Services and NetworkPolicies that are drawn from few values, so that they often meet.
type PolicyMix struct {
	Namespaces []corev1.Namespace
	Pods       []*corev1.Pod
	Services   []*corev1.Service
	Policies   []*networkingv1.NetworkPolicy

	random *rand.Rand
}

var (
	mixNamespaces = []string{"a", "b", "c"}
	mixPorts      = []int32{53, 80, 8080, 9090}
	mixPortNames  = []string{"http", "metrics"}
	mixProtocols  = []corev1.Protocol{"TCP", "TCP", "TCP", "TCP", "UDP", "SCTP"}
	mixOutsiders  = []string{"10.0.2.9", "10.9.0.1", "93.184.216.34"}
	mixBlocks     = []networkingv1.IPBlock{
		{CIDR: "0.0.0.0/0"}, {CIDR: "0.0.0.0/0", Except: []string{"10.0.0.0/8"}}, {CIDR: "10.0.0.0/16"},
		{CIDR: "10.0.0.0/16", Except: []string{"10.0.1.0/30", "10.0.2.0/24"}}, {CIDR: "10.0.1.2/31"}, {CIDR: "10.0.0.1/32"},
		{CIDR: "172.20.0.0/16"}, {CIDR: "172.20.0.0/16", Except: []string{"172.20.0.1/32"}}, {CIDR: "::/0"},
	}
)

func oneOf[T any](m *PolicyMix, values ...T) T { return values[m.random.IntN(len(values))] }

func (m *PolicyMix) oneIn(n int) bool { return m.random.IntN(n) == 0 }

// DrawPolicyMix returns the mix of a seed.
func DrawPolicyMix(seed uint64) *PolicyMix {
	m := &PolicyMix{random: rand.New(rand.NewPCG(seed, 18))} //nolint:gosec // The numbers have to repeat.
	for _, name := range mixNamespaces {
		meta := observed("", name, m.labels("team", "env"))
		meta.Labels[corev1.LabelMetadataName] = name
		m.Namespaces = append(m.Namespaces, corev1.Namespace{ObjectMeta: meta})
	}
	for i := range 6 {
		m.Pods = append(m.Pods, m.pod(i))
	}
	for i := range 3 {
		m.Services = append(m.Services, m.service(i))
	}
	for i := range 1 + m.random.IntN(4) {
		m.Policies = append(m.Policies, m.policy(i))
	}
	return m
}

func observed(namespace, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels, ResourceVersion: "1"}
}

func (m *PolicyMix) namespace() string { return oneOf(m, "a", "a", "a", "b", "b", "c") }

func (m *PolicyMix) labels(keys ...string) map[string]string {
	set := map[string]string{}
	for _, key := range keys {
		if !m.oneIn(5) {
			set[key] = oneOf(m, "x", "x", "y", "z")
		}
	}
	return set
}

func (m *PolicyMix) pod(i int) *corev1.Pod {
	node := m.random.IntN(2)
	pod := &corev1.Pod{ObjectMeta: observed(m.namespace(), fmt.Sprint("pod-", i), m.labels("app", "tier"))}
	ownBy(pod, pod.Name)
	pod.Spec = corev1.PodSpec{
		NodeName:    fmt.Sprint("node-", node),
		HostNetwork: m.oneIn(8),
		Containers:  []corev1.Container{{Name: "main"}},
	}
	pod.Status = corev1.PodStatus{
		Phase:  corev1.PodRunning,
		PodIP:  fmt.Sprint("10.0.1.", i+1),
		HostIP: fmt.Sprint("10.0.0.", node+1),
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	if pod.Spec.HostNetwork {
		pod.Status.PodIP = pod.Status.HostIP
	}
	for i, at := range m.random.Perm(len(mixPorts))[:m.random.IntN(3)] {
		port := corev1.ContainerPort{Name: mixPortNames[i], ContainerPort: mixPorts[at], Protocol: oneOf(m, mixProtocols...)}
		pod.Spec.Containers[0].Ports = append(pod.Spec.Containers[0].Ports, port)
	}
	return pod
}

func (m *PolicyMix) port() intstr.IntOrString {
	if m.oneIn(3) {
		return intstr.FromString(oneOf(m, mixPortNames...))
	}
	return intstr.FromInt32(oneOf(m, mixPorts...))
}

func (m *PolicyMix) service(i int) *corev1.Service {
	pod := oneOf(m, m.Pods...)
	service := &corev1.Service{ObjectMeta: observed(pod.Namespace, fmt.Sprint("service-", i), nil)}
	service.Spec.ClusterIP, service.Spec.Selector = fmt.Sprint("172.20.0.", i+1), map[string]string{}
	if m.oneIn(6) {
		service.Spec.ClusterIP = corev1.ClusterIPNone
	}
	for _, key := range []string{"app", "tier"} {
		if value := pod.Labels[key]; value != "" && !m.oneIn(3) {
			service.Spec.Selector[key] = value
		}
	}
	for _, at := range m.random.Perm(len(mixPorts))[:1+m.random.IntN(2)] {
		service.Spec.Ports = append(
			service.Spec.Ports,
			corev1.ServicePort{
				Name:       fmt.Sprint("p", at),
				Port:       mixPorts[at],
				TargetPort: m.port(),
				Protocol:   oneOf(m, mixProtocols...),
			},
		)
	}
	return service
}

func (m *PolicyMix) selector(keys ...string) *metav1.LabelSelector {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for _, key := range keys {
		values := []string{oneOf(m, "x", "x", "y"), "z"}
		if key == corev1.LabelMetadataName {
			values = []string{m.namespace(), "c"}
		}
		term := metav1.LabelSelectorRequirement{
			Key:      key,
			Operator: oneOf[metav1.LabelSelectorOperator](m, "In", "NotIn", "Exists", "DoesNotExist"),
		}
		if term.Operator == "In" || term.Operator == "NotIn" {
			term.Values = values
		}
		switch m.random.IntN(6) {
		case 0:
			selector.MatchLabels[key] = values[0]
		case 1:
			selector.MatchExpressions = append(selector.MatchExpressions, term)
		}
	}
	return selector
}

func (m *PolicyMix) rule() (peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) {
	for range oneOf(m, 0, 1, 1, 1, 2, 2) {
		var peer networkingv1.NetworkPolicyPeer
		shape := m.random.IntN(4)
		if shape == 0 {
			peer.IPBlock = new(oneOf(m, mixBlocks...))
		}
		if shape&1 != 0 {
			peer.PodSelector = m.selector("app", "tier")
		}
		if shape&2 != 0 {
			peer.NamespaceSelector = m.selector("team", corev1.LabelMetadataName)
		}
		peers = append(peers, peer)
	}
	for range oneOf(m, 0, 1, 1, 2, 3) {
		var port networkingv1.NetworkPolicyPort
		if m.oneIn(2) {
			port.Protocol = new(oneOf(m, mixProtocols...))
		}
		if !m.oneIn(8) {
			port.Port = new(m.port())
		}
		if port.Port != nil && port.Port.Type == intstr.Int && m.oneIn(4) {
			port.EndPort = new(port.Port.IntVal + oneOf[int32](m, 0, 27, 1010, 8000))
		}
		ports = append(ports, port)
	}
	return peers, ports
}

func (m *PolicyMix) policy(i int) *networkingv1.NetworkPolicy {
	policy := &networkingv1.NetworkPolicy{ObjectMeta: observed(m.namespace(), fmt.Sprint("policy-", i), nil)}
	policy.Spec.PodSelector = *m.selector("app", "tier")
	policy.Spec.PolicyTypes = oneOf(m, nil, []networkingv1.PolicyType{"Ingress"}, []networkingv1.PolicyType{"Egress"},
		[]networkingv1.PolicyType{"Ingress", "Egress"})
	for range m.random.IntN(3) {
		peers, ports := m.rule()
		policy.Spec.Ingress = append(policy.Spec.Ingress, networkingv1.NetworkPolicyIngressRule{From: peers, Ports: ports})
	}
	for range m.random.IntN(3) {
		peers, ports := m.rule()
		policy.Spec.Egress = append(policy.Spec.Egress, networkingv1.NetworkPolicyEgressRule{To: peers, Ports: ports})
	}
	return policy
}

// Snapshot returns the mix on two nodes, with an enforcer.
func (m *PolicyMix) Snapshot(t TB, install func(*Cluster)) *snapshot.Snapshot {
	t.Helper()
	// Only a list of pods that shows kube-system proves that no other enforcer runs.
	system := m.Pods[0].DeepCopy()
	system.Namespace, system.Status.Phase = "kube-system", corev1.PodSucceeded
	c := &Cluster{Pods: append(slices.Clip(m.Pods), system), Services: m.Services, NoProxy: true, Extra: map[string]any{}}
	for i := range 2 {
		c.Nodes = append(c.Nodes, &corev1.Node{ObjectMeta: observed("", fmt.Sprint("node-", i), nil)})
	}
	ReadyForPolicies(c)
	install(c)
	policies := jsontext.Value(shell.JSON(m.Policies)) // Files would drop an empty selector, which means all
	c.Extra["k8s/namespaces.json"] = list{"v1", "NamespaceList", m.Namespaces}
	c.Extra[PolicyFile("NetworkPolicy")] = list{"networking.k8s.io/v1", "NetworkPolicyList", policies}
	c.Withhold("aws/*", "k8s/ingress*", "k8s/webhooks.json", "k8s/bindings.json", "k8s/endpointslices.json")
	return c.Snapshot(t)
}

// Connections returns some between the pods and with outsiders, and those through each port of each Service.
func (m *PolicyMix) Connections(s *snapshot.Snapshot) (all []netpolicy.Connection) {
	pods := xslices.Without(kube.Pods.Seen(s), func(pod *kube.Pod) bool { return pod.Finished })
	peers := netpolicy.PeersOf(pods)
	for _, text := range mixOutsiders {
		peers = append(peers, netpolicy.Peer{Name: text, Addresses: []netip.Prefix{netip.MustParsePrefix(text + "/32")}})
	}
	for range 30 {
		ends := m.random.Perm(len(peers))
		protocol := oneOf(m, inet.TCP, inet.TCP, inet.TCP, inet.TCP, inet.UDP, inet.SCTP)
		all = append(
			all,
			netpolicy.Connection{From: peers[ends[0]], To: peers[ends[1]], Port: inet.Port(protocol, oneOf(m, mixPorts...))},
		)
	}
	for _, service := range kube.Services.Seen(s) {
		for i, pod := range pods {
			if pod.Namespace != service.Namespace || !labels.SelectorFromSet(service.Selector).Matches(labels.Set(pod.Labels)) {
				continue
			}
			for _, port := range service.Ports {
				from := oneOf(m, slices.Delete(slices.Clone(peers[:len(pods)]), i, i+1)...)
				if number := targets.PodPort(port.Target, pod); number != 0 {
					all = append(all, netpolicy.Connection{
						From: from, To: peers[i], Port: inet.Port(port.Protocol, number), Service: service, ServicePort: port,
					})
				}
			}
		}
	}
	return all
}
