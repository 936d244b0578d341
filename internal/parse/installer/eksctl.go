package installer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// eksctl is a ClusterConfig.
type eksctl struct {
	making
	root, vpc field
	region    string
	isPrivate bool
	// byName holds the subnets under the file's keys, of which the public and the private ones may share one.
	byName map[string][]*iac.SpecSubnet
	// controlPlane and shared are the ids of the control plane's further security group, and of the one of all unmanaged nodes.
	controlPlane, shared string
}

func readEksctl(root field) *iac.Plan {
	e := &eksctl{
		making: newMaking(kube.Eksctl, root.get("metadata", "name").required(), root.from), root: root, vpc: root.get("vpc"),
		region: root.textAt("metadata", "region"), isPrivate: root.get("privateCluster", "enabled").flag(false),
	}
	e.Bare = !e.vpc.isSet() && !root.get("availabilityZones").isSet() && !root.get("kubernetesNetworkConfig").isSet()
	e.controlPlane = cmp.Or(e.vpc.textAt("securityGroup"), aws.StandIn("sg", "ControlPlaneSecurityGroup"))
	e.shared = cmp.Or(e.vpc.textAt("sharedNodeSecurityGroup"), aws.StandIn("sg", sharedGroup))
	e.addNetwork()
	e.addSecurityGroups()
	e.addAccess(e.addCluster())
	for _, addOn := range root.get("addons").items() {
		installed := aws.AddOnSpec{
			Name:   addOn.get("name").required(),
			Values: addOn.textAt("configurationValues"),
			From:   addOn.from,
		}
		e.add(addOn, installed.Installed()...).Type = "aws_eks_addon"
	}
	for _, in := range root.get("managedNodeGroups").items() {
		e.addManagedGroup(in)
	}
	for _, in := range root.get("nodeGroups").items() {
		e.addGroup(in)
	}
	return e.plan
}

// stackName returns the Name tag of a resource in the cluster's stack.
func (e *eksctl) stackName(resource string) string {
	return "eksctl-" + e.name + "-cluster/" + resource
}

func (e *eksctl) version() string {
	if version := e.root.textAt("metadata", "version"); strings.HasPrefix(version, "1.") {
		return version
	}
	return "" // the default, latest and auto depend on eksctl's own version
}

func (e *eksctl) addCluster() *aws.EKSCluster {
	network := e.root.get("kubernetesNetworkConfig")
	access := e.root.get("accessConfig")
	endpoints := e.vpc.get("clusterEndpoints")
	auto := e.root.get("autoModeConfig", "enabled").flag(false)
	e.ServiceRange = network.get("serviceIPv4CIDR").prefix()
	cluster := &aws.EKSCluster{
		Resource:          e.resource(e.name, e.root),
		ServiceRange:      e.ServiceRange,
		AutoModeCompute:   auto,
		AutoModeStorage:   auto,
		AutoModeBalancing: auto,
	}
	// All else can be changed on a running cluster, and often is without the file.
	running := *cluster
	if aws.IsStandIn(running.VPC) {
		running.VPC = ""
	}
	e.Running = snapshot.Pieces{whole(aws.EKSClusters, &running)}

	cluster.Version, cluster.SecurityGroup = e.version(), aws.EKSOwnGroup
	cluster.Groups = e.vpc.get("controlPlaneSecurityGroupIDs").texts()
	if len(cluster.Groups) == 0 {
		cluster.Groups = []string{e.controlPlane}
	}
	cluster.Subnets = e.vpc.get("controlPlaneSubnetIDs").texts()
	if len(cluster.Subnets) == 0 {
		onlyPrivate := e.vpc.get("controlPlaneOnPrivateSubnets").flag(false)
		for _, subnet := range e.Subnets {
			if !onlyPrivate || !subnet.Public {
				cluster.Subnets = append(cluster.Subnets, subnet.ID)
			}
		}
	}
	cluster.PublicAccess, cluster.PrivateAccess = new(endpoints.get("publicAccess").flag(!e.isPrivate)), new(
		endpoints.get("privateAccess").flag(e.isPrivate))
	cluster.PublicRanges = e.vpc.get("publicAccessCIDRs").texts()
	if len(cluster.PublicRanges) == 0 {
		cluster.PublicRanges = []string{anywhere.String()}
	}
	mode := access.get("authenticationMode").oneOf(string(aws.ConfigMapMode), string(aws.MixedMode), string(aws.APIMode))
	cluster.AuthMode = cmp.Or(aws.AuthMode(mode), aws.MixedMode)
	cluster.Birth = &aws.Birth{
		Subject: aws.EKSClusters.Ref(e.name), CreatorIsAdmin: access.get("bootstrapClusterCreatorAdminPermissions").flag(true),
		DefaultAddOns: !e.root.get("addonsConfig", "disableDefaultAddons").flag(false),
	}
	e.add(e.root, aws.NewCluster(aws.EKSClusters, cluster, strings.EqualFold(network.textAt("ipFamily"), "IPv6"))...)
	e.add(e.root, aws.OwnGroupTags(cluster, tagsOf(e.root.get("metadata", "tags")))...)
	return cluster
}

const sharedGroup = "ClusterSharedNodeSecurityGroup"

// addSecurityGroups opens the shared group and EKS's own to each other.
func (e *eksctl) addSecurityGroups() {
	f := e.vpc.or(e.root)
	if aws.IsStandIn(e.controlPlane) {
		e.add(f, whole(aws.SecurityGroups, e.stackGroup(f, e.controlPlane, e.stackName("ControlPlaneSecurityGroup"))))
	}
	switch {
	case aws.IsStandIn(e.shared):
		e.add(f, whole(aws.SecurityGroups, e.stackGroup(f, e.shared, e.stackName(sharedGroup), e.shared, aws.EKSOwnGroup)))
	case e.vpc.get("manageSharedNodeSecurityGroupRules").flag(true):
		e.add(f, snapshot.Override{Piece: admits(e.shared, aws.EKSOwnGroup, inet.AllPorts)})
	default:
		e.add(f, aws.MoreRules(aws.EKSOwnGroup))
		return
	}
	e.add(f, admits(aws.EKSOwnGroup, e.shared, inet.AllPorts))
}

// stackGroup returns a security group of one of eksctl's stacks. CloudFormation gives it the stack's tags.
func (e *eksctl) stackGroup(f field, id, name string, peers ...string) *aws.SecurityGroup {
	group := e.securityGroup(f, id, name, peers...)
	group.Tags = tagsOf(e.root.get("metadata", "tags"))
	group.Tags["Name"], group.Tags["alpha.eksctl.io/cluster-name"] = name, e.name
	return group
}

func admits(group, peer string, ports inet.Ports) aws.RulePiece {
	return aws.RulePiece{Of: group, GroupRule: aws.GroupRule{Ports: ports, Group: peer}}
}

func (e *eksctl) addAccess(cluster *aws.EKSCluster) {
	for _, in := range e.root.get("accessConfig", "accessEntries").items() {
		principal := aws.Resource{ID: in.get("principalARN").required(), From: in.from}
		entry := &aws.AccessEntry{
			Resource: principal, Cluster: e.name, Type: cmp.Or(in.textAt("type"), "STANDARD"),
			Username: in.textAt("kubernetesUsername"), Groups: in.get("kubernetesGroups").texts(),
		}
		if entry.Type != "STANDARD" {
			entry = aws.NodeEntry(principal, e.name, entry.Type)
		}
		policies := &aws.EntryPolicies{Resource: principal, Cluster: e.name}
		for _, policy := range in.get("accessPolicies").items() {
			if policy.textAt("accessScope", "type") == "cluster" {
				policies.ClusterWide = append(policies.ClusterWide, aws.NameInARN(policy.textAt("policyARN")))
			}
		}
		e.add(in, whole(aws.AccessEntries, entry), whole(aws.Principals, &aws.Principal{Resource: principal}),
			whole(aws.AccessPolicies, policies))
	}
	mappings, auth := e.root.get("iamIdentityMappings"), &kube.AWSAuth{}
	for _, in := range mappings.items() {
		switch line := (kube.Mapping{ARN: in.textAt("arn"), Username: in.textAt("username"), Groups: in.get("groups").texts()}); {
		case strings.Contains(line.ARN, ":role/"):
			auth.Roles = append(auth.Roles, line)
		case line.ARN != "":
			auth.Users = append(auth.Users, line)
		case in.get("account").isSet():
			auth.Accounts = append(auth.Accounts, in.textAt("account"))
		}
	}
	// A creator who is an admin may have added others since. Without one, the file's are all that the cluster starts with.
	if isAll := !cluster.Birth.CreatorIsAdmin; isAll || len(slices.Concat(auth.Roles, auth.Users)) > 0 {
		e.add(mappings, whole(kube.ConfigMaps, &kube.ConfigMap{
			Meta: kube.Meta{Namespace: "kube-system", Name: "aws-auth", From: mappings.from}, Auth: auth,
		}))
		if isAll {
			e.add(e.root, snapshot.CompleteList{Kind: aws.Principals, From: e.From}, snapshot.CompleteList{
				Kind: aws.AccessEntries, From: e.From,
			})
		}
	}
	for _, in := range e.root.get("iam", "podIdentityAssociations").items() {
		key := in.textAt("namespace") + "/" + in.textAt("serviceAccountName")
		e.add(in, whole(aws.Associations, &aws.Association{
			Resource: aws.Resource{ID: key, From: in.from}, Cluster: e.name, AssociationID: aws.StandIn("a", key),
			Role: in.textAt("roleARN"), Untagged: in.get("disableSessionTags").flag(false),
			Target: snapshot.Keep(in.textAt("targetRoleARN")), Policy: snapshot.Keep(aws.ParsePolicy(in.textAt("policy"))),
		}))
	}
}
