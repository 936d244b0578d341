package edit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A RoleRule is one rule of a Kubernetes role.
type RoleRule struct {
	Groups    []string `yaml:"apiGroups,flow"`
	Resources []string `yaml:"resources,flow"`
	Names     []string `yaml:"resourceNames,flow,omitempty"`
	Verbs     []string `yaml:"verbs,flow"`
}

// Rules returns what applying and undoing every kind needs in Kubernetes.
func Rules() []RoleRule {
	verbs, names := map[snapshot.Kind][]string{}, map[snapshot.Kind][]string{}
	for _, kind := range xslices.Filter(kinds, func(k Kind) bool { return k.Side == InKubernetes }) {
		for _, target := range kind.Targets {
			verbs[target] = append(verbs[target], kind.Rights...)
			names[target] = append(names[target], kind.OnlyNames...)
		}
	}
	rules := []RoleRule{
		// The uid of kube-system tells one cluster from another.
		{[]string{""}, []string{"namespaces"}, []string{"kube-system"}, []string{"get"}},
		// undo looks for the users of a StorageClass before it deletes one.
		{[]string{""}, []string{"persistentvolumeclaims", "persistentvolumes"}, nil, []string{"list"}},
	}
	bySubject := func(a, b snapshot.Kind) int { return cmp.Compare(a.Spec().Subject, b.Spec().Subject) }
	for _, target := range slices.SortedFunc(maps.Keys(verbs), bySubject) {
		t := kube.TypeOf(target)
		rule := RoleRule{[]string{t.Group}, []string{t.Plural}, names[target], xslices.Distinct(verbs[target])}
		slices.Sort(rule.Names)
		slices.Sort(rule.Verbs)
		if i := slices.Index(rule.Verbs, "create"); i >= 0 && rule.Names != nil { // RBAC cannot limit a creation by name
			rules = append(rules, RoleRule{rule.Groups, rule.Resources, nil, []string{"create"}})
			rule.Verbs = slices.Delete(rule.Verbs, i, i+1)
		}
		rules = append(rules, rule)
	}
	return rules
}
