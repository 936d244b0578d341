package storage

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
)

// selectorText spells out the labels that a pod asks of its node.
func selectorText(p kube.Placement) string {
	var parts, terms []string
	if len(p.Selector) > 0 {
		parts = append(parts, labels.Set(p.Selector).String())
	}
	for _, term := range cmp.Or(p.Required, &corev1.NodeSelector{}).NodeSelectorTerms {
		var conditions []string
		for _, r := range term.MatchExpressions {
			conditions = append(conditions, strings.TrimSpace(r.Key+" "+string(r.Operator)+" "+strings.Join(r.Values, ",")))
		}
		terms = append(terms, strings.Join(conditions, " and "))
	}
	if len(terms) > 0 {
		parts = append(parts, strings.Join(terms, ", or "))
	}
	return cmp.Or(strings.Join(parts, "; "), "no particular label")
}
