package podnet

import (
	"cmp"
	"net/netip"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	// hostPods are aws-node and kube-proxy, which need no address.
	hostPods = 2
	// PrefixSize is the addresses in a delegated /28.
	PrefixSize = 16
)

// Settings are those of the VPC CNI, from its variables.
type Settings struct {
	Prefixes, CustomNetworking, IPv6, SubnetDiscovery bool
	// MaxENI and the targets are 0 if not set.
	MaxENI, WarmENIs, WarmIPs, MinimumIPs, WarmPrefixes int64
	// ConfigLabel and ConfigAnnotation are the keys by which a Node names its ENIConfig.
	ConfigLabel, ConfigAnnotation string
}

// SettingsOf reads the VPC CNI's variables, as ipamd does. Prefixes came with 1.9, and subnet discovery with 1.18.
func SettingsOf(s *snapshot.Snapshot, plugin *Plugin) fact.Fact[Settings] {
	env := plugin.Container.Env
	hidden := false
	get := func(name string) string {
		hidden = hidden || plugin.Container.HidesVariable(name)
		return env[name]
	}
	since := func(first int) bool {
		minor, ok := controllers.ParseVersion(plugin.Container.Tag()).Minor()
		return !ok || minor >= first
	}
	on := func(name string, fallback bool) bool {
		value, err := strconv.ParseBool(get(name))
		return value || (err != nil && fallback)
	}
	number := func(name string, fallback int64) int64 {
		if value, err := strconv.ParseInt(get(name), 10, 32); err == nil && value >= 0 {
			return value
		}
		return fallback
	}
	const defaultKey = "k8s.amazonaws.com/eniConfig"
	eks, isEKS := aws.EKS(s)
	settings := Settings{
		Prefixes: since(9) &&
			on("ENABLE_PREFIX_DELEGATION", false),
		CustomNetworking: on("AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", false),
		IPv6: on("ENABLE_IPv6", false) ||
			(isEKS && eks.ServiceRange.Addr().Is6()),
		SubnetDiscovery:  since(18) && on("ENABLE_SUBNET_DISCOVERY", true),
		MaxENI:           number("MAX_ENI", 0),
		WarmENIs:         number("WARM_ENI_TARGET", 1),
		WarmIPs:          number("WARM_IP_TARGET", 0),
		MinimumIPs:       number("MINIMUM_IP_TARGET", 0),
		WarmPrefixes:     number("WARM_PREFIX_TARGET", 1),
		ConfigLabel:      cmp.Or(get("ENI_CONFIG_LABEL_DEF"), defaultKey),
		ConfigAnnotation: cmp.Or(get("ENI_CONFIG_ANNOTATION_DEF"), defaultKey),
	}
	if hidden {
		return fact.Unknown[Settings](plugin.Hidden())
	}
	return fact.Known(settings, plugin.Set.From)
}

// UsesPrefixes reports whether a type gets prefixes. One that is not built on Nitro falls back on single addresses.
func (c Settings) UsesPrefixes(t *aws.InstanceType) bool { return c.Prefixes && !t.Xen }

func (c Settings) interfaces(t *aws.InstanceType) int64 {
	count := t.Interfaces
	if c.MaxENI > 0 {
		count = min(count, c.MaxENI)
	}
	if c.CustomNetworking {
		count-- // the primary one is in the node's subnet
	}
	return count
}

// MaxPods returns how many pods a node of the type has room for. The first address of each interface is its own.
func (c Settings) MaxPods(t *aws.InstanceType) int64 {
	slots := c.interfaces(t) * (t.Addresses - 1)
	if c.UsesPrefixes(t) {
		slots *= PrefixSize
	}
	return slots + hostPods
}

// WarmPool returns the addresses that a new node takes before it has any pod, with its interface's own.
func (c Settings) WarmPool(t *aws.InstanceType) int64 {
	target := max(c.MinimumIPs, c.WarmIPs)
	switch {
	case c.UsesPrefixes(t) && target > 0:
		return (target+PrefixSize-1)/PrefixSize*PrefixSize + 1
	case c.UsesPrefixes(t):
		return max(c.WarmPrefixes, 1)*PrefixSize + 1
	case target > 0:
		return min(target, c.interfaces(t)*(t.Addresses-1)) + 1
	}
	return t.Addresses * max(min(c.interfaces(t), c.WarmENIs), 1)
}

const (
	// ExternalConfigLabel names a Node's ENIConfig, whatever the settings say.
	ExternalConfigLabel = "vpc.amazonaws.com/externalEniConfig"
	// DefaultConfig is the ENIConfig of a Node that names none.
	DefaultConfig = "default"
)

// ConfigOf returns the name of a Node's ENIConfig under custom networking.
func (c Settings) ConfigOf(node *kube.Node) fact.Fact[string] {
	external := node.Labels[ExternalConfigLabel]
	// An annotation comes before the label. It is common to give both variables the key of a zone's label, which no annotation
	// has.
	if _, isLabel := node.Labels[c.ConfigAnnotation]; external == "" && !isLabel && !kube.IsKeptOnNodes(c.ConfigAnnotation) {
		return fact.Unknown[string](
			fact.NeedKubectl("the Nodes' annotation "+c.ConfigAnnotation+", which kubeseam does not keep", "describe", "nodes"))
	}
	name := cmp.Or(external, node.Annotations[c.ConfigAnnotation], node.Labels[c.ConfigLabel], DefaultConfig)
	return fact.Known(name, node.From)
}

var takenBlocks = snapshot.DeriveBy(func(s *snapshot.Snapshot, vpc string) map[netip.Prefix]bool {
	taken := map[netip.Prefix]bool{}
	for _, eni := range aws.Interfaces.SeenIn(s, vpc) {
		for _, address := range eni.Addresses {
			if address.Addr().Is4() {
				taken[netip.PrefixFrom(address.Addr(), 28).Masked()] = true
			}
		}
	}
	return taken
})

// FreePrefixes counts the aligned /28 blocks of a subnet in which no address is in use. AWS keeps some in the first and the last.
func FreePrefixes(s *snapshot.Snapshot, subnet *aws.Subnet) fact.Fact[int] {
	list, free := aws.Interfaces.In(s, subnet.VPC), 0
	if !list.IsKnown() {
		return fact.Unknown[int](list.Gap())
	}
	for _, own := range subnet.Ranges {
		if !own.Addr().Is4() || own.Bits() < 16 || own.Bits() > 28 {
			continue
		}
		base := own.Masked().Addr().As4()
		for block := 1; block < 1<<(28-own.Bits())-1; block++ {
			at := base
			at[2], at[3] = at[2]|byte(block>>4), at[3]|byte(block<<4)
			if !takenBlocks(s, subnet.VPC)[netip.PrefixFrom(netip.AddrFrom4(at), 28)] {
				free++
			}
		}
	}
	return fact.Known(free, list.From())
}
