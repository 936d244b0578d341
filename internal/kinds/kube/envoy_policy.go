package kube

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The policies of Envoy Gateway that decide whether its listeners read the PROXY header.
var (
	ClientTrafficPolicies = define(Type{
		ID: "client-traffic-policies", Object: "ClientTrafficPolicy", Namespaced: true,
	}, version(convertEnvoyPolicy, "gateway.envoyproxy.io/v1alpha1"))
	// EnvoyPatchPolicies can change anything. Their patches are not kept.
	EnvoyPatchPolicies = define(Type{
		ID: "envoy-patch-policies", Object: "EnvoyPatchPolicy", Namespaced: true, Unmanaged: true,
	}, version(convertEnvoyPolicy, "gateway.envoyproxy.io/v1alpha1"))
)

// A HeaderUse is what a port does with the header of the PROXY protocol.
type HeaderUse string

// The values of HeaderUse.
const (
	HeaderRefused  HeaderUse = "refused"
	HeaderOptional HeaderUse = "optional"
	HeaderRequired HeaderUse = "required"
	HeaderUnclear  HeaderUse = "unclear"
)

// An EnvoyPolicy is a policy of either kind.
type EnvoyPolicy struct {
	Meta
	Targets []PolicyRef `json:"Targets"`
	Header  HeaderUse   `json:"Header"`
}

// A PolicyRef names what a policy applies to. Without a Name it has a Selector, in kubectl's syntax, where "" selects all.
type PolicyRef struct {
	Kind     string `json:"Kind"`
	Name     string `json:"Name"`
	Section  string `json:"Section"`
	Selector string `json:"Selector"`
}

type policyRef struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Section string `json:"sectionName"`
}

// policyRefs are the fields with which a policy attaches to a Gateway.
type policyRefs struct {
	Ref  *policyRef  `json:"targetRef"`
	Refs []policyRef `json:"targetRefs"`
}

func (in policyRefs) convert() (refs []PolicyRef) {
	if in.Ref != nil {
		in.Refs = append([]policyRef{*in.Ref}, in.Refs...)
	}
	for _, ref := range in.Refs {
		if ref.Name != "" {
			refs = append(refs, PolicyRef{Kind: cmp.Or(ref.Kind, "Gateway"), Name: ref.Name, Section: ref.Section})
		}
	}
	return refs
}

type envoyPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		policyRefs
		Selectors []struct {
			metav1.LabelSelector
			Kind string `json:"kind"`
		} `json:"targetSelectors"`
		IsEnabled     bool `json:"enableProxyProtocol"`
		ProxyProtocol *struct {
			IsOptional bool `json:"optional"`
		} `json:"proxyProtocol"`
	} `json:"spec"`
}

func convertEnvoyPolicy(in *envoyPolicy, meta Meta) *EnvoyPolicy {
	policy := &EnvoyPolicy{Meta: meta, Targets: in.Spec.convert(), Header: HeaderRefused}
	for _, selector := range in.Spec.Selectors {
		policy.Targets = append(policy.Targets, PolicyRef{Kind: selector.Kind, Selector: selectorText(&selector.LabelSelector)})
	}
	switch settings := in.Spec.ProxyProtocol; {
	case isSpecDamaged(&meta):
		policy.Header, policy.Targets = HeaderUnclear, []PolicyRef{{Kind: "Gateway"}}
	case settings != nil && settings.IsOptional:
		policy.Header = HeaderOptional
	case settings != nil || in.Spec.IsEnabled:
		policy.Header = HeaderRequired
	}
	return policy
}
