// Package testrights works out from the declarations of kinds and edits which permissions kubeseam needs.
// The tests hold the manual and the chart to them, and the lab runs with no more.
package testrights

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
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

// FixRules returns what applying and undoing every kind needs in Kubernetes.
func FixRules() []RoleRule {
	verbs, names := map[snapshot.Kind][]string{}, map[snapshot.Kind][]string{}
	for _, kind := range xslices.Filter(edit.Kinds(), func(k edit.Kind) bool { return k.Side == edit.InKubernetes }) {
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

// onlyLive holds the actions by which a live read finds its way to a policy, or spares itself requests.
var onlyLive = map[snapshot.Kind][]string{
	aws.AttachedPolicies: {"iam:GetAccountAuthorizationDetails"},
	aws.ManagedPolicies:  {"iam:GetPolicy", "iam:ListPolicies"},
}

// onlySaved is of no use to a live read, which asks for each key that is named.
const onlySaved = "kms:ListKeys"

// Actions returns the IAM actions that a live read of the kind needs.
func Actions(t *aws.Type) []string {
	actions := slices.Concat(t.MoreActions, onlyLive[t.Kind])
	for _, command := range t.Commands {
		actions = append(actions, aws.ActionOf(command.Operation()))
	}
	return xslices.Remove(xslices.Distinct(actions), onlySaved)
}

// Groups returns the API groups in which a live read may have to list the kind.
// A built-in kind has others too, but every cluster that still serves those also serves its own.
func Groups(t *kube.Type) []string {
	groups := []string{t.Group}
	for _, version := range t.Versions {
		for _, api := range version.APIs {
			if version.FromProtobuf == nil {
				groups = append(groups, strings.Split(api, "/")[0])
			}
		}
	}
	return xslices.Distinct(groups)
}
