package trace

import (
	"slices"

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
	m := machineNamed(s, "node/"+pod.Node)
	hops = append(hops, m.registration())
	if slices.Contains(hosts.All(s), m.Host) {
		hops = append(hops, addressHop(pod, m), m.proxy())
		if !pod.HostNetwork {
			hops = append(hops, m.dns())
		}
	}
	containers := Hop{Name: "containers"}
	if containers.show("state", stateOf(pod), pod.From); !pod.Ready && !pod.Finished {
		containers.Fault = "The pod is not Ready."
		if pod.Pending { // its images may be what it waits for
			containers.Also = []Scope{{[]string{"node-no-egress"}, m.subjects}}
		}
	}
	return append(append(hops, identityHops(s, pod)...), containers)
}

// addressHop leaves the node's room aside for a pod that has its address.
func addressHop(pod *kube.Pod, m machine) Hop {
	if len(pod.IPs) == 0 && !pod.Finished {
		hop := m.podNetwork()
		hop.Name, hop.Subjects = "address", append(slices.Clone(hop.Subjects), pod.Subject())
		hop.show("address", "none yet", pod.From)
		return hop
	}
	hop := Hop{Name: "address", Also: []Scope{{[]string{"node-to-node-blocked"}, m.subjects}, {Checks: []string{"cidr-overlap"}}}}
	for _, address := range pod.IPs {
		hop.show("address", address.String(), pod.From)
	}
	return hop
}
