package trace

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

func stateOf(pod *kube.Pod) string {
	switch {
	case pod.Finished:
		return "finished"
	case pod.Deleting:
		return "being deleted"
	case pod.Ready:
		return "Ready"
	case pod.Node == "":
		return "not scheduled"
	case pod.Pending:
		return "pending on " + pod.Node
	}
	return "running, and not Ready"
}

func isOver(pod *kube.Pod) bool { return pod.Finished || pod.Deleting }

// isFailing reports whether a pod ought to be Ready by now, and is not.
func isFailing(s *snapshot.Snapshot, pod *kube.Pod) bool {
	return !pod.Ready && !isOver(pod) && pod.Exists() && !failures.IsStarting(s, pod).Is(true)
}

func podHops(s *snapshot.Snapshot, pod *kube.Pod) (hops []Hop) {
	if pod.Finished {
		return []Hop{finishedHop(s, pod)}
	}
	for _, key := range pod.Claims {
		hops = append(hops, mountHops(s, key)...)
	}
	if pod.Node == "" {
		return append(hops, schedulingHops(s, pod)...)
	}
	m := machineNamed(s, kube.Nodes.Ref(pod.Node))
	hops = append(hops, placedHop(pod, m))
	if !pod.HostNetwork {
		hops = append(hops, addressHop(pod, m))
	}
	if proxy, applies := m.proxy(); applies {
		hops = append(hops, proxy)
	}
	if !pod.HostNetwork {
		hops = append(hops, m.dns())
	}
	own := subject.List(pod.Subject(), pod.Lasting())
	hops = append(hops, rareHop("image pull", hop.Pull.On(own...)))
	hops = append(hops, identityHops(s, credentials.AccountOf(s, pod), pod)...)
	return append(hops,
		rareHop("permissions", hop.Permissions.On(own...)),
		rareHop("file system", hop.FileSystem.On(own...)),
		rareHop("connections", (hop.Dependency|hop.NetworkPolicy).On(own...)),
		containersHop(s, pod))
}

func placedHop(pod *kube.Pod, m machine) Hop {
	link := m.registration()
	link.Facts = append(fact.EvidenceList{fact.Shows("node of pod "+pod.Key(), pod.Node, pod.From)}, link.Facts...)
	if len(pod.Claims) > 0 {
		link.Also = append(link.Also, hop.VolumeZone.On(pod.Subject()))
	}
	if m.Node == nil && link.Fault != "" {
		link.Fault = "The pod is bound to node " + pod.Node + ", which does not exist."
	}
	return link
}

// addressHop leaves the node's room aside for a pod that has its address.
func addressHop(pod *kube.Pod, m machine) Hop {
	link := m.podNetwork()
	link.Name = "address"
	if len(pod.IPs) > 0 {
		link.IDs, link.Subjects = hop.NodeToNode, m.subjects
		for _, address := range pod.IPs {
			link.show("address", address.String(), pod.From)
		}
		return link
	}
	link.Subjects = append(slices.Clone(link.Subjects), pod.Subject())
	link.show("address", "none yet", pod.From)
	if found := failures.OfPod(m.s, pod); len(found.All) > 0 && found.All[0].Sort == failures.Sandbox {
		link.addFailures(found, "The pod gets no sandbox.")
	} else if link.Fault == "" {
		link.addGap(notYet("the pod's address"))
	}
	return link
}

func containersHop(s *snapshot.Snapshot, pod *kube.Pod) Hop {
	link := Hop{Name: "containers", Judged: []string{"that the pod is Ready"}}
	link.show("state of pod "+pod.Key(), stateOf(pod), pod.From)
	switch {
	case !pod.Exists():
		link.addGap(notYet("the pod"))
	case failures.IsStuckTerminating(s, pod):
		link.addStuck(s, pod, "The pod does not go away.")
	case pod.Deleting:
		link.Fault, link.IsPartial = "The pod is being deleted.", true
	case isOnSilentNode(s, pod):
		link.addGap(staleNode)
	case !pod.Ready:
		link.addNotReady(s, pod, "The pod is not Ready.")
	}
	return link
}

func isOnSilentNode(s *snapshot.Snapshot, pod *kube.Pod) bool {
	node, ok := kube.Nodes.Find(s, pod.Node)
	return ok && node.Ready == "Unknown"
}

func (h *Hop) addStuck(s *snapshot.Snapshot, pod *kube.Pod, fault string) {
	h.breakWith(fault, failures.ReportOn(s, pod).Evidence())
	h.Next = new(failures.Inspect(s, pod))
}

// addNotReady breaks the hop with the reason for which a pod is not Ready, whether that is the platform's or the application's.
func (h *Hop) addNotReady(s *snapshot.Snapshot, pod *kube.Pod, fault string) {
	reason := failures.ReportOn(s, pod).Evidence()
	if !isFailing(s, pod) {
		h.Facts.Add(reason)
		h.addGap(firstMinutes)
		return
	}
	h.breakWith(fault, reason)
	found := failures.OfPod(s, pod)
	h.addGap(found.Gap)
	for _, f := range found.All {
		h.suspect(f)
	}
	if node, ok := kube.Nodes.Find(s, pod.Node); ok {
		for _, f := range failures.OfNode(s, node).All {
			h.suspect(f)
		}
	}
	// Only of the platform's own software is it known what makes it stop.
	if controllers.Runs(pod, func(software kube.Software) bool { return software != "" }) {
		const running = hop.DNSServer | hop.Proxy | hop.PodNetwork | hop.Controller | hop.Driver | hop.PodIdentity | hop.Metadata |
			hop.Permissions
		h.Suspects = append(h.Suspects, running.On(pod.Subject()))
	}
	if h.Next == nil {
		h.Next = new(failures.Inspect(s, pod))
	}
}

// finishedHop is the whole path of a pod that has ended, since nothing that it depended on matters now.
func finishedHop(s *snapshot.Snapshot, pod *kube.Pod) Hop {
	link := Hop{Name: "containers", Judged: []string{"that the pod has succeeded"}}
	link.show("state of pod "+pod.Key(), stateOf(pod), pod.From)
	state, gap := pod.State.Fact(pod.From).Unpack()
	if link.addGap(gap) || state == nil {
		return link
	}
	if state.Failed {
		link.breakWith("The pod has failed.", failures.ReportOn(s, pod).Evidence())
		link.Next = new(failures.Inspect(s, pod))
	}
	return link
}
