package kube

import (
	"net/netip"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// NetworkPolicies is the kind of Kubernetes's own NetworkPolicy objects.
var NetworkPolicies = define(Type{
	ID: "network-policies", Name: "NetworkPolicies", Object: "NetworkPolicy", Namespaced: true, Terraform: "network_policy",
}, version(convertNetworkPolicy, "networking.k8s.io/v1"))

// A NetworkPolicy isolates the pods that it selects, and lists what they may still exchange.
type NetworkPolicy struct {
	Meta
	// Pods is a selector in kubectl's syntax, and "" selects all.
	Pods string `json:"Pods"`
	// Ingress and Egress are nil for a direction that it leaves alone.
	Ingress *PolicyRules `json:"Ingress"`
	Egress  *PolicyRules `json:"Egress"`
}

// PolicyRules are the alternatives of one direction. Without any, nothing is allowed.
type PolicyRules struct {
	Rules []PolicyRule `json:"Rules"`
}

// A PolicyRule allows each of its peers on each of its ports. Without peers or without ports, it allows all.
type PolicyRule struct {
	Peers []PolicyPeer `json:"Peers"`
	Ports []PolicyPort `json:"Ports"`
}

// A PolicyPeer is pods or addresses. It is zero if the API server would refuse it, as with a placeholder for a range.
type PolicyPeer struct {
	// Pods and Namespaces are selectors in kubectl's syntax. Each is nil if it is left out, and "" selects all.
	Pods       *string        `json:"Pods"`
	Namespaces *string        `json:"Namespaces"`
	Block      netip.Prefix   `json:"Block"`
	Except     []netip.Prefix `json:"Except"`
}

// A PolicyPort is a port by its name, a range, or with neither all ports of a protocol.
type PolicyPort struct {
	// Protocol is 0 if the API server would refuse it.
	Protocol inet.Protocol `json:"Protocol"`
	Name     string        `json:"Name"`
	Port     int32         `json:"Port"`
	EndPort  int32         `json:"EndPort"`
}

// Subject returns the policy as findings name it.
func (p *NetworkPolicy) Subject() subject.Ref { return NetworkPolicies.Ref(p.Key()) }

// IsDamaged reports whether a part of its spec had the wrong type, and was left out.
func (p *NetworkPolicy) IsDamaged() bool { return isSpecDamaged(&p.Meta) }

func isSpecDamaged(meta *Meta) bool {
	return slices.ContainsFunc(meta.Malformed, func(pointer string) bool { return strings.HasPrefix(pointer, "/spec") })
}

func convertNetworkPolicy(in *networkingv1.NetworkPolicy, meta Meta) *NetworkPolicy {
	policy := &NetworkPolicy{Meta: meta, Pods: selectorText(&in.Spec.PodSelector)}
	types := in.Spec.PolicyTypes
	if len(types) == 0 || slices.Contains(types, networkingv1.PolicyTypeIngress) {
		policy.Ingress = &PolicyRules{}
		for _, rule := range in.Spec.Ingress {
			policy.Ingress.add(rule.From, rule.Ports)
		}
	}
	if (len(types) == 0 && len(in.Spec.Egress) > 0) || slices.Contains(types, networkingv1.PolicyTypeEgress) {
		policy.Egress = &PolicyRules{}
		for _, rule := range in.Spec.Egress {
			policy.Egress.add(rule.To, rule.Ports)
		}
	}
	return policy
}

func (r *PolicyRules) add(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) {
	r.Rules = append(r.Rules, PolicyRule{xslices.Map(peers, convertPolicyPeer), xslices.Map(ports, convertPolicyPort)})
}

func convertPolicyPeer(in networkingv1.NetworkPolicyPeer) (peer PolicyPeer) {
	if in.PodSelector != nil {
		peer.Pods = new(selectorText(in.PodSelector))
	}
	if in.NamespaceSelector != nil {
		peer.Namespaces = new(selectorText(in.NamespaceSelector))
	}
	if in.IPBlock == nil {
		return peer
	}
	var ranges []netip.Prefix
	for _, text := range append([]string{in.IPBlock.CIDR}, in.IPBlock.Except...) {
		prefix, err := netip.ParsePrefix(text)
		if err != nil || peer.Pods != nil || peer.Namespaces != nil {
			return PolicyPeer{}
		}
		ranges = append(ranges, prefix.Masked())
	}
	return PolicyPeer{Block: ranges[0], Except: append([]netip.Prefix(nil), ranges[1:]...)}
}

func convertPolicyPort(in networkingv1.NetworkPolicyPort) PolicyPort {
	port := PolicyPort{Protocol: protocols[ptr.Deref(in.Protocol, "")], EndPort: ptr.Deref(in.EndPort, 0)}
	if given := ptr.Deref(in.Port, intstr.IntOrString{}); given.Type == intstr.String {
		port.Name = given.StrVal
	} else {
		port.Port = given.IntVal
	}
	return port
}
