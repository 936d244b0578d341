package netpolicy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

type vendorKind = *snapshot.KindOf[*kube.VendorPolicy]

// An enforcer is a program that may apply policies, with what it does in its own way.
type enforcer struct {
	// software is VPCCNI for Auto Mode too.
	software kube.Software
	// set is its DaemonSet, or nil if it is taken to be on every node.
	set *kube.Workload
	// isPresent is set if it is seen to be installed, and runs is whether it is also switched on.
	isPresent bool
	runs      fact.Fact[bool]
	// isStrict is whether it closes a pod that no policy selects, and strictBy names that setting.
	isStrict fact.Fact[bool]
	strictBy fact.Evidence
	// blocksMatchCluster is whether an ipBlock can match a pod or a node.
	blocksMatchCluster fact.Fact[bool]
	// kinds are its own, whose lists have to be read.
	kinds    []vendorKind
	evidence fact.Evidence
}

const enforcerFact = "enforcer of NetworkPolicies"

// plain returns an enforcer that does what the API's documentation says.
func plain(software kube.Software, runs fact.Fact[bool]) *enforcer {
	return &enforcer{
		software: software, runs: runs, isStrict: fact.Of(false), blocksMatchCluster: fact.Of(true),
		evidence: fact.Shows(enforcerFact, string(software), runs.From()),
	}
}

func plainOf(c *controllers.Controller) *enforcer {
	runs := fact.Known(c.Installed.IsKnown(), c.Installed.From())
	if gap := c.Installed.Gap(); gap != nil {
		runs = fact.Unknown[bool](gap)
	}
	e := plain(kube.Software(c.Name), runs)
	e.set, e.isPresent = c.Workload, c.Installed.IsKnown()
	return e
}

// installed returns the enforcers that come as DaemonSets, those that are switched off too.
var installed = snapshot.Derive(func(s *snapshot.Snapshot) (all []*enforcer) {
	for _, c := range controllers.Of(s, kube.PolicyAgent) {
		all = append(all, vpcCNI(s, c))
	}
	for _, c := range controllers.Of(s, kube.Calico) {
		calico := plainOf(c)
		calico.kinds = []vendorKind{kube.CalicoGlobalPolicies, kube.CalicoPolicies}
		all = append(all, calico)
	}
	for _, c := range controllers.Of(s, kube.Cilium) {
		all = append(all, cilium(s, c))
	}
	for _, set := range xslices.Filter(kube.DaemonSets.Seen(s), isOtherPlugin) {
		other := plain(kube.OtherCNI, fact.Unknown[bool](unmodelled("DaemonSet "+set.Key())))
		other.set = set
		all = append(all, other)
	}
	gap := kube.DaemonSets.In(s, "kube-system").Gap()
	if gap != nil && !slices.ContainsFunc(all, func(e *enforcer) bool { return e.isPresent }) {
		unseen := plain(kube.OtherCNI, fact.Unknown[bool](gap))
		unseen.isStrict = unseen.runs // it may close even the pods that no policy selects
		all = append(all, unseen)
	}
	return all
})

func unmodelled(what string) *fact.Gap {
	return fact.Need("whether "+what+" enforces NetworkPolicies, which kubeseam does not model", "see its documentation")
}

func isOtherPlugin(set *kube.Workload) bool {
	runs := func(software kube.Software) bool { return kube.Running(set.Containers, software) != nil }
	return runs(kube.Weave) || runs(kube.OtherCNI) || strings.Contains(set.Name, "kube-network-policies") ||
		(podnet.MayBePlugin(set) && !slices.ContainsFunc([]kube.Software{kube.VPCCNI, kube.Calico, kube.Cilium, kube.Flannel}, runs))
}

// mapSetting returns "" where the ConfigMap does not exist.
func mapSetting(s *snapshot.Snapshot, name, key string) fact.Fact[string] {
	m := kube.ConfigMaps.Get(s, name)
	if m.IsAbsent() {
		return fact.Known("", m.From())
	}
	return fact.Then(m, func(m *kube.ConfigMap) fact.Fact[string] { return m.PathSetting(key) })
}

func isTrue(text string) bool {
	is, _ := strconv.ParseBool(text)
	return is
}

func controllerIsOn(s *snapshot.Snapshot) fact.Fact[bool] {
	return fact.Map(mapSetting(s, kube.VPCCNIMap, kube.PolicyControllerKey), isTrue)
}

func vpcCNI(s *snapshot.Snapshot, agent *controllers.Controller) *enforcer {
	e := plainOf(agent)
	if agent.Container != nil {
		e.runs = fact.Then(agent.Container.HasPathSettings.Fact(e.runs.From()), func(bool) fact.Fact[bool] {
			return fact.Map(agent.Setting(kube.PolicyAgentFlag, "false"), isTrue)
		})
	}
	e.software, e.runs = kube.VPCCNI, fact.And(e.runs, controllerIsOn(s))
	e.evidence.Value = string(kube.VPCCNI)

	plugins := controllers.Of(s, kube.VPCCNI)
	plugin, isBeside := xslices.Find(plugins, func(c *controllers.Controller) bool { return c.Workload == agent.Workload })
	if !isBeside {
		plugin = plugins[0]
	}
	if plugin.Version.AtLeast(1, 21) {
		e.kinds = []vendorKind{kube.ClusterPolicies}
	}
	const mode = "NETWORK_POLICY_ENFORCING_MODE"
	switch c, from := plugin.Container, plugin.Installed.From(); {
	case c == nil:
		e.isStrict = fact.Unknown[bool](fact.FirstGap(plugin.Installed.Gap(), kube.DaemonSets.Need("the DaemonSet aws-node")))
	case c.HidesVariable(mode):
		e.isStrict = fact.Unknown[bool](fact.Need(mode+" of the VPC CNI, which may come from a ConfigMap or a Secret",
			"its manifest with the value spelt out"))
	default:
		e.isStrict = fact.Map(c.HasPathSettings.Fact(from), func(bool) bool { return strings.EqualFold(c.Env[mode], "strict") })
		e.strictBy = fact.Shows(mode, "strict", from)
	}
	return e
}

func autoMode(s *snapshot.Snapshot, class fact.Fact[*kube.AutoNodeClass]) *enforcer {
	e := plain(kube.VPCCNI, controllerIsOn(s))
	e.isPresent, e.evidence.Value = true, "EKS Auto Mode"
	e.kinds = []vendorKind{kube.ClusterPolicies, kube.ApplicationPolicies}
	e.isStrict = fact.Map(class, func(c *kube.AutoNodeClass) bool { return c.DeniesByDefault })
	if c, ok := class.Get(); ok {
		e.strictBy = fact.Shows("networkPolicy of NodeClass "+c.Name, "DefaultDeny", c.From)
	}
	return e
}

func cilium(s *snapshot.Snapshot, agent *controllers.Controller) *enforcer {
	e := plainOf(agent)
	name := kube.CiliumMap
	if agent.Namespace != "" {
		name = agent.Namespace + "/cilium-config"
	}
	mode := mapSetting(s, name, "enable-policy")
	e.runs = fact.And(e.runs, fact.Map(mode, func(mode string) bool { return mode != "never" }))
	e.isStrict = fact.Map(mode, func(mode string) bool { return mode == "always" })
	e.strictBy = fact.Shows("enable-policy of Cilium", "always", mode.From())
	e.kinds = []vendorKind{kube.CiliumClusterPolicies, kube.CiliumPolicies}
	e.blocksMatchCluster = fact.Then(mapSetting(s, name, "policy-cidr-match-mode"), func(mode string) fact.Fact[bool] {
		if mode == "" {
			return fact.Of(false)
		}
		return fact.Unknown[bool](
			fact.Need("what an ipBlock matches under Cilium's policy-cidr-match-mode, which is not modelled",
				"ask hubble observe"),
		)
	})
	return e
}
