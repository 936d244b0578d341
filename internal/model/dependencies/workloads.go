package dependencies

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/content"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Workload is the pods of one workload that have the same settings, or a pod that belongs to none.
type Workload struct {
	Subject subject.Ref
	// Pods is never empty. Where the workload is to have some and none was read, it holds kube.NextPod.
	Pods []*kube.Pod
	List
}

// Workloads returns all that have pods or are to have some. One comes several times if its pods differ in their settings.
var Workloads = snapshot.Derive(func(s *snapshot.Snapshot) (all []*Workload) {
	bySubject := map[subject.Ref][]*Workload{}
	add := func(pod *kube.Pod) {
		ref := pod.Lasting()
		// Pods are in the order of their names, so the last group nearly always fits.
		for _, w := range slices.Backward(bySubject[ref][max(len(bySubject[ref])-mostCompared, 0):]) {
			if isSetAlike(w.Pods[0], pod) {
				w.Pods = append(w.Pods, pod)
				return
			}
		}
		w := &Workload{Subject: ref, Pods: []*kube.Pod{pod}, List: Of(s, pod)}
		all, bySubject[ref] = append(all, w), append(bySubject[ref], w)
	}
	for _, pod := range kube.Pods.Seen(s) {
		if !pod.Finished {
			add(pod)
		}
	}
	for _, kind := range []snapshot.Kind{kube.Deployments, kube.DaemonSets, kube.StatefulSets} {
		for _, record := range s.Records(kind) {
			ref := kind.Ref(record.Key())
			if w := kube.TemplateOf(s, ref); w != nil && bySubject[ref] == nil && isToHavePods(kind, w) {
				add(kube.NextPod(ref, w))
			}
		}
	}
	return all
})

// mostCompared keeps the work linear where every pod of a workload has settings of its own.
const mostCompared = 8

func isSetAlike(a, b *kube.Pod) bool {
	return a.Settings == b.Settings || content.Equal(a.Settings, b.Settings)
}

func isToHavePods(kind snapshot.Kind, w *kube.Workload) bool {
	count, isKept := w.Count.Fact(w.From).Get()
	switch {
	case w.Deleting:
		return false
	case !isKept:
		return !w.Idle
	case kind == kube.DaemonSets: // only its status counts them
		return count.Desired > 0 || !w.Idle
	}
	return count.Desired > 0
}

// Unlisted returns the gap if there may be pods whose workloads Workloads does not show.
func Unlisted(s *snapshot.Snapshot) *fact.Gap { return kube.Pods.Unlisted(s) }
