package network

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var maxPodsOverCapacity = &check.Check{
	Name:      "max-pods-over-capacity",
	Title:     "A node admits more pods than the VPC CNI has addresses for",
	Severity:  check.Warning,
	Needs:     snapshot.Inputs{fleets.Needs, aws.InstanceTypes},
	Hops:      hop.PodNetwork,
	ByHand:    "it replaces nodes",
	Lines:     noPodAddress,
	Terraform: check.InTerraform(`set the limit in user_data to what the instance type has room for.`, "aws_launch_template"),
	Kops:      "lower kubelet.maxPods, or set ENABLE_PREFIX_DELEGATION under networking.amazonvpc.env.",
	Eksctl:    "lower maxPodsPerNode, or set ENABLE_PREFIX_DELEGATION in the configurationValues of the add-on vpc-cni.",
	Run:       check.Each(allHosts, judgeMaxPods),
}

func allHosts(p *check.Pass) check.Subjects[*hosts.Host] {
	return check.List(hosts.All(p.Snapshot),
		(*hosts.Host).Subjects,
		hosts.Lists(p.Snapshot)...)
}

func judgeMaxPods(s *snapshot.Snapshot, h *hosts.Host) check.Verdict {
	admitted, found := podLimit(h), podnet.Main(s)
	if h.Node != nil {
		found = podnet.On(s, h.Node)
	}
	if admitted.IsAbsent() || h.IsWindows() || h.IsHybrid() {
		return check.Skip()
	}
	plugin, gap := found.Unpack()
	if plugin == nil {
		return check.Unknown(gap)
	}
	configured := podnet.SettingsOf(s, plugin)
	settings, settingsGap := configured.Unpack()
	if plugin.Software != kube.VPCCNI || settings.IPv6 {
		return check.OK()
	}
	limit, limitGap := admitted.Unpack()
	types, typesGap := typesOf(s, h)
	if gap := fact.FirstGap(limitGap, settingsGap); gap != nil {
		return check.Unknown(gap)
	}
	verdict := check.ForEach(types, func(t *aws.InstanceType) check.Verdict {
		if limit <= settings.MaxPods(t) {
			return check.OK()
		}
		return check.Fail(
			capacityFault(h, fact.Shows("pods that the kubelet admits", fmt.Sprint(limit), admitted.From()), settings,
				configured.From(), t),
		)
	})
	return check.All(verdict, check.Unknown(typesGap))
}

// podLimit is absent where the bootstrap is left to work it out, which it does from the type.
func podLimit(h *hosts.Host) fact.Fact[int64] {
	if h.Node != nil && h.Node.Allocatable.Pods > 0 {
		return fact.Known(h.Node.Allocatable.Pods, h.Node.From)
	}
	number := func(text string, from fact.Origin) fact.Fact[int64] {
		if limit, err := strconv.ParseInt(text, 10, 32); err == nil {
			return fact.Known(limit, from)
		}
		return fact.Absent[int64](from)
	}
	if h.Files != nil {
		effective := kubelet.Effective(h.Files, machine.MaxPods)
		if value, ok := effective.Get(); ok {
			return number(value.Text, effective.From())
		}
	}
	if h.Node != nil {
		return fact.Unknown[int64](kube.Nodes.Need("the allocatable pods in the Node's status"))
	}
	if h.MergedBy == "Karpenter" { // its types are not known before it launches them
		return fact.Absent[int64](fact.Origin{})
	}
	b, gap := h.Bootstrap().Unpack()
	if gap != nil {
		return fact.Unknown[int64](gap)
	}
	switch flag := kubelet.FromFlags(&b.KubeletFlags, machine.MaxPods); {
	case !flag.IsAbsent():
		return fact.Then(flag, func(value kubelet.Value) fact.Fact[int64] { return number(value.Text, flag.From()) })
	case b.KubeletFlags.Open || b.KubeletConfig[machine.MaxPods].Computed:
		return fact.Unknown[int64](hosts.Unseen("works out the kubelet's flags at boot"))
	}
	return number(b.KubeletConfig.Text(machine.MaxPods), b.KubeletConfig[machine.MaxPods].From)
}

// typesOf returns the type that a machine has, or those that a group launches.
func typesOf(s *snapshot.Snapshot, h *hosts.Host) (types []*aws.InstanceType, gap *fact.Gap) {
	names := templates.TypesOf(s, h.Group)
	switch {
	case h.Instance != nil && h.Instance.Type != "":
		names = []string{h.Instance.Type}
	case h.Node != nil:
		names = []string{
			cmp.Or(h.Node.Labels["node.kubernetes.io/instance-type"], h.Node.Labels["beta.kubernetes.io/instance-type"]),
		}
	case len(names) == 0 && h.MergedBy != "Karpenter":
		return nil, aws.LaunchTemplates.GapForMore(s)
	}
	for _, name := range names {
		if t, ok := aws.InstanceTypes.Find(s, name); ok && t.Interfaces > 0 && t.Addresses > 0 {
			types = append(types, t)
		} else {
			gap = aws.InstanceTypes.GapForMore(s)
		}
	}
	return types, gap
}

func capacityFault(
	h *hosts.Host,
	limit fact.Evidence,
	settings podnet.Settings,
	from fact.Origin,
	t *aws.InstanceType,
) check.Fault {
	room := settings.MaxPods(t)
	fault := check.Fault{
		Cause:   h.Group + " " + t.ID,
		Summary: fmt.Sprintf("Pods beyond the first %d are scheduled to these nodes, and then never get an address.", room),
		Evidence: fact.EvidenceList{
			limit,
			fact.Shows(fmt.Sprintf("room on %s, with %d interfaces of %d addresses", t.ID, t.Interfaces, t.Addresses),
				fmt.Sprint(room), t.From),
			fact.Shows("ENABLE_PREFIX_DELEGATION", fmt.Sprint(settings.Prefixes), from),
		},
		Why:    "The scheduler goes by the kubelet's limit, and knows nothing of the addresses that the instance type can hold.",
		Remedy: limitPods(h, room),
	}
	switch {
	case settings.CustomNetworking:
		fault.Why += " Custom networking leaves the primary interface unused."
	case settings.Prefixes && t.Xen:
		fault.Why += " This type is not built on Nitro, so it takes no prefixes."
	}
	if !settings.Prefixes && !t.Xen {
		fault.Remedy.Add(
			check.Do("Or set ENABLE_PREFIX_DELEGATION=true on DaemonSet aws-node, if the subnets have free /28 blocks."))
	}
	return fault
}

func limitPods(h *hosts.Host, room int64) check.Remedy {
	if h.Generated {
		return check.Do(
			fmt.Sprintf("Set spec.kubelet.maxPods to %d in %s, or remove it, so that Karpenter works it out for each type.",
				room, h.Source),
		)
	}
	where := cmp.Or(h.Source, "the nodes' user data")
	return check.Do(fmt.Sprintf("Set the kubelet's maxPods to %d in %s, and replace the nodes.", room, where)).About(h.Refs()...)
}
