package paths

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// podSettings is how the network plugin of a node treats its pods. Nodes that are alike share one.
type podSettings struct {
	// gap is set if it is not known where a new pod goes.
	gap       *fact.Gap
	isOverlay bool
	// cni is zero unless the plugin is the VPC CNI.
	cni podnet.Settings
	// givesOwnGroups is set if SecurityGroupPolicies count, and isStrict if such a pod then never uses its node's interface.
	givesOwnGroups bool
	isStrict       fact.Fact[bool]
	// masquerades is set if a pod takes its node's address beyond the VPC, except within the kept ranges.
	masquerades fact.Fact[bool]
	kept        []netip.Prefix
	// decidedBy is how evidence speaks of what translates the source.
	decidedBy string
	from      fact.Origin
}

var ofFargate = &podSettings{givesOwnGroups: true, masquerades: fact.Of(false)}

func settingsOn(s *snapshot.Snapshot, h *hosts.Host) *podSettings {
	switch {
	case h.Compute == hosts.Fargate:
		return ofFargate
	case h.Compute == hosts.AutoMode:
		node := cmp.Or(h.Node, &kube.Node{Meta: kube.Meta{Labels: map[string]string{"karpenter.sh/nodepool": h.Group}}})
		return ofAutoMode(s, kube.AutoClassOf(s, node).Or(nil))
	case h.Node != nil && h.Node.IsWindows() && controllers.IsEKS(s).Is(true):
		return ofWindows
	case h.Node != nil:
		return ofPlugin(s, podnet.On(s, h.Node).Or(nil))
	}
	return ofPlugin(s, podnet.Main(s).Or(nil))
}

var ofWindows = &podSettings{masquerades: fact.Unknown[bool](
	fact.Need("the source NAT of the Windows nodes", "see ExcludedSnatCIDRs in their user data"))}

func unknownSettings(gap *fact.Gap) *podSettings {
	return &podSettings{gap: gap, isStrict: fact.Unknown[bool](gap), masquerades: fact.Unknown[bool](gap)}
}

// ofAutoMode takes nil for a class that was not read.
var ofAutoMode = snapshot.DeriveBy(func(s *snapshot.Snapshot, class *kube.AutoNodeClass) *podSettings {
	if class == nil {
		return unknownSettings(kube.AutoNodeClasses.GapForMore(s))
	}
	settings := &podSettings{
		masquerades: fact.Of(!class.KeepsSource), decidedBy: "NodeClass " + class.Name, from: class.From,
	}
	if class.PlacesPods {
		settings.gap = fact.Need("the subnets and groups that NodeClass "+class.Name+" gives a new pod", "ask again once it runs")
	}
	return settings
})

// ofPlugin takes nil where none is known to run.
var ofPlugin = snapshot.DeriveBy(func(s *snapshot.Snapshot, plugin *podnet.Plugin) *podSettings {
	switch {
	case plugin == nil:
		return unknownSettings(fact.FirstGap(podnet.Main(s).Gap(), podnet.UnknownPlugin))
	case plugin.Software == kube.VPCCNI:
		return ofVPCCNI(s, plugin)
	}
	overlay := podnet.OverlayOf(s)
	settings := unknownSettings(fact.Need("whether "+string(plugin.Software)+" gives pods their node's address beyond the VPC",
		"see its masquerading"))
	if settings.isOverlay, settings.from = overlay.IsKnown(), plugin.Set.From; settings.isOverlay {
		settings.gap, settings.masquerades = nil, overlayMasquerades(s, plugin, settings.masquerades)
		settings.decidedBy = string(plugin.Software)
	}
	return settings
})

// overlayMasquerades returns otherwise if that is switched off. What a VPC does with a pod's own address is not followed.
func overlayMasquerades(s *snapshot.Snapshot, plugin *podnet.Plugin, otherwise fact.Fact[bool]) fact.Fact[bool] {
	config, _ := kube.ConfigMaps.Find(s, plugin.Set.Namespace+"/cilium-config")
	keepsSource := func(pool *kube.IPPool) bool { return !pool.Disabled && pool.Masquerades.Fact(pool.From).Is(false) }
	if (plugin.Software == kube.Calico && kube.IPPools.Any(s, keepsSource)) ||
		(plugin.Software == kube.Cilium && config != nil && config.Values["enable-ipv4-masquerade"] == "false") {
		return otherwise
	}
	return fact.Of(true)
}

const externalSNAT = "AWS_VPC_K8S_CNI_EXTERNALSNAT"

func ofVPCCNI(s *snapshot.Snapshot, plugin *podnet.Plugin) *podSettings {
	c, from := plugin.Container, plugin.Set.From
	variable := func(name string) fact.Fact[string] {
		if c.HidesVariable(name) {
			return fact.Unknown[string](plugin.Hidden())
		}
		return fact.Map(c.HasPathSettings.Fact(from), func(bool) string { return c.Env[name] })
	}
	isOn := func(name string) bool {
		on, _ := strconv.ParseBool(c.Env[name])
		return on
	}
	settings := &podSettings{givesOwnGroups: isOn("ENABLE_POD_ENI"), decidedBy: "the VPC CNI", from: from}
	settings.cni, settings.gap = podnet.SettingsOf(s, plugin).Unpack()
	if c.HidesVariable("ENABLE_POD_ENI") {
		settings.gap = plugin.Hidden()
	}
	const firstWithModes = 11
	minor, hasVersion := controllers.ParseVersion(c.Tag()).Minor()
	settings.isStrict = fact.Map(variable("POD_SECURITY_GROUP_ENFORCING_MODE"), func(mode string) bool {
		return mode != "standard" || (hasVersion && minor < firstWithModes)
	})
	excluded := variable("AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS")
	for text := range strings.SplitSeq(excluded.Or(""), ",") {
		if r, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil {
			settings.kept = append(settings.kept, r)
		}
	}
	switch {
	case isOn(externalSNAT):
		settings.masquerades, settings.decidedBy = fact.Of(false), "the VPC CNI, with "+externalSNAT+"=true"
	case c.HidesVariable(externalSNAT):
		settings.masquerades = fact.Unknown[bool](plugin.Hidden())
	default:
		settings.masquerades = fact.Map(excluded, func(string) bool { return true })
	}
	return settings
}
