package drains

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Selected returns the pods that a budget selects, and that run or are going to. One stands for those of a new workload.
var Selected = snapshot.DeriveBy(func(s *snapshot.Snapshot, b *kube.Budget) fact.Fact[[]*kube.Pod] {
	if gap := b.MalformedGap(b.Subject()); gap != nil {
		return fact.Unknown[[]*kube.Pod](gap)
	} else if b.Selector == nil {
		return fact.Of[[]*kube.Pod](nil)
	}
	selector, err := labels.Parse(*b.Selector)
	if gap := b.Unfilled(*b.Selector); gap != nil || err != nil {
		return fact.Unknown[[]*kube.Pod](
			cmp.Or(gap, fact.Need("a valid selector in "+b.Subject().String(), "correct it in "+b.From.String())),
		)
	}
	if gap := kube.Pods.In(s, b.Namespace).Gap(); gap != nil {
		return fact.Unknown[[]*kube.Pod](gap)
	}
	return fact.Of(
		xslices.Filter(slices.Concat(candidates(s, b.Namespace, selector), podsToCome(s, b.Namespace)), func(pod *kube.Pod) bool {
			return isLive(pod) && selector.Matches(labels.Set(pod.Labels))
		}),
	)
})

func isLive(pod *kube.Pod) bool { return !pod.Finished && !pod.Deleting }

// candidates spares a search of the namespace where the selector asks for some label's value.
func candidates(s *snapshot.Snapshot, namespace string, selector labels.Selector) []*kube.Pod {
	requirements, _ := selector.Requirements()
	equal, among := map[string]string{}, []*kube.Pod(nil)
	hasAmong := false
	for _, r := range requirements {
		switch values := r.Values().List(); {
		case r.Operator() != selection.Equals && r.Operator() != selection.In:
		case len(values) == 1:
			equal[r.Key()] = values[0]
		case !hasAmong:
			hasAmong, among = true, xslices.FlatMap(values, func(value string) []*kube.Pod {
				return kube.SelectPods(s, namespace, map[string]string{r.Key(): value})
			})
		}
	}
	switch {
	case len(equal) > 0:
		return kube.SelectPods(s, namespace, equal)
	case hasAmong:
		return among
	}
	return kube.Pods.SeenIn(s, namespace)
}

var podsByWorkload = snapshot.IndexEach(kube.Pods.Seen, func(pod *kube.Pod) []subject.Ref {
	if !isLive(pod) {
		return nil
	}
	return subject.List(pod.Lasting())
})

var podsToCome = snapshot.DeriveBy(func(s *snapshot.Snapshot, namespace string) (pods []*kube.Pod) {
	for _, r := range kube.Rollouts.SeenIn(s, namespace) {
		if r.Template != nil && len(podsByWorkload(s, r.Subject)) == 0 {
			pods = append(pods, kube.NextPod(r.Subject, r.Template))
		}
	}
	return pods
})

// IsEvicted reports whether a drain has to get the budgets' leave for a pod. It passes over those of DaemonSets and static ones,
// and the API server lets one that is pending go. One that only a change brings is going to run.
func IsEvicted(pod *kube.Pod) bool {
	return !pod.IsOfDaemonSet() && pod.Owner.Type != "node" && (!pod.Pending || !pod.Exists())
}

// BudgetsOf returns the budgets that are known to select a pod.
func BudgetsOf(s *snapshot.Snapshot, pod *kube.Pod) []*kube.Budget {
	return budgetsByPod(s, pod.Namespace)[pod]
}

var budgetsByPod = snapshot.DeriveBy(func(s *snapshot.Snapshot, namespace string) map[*kube.Pod][]*kube.Budget {
	return xslices.GroupByEach(
		kube.Budgets.SeenIn(s, namespace),
		func(b *kube.Budget) []*kube.Pod { return Selected(s, b).Or(nil) },
	)
})

// A Flaw is why a budget never allows an eviction.
type Flaw int

// The values of Flaw.
const (
	NoFlaw Flaw = iota
	// KeepsAll is a budget that wants as many pods available as there are.
	KeepsAll
	// SetsNeither has neither minAvailable nor maxUnavailable.
	SetsNeither
	// NoScale goes by the replicas of controllers that have none, or of pods that have no controller.
	NoScale
)

// An Allowance is what a budget comes to when all its pods are ready.
type Allowance struct {
	Flaw Flaw
	// Healthy is the number of its pods, and Desired how many it wants to stay.
	Healthy, Desired int
	// HasScale is set if all its pods are those of controllers that are known to have replicas.
	HasScale bool
}

// AllowanceOf returns that of a budget which selects the pods.
func AllowanceOf(s *snapshot.Snapshot, b *kube.Budget, pods []*kube.Pod) fact.Fact[Allowance] {
	count := countPods(s, pods)
	a := Allowance{Healthy: count.healthy, HasScale: !count.lacksScale && !count.mayLackScale && count.expected == count.healthy}
	limit, err := intstr.GetScaledValueFromIntOrPercent(
		new(intstr.Parse(cmp.Or(b.MaxUnavailable, b.MinAvailable))),
		count.expected,
		true,
	)
	a.Desired = limit
	if b.MaxUnavailable != "" {
		a.Desired = max(count.expected-limit, 0)
	}
	switch {
	case b.MaxUnavailable+b.MinAvailable == "":
		a.Flaw = SetsNeither
	case err != nil:
		return fact.Unknown[Allowance](cmp.Or(b.Unfilled(b.MaxUnavailable, b.MinAvailable),
			fact.Need("a number or a percentage in "+b.Subject().String(), "correct it in "+b.From.String())))
	case b.GoesByScale() && (count.lacksScale || count.expected == 0 || (count.mayLackScale && b.SyncFailed)):
		a.Flaw = NoScale
	case count.gap != nil && (b.MaxUnavailable == "" || limit > 0):
		return fact.Unknown[Allowance](count.gap)
	case a.Healthy <= a.Desired:
		a.Flaw = KeepsAll
	case b.GoesByScale() && count.mayLackScale && !b.Counted:
		return fact.Unknown[Allowance](
			fact.NeedKubectl("whether the controller of the pods of "+b.Subject().String()+" has a scale",
				"describe", "poddisruptionbudget", "-n", b.Namespace, b.Name),
		)
	}
	return fact.Known(a, b.From)
}

// A podCount is what the disruption controller counts once every workload has its replicas, and all of them are ready.
type podCount struct {
	// expected is the sum of the controllers' replicas. A pod without a controller is only healthy.
	healthy, expected int
	// mayLackScale is set for a custom resource, of which only some have the subresource.
	lacksScale, mayLackScale bool
	// gap is set if a workload's replicas were not read. Its pods then stand in.
	gap *fact.Gap
}

func countPods(s *snapshot.Snapshot, pods []*kube.Pod) (count podCount) {
	ownerOf := func(pod *kube.Pod) subject.Ref {
		if kind, key := pod.Workload(); kind != nil {
			return kind.Ref(key)
		}
		return pod.Owner
	}
	for owner, own := range xslices.GroupBy(pods, ownerOf) {
		healthy, replicas := len(own), len(own)
		switch owner.Type {
		case "":
			replicas = 0
		case "daemonset", "job", "node":
			count.lacksScale = true
		case "deployment", "statefulset":
			all := len(podsByWorkload(s, owner))
			found := replicasOf(s, owner, all)
			replicas, count.gap = found.Or(all), firstByNeed(count.gap, found.Gap())
			if len(own) >= all {
				healthy = replicas
			}
		case "replicationcontroller":
		default:
			count.mayLackScale = true
		}
		count.healthy, count.expected = count.healthy+healthy, count.expected+replicas
	}
	return count
}

// firstByNeed chooses in the same way whatever the order of a map.
func firstByNeed(a, b *fact.Gap) *fact.Gap {
	if a == nil || (b != nil && b.Needs < a.Needs) {
		return b
	}
	return a
}

// replicasOf is absent for the pods of a ReplicaSet that no Deployment owns.
func replicasOf(s *snapshot.Snapshot, workload subject.Ref, running int) fact.Fact[int] {
	template := fact.Then(kube.StatefulSets.Get(s, workload.Key()), func(set *kube.StatefulSet) fact.Fact[*kube.Workload] {
		return set.Pods.Fact(set.From)
	})
	if workload.Type == kube.Deployments.Spec().Subject {
		template = kube.Deployments.Get(s, workload.Key())
	}
	return fact.Then(template, func(w *kube.Workload) fact.Fact[int] {
		return fact.Map(w.Count.Fact(w.From), func(count kube.PodCount) int {
			if w.Proposed && count.Desired == 1 { // it may leave the number to an autoscaler
				return max(running, 1)
			}
			return int(count.Desired)
		})
	})
}
