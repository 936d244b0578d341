package trace

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func stateOf(pod *kube.Pod) string {
	switch {
	case pod.Finished:
		return "finished"
	case pod.Ready:
		return "Ready"
	case pod.Node == "":
		return "not scheduled"
	case pod.Pending:
		return "pending on " + pod.Node
	}
	return "running, and not Ready"
}

func podHops(s *snapshot.Snapshot, pod *kube.Pod) []Hop {
	hops := schedulingHops(s, pod)
	if pod.Node == "" {
		return hops
	}
	m := machineNamed(s, kube.Nodes.Ref(pod.Node))
	hops = append(hops, m.registration())
	if slices.Contains(hosts.All(s), m.Host) {
		hops = append(hops, addressHop(pod, m), m.proxy())
		if !pod.HostNetwork {
			hops = append(hops, m.dns())
		}
	}
	containers := Hop{Name: "containers"}
	containers.show("state", stateOf(pod), pod.From)
	if !pod.Ready && !pod.Finished {
		containers.Fault = "The pod is not Ready."
		if pod.Pending { // its images may be what it waits for
			containers.Also = []Scope{{hop.Egress, m.subjects}}
		}
	}
	return append(append(hops, identityHops(s, pod)...), containers)
}

// addressHop leaves the node's room aside for a pod that has its address.
func addressHop(pod *kube.Pod, m machine) Hop {
	if len(pod.IPs) == 0 && !pod.Finished {
		link := m.podNetwork()
		link.Name, link.Subjects = "address", append(slices.Clone(link.Subjects), pod.Subject())
		link.show("address", "none yet", pod.From)
		return link
	}
	link := Hop{Name: "address", Also: []Scope{{hop.NodeToNode, m.subjects}, {IDs: hop.Ranges}}}
	for _, address := range pod.IPs {
		link.show("address", address.String(), pod.From)
	}
	return link
}
