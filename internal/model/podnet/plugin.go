// Package podnet works out how pods get their addresses: which network plugin
// runs, how an overlay travels between nodes, and what the VPC CNI has room for.
package podnet

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Plugin is a network plugin's DaemonSet.
type Plugin struct {
	Software  kube.Software
	Set       *kube.Workload
	Container *kube.Container
}

// Plugins returns every one that is installed. The VPC CNI comes first: beside it the others only enforce policy.
var Plugins = snapshot.Derive(func(s *snapshot.Snapshot) (all []*Plugin) {
	for _, set := range kube.DaemonSets.Seen(s) {
		for i := range set.Containers {
			if software := set.Containers[i].Software(); software.IsCNI() {
				all = append(all, &Plugin{software, set, &set.Containers[i]})
			}
		}
	}
	// In Canal, Flannel carries the traffic and Calico only enforces policy.
	rank := func(p *Plugin) int {
		return map[kube.Software]int{kube.VPCCNI: -2, kube.Flannel: -1}[p.Software]
	}
	slices.SortStableFunc(all, func(a, b *Plugin) int { return rank(a) - rank(b) })
	return all
})

// MayBePlugin reports whether a DaemonSet looks like a network plugin, known or not.
func MayBePlugin(set *kube.Workload) bool {
	return set.HostNetwork && slices.ContainsFunc(set.Containers, func(c kube.Container) bool {
		return strings.Contains(set.Name+c.Program(), "cni") && !strings.Contains(set.Name+c.Image, "multus") &&
			!strings.Contains(set.Name+c.Image, "istio")
	})
}

// UnknownPlugin is the gap for one that only looks so.
var UnknownPlugin = fact.NeedKubectl(
	"whether a DaemonSet that kubeseam does not know is a network plugin", "get", "daemonsets", "-A", "-o", "wide")

// On returns the plugin that runs on a node. It is absent if no DaemonSet of one selects it.
func On(s *snapshot.Snapshot, node *kube.Node) fact.Fact[*Plugin] {
	for _, plugin := range Plugins(s) {
		if placement.RunsOn(plugin.Set, node) {
			return fact.Known(plugin, plugin.Set.From)
		}
	}
	return none(s)
}

func none(s *snapshot.Snapshot) fact.Fact[*Plugin] {
	list := kube.DaemonSets.In(s, "kube-system")
	if !list.IsKnown() {
		return fact.Unknown[*Plugin](list.Gap())
	}
	return fact.Absent[*Plugin](list.From())
}

// Main returns the plugin of the cluster as a whole: the first that selects a node.
var Main = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[*Plugin] {
	nodes := kube.Nodes.Seen(s)
	for _, plugin := range Plugins(s) {
		selects := slices.ContainsFunc(nodes, func(n *kube.Node) bool { return placement.RunsOn(plugin.Set, n) })
		// Without Nodes only its status tells whether it has been switched off by a selector.
		if selects || (len(nodes) == 0 && (!plugin.Set.Idle || len(Plugins(s)) == 1)) {
			return fact.Known(plugin, plugin.Set.From)
		}
	}
	return none(s)
})

// A Transport is what an overlay needs between nodes.
type Transport struct {
	inet.Ports
	Purpose string
	// AcrossSubnets is set if nodes of one subnet do without it.
	AcrossSubnets bool
}

// A Range is addresses that exist only inside the cluster.
type Range struct {
	netip.Prefix
	// Place is how evidence speaks of it.
	Place string
	From  fact.Origin
}

// An Overlay is a pod network whose addresses the VPC does not know.
type Overlay struct {
	*Plugin
	Transports fact.Fact[[]Transport]
	Ranges     fact.Fact[[]Range]
}

// OverlayOf returns the cluster's overlay. It is absent if pods have addresses of the VPC, or there is no plugin.
var OverlayOf = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[*Overlay] {
	found := Main(s)
	plugin, ok := found.Get()
	switch {
	case found.Gap() != nil:
		return fact.Unknown[*Overlay](found.Gap())
	case !ok || plugin.Software == kube.VPCCNI:
		return fact.Absent[*Overlay](found.From())
	}
	gap := &fact.Gap{
		Needs: "the settings of " + string(plugin.Software),
		Kubectl: []string{
			"get",
			"configmaps",
			"-n",
			plugin.Set.Namespace,
			"-o",
			"json",
		},
		SaveAs: "network-plugin-configmaps.json",
	}
	o := &Overlay{Plugin: plugin, Transports: fact.Unknown[[]Transport](gap), Ranges: fact.Unknown[[]Range](gap)}
	switch plugin.Software {
	case kube.Calico:
		o.readCalico(s)
	case kube.Flannel:
		o.readFlannel(s)
	case kube.Weave:
		o.carry(found.From(), Transport{Ports: inet.Port(inet.TCP, 6783), Purpose: "control"},
			Transport{Ports: inet.Port(inet.UDP, 6783), Purpose: "data"},
			Transport{Ports: inet.Port(inet.UDP, 6784), Purpose: "data"})
		if plugin.Container.HidesVariable("IPALLOC_RANGE") {
			o.Ranges = fact.Unknown[[]Range](o.Hidden())
			return fact.Known(o, found.From())
		}
		o.span(found.From(), "IPALLOC_RANGE of Weave", cmp.Or(plugin.Container.Env["IPALLOC_RANGE"], "10.32.0.0/12"))
	case kube.Cilium:
		m, ok := kube.ConfigMaps.Find(s, o.Set.Namespace+"/cilium-config")
		if !ok {
			return fact.Known(o, found.From()) // it may use no range of the cluster's at all
		}
		if !o.readCilium(m) {
			return fact.Absent[*Overlay](found.From())
		}
	}
	allocated := allocatedRange(s)
	if cidr, ok := allocated.Get(); ok && !o.Ranges.IsKnown() {
		o.span(allocated.From(), "pod range of the cluster", cidr)
	}
	return fact.Known(o, found.From())
})

// Hidden returns the gap for a variable whose value is not spelt out.
func (p *Plugin) Hidden() *fact.Gap {
	return fact.Need("the variables of "+string(p.Software)+" that come from a ConfigMap or a Secret",
		"its manifest with the values spelt out")
}

func (o *Overlay) carry(from fact.Origin, transports ...Transport) {
	o.Transports = fact.Known(transports, from)
}

func (o *Overlay) span(from fact.Origin, place, text string) {
	if ranges := parseRanges(text, place, from); len(ranges) > 0 {
		o.Ranges = fact.Known(append(o.Ranges.Or(nil), ranges...), from)
	}
}

func parseRanges(text, place string, from fact.Origin) (ranges []Range) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		if prefix, err := netip.ParsePrefix(part); err == nil {
			ranges = append(ranges, Range{prefix.Masked(), place, from})
		}
	}
	return ranges
}

// readCalico prefers the pools, since the variables only say how the first one was made.
func (o *Overlay) readCalico(s *snapshot.Snapshot) {
	env, from := o.Container.Env, o.Set.From
	pools := xslices.Without(kube.IPPools.Seen(s), func(p *kube.IPPool) bool { return p.Disabled })
	isHidden := func(name string) bool { return env[name] != "" && o.Container.HidesVariable(name) }
	isSpeltOut := !slices.ContainsFunc(
		[]string{"CALICO_IPV4POOL_IPIP", "CALICO_IPV4POOL_VXLAN", "CALICO_IPV4POOL_CIDR"},
		isHidden,
	)
	if len(pools) == 0 && isSpeltOut && (env["CALICO_IPV4POOL_IPIP"] != "" || env["CALICO_IPV4POOL_VXLAN"] != "") {
		prefix, _ := netip.ParsePrefix(env["CALICO_IPV4POOL_CIDR"])
		pools = []*kube.IPPool{
			{Meta: kube.Meta{From: from}, Range: prefix, IPIP: env["CALICO_IPV4POOL_IPIP"], VXLAN: env["CALICO_IPV4POOL_VXLAN"]},
		}
	}
	if len(pools) == 0 {
		o.Transports, o.Ranges = fact.Unknown[[]Transport](kube.IPPools.GapForMore(s)), fact.Unknown[[]Range](
			kube.IPPools.GapForMore(s))
		return
	}
	var transports []Transport
	runsBGP := env["CALICO_NETWORKING_BACKEND"] != "none" && env["CALICO_NETWORKING_BACKEND"] != "vxlan"
	add := func(mode string, ports inet.Ports, purpose string) bool {
		mode = strings.ToLower(strings.ReplaceAll(mode, "-", ""))
		if mode == "always" || mode == "crosssubnet" {
			transports = append(transports, Transport{ports, purpose, mode == "crosssubnet"})
		}
		return mode == "always" || mode == "crosssubnet"
	}
	for _, pool := range pools {
		o.span(pool.From, "pod range of Calico", pool.Range.String())
		// VXLAN needs no BGP, and every other mode learns its routes by it.
		if !add(pool.VXLAN, inet.Port(inet.UDP, 4789), "VXLAN") && runsBGP {
			add(pool.IPIP, inet.Ports{Protocol: inet.IPInIP}, "IP-in-IP")
			add("Always", inet.Port(inet.TCP, 179), "BGP")
		}
	}
	o.carry(pools[0].From, transports...)
}

func portOr(text string, fallback int32) int32 {
	if port, err := strconv.ParseUint(text, 10, 16); err == nil && port > 0 {
		return int32(port)
	}
	return fallback
}

const vxlanPort = 8472

func (o *Overlay) readFlannel(s *snapshot.Snapshot) {
	for _, m := range kube.ConfigMaps.SeenIn(s, o.Set.Namespace) {
		if m.Values["Network"] == "" {
			continue
		}
		o.span(m.From, "Network of Flannel", m.Values["Network"])
		if port := map[string]int32{"vxlan": vxlanPort, "udp": 8285, "wireguard": 51820}[m.Values["Type"]]; port != 0 {
			o.carry(m.From, Transport{Ports: inet.Port(inet.UDP, portOr(m.Values["Port"], port)), Purpose: m.Values["Type"]})
		}
	}
}

// readCilium reports false if Cilium gives pods addresses of the VPC.
func (o *Overlay) readCilium(m *kube.ConfigMap) bool {
	if m.Values["ipam"] == "eni" || m.Values["cni-chaining-mode"] == "aws-cni" {
		return false
	}
	if m.Values["ipam"] != "kubernetes" {
		o.span(m.From, "cluster-pool-ipv4-cidr of Cilium", m.Values["cluster-pool-ipv4-cidr"])
	}
	protocol := cmp.Or(m.Values["tunnel-protocol"], m.Values["tunnel"], "vxlan")
	if m.Values["routing-mode"] != "native" && protocol != "disabled" {
		port := portOr(m.Values["tunnel-port"], vxlanPort)
		if protocol == "geneve" {
			port = portOr(m.Values["tunnel-port"], 6081)
		}
		o.carry(m.From, Transport{Ports: inet.Port(inet.UDP, port), Purpose: protocol})
	}
	return true
}

func controlPlaneFlag(s *snapshot.Snapshot, name string) fact.Fact[string] {
	for _, pod := range kube.Pods.SeenIn(s, "kube-system") {
		for i := range pod.Containers {
			if value := pod.Containers[i].LiteralFlag(name); value != "" {
				return fact.Known(value, pod.From)
			}
		}
	}
	return fact.Unknown[string](kube.Pods.GapForMore(s))
}

// allocatedRange returns the range that the controller manager gives Nodes their parts of.
func allocatedRange(s *snapshot.Snapshot) fact.Fact[string] {
	if spec, ok := iac.Kops(s); ok && spec.PodRange != "" {
		return fact.Known(spec.PodRange, spec.From)
	}
	return controlPlaneFlag(s, "cluster-cidr")
}

// ServiceRanges returns where Services get their addresses.
var ServiceRanges = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[[]Range] {
	text := controlPlaneFlag(s, "service-cluster-ip-range")
	eks, isEKS := aws.EKS(s)
	spec, isKops := iac.Kops(s)
	kubeadm, isKubeadm := kube.ConfigMaps.Find(s, kube.KubeadmMap)
	switch {
	case text.IsKnown():
	case isEKS:
		text = fact.Known(eks.ServiceRange.String(), eks.From)
	case isKubeadm && kubeadm.Kubeadm != nil:
		text = fact.Known(kubeadm.Kubeadm.ServiceRange, kubeadm.From)
	case iac.FilledIn(s).Spec != nil && iac.FilledIn(s).Spec.ServiceRange.IsValid():
		text = fact.Known(iac.FilledIn(s).Spec.ServiceRange.String(), iac.FilledIn(s).Spec.From)
	case isKops:
		text = fact.Known(spec.ServiceRange, spec.From)
	case kubeadmFile(s) != nil:
		text = fact.Known(kubeadmFile(s).ServiceRange, kubeadmFile(s).From)
	}
	if ranges := parseRanges(text.Or(""), "service range", text.From()); len(ranges) > 0 {
		return fact.Known(ranges, text.From())
	}
	return fact.Unknown[[]Range](aws.EKSClusters.Need("the service range, which the EKS cluster or the API server's pod tells"))
})
