package edit

import (
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
)

// A RoleRule is one rule of a Kubernetes role.
type RoleRule struct {
	Groups    []string `yaml:"apiGroups,flow"`
	Resources []string `yaml:"resources,flow"`
	Names     []string `yaml:"resourceNames,flow,omitempty"`
	Verbs     []string `yaml:"verbs,flow"`
}

// onlyNames holds the types of which edits change no other objects.
var onlyNames = map[string][]string{"configmap": {"aws-auth", "cluster-info", "kube-proxy"}}

// Rules returns what applying and undoing every kind needs in Kubernetes.
func Rules() []RoleRule {
	verbs := map[string][]string{}
	for _, kind := range Kinds() {
		for _, target := range kind.Types() {
			if kind.Side() == InKubernetes {
				verbs[target] = append(verbs[target], kind.Rights()...)
			}
		}
	}
	// The uid of kube-system tells one cluster from another.
	rules := []RoleRule{{[]string{""}, []string{"namespaces"}, []string{"kube-system"}, []string{"get"}}}
	// undo looks for the users of a StorageClass before it deletes one.
	rules = append(rules, RoleRule{[]string{""}, []string{"persistentvolumeclaims", "persistentvolumes"}, nil, []string{"list"}})
	for _, target := range slices.Sorted(maps.Keys(verbs)) {
		rule := RoleRule{[]string{kube.TypeOf(Tables[target]).Group}, []string{kube.TypeOf(Tables[target]).Plural}, onlyNames[target], slices.Compact(slices.Sorted(slices.Values(verbs[target])))}
		if i := slices.Index(rule.Verbs, "create"); i >= 0 && rule.Names != nil { // RBAC cannot limit a creation by name
			rules, rule.Verbs = append(rules, RoleRule{rule.Groups, rule.Resources, nil, []string{"create"}}), slices.Delete(rule.Verbs, i, i+1)
		}
		rules = append(rules, rule)
	}
	return rules
}
