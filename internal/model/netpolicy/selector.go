package netpolicy

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var yes, no = fact.Of(true), fact.Of(false)

// A selector is a label selector. With a gap, it is one that could not be read.
type selector struct {
	terms labels.Requirements
	gap   *fact.Gap
}

// flawed is the gap for a policy that the API server would not take as it stands.
func flawed(policy *kube.Meta) *fact.Gap {
	return &fact.Gap{
		Needs: "the parts of NetworkPolicy " + policy.Key() + " that are not valid", Tried: true,
		Get: "correct them, or fill in their placeholders",
	}
}

// matches takes the labels of an object, which are doubted where they have a placeholder.
func (sel selector) matches(of *kube.Meta, set map[string]string) fact.Fact[bool] {
	gap := sel.gap
	for i := range sel.terms {
		if term := &sel.terms[i]; of.Proposed && placeholder.In(set[term.Key()]) {
			gap = placeholder.Gap
		} else if !term.Matches(labels.Set(set)) {
			return no
		}
	}
	if gap != nil {
		return fact.Unknown[bool](gap)
	}
	return yes
}

// matchesNamespace needs the Namespace only for labels other than its name.
func (sel selector) matchesNamespace(s *snapshot.Snapshot, name string) fact.Fact[bool] {
	all := selector{gap: sel.gap}.matches(&kube.Meta{}, nil)
	for i := range sel.terms {
		term := selector{terms: sel.terms[i : i+1]}
		if sel.terms[i].Key() == corev1.LabelMetadataName {
			all = fact.And(all, term.matches(&kube.Meta{Proposed: true}, map[string]string{corev1.LabelMetadataName: name}))
		} else {
			all = fact.And(all, fact.Then(kube.Namespaces.Require(s, name), func(n *kube.Namespace) fact.Fact[bool] {
				return term.matches(&n.Meta, n.Labels)
			}))
		}
	}
	return all
}

// A shelf files things under a label that each pod they select has to have, so that a pod meets few that it does not match.
type shelf[T any] map[slot][]T

// A slot without a value is for any value, and one without a key for any pod.
type slot struct {
	namespace, key, value string
	hasValue              bool
}

// slotsOf returns those of a term. There are none if a pod without the label can meet it.
func slotsOf(namespace string, term *labels.Requirement) (slots []slot) {
	switch term.Operator() {
	case selection.Exists:
		return []slot{{namespace: namespace, key: term.Key()}}
	case selection.Equals, selection.DoubleEquals, selection.In:
		for value := range term.Values() {
			slots = append(slots, slot{namespace, term.Key(), value, true})
		}
	}
	return slots
}

// shelve files each under the term of its selector that the fewest others have.
func shelve[T any](all []T, place func(T) (namespace string, pods selector)) shelf[T] {
	crowd := map[slot]int{}
	for _, item := range all {
		namespace, pods := place(item)
		for i := range pods.terms {
			for _, at := range slotsOf(namespace, &pods.terms[i]) {
				crowd[at]++
			}
		}
	}
	filed := shelf[T]{}
	for _, item := range all {
		namespace, pods := place(item)
		best, least := []slot{{namespace: namespace}}, 0
		for i := range pods.terms {
			slots, others := slotsOf(namespace, &pods.terms[i]), 0
			for _, at := range slots {
				others += crowd[at]
			}
			if slots != nil && (least == 0 || others < least) {
				best, least = slots, others
			}
		}
		for _, at := range best {
			filed[at] = append(filed[at], item)
		}
	}
	return filed
}

// candidates returns, in no order, all that are filed in the namespace and may select the pod.
func (filed shelf[T]) candidates(namespace string, pod *kube.Pod) (found []T) {
	found = append(found, filed[slot{namespace: namespace}]...)
	for key, value := range pod.Labels {
		found = append(found, filed[slot{namespace: namespace, key: key}]...)
		if !pod.Proposed || !placeholder.In(value) {
			found = append(found, filed[slot{namespace, key, value, true}]...)
			continue
		}
		for at, items := range filed {
			if at.namespace == namespace && at.key == key && at.hasValue {
				found = append(found, items...)
			}
		}
	}
	return found
}
