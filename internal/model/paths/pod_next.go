package paths

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/fargate"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// nextPlaces returns those that a pod without a node may get. It never returns none.
func nextPlaces(s *snapshot.Snapshot, pod *kube.Pod) []placing {
	if len(aws.FargateProfiles.Seen(s)) > 0 && !pod.IsOfDaemonSet() {
		profile, gap := fact.Then(fargate.OfPod(pod), func(own fargate.Pod) fact.Fact[*aws.FargateProfile] {
			if own.OnEC2 {
				return fact.Absent[*aws.FargateProfile](own.From)
			}
			return fargate.Selecting(s, own)
		}).Unpack()
		if profile != nil || gap != nil {
			return onFargate(s, pod, profile, gap)
		}
	}
	machines := candidates(s, ptr.Deref(pod.Placement, kube.Placement{}))
	if len(machines) == 0 {
		return []placing{nowhere(s, pod, fact.FirstGap(fleets.OfNodes(s).Gap, kube.Nodes.Incomplete(s),
			fact.Need("a node or a group that can run the pod", "ask again once it runs")))}
	}
	return xslices.Map(machines, func(m *machine) placing { return nextOn(s, pod, m) })
}

func nowhere(s *snapshot.Snapshot, pod *kube.Pod, gap *fact.Gap) placing {
	class := fact.Unknown[*reach.Class](gap)
	return placing{machine: newMachine(s, hosts.Unread(s, pod.Subject()), class), class: class}
}

// A likeness is the same for machines that give a pod the same place.
type likeness struct {
	placeKey
	settings *podSettings
	config   string
}

var candidatesByText = snapshot.Derive(func(*snapshot.Snapshot) *sync.Map { return new(sync.Map) })

// candidates returns one machine for each place to which a pod's selectors let it go. Taints could only rule more out.
func candidates(s *snapshot.Snapshot, wanted kube.Placement) []*machine {
	find := sync.OnceValue(func() []*machine {
		workers := xslices.Without(allHosts(s), func(h *hosts.Host) bool { return h.Compute == hosts.Fargate })
		selected := xslices.Filter(
			workers,
			func(h *hosts.Host) bool { return h.Node != nil && placement.Selects(wanted, h.Node) },
		)
		if others := xslices.Without(selected, (*hosts.Host).IsControlPlane); len(others) > 0 {
			selected = others
		} else if len(selected) == 0 {
			selected = xslices.Filter(workers, func(h *hosts.Host) bool { return h.Node == nil && !h.IsControlPlane() })
		}
		isSeen := map[likeness]bool{}
		machines := xslices.FlatMap(selected, func(h *hosts.Host) []*machine { return machinesOf(s, h) })
		return xslices.Filter(machines, func(m *machine) bool {
			key := likeness{m.key, m.settings, configOf(m).Or("")}
			isFirst := !isSeen[key]
			isSeen[key] = true
			return isFirst
		})
	})
	shared, _ := candidatesByText(s).LoadOrStore(placement.SelectorText(wanted), find)
	return shared.(func() []*machine)()
}

// nextOn returns the place that a new pod gets on a machine.
func nextOn(s *snapshot.Snapshot, pod *kube.Pod, m *machine) placing {
	at, settings := placing{machine: m, class: m.class}, m.settings
	own, isPlaced := m.class.Get()
	switch {
	case pod.HostNetwork || !isPlaced:
		return at
	case settings.gap != nil:
		at.class = fact.Unknown[*reach.Class](settings.gap)
		return at
	case settings.isOverlay:
		at.class = fact.Absent[*reach.Class](settings.from)
		return at
	}
	at.class = fact.Known(podClass(own.Subnet, own.Groups, pod.From), m.class.From())
	if name := configOf(m); !name.IsAbsent() {
		at.class = fact.Then(kube.ENIConfigs.Follow(s, name), func(config *kube.ENIConfig) fact.Fact[*reach.Class] {
			return fact.Map(aws.Subnets.Require(s, config.Subnet), func(subnet *aws.Subnet) *reach.Class {
				if len(config.Groups) == 0 {
					return podClass(subnet, own.Groups, pod.From)
				}
				return podClass(subnet, xslices.SortedSet(config.Groups), pod.From)
			})
		})
	}
	if class, ok := at.class.Get(); ok {
		if renewed, isSelected := withOwnGroups(s, pod, m, class); isSelected {
			return renewed
		}
	}
	return at
}

// configOf returns the name of a machine's ENIConfig. It is absent without custom networking.
func configOf(m *machine) fact.Fact[string] {
	cni := m.settings.cni
	class, isPlaced := m.class.Get()
	switch {
	case !cni.CustomNetworking || !isPlaced:
		return fact.Absent[string](fact.Origin{})
	case m.Node != nil:
		return cni.ConfigOf(m.Node)
	case strings.HasSuffix(cni.ConfigLabel, "kubernetes.io/zone"):
		return fact.Of(class.Subnet.Zone)
	}
	return fact.Unknown[string](fact.Need("the ENIConfig of a node that is still to come", "ask again once it has joined"))
}

// isReconfigured reports whether a change gives the pods of a machine's successor another subnet or other groups.
var isReconfigured = snapshot.DeriveBy(func(s *snapshot.Snapshot, m *machine) bool {
	if m.Node == nil || !s.Changes(kube.ENIConfigs, kube.DaemonSets) {
		return false
	}
	before := machineNamed(s.Before, m.Node.Name)
	if m.settings.gap != nil || before.settings.gap != nil {
		return false
	}
	was, is := kube.ENIConfigs.Follow(s.Before, configOf(before)), kube.ENIConfigs.Follow(s, configOf(m))
	none := &kube.ENIConfig{}
	// One that a change takes away is for eni-config-missing to flag.
	return is.Gap() == nil &&
		(was.Or(none).Subnet != is.Or(none).Subnet || !slices.Equal(was.Or(none).Groups, is.Or(none).Groups))
})

// onFargate takes nil with a gap.
func onFargate(s *snapshot.Snapshot, pod *kube.Pod, profile *aws.FargateProfile, gap *fact.Gap) (all []placing) {
	eks, isDescribed := aws.EKS(s)
	if gap != nil || !isDescribed || len(profile.Subnets) == 0 {
		return []placing{nowhere(s, pod, cmp.Or(gap, aws.EKSClusters.GapForMore(s)))}
	}
	for _, id := range profile.Subnets {
		class := fact.Map(aws.Subnets.Require(s, id), func(subnet *aws.Subnet) *reach.Class {
			return podClass(subnet, xslices.Remove([]string{eks.SecurityGroup}, ""), profile.From)
		})
		m := newMachine(s, &hosts.Host{Subject: pod.Subject(), Compute: hosts.Fargate, Next: true}, class)
		all = append(all, nextOn(s, pod, m))
	}
	return all
}

// withOwnGroups gives a new pod the groups of the SecurityGroupPolicies that select it. It reports false if none does.
func withOwnGroups(s *snapshot.Snapshot, pod *kube.Pod, m *machine, class *reach.Class) (placing, bool) {
	if !m.settings.givesOwnGroups {
		return placing{}, false
	}
	policies, gap := kube.SecurityGroupPolicies.In(s, pod.Namespace).Unpack()
	own := *class
	own.Groups = nil
	for _, policy := range policies {
		selects := isSelectedBy(s, pod, policy)
		gap = cmp.Or(gap, selects.Gap(), policy.Unfilled(policy.Groups...))
		if selects.Is(true) {
			own.Groups = xslices.SortedSet(slices.Concat(own.Groups, policy.Groups))
		}
	}
	if gap != nil {
		return placing{machine: m, class: fact.Unknown[*reach.Class](gap)}, true
	}
	return placing{m, fact.Known(&own, pod.From), m.Compute != hosts.Fargate}, len(own.Groups) > 0
}

// isSelectedBy mirrors the VPC resource controller: each selector that is given has to match, and one has to be given.
func isSelectedBy(s *snapshot.Snapshot, pod *kube.Pod, policy *kube.SecurityGroupPolicy) fact.Fact[bool] {
	matches := func(text *string, set map[string]string) fact.Fact[bool] {
		selector, err := labels.Parse(ptr.Deref(text, ""))
		if err != nil {
			return fact.Unknown[bool](kube.SecurityGroupPolicies.Need("a selector that parses in " + policy.Key()))
		}
		return fact.Of(selector.Matches(labels.Set(set)))
	}
	byAccount := fact.Of(policy.Pods != nil)
	if policy.Accounts != nil {
		account := kube.ServiceAccounts.Require(s, pod.Namespace+"/"+pod.ServiceAccount)
		byAccount = fact.Then(account, func(a *kube.ServiceAccount) fact.Fact[bool] { return matches(policy.Accounts, a.Labels) })
	}
	return fact.And(matches(policy.Pods, pod.Labels), byAccount)
}
