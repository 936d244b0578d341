package network

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed subnet-exhausted.md
var subnetExhaustedPage string

var noPodAddress = check.Explains("failed to assign an IP address to container", `failed to assign an IP address`, `no available IP(?:/Prefix)? addresses`)

var subnetExhausted = &check.Check{
	Name:     "subnet-exhausted",
	Topic:    topic,
	Title:    "A subnet that pods take addresses from has no room for one more node",
	Severity: check.Warning,
	Needs:    needs(aws.InstanceTypes, kube.ENIConfigs, kube.Events),
	Lines:    []check.Line{noPodAddress, check.Explains("InsufficientFreeAddressesInSubnet", `InsufficientFreeAddresses`, `InsufficientCidrBlocks`)},
	Installers: check.Fields{
		Kops:   "give the subnet a wider cidr, or name others under the group's subnets.",
		Eksctl: "widen vpc.cidr, or name others under the group's subnets.",
	},
	Page: subnetExhaustedPage,
	Run:  checkSubnets,
}

// largestType stands in for one that was not read: no type holds more addresses on an interface.
var largestType = &aws.InstanceType{Interfaces: 15, Addresses: 64}

func checkSubnets(p *check.Pass) {
	s := p.Snapshot
	machines := nodeFleets(p)
	found := podnet.Main(s)
	if len(machines) == 0 || p.Lacks(nil, found.Gap()) || found.IsAbsent() {
		return
	}
	if found.Value().Software != kube.VPCCNI {
		p.OK()
		return
	}
	settings := podnet.SettingsOf(s, found.Value())
	if p.Lacks(nil, settings.Gap()) {
		return
	}
	var order []*aws.Subnet
	users := map[*aws.Subnet][]*hosts.Host{}
	for _, fleet := range machines {
		for _, h := range fleet.Hosts {
			if subnet, ok := podSubnet(p, settings.Value(), h, fleet.Subnet); ok {
				if users[subnet] = append(users[subnet], h); len(users[subnet]) == 1 {
					order = append(order, subnet)
				}
			}
		}
	}
	for _, subnet := range order {
		judgeRoom(p, settings, subnet, users[subnet])
	}
}

// podSubnet returns where a host's pods get their addresses. Under custom networking only a Node tells.
func podSubnet(p *check.Pass, settings podnet.Settings, h *hosts.Host, own *aws.Subnet) (*aws.Subnet, bool) {
	s := p.Snapshot
	if !settings.CustomNetworking || h.IsWindows() {
		return own, true
	}
	if h.Node == nil {
		return nil, false
	}
	name := settings.ConfigOf(h.Node)
	config := kube.ENIConfigs.Of(s).Require(name.Value())
	if p.Lacks([]string{h.Subject}, name.Gap(), config.Gap()) {
		return nil, false
	}
	subnet := aws.Subnets.Of(s).Require(config.Value().Subnet)
	return subnet.Value(), !p.Lacks([]string{h.Subject}, subnet.Gap())
}

func judgeRoom(p *check.Pass, found fact.Fact[podnet.Settings], subnet *aws.Subnet, users []*hosts.Host) {
	s, settings, subjects := p.Snapshot, found.Value(), []string{"subnet/" + subnet.ID}
	if settings.IPv6 || hasOverflow(s, settings, subnet) {
		p.OK()
		return
	}
	if subnet.Free == nil {
		p.Unknown(aws.Subnets.Of(s).Gap(), subjects...)
		return
	}
	// The type that takes least decides, so that the finding holds for any node.
	free, least := int64(*subnet.Free), (*aws.InstanceType)(nil)
	var gap *fact.Gap
	for _, h := range users {
		types, more := typesOf(s, h)
		for _, t := range types {
			if least == nil || settings.WarmPool(t) < settings.WarmPool(least) {
				least = t
			}
		}
		gap = cmp.Or(gap, more)
	}
	shown := fact.Shows("free addresses in "+subnet.Label(), fmt.Sprint(free), subnet.From)
	switch {
	case gap == nil && least != nil && free < settings.WarmPool(least):
		p.Fail(roomFault(p, subnet, users, shown, fact.Shows("taken by one more "+least.ID, fmt.Sprint(settings.WarmPool(least)), found.From())))
	case free < 2:
		p.Fail(roomFault(p, subnet, users, shown))
	case free < settings.WarmPool(cmp.Or(least, largestType)) && p.Lacks(subjects, gap, aws.InstanceTypes.Of(s).Gap()):
	case settings.UsesPrefixes(cmp.Or(least, largestType)):
		if blocks := podnet.FreePrefixes(s, subnet); blocks.Value() > 0 {
			p.OK()
		} else if !p.Lacks(subjects, blocks.Gap()) {
			fault := roomFault(p, subnet, users, shown, fact.Shows("free aligned /28 blocks", "0", blocks.From()))
			fault.Why = "With prefix delegation a node takes whole aligned blocks of 16, and every block has an address in use."
			p.Fail(fault)
		}
	default:
		p.OK()
	}
}

// hasOverflow reports whether the VPC CNI can put further interfaces into another subnet of the zone.
func hasOverflow(s *snapshot.Snapshot, settings podnet.Settings, subnet *aws.Subnet) bool {
	hasRoom := func(other *aws.Subnet, room int32) bool { return other.Free != nil && *other.Free >= room }
	return settings.SubnetDiscovery && !settings.CustomNetworking && hasRoom(subnet, 1) && slices.ContainsFunc(aws.Subnets.Of(s).SeenIn(subnet.VPC), func(other *aws.Subnet) bool {
		return other != subnet && other.Zone == subnet.Zone && other.Tags.Has("kubernetes.io/role/cni") && hasRoom(other, int32(largestType.Addresses)) //nolint:gosec // It is 64.
	})
}

// withoutAddress holds, by Node, the pods for which the VPC CNI has reported that it has none.
var withoutAddress = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*kube.Pod {
	return snapshot.GroupBy(kube.Pods.Of(s).Seen(), func(pod *kube.Pod) []string {
		if !pod.Pending || pod.Node == "" || len(pod.IPs) > 0 || pod.HostNetwork {
			return nil
		}
		isReported := slices.ContainsFunc(kube.LinesAbout(s, pod.Subject()), func(l *logs.Line) bool { return l.Topic == logs.SaysNoPodAddress })
		// Events expire. A pod that has no volume to wait for has little else to wait for so long.
		if young := s.Clock.IsYoung(pod.Created); isReported || (young.Is(false) && len(pod.Claims) == 0) {
			return []string{pod.Node}
		}
		return nil
	})
})

func makeRoom(p *check.Pass, subnet *aws.Subnet) []check.Step {
	plugin := podnet.Main(p.Snapshot).Value()
	settings, use := podnet.SettingsOf(p.Snapshot, plugin).Value(), "move the nodes there"
	switch {
	case settings.CustomNetworking:
		use = "name it in the ENIConfig, and replace the nodes"
	case settings.SubnetDiscovery:
		use = "tag it kubernetes.io/role/cni=1 or move the nodes there"
	}
	steps := []check.Step{check.Do("Add a larger subnet in " + subnet.Zone + " with the same route table, and " + use + ".")}
	if !settings.Prefixes && settings.WarmIPs == 0 && settings.MinimumIPs == 0 {
		steps = append(steps, check.Do("Until then, have the nodes give back their spare addresses. This restarts the VPC CNI, and it will call EC2 more often:",
			p.Kubectl(plugin.Set.Namespace, "set", "env", "daemonset/"+plugin.Set.Name, "-c", plugin.Container.Name, "WARM_IP_TARGET=2")))
	}
	return steps
}

func roomFault(p *check.Pass, subnet *aws.Subnet, users []*hosts.Host, evidence ...fact.Evidence) check.Fault {
	fault := check.Fault{
		Cause: subnet.ID, Subjects: []string{"subnet/" + subnet.ID}, Evidence: evidence,
		Summary: "The next node in this subnet will get no addresses for its pods.",
		Why:     "The VPC CNI gives each pod an address of the subnet, and each node keeps spare ones.",
		Remedy:  makeRoom(p, subnet),
	}
	for _, h := range users {
		if h.Node == nil {
			continue
		}
		for _, pod := range withoutAddress(p.Snapshot)[h.Node.Name] {
			if fault.Subjects = append(fault.Subjects, pod.Subject()); fault.Severity != check.Error {
				fault.Severity, fault.Summary = check.Error, "Pods in this subnet do not start: it has no address left for them."
				fault.Evidence = append(fault.Evidence, fact.Shows("address of pod "+pod.Key(), "none", pod.From))
			}
		}
	}
	return fault
}
