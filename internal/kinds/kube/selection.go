package kube

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// SelectPods returns the pods that were read and that match a Service's selector.
var SelectPods = indexByLabel(Pods, func(pod *Pod) []map[string]string { return []map[string]string{pod.Labels} })

type namespacedLabel struct{ namespace, key, value string }

type namespacedRecord interface {
	comparable
	snapshot.Record
	Scope() string
}

// indexByLabel returns a function that finds a kind's records by a selector. One matches if any of its sets of labels does,
// and an empty selector matches none. It tries only those that have the selector's rarest label.
func indexByLabel[T namespacedRecord](
	kind *snapshot.KindOf[T],
	labelsOf func(T) []map[string]string,
) func(s *snapshot.Snapshot, namespace string, selector map[string]string) []T {
	byLabel := snapshot.Derive(func(s *snapshot.Snapshot) map[namespacedLabel][]T {
		index := map[namespacedLabel][]T{}
		for _, record := range kind.Seen(s) {
			for _, set := range labelsOf(record) {
				for key, value := range set {
					label := namespacedLabel{record.Scope(), key, value}
					if earlier := index[label]; len(earlier) == 0 || earlier[len(earlier)-1] != record {
						index[label] = append(earlier, record)
					}
				}
			}
		}
		return index
	})
	return func(s *snapshot.Snapshot, namespace string, selector map[string]string) []T {
		var fewest []T
		for key, value := range selector {
			records := byLabel(s)[namespacedLabel{namespace, key, value}]
			if len(records) == 0 {
				return nil
			}
			if fewest == nil || len(records) < len(fewest) {
				fewest = records
			}
		}
		matcher := labels.SelectorFromValidatedSet(selector)
		matches := func(set map[string]string) bool { return matcher.Matches(labels.Set(set)) }
		return xslices.Filter(fewest, func(record T) bool { return slices.ContainsFunc(labelsOf(record), matches) })
	}
}
