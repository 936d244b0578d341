package kube

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Budgets is the kind of PodDisruptionBudget objects.
var Budgets = define(Type{
	ID: "disruption-budgets", Object: "PodDisruptionBudget", Namespaced: true, ShowsWriters: true,
	Terraform: "pod_disruption_budget",
}, version(convertBudget, "policy/v1"), version(convertOldBudget, "policy/v1beta1"))

// A Budget limits how many of some pods may be evicted at a time.
type Budget struct {
	Meta
	// Selector is in kubectl's syntax. It is nil if it selects no pod, and "" selects all of the namespace.
	Selector *string `json:"Selector"`
	// MinAvailable and MaxUnavailable are a number, a percentage, or "".
	MinAvailable   string `json:"MinAvailable"`
	MaxUnavailable string `json:"MaxUnavailable"`
	// Counted is set if its status shows that the disruption controller can count its pods, and SyncFailed if it cannot.
	Counted    bool `json:"Counted"`
	SyncFailed bool `json:"SyncFailed"`
}

// Subject returns the budget as findings name it.
func (b *Budget) Subject() subject.Ref { return Budgets.Ref(b.Key()) }

func convertBudget(in *policyv1.PodDisruptionBudget, own Meta) *Budget {
	text := func(value *intstr.IntOrString) string {
		if value == nil {
			return ""
		}
		return value.String()
	}
	budget := &Budget{Meta: own, MinAvailable: text(in.Spec.MinAvailable), MaxUnavailable: text(in.Spec.MaxUnavailable)}
	if in.Spec.Selector != nil {
		budget.Selector = new(selectorText(in.Spec.Selector))
	}
	if !own.Proposed {
		allowed := meta.FindStatusCondition(in.Status.Conditions, policyv1.DisruptionAllowedCondition)
		budget.SyncFailed = allowed != nil && allowed.Reason == policyv1.SyncFailedReason
		budget.Counted = !budget.SyncFailed && in.Status.ExpectedPods > 0
	}
	return budget
}

// convertOldBudget is for policy/v1beta1, which has the same fields. There an empty selector selects no pod.
func convertOldBudget(in *policyv1.PodDisruptionBudget, own Meta) *Budget {
	budget := convertBudget(in, own)
	if budget.Selector != nil && *budget.Selector == "" {
		budget.Selector = nil
	}
	return budget
}

// Inherit keeps whether its pods can be counted, unless it selects others or counts them in another way.
func (b *Budget) Inherit(present snapshot.Record) {
	old := present.(*Budget)
	b.Meta.Inherit(old)
	if b.Selector != nil && old.Selector != nil && *b.Selector == *old.Selector && b.GoesByScale() == old.GoesByScale() {
		b.Counted, b.SyncFailed = old.Counted, old.SyncFailed
	}
}

// GoesByScale reports whether it is worked out from the replicas that its pods' controllers ask for.
func (b *Budget) GoesByScale() bool {
	return b.MaxUnavailable != "" || (b.MinAvailable != "" && intstr.Parse(b.MinAvailable).Type == intstr.String)
}
