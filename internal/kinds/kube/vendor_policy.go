package kube

import (
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The kinds that can overrule a NetworkPolicy. Their rules are not kept.
var (
	CalicoPolicies = define(Type{
		ID: "calico-network-policies", Name: "Calico's NetworkPolicies", Object: "NetworkPolicy", Plural: "networkpolicies",
		Vendor: "calico", Namespaced: true, Unmanaged: true,
	}, version(convertCalicoPolicy, "crd.projectcalico.org/v1", "projectcalico.org/v3"))
	CalicoGlobalPolicies = define(Type{
		ID: "calico-global-network-policies", Name: "GlobalNetworkPolicies", Object: "GlobalNetworkPolicy", Unmanaged: true,
	}, version(convertCalicoPolicy, "crd.projectcalico.org/v1", "projectcalico.org/v3"))

	CiliumPolicies = define(Type{
		ID: "cilium-network-policies", Name: "CiliumNetworkPolicies", Object: "CiliumNetworkPolicy",
		Namespaced: true, Unmanaged: true,
	}, version(convertCiliumPolicy, "cilium.io/v2"))
	CiliumClusterPolicies = define(Type{
		ID: "cilium-clusterwide-network-policies", Name: "CiliumClusterwideNetworkPolicies",
		Object: "CiliumClusterwideNetworkPolicy", Unmanaged: true,
	}, version(convertCiliumPolicy, "cilium.io/v2"))

	ApplicationPolicies = define(Type{
		ID: "application-network-policies", Name: "ApplicationNetworkPolicies", Object: "ApplicationNetworkPolicy",
		Namespaced: true, Unmanaged: true,
	}, version(convertApplicationPolicy, "networking.k8s.aws/v1alpha1"))
	ClusterPolicies = define(Type{
		ID: "cluster-network-policies", Name: "ClusterNetworkPolicies", Object: "ClusterNetworkPolicy", Unmanaged: true,
	}, version(convertAdminPolicy, "networking.k8s.aws/v1alpha1"))

	AdminPolicies = define(Type{
		ID: "admin-network-policies", Name: "AdminNetworkPolicies", Object: "AdminNetworkPolicy", Unmanaged: true,
	}, version(convertAdminPolicy, "policy.networking.k8s.io/v1alpha1"))
	BaselinePolicies = define(Type{
		ID: "baseline-admin-network-policies", Name: "BaselineAdminNetworkPolicies", Object: "BaselineAdminNetworkPolicy",
		Unmanaged: true,
	}, version(convertAdminPolicy, "policy.networking.k8s.io/v1alpha1"))
)

// A VendorPolicy is a policy of any of those kinds.
type VendorPolicy struct {
	Meta
	// Targets holds every pod that it selects, and may hold more. One with a namespace selects only there.
	Targets []PolicyTarget `json:"Targets"`
	// Nodes holds a selector for each of Cilium's host policies in it. That too may select more.
	Nodes snapshot.Added[[]string] `json:"Nodes"`
}

// A PolicyTarget is the pods that match both selectors, which are in kubectl's syntax. "" selects all.
type PolicyTarget struct {
	Namespaces string `json:"Namespaces"`
	Pods       string `json:"Pods"`
}

func vendorPolicy(meta Meta, targets ...PolicyTarget) *VendorPolicy {
	if isSpecDamaged(&meta) {
		targets = []PolicyTarget{{}}
	}
	return &VendorPolicy{Meta: meta, Targets: targets, Nodes: snapshot.Keep[[]string](nil)}
}

// narrow adds a term to a selector. One that cannot be written is left out, which only selects more.
func narrow(selector *string, key string, operator selection.Operator, values ...string) {
	if term, err := labels.NewRequirement(key, operator, values); err == nil {
		*selector = strings.TrimPrefix(*selector+","+term.String(), ",")
	}
}

// eachTerm visits the terms of a selector, which may be nil.
func eachTerm(selector *metav1.LabelSelector, visit func(key string, operator selection.Operator, values ...string)) {
	if selector == nil {
		return
	}
	for key, value := range xslices.InKeyOrder(selector.MatchLabels) {
		visit(key, selection.Equals, value)
	}
	operators := map[metav1.LabelSelectorOperator]selection.Operator{
		metav1.LabelSelectorOpIn: selection.In, metav1.LabelSelectorOpNotIn: selection.NotIn,
		metav1.LabelSelectorOpExists: selection.Exists, metav1.LabelSelectorOpDoesNotExist: selection.DoesNotExist,
	}
	for _, term := range selector.MatchExpressions {
		visit(term.Key, operators[term.Operator], term.Values...)
	}
}

func widenedText(selector *metav1.LabelSelector) (text string) {
	eachTerm(selector, func(key string, operator selection.Operator, values ...string) {
		narrow(&text, key, operator, values...)
	})
	return text
}

type calicoPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Pods       string `json:"selector"`
		Namespaces string `json:"namespaceSelector"`
	} `json:"spec"`
}

var (
	calicoComparison = regexp.MustCompile(`^([\w./-]+)\s*(==|!=)\s*(?:'([^']*)'|"([^"]*)")$`)
	calicoPresence   = regexp.MustCompile(`^(!?)\s*has\(\s*([\w./-]+)\s*\)$`)
	calicoSet        = regexp.MustCompile(`^([\w./-]+)\s+(in|not\s+in)\s*\{([^{}]*)\}$`)
	calicoCall       = regexp.MustCompile(`(has|all|global)\([^()]*\)`)
)

// eachCalicoTerm visits those terms of a selector in Calico's language that each of its matches has to meet.
func eachCalicoTerm(selector string, visit func(key string, operator selection.Operator, values ...string)) {
	if strings.ContainsAny(calicoCall.ReplaceAllString(selector, ""), "|()") {
		return
	}
	for term := range strings.SplitSeq(selector, "&&") {
		term = strings.TrimSpace(term)
		if m := calicoComparison.FindStringSubmatch(term); m != nil {
			visit(m[1], selection.Operator(m[2]), m[3]+m[4])
		} else if m := calicoPresence.FindStringSubmatch(term); m != nil {
			visit(m[2], cmp.Or(selection.Operator(m[1]), selection.Exists))
		} else if m := calicoSet.FindStringSubmatch(term); m != nil {
			values := xslices.Map(strings.Split(m[3], ","), func(value string) string { return strings.Trim(value, "'\" \t\n") })
			visit(m[1], selection.Operator(strings.Join(strings.Fields(m[2]), "")), values...)
		}
	}
}

func convertCalicoPolicy(in *calicoPolicy, meta Meta) *VendorPolicy {
	if strings.HasPrefix(meta.Name, "knp.default.") { // how calicoctl shows a policy of Kubernetes
		return nil
	}
	var target PolicyTarget
	into := func(selector *string, nameKey string) func(string, selection.Operator, ...string) {
		return func(key string, operator selection.Operator, values ...string) {
			isCalicos := strings.Contains(key, "projectcalico.org/") || strings.HasPrefix(key, "pcns.") ||
				strings.HasPrefix(key, "pcsa.")
			if key == nameKey {
				narrow(&target.Namespaces, corev1.LabelMetadataName, operator, values...)
			} else if !isCalicos {
				narrow(selector, key, operator, values...)
			}
		}
	}
	eachCalicoTerm(in.Spec.Pods, into(&target.Pods, "projectcalico.org/namespace"))
	eachCalicoTerm(in.Spec.Namespaces, into(&target.Namespaces, "projectcalico.org/name"))
	return vendorPolicy(meta, target)
}

type ciliumRule struct {
	Pods  *metav1.LabelSelector `json:"endpointSelector"`
	Nodes *metav1.LabelSelector `json:"nodeSelector"`
}

type ciliumPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              *ciliumRule  `json:"spec"`
	Specs             []ciliumRule `json:"specs"`
}

func convertCiliumPolicy(in *ciliumPolicy, meta Meta) *VendorPolicy {
	rules := in.Specs
	if in.Spec != nil {
		rules = append(rules, *in.Spec)
	}
	var targets []PolicyTarget
	var nodes []string
	for _, rule := range rules {
		if rule.Pods == nil && rule.Nodes != nil {
			nodes = append(nodes, ciliumNodes(rule.Nodes))
			continue
		}
		var target PolicyTarget
		eachTerm(rule.Pods, func(key string, operator selection.Operator, values ...string) {
			key = strings.TrimPrefix(strings.TrimPrefix(key, "k8s:"), "any:")
			if label, ok := strings.CutPrefix(key, "io.cilium.k8s.namespace.labels."); ok {
				narrow(&target.Namespaces, label, operator, values...)
			} else if key == "io.kubernetes.pod.namespace" {
				narrow(&target.Namespaces, corev1.LabelMetadataName, operator, values...)
			} else if !strings.HasPrefix(key, "io.cilium.") {
				narrow(&target.Pods, key, operator, values...)
			}
		})
		targets = append(targets, target)
	}
	if isSpecDamaged(&meta) {
		nodes = []string{""}
	}
	policy := vendorPolicy(meta, targets...)
	policy.Nodes = snapshot.Keep(nodes)
	return policy
}

// ciliumNodes leaves out the terms on Cilium's own labels, such as reserved:host, which no Node has.
func ciliumNodes(selector *metav1.LabelSelector) (text string) {
	eachTerm(selector, func(key string, operator selection.Operator, values ...string) {
		narrow(&text, strings.TrimPrefix(strings.TrimPrefix(key, "k8s:"), "any:"), operator, values...)
	})
	return text
}

type applicationPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Pods *metav1.LabelSelector `json:"podSelector"`
	} `json:"spec"`
}

func convertApplicationPolicy(in *applicationPolicy, meta Meta) *VendorPolicy {
	return vendorPolicy(meta, PolicyTarget{Pods: widenedText(in.Spec.Pods)})
}

type adminPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Subject struct {
			Namespaces *metav1.LabelSelector `json:"namespaces"`
			Pods       struct {
				Namespaces *metav1.LabelSelector `json:"namespaceSelector"`
				Pods       *metav1.LabelSelector `json:"podSelector"`
			} `json:"pods"`
		} `json:"subject"`
	} `json:"spec"`
}

func convertAdminPolicy(in *adminPolicy, meta Meta) *VendorPolicy {
	of := in.Spec.Subject
	return vendorPolicy(meta, PolicyTarget{widenedText(cmp.Or(of.Namespaces, of.Pods.Namespaces)), widenedText(of.Pods.Pods)})
}
