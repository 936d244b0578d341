package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// OwnGroupOf follows an EKS cluster's address to stand for the id of the security group that EKS will make.
const OwnGroupOf = ".vpc_config[0].cluster_security_group_id"

// A ClusterPiece is an EKS cluster's life: what EKS makes with it, and what goes with it.
type ClusterPiece struct {
	Name string
	// New is set if it is yet to be made. It then holds only what the code puts there.
	New bool
}

func (ClusterPiece) stage() stage { return made }

// insideKinds returns those whose records live and die with a cluster.
func (d *draft) insideKinds() []*Kind {
	kinds := []*Kind{Principals, AccessEntries, AccessPolicies, Associations}
	for kind := range d.tables {
		if kind.Resource != "" {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (p ClusterPiece) take(d *draft) {
	for _, kind := range append(d.insideKinds(), ServerVersions, Machines, LogLines, Joins, Certificates, ChallengeAnswers) {
		d.tables[kind].clear()
	}
	// Node groups stay: a plan shows them unchanged, and the next one makes them again. Their machines do not.
	maps.DeleteFunc(InstancesOf(d.Snapshot).byKey, func(_ string, instance *Instance) bool { return instance.Tags["eks:cluster-name"] == p.Name })
	d.Cluster.Gone = true
}

func (p ClusterPiece) put(d *draft) {
	eks, ok := edit(d, EKSClustersOf(d.Snapshot), p.Name)
	if !ok || !p.New {
		return
	}
	d.Cluster.Gone = false
	for _, id := range eks.Subnets {
		if subnet, ok := SubnetsOf(d.Snapshot).byKey[id]; ok && eks.VPC == "" {
			eks.VPC = subnet.VPC
		}
	}
	for _, id := range eks.Groups {
		if group, ok := SecurityGroupsOf(d.Snapshot).byKey[id]; ok && eks.VPC == "" {
			eks.VPC = group.VPC
		}
	}
	if eks.VPC == AfterApply {
		eks.VPC = ""
	}
	tags := Tags{ClusterKey(eks.ID): "owned", "aws:eks:cluster-name": eks.ID}
	SecurityGroupsOf(d.Snapshot).set(d.copyOf(SelfContained(Resource{ID: eks.SecurityGroup, VPC: eks.VPC, Tags: tags, From: eks.From}, "the one that EKS makes")))
	// A file that only fills may describe a cluster that runs already, and of which nothing was read.
	if d.fills || d.plan.Partial {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(NodeGroupsOf(d.Snapshot).byKey)) {
		AccessOf(NodeGroupsOf(d.Snapshot).byKey[name]).put(d)
	}
	for _, kind := range append(d.insideKinds(), NodeGroups) {
		d.tables[kind].cover(List{}, fact.Origin{Source: eks.From.Source, Planned: true})
	}
}

// NodeAccess is the mapping that EKS adds for the role of a managed node group, if that has none.
type NodeAccess struct {
	part
	Cluster, Role string
	Windows       bool
	From          fact.Origin
}

// AccessOf returns that of a group.
func AccessOf(group *NodeGroup) NodeAccess {
	return NodeAccess{Cluster: group.Cluster, Role: group.Role, Windows: strings.HasPrefix(group.AMIType, "WINDOWS"), From: group.From}
}

func (NodeAccess) take(*draft) {}

func (p NodeAccess) put(d *draft) {
	eks, ok := EKSClustersOf(d.Snapshot).byKey[p.Cluster]
	if _, has := AccessEntriesOf(d.Snapshot).byKey[p.Role]; !ok || has || p.Role == "" || (d.fills && !d.own[eks]) {
		return
	}
	entry := NodeEntry(Resource{ID: p.Role, From: p.From}, p.Cluster, map[bool]string{false: "EC2_LINUX", true: "EC2_WINDOWS"}[p.Windows])
	if eks.AuthMode != ConfigMapMode {
		AccessEntriesOf(d.Snapshot).set(entry)
		PrincipalsOf(d.Snapshot).set(&Principal{entry.Resource})
		return
	}
	auth, read := ConfigMapsOf(d.Snapshot).byKey[AWSAuthMap]
	if !read && !eks.IsNew() && !ConfigMapsOf(d.Snapshot).Get(AWSAuthMap).IsAbsent() {
		return
	}
	merged, lines := *cmp.Or(auth, &ConfigMap{Meta: Meta{Namespace: "kube-system", Name: "aws-auth", From: p.From}}), AWSAuth{}
	if merged.Auth != nil {
		lines = *merged.Auth
	}
	account, _, _ := strings.Cut(p.Role, ":role/")
	if arn := account + ":role/" + NameInARN(p.Role); !slices.ContainsFunc(lines.Roles, func(m Mapping) bool { return m.ARN == arn }) {
		lines.Roles = append(slices.Clone(lines.Roles), Mapping{arn, entry.Username, entry.Groups})
	}
	merged.Auth = &lines
	ConfigMapsOf(d.Snapshot).set(&merged)
}

// NodeEntry returns an access entry with the user name and groups that EKS gives its type.
func NodeEntry(principal Resource, cluster, entryType string) *AccessEntry {
	entry := &AccessEntry{Resource: principal, Cluster: cluster, Type: entryType, Username: "system:node:{{SessionName}}", Groups: []string{"system:nodes"}}
	if strings.HasPrefix(entryType, "EC2_") {
		entry.Username = "system:node:{{EC2PrivateDNSName}}"
	}
	if entryType == "EC2_WINDOWS" {
		entry.Groups = append(entry.Groups, "eks:kube-proxy-windows")
	}
	return entry
}

// A PolicyPiece is an access policy that holds for the whole cluster.
type PolicyPiece struct {
	part
	Cluster, Principal, Policy string
	From                       fact.Origin
}

func (p PolicyPiece) put(d *draft) {
	if _, read := AccessPoliciesOf(d.Snapshot).byKey[p.Principal]; !read {
		AccessPoliciesOf(d.Snapshot).set(d.copyOf(&EntryPolicies{Resource: Resource{ID: p.Principal, From: p.From}, Cluster: p.Cluster, Partial: true}))
	}
	if policies, ok := edit(d, AccessPoliciesOf(d.Snapshot), p.Principal); ok {
		policies.ClusterWide = with(policies.ClusterWide, p.Policy)
	}
}

func (p PolicyPiece) take(d *draft) {
	if policies, ok := edit(d, AccessPoliciesOf(d.Snapshot), p.Principal); ok {
		policies.ClusterWide = without(policies.ClusterWide, p.Policy)
	}
}

// GroupZones gives an Auto Scaling group the zones of its subnets, if those were read.
type GroupZones struct {
	part
	Group string
}

func (GroupZones) take(*draft) {}

func (p GroupZones) put(d *draft) {
	group, ok := edit(d, ScalingGroupsOf(d.Snapshot), p.Group)
	if !ok {
		return
	}
	// The autoscaler goes by the first zone, so an order that was observed stays.
	if zones := d.zonesOf(group.Subnets); zones != nil && !slices.Equal(slices.Sorted(slices.Values(zones)), slices.Sorted(slices.Values(group.Zones))) {
		group.Zones = zones
	}
}

// DefaultVersion makes one version of a launch template its default one.
type DefaultVersion struct {
	part
	Template string
	Was, Is  int64
}

func (DefaultVersion) take(*draft) {}

func (p DefaultVersion) put(d *draft) {
	for _, version := range []int64{p.Was, p.Is} {
		if template, ok := edit(d, LaunchTemplatesOf(d.Snapshot), (&LaunchTemplate{Resource: Resource{ID: p.Template}, Version: version}).Key()); ok {
			template.Default = version == p.Is
		}
	}
}

// PluginSettings are the variables that the add-on vpc-cni lays over those of DaemonSet aws-node.
type PluginSettings struct {
	part
	Env map[string]string
}

// VPCCNISet is the key of the DaemonSet that EKS installs.
const VPCCNISet = "kube-system/aws-node"

func (p PluginSettings) change(d *draft, change func(env map[string]string)) {
	set, ok := edit(d, DaemonSetsOf(d.Snapshot), VPCCNISet)
	for i := 0; ok && i < len(set.Containers); i++ {
		if c := &set.Containers[i]; c.Software() == VPCCNI {
			c.Env = Tags(c.Env).changed(nil, nil)
			change(c.Env)
		}
	}
}

func (p PluginSettings) put(d *draft) {
	p.change(d, func(env map[string]string) { maps.Copy(env, p.Env) })
}

func (p PluginSettings) take(d *draft) {
	p.change(d, func(env map[string]string) {
		maps.DeleteFunc(env, func(name, _ string) bool { _, was := p.Env[name]; return was })
	})
}

// Installs is a record that is added unless the cluster has it, as an add-on adopts what it finds.
type Installs Whole

func (Installs) stage() stage { return placed }
func (Installs) take(*draft)  {}

func (p Installs) put(d *draft) {
	if _, has := d.tables[p.Kind].find(p.Key()); !has {
		Whole(p).put(d)
	}
}

// SetLeaves is a DaemonSet that goes away, with its pods.
type SetLeaves string

func (SetLeaves) stage() stage { return records }
func (SetLeaves) put(*draft)   {}

func (key SetLeaves) take(d *draft) {
	DaemonSetsOf(d.Snapshot).remove(string(key))
	maps.DeleteFunc(PodsOf(d.Snapshot).byKey, func(_ string, pod *Pod) bool {
		name, isOfSet := strings.CutPrefix(pod.Owner, "daemonset/")
		return isOfSet && pod.Namespace+"/"+name == string(key)
	})
}

// DriverLeaves is a CSI driver that goes away.
type DriverLeaves string

func (DriverLeaves) stage() stage { return records }
func (DriverLeaves) put(*draft)   {}

func (name DriverLeaves) take(d *draft) {
	CSIDriversOf(d.Snapshot).remove(string(name))
	for key := range CSINodesOf(d.Snapshot).byKey {
		if node, ok := edit(d, CSINodesOf(d.Snapshot), key); ok {
			node.Drivers = without(node.Drivers, string(name))
		}
	}
}
