package network

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var noPodAddress = check.Explains("failed to assign an IP address to container", `failed to assign an IP address`,
	`no available IP(?:/Prefix)? addresses`)

var subnetExhausted = &check.Check{
	Name:     "subnet-exhausted",
	Title:    "A subnet that pods take addresses from has no room for one more node",
	Severity: check.Warning,
	Needs:    snapshot.Inputs{fleets.Needs, aws.InstanceTypes, kube.ENIConfigs, kube.Events},
	Hops:     hop.PodNetwork | hop.SubnetAddresses,
	Lines: noPodAddress.
		Or("InsufficientFreeAddressesInSubnet", `InsufficientFreeAddresses`, `InsufficientCidrBlocks`),
	Kops:   "give the subnet a wider cidr, or name others under the group's subnets.",
	Eksctl: "widen vpc.cidr, or name others under the group's subnets.",
	Run:    checkSubnets,
}

// largestType stands in for one that was not read: no type holds more addresses on an interface.
var largestType = &aws.InstanceType{Interfaces: 15, Addresses: 64}

// A podSubnet is one that pods take addresses from, with the hosts that use it and the VPC CNI's settings.
type podSubnet struct {
	*aws.Subnet
	users    []*hosts.Host
	plugin   *podnet.Plugin
	settings podnet.Settings
}

func checkSubnets(p *check.Pass) check.Verdict {
	s, machines := p.Snapshot, nodeFleets(p)
	verdict := machines.Rest
	for _, fleet := range machines.All {
		if fleet.Compute != "" {
			verdict.Add(judgeManagedRoom(fleet).About(fleet.Subnet.Subject()))
		}
	}
	if machines.All = except(machines.All, hosts.AutoMode, hosts.Fargate); len(machines.All) == 0 {
		return verdict
	}
	plugin, gap := podnet.Main(s).Unpack()
	switch {
	case plugin == nil:
		return check.All(verdict, check.Unknown(gap))
	case plugin.Software != kube.VPCCNI:
		return check.All(verdict, check.OK())
	}
	settings, gap := podnet.SettingsOf(s, plugin).Unpack()
	if gap != nil {
		return check.All(verdict, check.Unknown(gap))
	}
	var order []*aws.Subnet
	users := map[*aws.Subnet][]*hosts.Host{}
	for _, fleet := range machines.All {
		for _, h := range fleet.Hosts {
			subnet, gap := subnetOfPods(s, settings, h, fleet.Subnet).Unpack()
			verdict.Add(check.Unknown(gap).About(h.Subject))
			if subnet != nil {
				order, users[subnet] = append(order, subnet), append(users[subnet], h)
			}
		}
	}
	for _, subnet := range xslices.Distinct(order) {
		room := judgeRoom(s, podSubnet{subnet, users[subnet], plugin, settings})
		if room.HasFaults() && mayOverflow(settings, subnet) {
			room = room.Unless(aws.Subnets.In(s, subnet.VPC).Gap())
		}
		verdict.Add(room.About(subnet.Subject()))
	}
	return verdict
}

// judgeManagedRoom is for Auto Mode and Fargate, which have no warm pool to set. A Fargate node has the address of its one pod.
func judgeManagedRoom(fleet *fleets.Fleet) check.Verdict {
	subnet, needed := fleet.Subnet, map[hosts.Compute]int32{hosts.Fargate: 1, hosts.AutoMode: 2}[fleet.Compute]
	switch {
	case subnet.Free == nil:
		return check.Unknown(aws.Subnets.Need("the subnets' free addresses"))
	case *subnet.Free >= needed:
		return check.OK()
	}
	return check.Fail(check.Fault{
		Cause:    subnet.ID,
		Summary:  "The next node in this subnet will get no addresses for its pods.",
		Evidence: one(fact.Shows("free addresses in "+subnet.Label(), fmt.Sprint(*subnet.Free), subnet.From)),
		Why:      "Auto Mode and Fargate give each pod an address of the subnet.",
		Remedy: check.Do("Add a larger subnet in " + subnet.Zone +
			" with the same route table, and name it in the NodeClass or the Fargate profile."),
	})
}

// subnetOfPods returns where a host's pods get their addresses. Under custom networking only a Node tells.
func subnetOfPods(s *snapshot.Snapshot, settings podnet.Settings, h *hosts.Host, own *aws.Subnet) fact.Fact[*aws.Subnet] {
	if !settings.CustomNetworking || h.IsWindows() {
		return fact.Known(own, own.From)
	}
	if h.Node == nil {
		return fact.Absent[*aws.Subnet](own.From)
	}
	config := kube.ENIConfigs.Follow(s, settings.ConfigOf(h.Node))
	return fact.Then(config, func(c *kube.ENIConfig) fact.Fact[*aws.Subnet] { return aws.Subnets.Require(s, c.Subnet) })
}

func judgeRoom(s *snapshot.Snapshot, subnet podSubnet) check.Verdict {
	settings := subnet.settings
	if settings.IPv6 || hasOverflow(s, settings, subnet.Subnet) {
		return check.OK()
	}
	if subnet.Free == nil {
		return check.Unknown(aws.Subnets.GapForMore(s))
	}
	// The type that takes least decides, so that the finding holds for any node.
	free, least := int64(*subnet.Free), (*aws.InstanceType)(nil)
	var gap *fact.Gap
	for _, h := range subnet.users {
		types, more := typesOf(s, h)
		for _, t := range types {
			if least == nil || settings.WarmPool(t) < settings.WarmPool(least) {
				least = t
			}
		}
		gap = cmp.Or(gap, more)
	}
	shown := fact.Shows("free addresses in "+subnet.Label(), fmt.Sprint(free), subnet.From)
	switch anyType := cmp.Or(least, largestType); {
	case gap == nil && least != nil && free < settings.WarmPool(least):
		taken := fact.Shows("taken by one more "+least.ID, fmt.Sprint(settings.WarmPool(least)),
			podnet.SettingsOf(s, subnet.plugin).From())
		return check.Fail(roomFault(s, subnet, shown, taken))
	case free < 2:
		return check.Fail(roomFault(s, subnet, shown))
	case free < settings.WarmPool(anyType):
		return check.Unknown(gap, aws.InstanceTypes.GapForMore(s))
	case !settings.UsesPrefixes(anyType):
		return check.OK()
	}
	blocks := podnet.FreePrefixes(s, subnet.Subnet)
	if !blocks.Is(0) {
		return check.OK().Unless(blocks.Gap())
	}
	fault := roomFault(s, subnet, shown, fact.Shows("free aligned /28 blocks", "0", blocks.From()))
	fault.Why = "With prefix delegation a node takes whole aligned blocks of 16, and every block has an address in use."
	return check.Fail(fault)
}

// mayOverflow reports whether the VPC CNI looks for another subnet of the zone to put further interfaces into.
func mayOverflow(settings podnet.Settings, subnet *aws.Subnet) bool {
	return settings.SubnetDiscovery && !settings.CustomNetworking && hasRoom(subnet, 1)
}

// hasOverflow reports whether it finds one.
func hasOverflow(s *snapshot.Snapshot, settings podnet.Settings, subnet *aws.Subnet) bool {
	return mayOverflow(settings, subnet) && slices.ContainsFunc(aws.Subnets.SeenIn(s, subnet.VPC), func(other *aws.Subnet) bool {
		return other != subnet && other.Zone == subnet.Zone && other.Tags.Has("kubernetes.io/role/cni") &&
			hasRoom(other, int32(largestType.Addresses)) //nolint:gosec // It is 64.
	})
}

func hasRoom(subnet *aws.Subnet, room int32) bool { return subnet.Free != nil && *subnet.Free >= room }

// withoutAddress holds, by Node, the pods for which the VPC CNI has reported that it has none.
var withoutAddress = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*kube.Pod {
	return xslices.GroupByEach(kube.Pods.Seen(s), func(pod *kube.Pod) []string {
		if !pod.Pending || pod.Node == "" || len(pod.IPs) > 0 || pod.HostNetwork {
			return nil
		}
		isReported := slices.ContainsFunc(kube.LinesAbout(s, pod.Subject()), func(l *logs.Line) bool {
			return l.Topic == logs.SaysNoPodAddress
		})
		// Events expire. A pod that has no volume to wait for has little else to wait for so long.
		if young := s.Clock.IsYoung(pod.Created); isReported || (young.Is(false) && len(pod.Claims) == 0) {
			return []string{pod.Node}
		}
		return nil
	})
})

func makeRoom(s *snapshot.Snapshot, subnet podSubnet) check.Remedy {
	plugin, settings := subnet.plugin, subnet.settings
	use := "move the nodes there"
	switch {
	case settings.CustomNetworking:
		use = "name it in the ENIConfig, and replace the nodes"
	case settings.SubnetDiscovery:
		use = "tag it kubernetes.io/role/cni=1 or move the nodes there"
	}
	steps := check.Do("Add a larger subnet in " + subnet.Zone + " with the same route table, and " + use + ".")
	if !settings.Prefixes && settings.WarmIPs == 0 && settings.MinimumIPs == 0 {
		steps.Add(
			check.Do(
				"Until then, have the nodes give back their spare addresses. This restarts the VPC CNI, and it will call EC2 more often:",
				s.Kubectl(plugin.Set.Namespace, "set", "env", "daemonset/"+plugin.Set.Name, "-c", plugin.Container.Name,
					"WARM_IP_TARGET=2"),
			),
		)
	}
	return steps
}

func roomFault(s *snapshot.Snapshot, subnet podSubnet, evidence ...fact.Evidence) check.Fault {
	fault := check.Fault{
		Cause: subnet.ID, Subjects: subject.List(subnet.Subject()), Evidence: evidence,
		Summary: "The next node in this subnet will get no addresses for its pods.",
		Why:     "The VPC CNI gives each pod an address of the subnet, and each node keeps spare ones.",
		Remedy:  makeRoom(s, subnet),
	}
	for _, h := range subnet.users {
		if h.Node == nil {
			continue
		}
		for _, pod := range withoutAddress(s)[h.Node.Name] {
			fault.Subjects = append(fault.Subjects, pod.Subject())
			if fault.Severity != check.Error {
				fault.Severity, fault.Summary = check.Error, "Pods in this subnet do not start: it has no address left for them."
				fault.Evidence.Show("address of pod "+pod.Key(), "none", pod.From)
			}
		}
	}
	return fault
}
