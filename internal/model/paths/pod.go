package paths

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A placing is where a pod is, or may come to be.
type placing struct {
	machine *machine
	// class is absent on an overlay.
	class        fact.Fact[*reach.Class]
	hasOwnGroups bool
}

// A podPlace is the same for pods that all of AWS's gates treat alike, whichever address they leave with.
type podPlace struct {
	own, machine placeKey
	settings     *podSettings
	hasOwnGroups bool
}

// OfPods returns the ends of some pods. One that has no address yet has an End for each place that it may get.
func OfPods(s *snapshot.Snapshot, pods []*kube.Pod) []*End {
	type key struct {
		place    podPlace
		policies netpolicy.Key
		choice   *choice
	}
	var classes sorter[key]
	// Replicas that wait have the same places to choose from.
	choices := map[subject.Ref]*choice{}
	for _, pod := range pods {
		places, ref := placesOf(s, pod), subjectOf(s, pod)
		var open *choice
		if len(places) > 1 {
			open = cmp.Or(choices[pod.Lasting()], &choice{whereItRuns})
			choices[pod.Lasting()] = open
		}
		for _, at := range places {
			peer, place := at.peer(pod), podPlace{keyOf(s, at.class), at.machine.key, at.machine.settings, at.hasOwnGroups}
			classes.add(key{place, netpolicy.KeyOf(s, peer), open}, member{ref, pod.Node}, func() *End {
				peer.Name = "pod " + pod.Key()
				if ref != pod.Subject() {
					peer.Name = "the next pod of " + ref.String()
				}
				return &End{
					peer: peer, from: pod.From, class: at.class, machine: at.machine, place: place, choice: open,
					isStrict: at.hasOwnGroups && !place.settings.isStrict.Is(false),
				}
			})
		}
	}
	return classes.ends
}

// subjectOf names the workload for a pod that is only made from its template.
func subjectOf(s *snapshot.Snapshot, pod *kube.Pod) subject.Ref {
	if pod.Node == "" {
		if _, isRead := kube.Pods.Find(s, pod.Key()); !isRead {
			return pod.Lasting()
		}
	}
	return subject.Ref{Type: kube.Pods.Spec().Subject, Namespace: pod.Namespace, Name: pod.Name}
}

var whereItRuns = fact.Need("where a pod that has no node yet will run, since only some places are refused",
	"ask again once it runs, or ask about the node group")

func (at placing) peer(pod *kube.Pod) netpolicy.Peer {
	peer := netpolicy.Peer{Addresses: asPrefixes(pod.IPs)}
	if class, ok := at.class.Get(); ok && (len(pod.IPs) == 0 || len(class.Addresses) == 0) {
		peer = peerOf("", class)
	}
	if pod.HostNetwork {
		peer.Node = cmp.Or(pod.Node, at.machine.nodeName())
	} else {
		peer.Pod = pod
	}
	return peer
}

func placesOf(s *snapshot.Snapshot, pod *kube.Pod) []placing {
	if pod.Node == "" {
		return nextPlaces(s, pod)
	}
	m := machineNamed(s, pod.Node)
	if pod.HostNetwork || len(pod.IPs) == 0 || m.isHybrid || (s.Before != nil && isReconfigured(s, m)) {
		return []placing{nextOn(s, pod, m)}
	}
	at := presentPlace(s, pod, m)
	// A pod gets its groups as it is made, so only one that is made anew goes by the policies.
	if class, ok := at.class.Get(); ok && (!pod.Exists() || s.Changes(kube.SecurityGroupPolicies)) {
		if renewed, isSelected := withOwnGroups(s, pod, m, class); isSelected {
			return []placing{renewed}
		} else if at.hasOwnGroups {
			return []placing{nextOn(s, pod, m)}
		}
	}
	return []placing{at}
}

// presentPlace goes by the interface that holds the pod's address.
func presentPlace(s *snapshot.Snapshot, pod *kube.Pod, m *machine) placing {
	at, address, vpc := placing{machine: m, hasOwnGroups: pod.BranchInterface != ""}, pod.IPs[0], s.VPC.Or("")
	subnet, inVPC := aws.SubnetAt(s, vpc, address)
	if !inVPC {
		found := fleets.At(s, address)
		at.class = fact.Unknown[*reach.Class](found.Gap())
		if found.IsAbsent() {
			at.class = fact.Absent[*reach.Class](found.From())
		}
		return at
	}
	class := podClass(subnet, nil, pod.From)
	class.Addresses = slices.Clone(pod.IPs)
	slices.SortFunc(class.Addresses, netip.Addr.Compare)
	// Without its interface the groups stay unknown, and the other gates can still refuse.
	if eni, ok := aws.InterfaceByID(s, pod.BranchInterface); ok {
		class.Groups = eni.Groups
	} else if eni, ok := aws.InterfaceAt(s, vpc, address); ok && !at.hasOwnGroups {
		class.Groups = eni.Groups
	}
	at.class = fact.Known(class, pod.From)
	return at
}

func podClass(subnet *aws.Subnet, groups []string, from fact.Origin) *reach.Class {
	return &reach.Class{
		Name: "pods", Subnet: subnet, Groups: groups, SourcePorts: reach.LinuxPorts, Public: fact.Absent[[]netip.Addr](from),
	}
}

var podsByWorkload = snapshot.Index(kube.Pods.Seen, (*kube.Pod).Lasting)

// ofWorkload goes by the pods that there are, or else by its next one.
func ofWorkload(s *snapshot.Snapshot, ref subject.Ref) []*End {
	pods := xslices.Without(podsByWorkload(s, ref), func(pod *kube.Pod) bool { return pod.Finished })
	template, unlisted := kube.TemplateOf(s, ref), kube.Pods.In(s, ref.Namespace).Gap()
	switch {
	case len(pods) == 0 && template == nil:
		return nil
	case len(pods) == 0:
		return OfPods(s, []*kube.Pod{kube.NextPod(ref, template)})
	case unlisted != nil:
		return append(OfPods(s, pods), unseen(ref, "the other pods of "+ref.String(), unlisted))
	}
	return OfPods(s, pods)
}
