package network

import (
	"cmp"
	_ "embed"
	"fmt"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/kubelet"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed max-pods-over-capacity.md
var maxPodsOverCapacityPage string

var maxPodsOverCapacity = &check.Check{
	Name:     "max-pods-over-capacity",
	Topic:    topic,
	Title:    "A node admits more pods than the VPC CNI has addresses for",
	Severity: check.Warning,
	Needs:    needs(aws.InstanceTypes),
	Lines:    []check.Line{noPodAddress},
	Terraform: []check.Setting{
		{
			Types:  "aws_launch_template",
			Advice: `set the limit in user_data to what the instance type has room for.`,
		},
	},
	Installers: check.Fields{
		Kops:   "lower kubelet.maxPods, or set ENABLE_PREFIX_DELEGATION under networking.amazonvpc.env.",
		Eksctl: "lower maxPodsPerNode, or set ENABLE_PREFIX_DELEGATION in the configurationValues of the add-on vpc-cni.",
	},
	Page: maxPodsOverCapacityPage,
	Run:  checkMaxPods,
}

func checkMaxPods(p *check.Pass) {
	s := p.Snapshot
	for _, gap := range hosts.Lists(s) {
		p.DrawsOn(gap)
	}
	for _, h := range hosts.All(s) {
		limit, plugin := podLimit(h), podnet.Main(s)
		if h.Node != nil {
			plugin = podnet.On(s, h.Node)
		}
		subjects := []string{h.Subject}
		if limit.IsAbsent() || h.IsWindows() || h.IsHybrid() || p.Lacks(subjects, plugin.Gap()) || plugin.IsAbsent() {
			continue
		}
		settings := podnet.SettingsOf(s, plugin.Value())
		if plugin.Value().Software != kube.VPCCNI || settings.Value().IPv6 {
			p.OK()
			continue
		}
		types, gap := typesOf(s, h)
		if p.Lacks(subjects, limit.Gap(), settings.Gap(), gap) {
			continue
		}
		for _, t := range types {
			if limit.Value() <= settings.Value().MaxPods(t) {
				p.OK()
			} else {
				p.Fail(capacityFault(h, limit, settings, t))
			}
		}
	}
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
		if value := kubelet.Effective(h.Files, machine.MaxPods); value.IsKnown() {
			return number(value.Value().Text, value.From())
		}
	}
	if h.Node != nil {
		return fact.Unknown[int64](&fact.Gap{Needs: "the allocatable pods in the Node's status", Kind: kube.Nodes.Name()})
	}
	b, ok := h.Bootstrap().Get()
	if !ok || h.MergedBy == "Karpenter" {
		return fact.Absent[int64](fact.Origin{})
	}
	if flag := kubelet.FromFlags(&b.KubeletFlags, machine.MaxPods); flag.IsKnown() {
		return number(flag.Value().Text, flag.From())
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
		names = []string{cmp.Or(h.Node.Labels["node.kubernetes.io/instance-type"], h.Node.Labels["beta.kubernetes.io/instance-type"])}
	case len(names) == 0 && h.MergedBy != "Karpenter":
		return nil, aws.LaunchTemplates.Of(s).Gap()
	}
	for _, name := range names {
		if t, ok := aws.InstanceTypes.Of(s).Find(name); ok && t.Interfaces > 0 && t.Addresses > 0 {
			types = append(types, t)
		} else {
			gap = aws.InstanceTypes.Of(s).Gap()
		}
	}
	return types, gap
}

func capacityFault(h *hosts.Host, limit fact.Fact[int64], found fact.Fact[podnet.Settings], t *aws.InstanceType) check.Fault {
	settings, room := found.Value(), found.Value().MaxPods(t)
	fault := check.Fault{
		Cause: h.Group + " " + t.ID, Subjects: []string{h.Subject},
		Summary: fmt.Sprintf("Pods beyond the first %d are scheduled to these nodes, and then never get an address.", room),
		Evidence: []fact.Evidence{
			fact.Shows("pods that the kubelet admits", fmt.Sprint(limit.Value()), limit.From()),
			fact.Shows(fmt.Sprintf("room on %s, with %d interfaces of %d addresses", t.ID, t.Interfaces, t.Addresses), fmt.Sprint(room), t.From),
			fact.Shows("ENABLE_PREFIX_DELEGATION", fmt.Sprint(settings.Prefixes), found.From()),
		},
		Why:    "The scheduler goes by the kubelet's limit, and knows nothing of the addresses that the instance type can hold.",
		Remedy: []check.Step{check.Do(fmt.Sprintf("Set the kubelet's maxPods to %d in %s, and replace the nodes.", room, cmp.Or(h.Source, "the nodes' user data")))},
	}
	switch {
	case settings.CustomNetworking:
		fault.Why += " Custom networking leaves the primary interface unused."
	case settings.Prefixes && t.Xen:
		fault.Why += " This type is not built on Nitro, so it takes no prefixes."
	}
	if !settings.Prefixes && !t.Xen {
		fault.Remedy = append(fault.Remedy, check.Do("Or set ENABLE_PREFIX_DELEGATION=true on DaemonSet aws-node, if the subnets have free /28 blocks."))
	}
	return fault
}
