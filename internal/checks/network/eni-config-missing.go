package network

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var eniConfigMissing = &check.Check{
	Name:     "eni-config-missing",
	Title:    "Under custom networking, a node has no ENIConfig with a subnet in its zone and security groups in its VPC",
	Severity: check.Error,
	Needs:    snapshot.Inputs{fleets.Needs, kube.ENIConfigs},
	Hops:     hop.PodNetwork,
	Lines: check.Explains("eniconfig: eniconfig is not available", "eniconfig is not available").
		Or("Failed to attach any ENIs for custom networking").
		Or(`ENIConfig.crd.k8s.amazonaws.com "us-east-1c" not found`, `ENIConfig\S* \S+ not found`),
	Terraform: check.InTerraform("keep an ENIConfig for each zone that has nodes, whose spec.subnet lies in that zone.", "kubernetes_manifest", "kubectl_manifest").
		Or("keep it while an ENIConfig names it.", "aws_subnet", "aws_security_group").
		Or("give it only subnets in zones that have an ENIConfig.", "aws_eks_node_group", "aws_autoscaling_group").
		InModule("give the node group only subnet_ids in zones that have an ENIConfig.").
		Or("in configuration_values, set ENI_CONFIG_LABEL_DEF to topology.kubernetes.io/zone under env, and list each zone under eniConfig.subnets.", "aws_eks_addon"),
	Applies: controllers.MayBeOnAWS,
	Run:     checkENIConfigs,
}

// An eniUser is a node, or a group's next one in a zone, with the name of the ENIConfig that it takes.
type eniUser struct {
	*hosts.Host
	plugin     *podnet.Plugin
	name, zone string
	shown      fact.Evidence
}

func checkENIConfigs(p *check.Pass) check.Verdict {
	s := p.Snapshot
	if s.AutoMode && len(hosts.All(s)) == 0 {
		return check.Unlisted(hosts.Lists(s)...)
	}
	isUsed := func(plugin *podnet.Plugin) bool { return !customSettings(s, plugin).IsAbsent() }
	if gap := podnet.Main(s).Gap(); !slices.ContainsFunc(podnet.Plugins(s), isUsed) {
		return check.Unknown(gap)
	}
	users, verdict := usersAmongNodes(s)
	next, rest := usersToCome(s)
	users = append(users, next...)
	zones := map[string][]string{}
	for _, user := range users {
		if !slices.Contains(zones[user.name], user.zone) {
			zones[user.name] = append(zones[user.name], user.zone)
		}
	}
	for _, user := range users {
		verdict.Add(judgeENIConfig(s, user, len(zones[user.name]) > 1).About(user.Subject))
	}
	return check.All(verdict, rest, check.Unlisted(kube.Nodes.Unlisted(s)))
}

// customSettings is absent unless the plugin is the VPC CNI with custom networking, which IPv6 does without.
var customSettings = snapshot.DeriveBy(func(s *snapshot.Snapshot, plugin *podnet.Plugin) fact.Fact[podnet.Settings] {
	if plugin.Software != kube.VPCCNI {
		return fact.Absent[podnet.Settings](plugin.Set.From)
	}
	found := podnet.SettingsOf(s, plugin)
	if settings, ok := found.Get(); ok && (!settings.CustomNetworking || settings.IPv6) {
		return fact.Absent[podnet.Settings](found.From())
	}
	return found
})

func usersAmongNodes(s *snapshot.Snapshot) (users []eniUser, rest check.Verdict) {
	for _, h := range hosts.All(s) {
		if h.Node == nil || h.IsWindows() || h.IsHybrid() {
			continue
		}
		plugin := podnet.On(s, h.Node)
		settings := fact.Then(plugin, func(p *podnet.Plugin) fact.Fact[podnet.Settings] { return customSettings(s, p) })
		name := fact.Then(settings, func(own podnet.Settings) fact.Fact[string] { return own.ConfigOf(h.Node) })
		if !name.IsKnown() {
			rest.Add(check.Unknown(name.Gap()).About(h.Subject))
			continue
		}
		user := eniUser{Host: h, plugin: plugin.Or(nil), name: name.Or(""), zone: h.Node.Zone()}
		if h.Instance != nil {
			user.zone = cmp.Or(h.Instance.Zone, user.zone)
		}
		user.shown = fact.Shows("ENIConfig of "+h.Node.Name+", in "+cmp.Or(user.zone, "an unknown zone"), user.name, name.From())
		users = append(users, user)
	}
	return users, rest
}

// usersToCome can tell only where the name is the zone's.
func usersToCome(s *snapshot.Snapshot) (users []eniUser, rest check.Verdict) {
	plugin := podnet.Main(s).Or(nil)
	if plugin == nil {
		return nil, check.Unknown(podnet.Main(s).Gap())
	}
	settings, gap := customSettings(s, plugin).Unpack()
	if settings.ConfigLabel != corev1.LabelTopologyZone && settings.ConfigLabel != corev1.LabelFailureDomainBetaZone {
		return nil, check.Unknown(gap)
	}
	for _, launch := range fleets.Launches(s) {
		if launch.Compute != "" || launch.Host.IsWindows() {
			continue
		}
		byZone, gap := goesByZone(s, launch.Group).Unpack()
		rest.Add(check.Unknown(gap).About(launch.Host.Subject))
		if zone := launch.Subnet.Zone; byZone {
			shown := fact.Shows("a subnet of group "+launch.Group, launch.Subnet.ID+" in "+zone, launch.Subnet.From).
				About(launch.Subnet.Subject())
			users = append(users, eniUser{launch.Host, plugin, zone, zone, shown})
		}
	}
	nodes := fleets.OfNodes(s)
	return users, check.All(rest, check.Unlisted(hosts.GroupLists(s)...), check.Unknown(nodes.Gap).About(nodes.Unplaced...))
}

// goesByZone is false for a group whose nodes all choose otherwise. For one that has none, the cluster's nodes tell.
var goesByZone = snapshot.DeriveBy(func(s *snapshot.Snapshot, group string) fact.Fact[bool] {
	if managed, ok := aws.NodeGroups.Find(s, group); ok && managed.Labels[podnet.ExternalConfigLabel] != "" {
		return fact.Of(false)
	}
	peers := fleets.NodesOf(s, group)
	if len(peers) == 0 {
		peers = hosts.All(s)
	}
	plugin, hasNode := podnet.Main(s).Or(nil), false
	settings := customSettings(s, plugin).Or(podnet.Settings{})
	for _, h := range peers {
		if h.Node == nil {
			continue
		}
		hasNode = true
		if name := settings.ConfigOf(h.Node); name.Is(h.Node.Zone()) && !h.IsWindows() && podnet.On(s, h.Node).Is(plugin) &&
			h.Node.Annotations[settings.ConfigAnnotation] == "" {
			return fact.Of(true)
		}
	}
	if gap := kube.Nodes.Incomplete(s); gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(!hasNode)
})

// judgeENIConfig is told whether nodes of several zones take the same name, which no ENIConfig can serve.
func judgeENIConfig(s *snapshot.Snapshot, user eniUser, isShared bool) check.Verdict {
	found := kube.ENIConfigs.Get(s, user.name)
	config, gap := found.Unpack()
	fail := func(cause, reason string, evidence ...fact.Evidence) check.Verdict {
		fault := check.Fault{
			Cause: user.name + " " + cause, Examples: one(user.shown), Evidence: evidence,
			Summary: "Pods on these nodes get no further addresses: " + reason + ".",
			Why: "With custom networking the VPC CNI puts pods only into the subnet of the node's ENIConfig, " +
				"and an interface attaches only in its own zone and VPC.",
			Remedy: eniRemedy(s, user, isShared),
		}
		if config != nil {
			fault.Subjects = subject.List(user.Subject, kube.ENIConfigs.Ref(config.Name))
		}
		return check.Fail(fault)
	}
	switch {
	case gap != nil:
		return check.Unknown(gap)
	case config == nil && user.name == podnet.DefaultConfig:
		return judgeNameless(s, user, fail("missing", "they name no ENIConfig, and there is none named default",
			showConfigLabel(s, user.plugin), showNoConfig(user.name, found.From())))
	case config == nil:
		return fail("missing", "there is no ENIConfig "+user.name, showNoConfig(user.name, found.From()))
	case config.Subnet == "" || placeholder.In(config.Subnet):
		return check.Unknown(fact.Need("the subnet of ENIConfig "+config.Name, "its manifest with spec.subnet spelt out"))
	}
	vpc := s.VPC.Or("")
	named := fact.Shows("subnet of ENIConfig "+config.Name, config.Subnet, config.From).About(aws.Subnets.Ref(config.Subnet))
	lead, own := "the subnet of ENIConfig "+config.Name, aws.VPCs.Ref(vpc)
	switch subnet, isRead := aws.Subnets.Find(s, config.Subnet); {
	case vpc == "":
		return check.Unknown(s.VPC.Gap(), aws.Subnets.GapForMore(s))
	case !isRead:
		list := aws.Subnets.In(s, vpc)
		return fail("subnet", lead+" is not in their VPC", named,
			fact.ShowsAbsence(config.Subnet+" in "+vpc, "not found", list.From()).About(own, aws.Subnets.Ref(config.Subnet))).
			Unless(list.Gap())
	case subnet.VPC != vpc:
		return fail("subnet", lead+" is not in their VPC", named,
			fact.Shows("VPC of "+subnet.ID, subnet.VPC, subnet.From).About(subnet.Subject(), aws.VPCs.Ref(subnet.VPC)),
			fact.Shows("VPC of the cluster", vpc, s.VPC.From()).About(own))
	case user.zone == "" || subnet.Zone == "":
		return check.Unknown(aws.Instances.Need("the zones of the nodes and of their pods' subnets"))
	case subnet.Zone != user.zone:
		return fail("zone", lead+" is in another zone", named,
			fact.Shows("zone of "+subnet.ID, subnet.Zone, subnet.From).About(subnet.Subject()))
	}
	return judgeENIGroups(s, user, config)
}

// judgeENIGroups is for an ENIConfig whose subnet is in the cluster's VPC.
func judgeENIGroups(s *snapshot.Snapshot, user eniUser, config *kube.ENIConfig) check.Verdict {
	vpc, verdict := s.VPC.Or(""), check.OK()
	list := aws.SecurityGroups.In(s, vpc)
	for _, id := range xslices.Distinct(config.Groups) {
		if own, isRead := aws.SecurityGroups.Find(s, id); isRead && own.VPC == vpc {
			continue
		}
		group := aws.SecurityGroups.Ref(id)
		fault := check.Fault{
			Cause:    config.Name + " group " + id,
			Subjects: subject.List(user.Subject, kube.ENIConfigs.Ref(config.Name)),
			Summary:  "Pods on these nodes get no further addresses: a security group of ENIConfig " + config.Name + " is not in their VPC.",
			Examples: one(user.shown),
			Evidence: fact.EvidenceList{
				fact.Shows("security group of ENIConfig "+config.Name, id, config.From).About(group),
				fact.ShowsAbsence(id+" in "+vpc, "not found", list.From()).About(group, aws.VPCs.Ref(vpc)),
			},
			Why: "The VPC CNI gives each new interface the ENIConfig's security groups, and EC2 refuses one that it does not find.",
			Remedy: check.Do("In spec.securityGroups, put a group that exists in the place of "+id+
				". Without any, pods get their node's. Change the code that owns the ENIConfig too:",
				s.Kubectl("", "edit", "eniconfig", config.Name)),
		}
		if placeholder.In(id) {
			verdict.Add(
				check.Unknown(fact.Need("the security groups of ENIConfig "+config.Name, "its manifest with them spelt out")),
			)
		} else {
			verdict.Add(check.Fail(fault).Unless(list.Gap(), redact.Gap("a security group of ENIConfig "+config.Name, id)))
		}
	}
	return verdict
}

// judgeNameless gives a new node time to get its label or its annotation.
func judgeNameless(s *snapshot.Snapshot, user eniUser, verdict check.Verdict) check.Verdict {
	young := s.Clock.IsYoung(user.Node.Created)
	if young.Is(true) {
		return check.Skip()
	}
	return verdict.Unless(young.Gap())
}

func showNoConfig(name string, list fact.Origin) fact.Evidence {
	return fact.ShowsAbsence("ENIConfig "+name, "not found", list).About(kube.ENIConfigs.Ref(name))
}

func showConfigLabel(s *snapshot.Snapshot, plugin *podnet.Plugin) fact.Evidence {
	label := customSettings(s, plugin).Or(podnet.Settings{}).ConfigLabel
	return fact.Shows("the label that names it, ENI_CONFIG_LABEL_DEF", label, plugin.Set.From).
		About(kube.DaemonSets.Ref(plugin.Set.Key()))
}
