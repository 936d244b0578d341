package netpolicy

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An Allowance is the narrowest policy that lets a refused connection through.
type Allowance struct {
	// Manifest is nil if no policy can, short of one that admits the world.
	Manifest map[string]any
	// ByAddress is set if it names addresses that may change.
	ByAddress bool
}

// Allow returns the policy that would make Judge, or IfEnforced, pass the connection. It isolates no further pod.
// Further ports are added to its rule as they are.
func Allow(s *snapshot.Snapshot, c Connection, d Direction, also ...inet.Ports) Allowance {
	own, other := c.ends(d)
	if !isOnPodNetwork(own) || c.Port.To == 0 || c.Port.Protocol == inet.AnyProtocol {
		return Allowance{}
	}
	in := coverageOf(s, own.Pod).byDirection[d]
	pods := ownSelector(own.Pod, in.policies)
	var rules []wish
	for _, e := range enforcersOrLikely(s, own.Pod) {
		q := ask(s, e, c, d)
		if e.software == kube.Cilium && isNode(other) {
			return Allowance{Manifest: manifest("cilium.io/v2", "CiliumNetworkPolicy", c, d, q.ciliumSpec(pods))}
		}
		w, ok := xslices.Find(q.wishes(), q.grants)
		if !ok {
			return Allowance{}
		}
		if !slices.ContainsFunc(rules, q.grants) {
			rules = append(rules, w)
		}
	}
	spec := networkingv1.NetworkPolicySpec{PodSelector: pods, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyType(d)}}
	if len(in.policies) == 0 { // a strict enforcer opens the direction that a selecting policy leaves alone
		spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}
	}
	var allowance Allowance
	for _, w := range rules {
		ports := xslices.Map(append([]kube.PolicyPort{w.port}, xslices.Map(also, numbered)...), apiPort)
		if d == Egress {
			spec.Egress = append(spec.Egress, networkingv1.NetworkPolicyEgressRule{To: w.apiPeers(), Ports: ports})
		} else {
			spec.Ingress = append(spec.Ingress, networkingv1.NetworkPolicyIngressRule{From: w.apiPeers(), Ports: ports})
		}
		allowance.ByAddress = allowance.ByAddress || slices.ContainsFunc(w.blocks, mayChange)
	}
	allowance.Manifest = manifest("networking.k8s.io/v1", "NetworkPolicy", c, d, spec)
	return allowance
}

func mayChange(prefix netip.Prefix) bool { return prefix.IsSingleIP() && prefix != IdentityAgent }

// A wish is a rule that might allow the connection: for pods of a namespace, or for ranges.
type wish struct {
	namespace      string
	labels         map[string]string
	blocks, except []netip.Prefix
	port           kube.PolicyPort
}

// wishes returns them in the order in which they last: labels outlive addresses.
func (q *question) wishes() (all []wish) {
	if q.direction == Egress && q.Service != nil && len(q.Service.Selector) > 0 {
		port := numbered(q.translated)
		all = append(all, wish{namespace: q.Service.Namespace, labels: q.Service.Selector, port: port})
		if target := q.ServicePort.Target; target.Type == intstr.String {
			all = append(all, wish{
				namespace: q.Service.Namespace, labels: q.Service.Selector,
				port: kube.PolicyPort{Protocol: port.Protocol, Name: target.StrVal},
			})
		}
	}
	if pod := q.other.Pod; pod != nil {
		all = append(all, wish{namespace: pod.Namespace, labels: lastingLabels(pod), port: numbered(q.Port)})
	}
	isWorld := func(prefix netip.Prefix) bool { return prefix.Bits() == 0 }
	if q.other.IsInternet && q.direction == Egress {
		all = append(all, wish{blocks: []netip.Prefix{allIPv4}, except: private, port: numbered(q.Port)},
			wish{blocks: publicIPv6, port: numbered(q.Port)})
	} else if len(q.other.Addresses) > 0 && !slices.ContainsFunc(q.other.Addresses, isWorld) {
		all = append(all, wish{blocks: q.other.Addresses, port: numbered(q.Port)})
	}
	return all
}

// grants tries a wish on the enforcer.
func (q *question) grants(w wish) bool {
	p := &policy{NetworkPolicy: &kube.NetworkPolicy{Meta: kube.Meta{Namespace: q.own.Namespace}}}
	r := rule{ports: []kube.PolicyPort{w.port}, of: p}
	for _, block := range w.blocks {
		r.peers = append(r.peers, peerTerm{PolicyPeer: kube.PolicyPeer{Block: block.Masked(), Except: w.except}})
	}
	if w.blocks == nil {
		r.peers = []peerTerm{{
			PolicyPeer: kube.PolicyPeer{Pods: new("")}, pods: selectorOf(w.labels),
			namespaces: new(selectorOf(map[string]string{corev1.LabelMetadataName: w.namespace})),
		}}
		// It is meant for those pods, and not for a node on which one of them happens to use the host's network.
		if q.other.Pod == nil && !q.isUntranslated {
			return false
		}
	}
	p.rules = map[Direction][]rule{q.direction: {r}}
	allowed, _ := q.allows([]*policy{p})
	return allowed.Is(true)
}

func selectorOf(set map[string]string) selector {
	terms, _ := labels.SelectorFromValidatedSet(set).Requirements()
	return selector{terms: terms}
}

func (w wish) apiPeers() []networkingv1.NetworkPolicyPeer {
	if w.blocks == nil {
		return []networkingv1.NetworkPolicyPeer{{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: w.namespace}},
			PodSelector:       &metav1.LabelSelector{MatchLabels: w.labels},
		}}
	}
	return xslices.Map(w.blocks, func(block netip.Prefix) networkingv1.NetworkPolicyPeer {
		except := xslices.Map(w.except, netip.Prefix.String)
		return networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: block.Masked().String(), Except: except}}
	})
}

func numbered(ports inet.Ports) kube.PolicyPort {
	port := kube.PolicyPort{Protocol: ports.Protocol, Port: ports.From}
	if ports.To != ports.From {
		port.EndPort = ports.To
	}
	return port
}

func apiPort(in kube.PolicyPort) networkingv1.NetworkPolicyPort {
	port := networkingv1.NetworkPolicyPort{Protocol: new(corev1.Protocol(in.Protocol.String()))}
	switch {
	case in.Name != "":
		port.Port = new(intstr.FromString(in.Name))
	case in.Port != 0:
		port.Port = new(intstr.FromInt32(in.Port))
		if in.EndPort != 0 {
			port.EndPort = &in.EndPort
		}
	}
	return port
}

// passing matches the labels that differ between the pods of a workload, or between its releases.
var passing = regexp.MustCompile(`(?:^|[/.-])(?:hash|version|chart|revision|generation|uid|index|pod-name|job-name)$|^topology\.`)

func lastingLabels(pod *kube.Pod) map[string]string {
	lasting := maps.Collect(maps.All(pod.Labels))
	maps.DeleteFunc(lasting, func(key, value string) bool { return passing.MatchString(key) || pod.Unfilled(value) != nil })
	return lasting
}

// ownSelector stays within a policy that isolates the pod, since any other pod that it selected would be closed by it.
func ownSelector(pod *kube.Pod, isolating []*policy) metav1.LabelSelector {
	own := metav1.LabelSelector{MatchLabels: lastingLabels(pod)}
	if len(isolating) == 0 {
		return own
	}
	for _, term := range isolating[0].pods.terms {
		if _, isImplied := own.MatchLabels[term.Key()]; isImplied {
			continue
		}
		operator := map[string]metav1.LabelSelectorOperator{
			"exists": metav1.LabelSelectorOpExists, "!": metav1.LabelSelectorOpDoesNotExist,
			"notin": metav1.LabelSelectorOpNotIn, "!=": metav1.LabelSelectorOpNotIn,
		}[string(term.Operator())]
		if operator == "" {
			operator = metav1.LabelSelectorOpIn
		}
		own.MatchExpressions = append(own.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: term.Key(), Operator: operator, Values: term.Values().List()})
	}
	return own
}

// ciliumSpec is for a node, which under Cilium only a rule without peers or one of its own kind can name.
func (q *question) ciliumSpec(pods metav1.LabelSelector) map[string]any {
	entities := []string{"host", "remote-node"}
	if q.other.Node == "" {
		entities = entities[:1]
	}
	port := map[string]any{"port": strconv.Itoa(int(q.Port.From)), "protocol": q.Port.Protocol.String()}
	rule := map[string]any{
		q.direction.preposition() + "Entities": entities,
		"toPorts":                              []any{map[string]any{"ports": []any{port}}},
	}
	return map[string]any{"endpointSelector": pods, q.direction.word(): []any{rule}}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// manifest gives the policy a name that no other rule gets, so that applying one never replaces another.
func manifest(api, kind string, c Connection, d Direction, spec any) map[string]any {
	own, _ := c.ends(d)
	sum := sha256.Sum256([]byte(shell.JSON(spec)))
	name := "allow-" + own.Pod.Lasting().Name + "-" + d.word() + "-" + c.Port.String()
	name = notInName.ReplaceAllString(strings.ToLower(name[:min(len(name), 200)]+"-"+hex.EncodeToString(sum[:3])), "-")
	return map[string]any{
		"apiVersion": api,
		"kind":       kind,
		"metadata":   map[string]string{"name": name, "namespace": own.Pod.Namespace},
		"spec":       spec,
	}
}
