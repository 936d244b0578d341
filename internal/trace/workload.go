package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var podsByWorkload = snapshot.Index(kube.Pods.Seen, (*kube.Pod).Lasting)

// workloadKind returns the kind of a workload. Where its list was not read, its pods and its events still show it.
func workloadKind(of snapshot.Kind, aliases ...string) *kind {
	list := func(s *snapshot.Snapshot, namespace string) ([]string, *fact.Gap) {
		keys := xslices.Map(s.Records(of), snapshot.Record.Key)
		for _, pod := range kube.Pods.Seen(s) {
			if own, key := pod.Workload(); own == of {
				keys = append(keys, key)
			}
		}
		for _, event := range kube.Events.Seen(s) {
			if of == kube.StatefulSets && event.Subject.Type == of.Spec().Subject {
				keys = append(keys, event.Subject.Key())
			}
		}
		_, gap := listed(kube.Pods)(s, namespace)
		return xslices.SortedSet(keys), gap
	}
	return &kind{Kind: of, aliases: aliases, yields: 1, list: list, hops: func(c Checked, key string) []Hop {
		return workloadHops(c, of.Ref(key))
	}}
}

// workloadHops is the count of a workload's pods, and the path of the worst of them.
func workloadHops(c Checked, ref subject.Ref) []Hop {
	link, pods := replicasHop(c.Snapshot, ref), currentPods(c.Snapshot, ref)
	if len(pods) == 0 {
		link.IDs, link.Subjects = hop.ScaleUp|hop.Fargate, subject.List(ref)
		return []Hop{link}
	}
	pod := worstOf(c, pods)
	link.show("the pod that is followed", pod.Key(), pod.From)
	return append([]Hop{link}, podHops(c.Snapshot, pod)...)
}

// currentPods leaves out those that are over and, unless that leaves none, those on a node that comes or goes.
func currentPods(s *snapshot.Snapshot, ref subject.Ref) []*kube.Pod {
	pods := xslices.Without(podsByWorkload(s, ref), isOver)
	settled := xslices.Without(pods, func(pod *kube.Pod) bool {
		node, ok := kube.Nodes.Find(s, pod.Node)
		return ok && (!pod.Ready || !node.IsReady()) &&
			(placement.IsLeaving(s, node) || (pod.IsOfDaemonSet() && s.Clock.IsYoung(node.Created).Is(true)))
	})
	if len(settled) > 0 {
		return settled
	}
	return pods
}

func replicasHop(s *snapshot.Snapshot, ref subject.Ref) Hop {
	link := Hop{Name: "replicas", Gap: kube.Pods.In(s, ref.Namespace).Gap()}
	link.Also = []hop.Scope{(hop.DNSServer | hop.Proxy | hop.PodNetwork | hop.Controller).On(ref)}
	pods := currentPods(s, ref)
	ready := len(xslices.Filter(pods, func(pod *kube.Pod) bool { return pod.Ready }))
	if len(pods) > 0 {
		link.show("ready pods of "+ref.String(), fmt.Sprintf("%d of %d", ready, len(pods)), pods[0].From)
	}
	if failing, ok := xslices.Find(pods, func(pod *kube.Pod) bool { return isFailing(s, pod) }); ok {
		link.addNotReady(s, failing, "Not all of its pods are Ready.")
		link.IsPartial = ready > 0
	} else if len(pods) > 0 {
		link.judged("that each pod is Ready, or in its first minutes")
	}
	_, record, _ := s.Lookup(ref)
	if set, isSet := record.(*kube.StatefulSet); isSet && set.Pods.Fact(set.From).IsKnown() && !set.Proposed {
		record = set.Pods.Fact(set.From).Or(nil)
	}
	if w, isRead := record.(*kube.Workload); isRead {
		link.addCount(s, ref, w)
	} else if !link.addBlockage(s, ref) {
		link.addGap(
			fact.NeedKubectl("how many pods "+ref.String()+" is to have", "get", string(ref.Type), ref.Name, "-n", ref.Namespace),
		)
	}
	return link
}

// addCount compares a workload's pods with those that it is to have. A rollout and an eviction leave it short for a moment.
func (h *Hop) addCount(s *snapshot.Snapshot, ref subject.Ref, w *kube.Workload) {
	count, gap := w.Count.Fact(w.From).Unpack()
	if h.addGap(gap) {
		return
	}
	h.show("pods that it is to have", fmt.Sprint(count.Desired), w.From)
	all := podsByWorkload(s, ref)
	has := len(xslices.Without(all, isOver))
	isShort := has < int(count.Desired) && count.Ready < count.Desired && h.Gap == nil
	isReplacing := slices.ContainsFunc(all, func(pod *kube.Pod) bool { return pod.Deleting })
	switch {
	case w.Proposed && has == 0:
		h.addGap(notYet("its pods"))
	case count.Desired == 0 && has == 0:
		h.Fault, h.IsPartial = "It is scaled to zero, or selects no node.", true
	case w.Proposed, isShort && h.addBlockage(s, ref):
	case isShort && (isReplacing || s.Clock.IsYoung(w.Created).Is(true)):
		h.addGap(firstMinutes)
	case isShort:
		h.breakWith(fmt.Sprintf("It has %d of its %d pods.", has, count.Desired))
		h.IsPartial = slices.ContainsFunc(all, func(pod *kube.Pod) bool { return pod.Ready })
		h.Next = new(s.Kubectl(ref.Namespace, "describe", string(ref.Type), ref.Name))
	case has == 0:
		h.addGap(kube.Pods.Need("the pods of " + ref.String()))
	}
}

// addBlockage breaks the hop if something keeps a workload's controller from making a pod, and reports whether it does.
func (h *Hop) addBlockage(s *snapshot.Snapshot, ref subject.Ref) bool {
	pods := podsByWorkload(s, ref)
	stuck, isStuck := xslices.Find(pods, func(pod *kube.Pod) bool { return failures.IsStuckTerminating(s, pod) })
	refusal, isRefused := failures.ReportOnCreation(s, ref, pods...)
	switch {
	case isRefused:
		h.breakWith("Its controller cannot make the pods that it lacks.", refusal.Evidence())
		h.Next = new(s.Kubectl(ref.Namespace, "describe", string(ref.Type), ref.Name))
		if strings.Contains(refusal.Message, "failed calling webhook") {
			h.Suspects = append(h.Suspects, hop.Webhook.Anywhere())
		}
	case isStuck && ref.Type != kube.Deployments.Spec().Subject: // a Deployment does not wait for the old pod
		h.addStuck(s, stuck, "It waits for an old pod, which does not go away.")
	default:
		return false
	}
	h.IsPartial = false
	return true
}

// ownHops are those on which the pods of one workload can differ, by their node or by their age.
const ownHops = hop.Registration | hop.Proxy | hop.PodNetwork | hop.NodeToNode | hop.ClusterDNS | hop.Driver | hop.VolumeZone |
	hop.IRSA | hop.PodIdentity | hop.Metadata | hop.ScaleUp | hop.Fargate | hop.Containers | hop.Permissions | hop.Pull |
	hop.FileSystem

// worstOf picks a pod that fails, or else one with the gravest finding on itself or its node.
// One that only starts comes after those, and one on a node that is leaving last.
func worstOf(c Checked, pods []*kube.Pod) *kube.Pod {
	gravest := map[subject.Ref]check.Severity{}
	for _, f := range c.Result.Findings {
		for _, ref := range f.Subjects {
			if f.Hops&ownHops != 0 && f.Counts() {
				gravest[ref] = max(gravest[ref], f.Severity)
			}
		}
	}
	rank := func(pod *kube.Pod) []int {
		state := 0
		if isFailing(c.Snapshot, pod) || isOnSilentNode(c.Snapshot, pod) {
			state = 2
		} else if pod.Ready {
			state = 1
		}
		if node, ok := kube.Nodes.Find(c.Snapshot, pod.Node); ok && placement.IsLeaving(c.Snapshot, node) {
			state = -1
		}
		return []int{state, int(max(gravest[pod.Subject()], gravest[kube.Nodes.Ref(pod.Node)]))}
	}
	return slices.MaxFunc(pods, func(a, b *kube.Pod) int { return slices.Compare(rank(a), rank(b)) })
}
