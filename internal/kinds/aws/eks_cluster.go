package aws

import (
	"cmp"
	"net/netip"
	"strings"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// EKSClusters is the kind of EKSCluster.
var EKSClusters = define(Type{
	ID: "eks-clusters", Name: "the EKS cluster", Subject: "cluster",
	Commands:    once("eks describe-cluster").inCluster("--name"),
	Terraform:   conversions{"aws_eks_cluster": clusterFromPlan, "aws_eks_addon": addOnFromPlan},
	Pieces:      snapshot.PieceNames{"cluster-piece": ClusterPiece{}},
	MoreActions: []string{"eks:ListClusters"},
}, object("cluster", ClusterFromAPI).common())

// An EKSCluster is a cluster as EKS describes it. Its ID is its name.
type EKSCluster struct {
	Resource
	ARN               string            `json:"ARN"`
	Version           string            `json:"Version"`
	Endpoint          string            `json:"Endpoint"`
	SecurityGroup     string            `json:"SecurityGroup"` // the one that EKS made
	Subnets           []string          `json:"Subnets"`
	AutoModeBalancing bool              `json:"AutoModeBalancing"`
	CA                machine.Authority `json:"CA"`
	// ServiceRange is not valid, and AuthMode "", if the CLI that saved the reply is too old to know them.
	ServiceRange netip.Prefix `json:"ServiceRange"`
	AuthMode     AuthMode     `json:"AuthMode"`
	// Groups holds the further security groups of the control plane.
	Groups []string `json:"Groups"`
	// PublicAccess and PrivateAccess are nil if the reply left them out.
	PublicAccess  *bool    `json:"PublicAccess"`
	PrivateAccess *bool    `json:"PrivateAccess"`
	PublicRanges  []string `json:"PublicRanges"`
	// Issuer is that of its ServiceAccounts' tokens, without https://.
	Issuer          string `json:"Issuer"`
	AutoModeCompute bool   `json:"AutoModeCompute"`
	AutoModeStorage bool   `json:"AutoModeStorage"`
	// Birth is nil unless the cluster is only planned.
	Birth  *Birth                 `json:"Birth"`
	Status snapshot.Added[Status] `json:"Status"`
	// SecretsKey is the KMS key that encrypts its secrets, or "" if that is one of AWS's own.
	SecretsKey snapshot.Added[string] `json:"SecretsKey"`
	// Support is STANDARD or EXTENDED, or "" if the reply left it out.
	Support snapshot.Added[string] `json:"Support"`
}

// IsNew reports whether the cluster is only planned.
func (c *EKSCluster) IsNew() bool { return c.Birth != nil }

// Birth is how a planned cluster will start.
type Birth struct {
	// Subject is its Terraform address, or the file that describes it.
	Subject        subject.Ref `json:"Subject"`
	CreatorIsAdmin bool        `json:"CreatorIsAdmin"`
	DefaultAddOns  bool        `json:"DefaultAddOns"`
}

// An AuthMode says where EKS looks up an IAM principal.
type AuthMode string

// The values of AuthMode, as EKS spells them.
const (
	ConfigMapMode AuthMode = "CONFIG_MAP"
	MixedMode     AuthMode = "API_AND_CONFIG_MAP"
	APIMode       AuthMode = "API"
)

// EKS returns the cluster as EKS describes it, if that was read.
func EKS(s *snapshot.Snapshot) (*EKSCluster, bool) { return xslices.First(EKSClusters.Seen(s)) }

// ClusterFromAPI converts what the API gives.
func ClusterFromAPI(in *ekstypes.Cluster, from fact.Origin) *EKSCluster {
	if in.Arn == nil && in.ResourcesVpcConfig == nil && in.RoleArn == nil {
		return nil // many tools have a "cluster" with a name
	}
	cluster := &EKSCluster{
		Resource: Resource{ID: text(in.Name), Tags: kube.OnlyIgnoreKey(in.Tags), Created: value(in.CreatedAt), From: from},
		ARN:      text(in.Arn), Version: text(in.Version), Endpoint: text(in.Endpoint),
	}
	if vpc := in.ResourcesVpcConfig; vpc != nil {
		cluster.VPC = text(vpc.VpcId)
		cluster.SecurityGroup = text(vpc.ClusterSecurityGroupId)
		cluster.Subnets = vpc.SubnetIds
		cluster.Groups, cluster.PublicRanges = vpc.SecurityGroupIds, vpc.PublicAccessCidrs
		if vpc.EndpointPublicAccess || vpc.EndpointPrivateAccess { // EKS refuses to turn both off, so then they were left out
			cluster.PublicAccess, cluster.PrivateAccess = &vpc.EndpointPublicAccess, &vpc.EndpointPrivateAccess
		}
	}
	if in.Health != nil || in.Status == ekstypes.ClusterStatusFailed { // an old CLI leaves the health out
		cluster.Status = statusOf(in.Status, value(in.Health).Issues, func(i ekstypes.ClusterIssue) Issue {
			return newIssue(i.Code, i.Message, i.ResourceIds)
		})
	}
	encryption, _ := xslices.First(in.EncryptionConfig) // EKS takes no more than one
	cluster.SecretsKey = snapshot.Keep(text(value(encryption.Provider).KeyArn))
	cluster.Support = snapshot.Keep(string(value(in.UpgradePolicy).SupportType))
	network := value(in.KubernetesNetworkConfig)
	cluster.ServiceRange, _ = netip.ParsePrefix(cmp.Or(text(network.ServiceIpv6Cidr), text(network.ServiceIpv4Cidr)))
	if in.CertificateAuthority != nil {
		cluster.CA = config.EncodedAuthority(text(in.CertificateAuthority.Data), from)
	}
	cluster.Issuer = strings.TrimPrefix(text(value(value(in.Identity).Oidc).Issuer), "https://")
	cluster.AuthMode = AuthMode(value(in.AccessConfig).AuthenticationMode)
	cluster.AutoModeBalancing = value(value(network.ElasticLoadBalancing).Enabled)
	cluster.AutoModeCompute = value(value(in.ComputeConfig).Enabled)
	cluster.AutoModeStorage = value(value(value(in.StorageConfig).BlockStorage).Enabled)
	return cluster
}

func clusterFromPlan(v terraform.Values) pieces {
	vpc := v.Block("vpc_config")
	network := v.Block("kubernetes_network_config")
	access := v.Block("access_config")
	cluster := &EKSCluster{
		Resource:      Resource{ID: v.Named("name"), VPC: vpc.Known("vpc_id"), From: v.From()},
		ARN:           v.Known("arn"),
		Version:       v.Known("version"),
		Endpoint:      v.Known("endpoint"),
		SecurityGroup: terraform.OwnGroup(v),
		Subnets:       vpc.IDs("subnet_ids", terraform.Subnet),
		Groups:        vpc.IDs("security_group_ids", terraform.SecurityGroup),
		PublicAccess:  vpc.Flag("endpoint_public_access", true),
		PrivateAccess: vpc.Flag("endpoint_private_access", false),
		PublicRanges:  vpc.Texts("public_access_cidrs"),
		AuthMode:      AuthMode(access.Known("authentication_mode")),
		Issuer:        strings.TrimPrefix(v.Block("identity").Block("oidc").Known("issuer"), "https://"),
		SecretsKey:    snapshot.Keep(v.Block("encryption_config").Block("provider").ID("key_arn", terraform.Key)),
		Support:       snapshot.Keep(v.Block("upgrade_policy").Known("support_type")),

		AutoModeCompute: v.Block("compute_config").
			Is("enabled"),
		AutoModeBalancing: network.Block("elastic_load_balancing").Is("enabled"),
		AutoModeStorage:   v.Block("storage_config").Block("block_storage").Is("enabled"),
	}
	if ranges := network.Prefixes("service_ipv6_cidr", "service_ipv4_cidr"); len(ranges) > 0 {
		cluster.ServiceRange = ranges[0]
	}
	if data := v.Block("certificate_authority").Known("data"); data != "" {
		cluster.CA = config.EncodedAuthority(data, v.After().From())
	}
	if cluster.PublicAccess == nil {
		cluster.PrivateAccess = nil
	}
	if !v.IsNew() {
		return pieces{v.Whole(cluster), ClusterPiece{Name: cluster.ID}}
	}
	isOn := func(flag *bool) bool { return flag == nil || *flag }
	// Without the block EKS makes the creator an admin. With it, the provider sends false for a flag that is left out.
	hasAccessBlock := len(v.Blocks("access_config")) > 0
	cluster.Birth = &Birth{
		Subject: subject.Terraform.Of(v.Address), DefaultAddOns: isOn(v.Flag("bootstrap_self_managed_addons", true)),
		CreatorIsAdmin: isOn(access.Flag("bootstrap_cluster_creator_admin_permissions", !hasAccessBlock)),
	}
	if access.Text("authentication_mode") == "" {
		cluster.AuthMode = ConfigMapMode
	}
	if len(cluster.PublicRanges) == 0 {
		cluster.PublicRanges = []string{"0.0.0.0/0"}
	}
	tags, _ := v.Tags() // those that are not known yet match no selector that is
	return append(NewCluster(v.Kind, cluster, network.Text("ip_family") == "ipv6"), OwnGroupTags(cluster, tags)...)
}

// NewCluster returns a cluster that has a Birth, with its security group and its default add-ons.
func NewCluster(kind snapshot.Kind, cluster *EKSCluster, isIPv6 bool) snapshot.Pieces {
	all := snapshot.Pieces{snapshot.Whole{Kind: kind, Record: cluster}, ClusterPiece{Name: cluster.ID, New: true}}
	if cluster.Birth.DefaultAddOns {
		all = append(all, AddOnSpec{Name: "vpc-cni", From: cluster.From}.Installed()...)
	}
	if isIPv6 {
		all = append(all, kube.PluginSettings{Env: map[string]string{"ENABLE_IPv6": "true"}})
	}
	return all
}

// OwnGroupTags returns the pieces by which EKS's own security group gets the tags that its cluster is made with.
// Tags that the cluster gets later are not passed on.
func OwnGroupTags(cluster *EKSCluster, tags Tags) (pieces snapshot.Pieces) {
	for key, value := range xslices.InKeyOrder(tags) {
		if key != "Name" {
			pieces = append(pieces, TagPiece{Of: cluster.SecurityGroup, Key: key, Value: value})
		}
	}
	return pieces
}

// A ClusterPiece is an EKS cluster's life: what EKS makes with it, and what goes with it.
type ClusterPiece struct {
	Name string `json:"Name"`
	// New is set if it is yet to be made. It then holds only what the code puts there.
	New bool `json:"New"`
}

// Stage implements snapshot.Piece.
func (ClusterPiece) Stage() snapshot.Stage { return snapshot.PutCreated }

// Take implements snapshot.Piece.
func (p ClusterPiece) Take(d *snapshot.Draft) {
	for _, kind := range snapshot.Kinds() {
		if isInCluster(kind) {
			d.Clear(kind)
		}
	}
	// Node groups stay: a plan shows them unchanged, and the next one makes them again. Their machines do not.
	for instance := range Instances.Unsorted(d.Snapshot) {
		if instance.Tags["eks:cluster-name"] == p.Name {
			d.Forget(Instances, instance.ID)
		}
	}
	d.Gone = true
}

// Put implements snapshot.Piece.
func (p ClusterPiece) Put(d *snapshot.Draft) {
	eks, ok := EKSClusters.Edit(d, p.Name)
	if !ok || !p.New {
		return
	}
	d.Gone = false
	for _, id := range eks.Subnets {
		if subnet, ok := Subnets.Find(d.Snapshot, id); ok && eks.VPC == "" {
			eks.VPC = subnet.VPC
		}
	}
	for _, id := range eks.Groups {
		if group, ok := SecurityGroups.Find(d.Snapshot, id); ok && eks.VPC == "" {
			eks.VPC = group.VPC
		}
	}
	if eks.VPC == terraform.AfterApply {
		eks.VPC = ""
	}
	tags := Tags{ClusterKey(eks.ID): "owned", "aws:eks:cluster-name": eks.ID}
	d.Put(SecurityGroups,
		SelfContained(Resource{ID: eks.SecurityGroup, VPC: eks.VPC, Tags: tags, From: eks.From}, "the one that EKS makes"))
	// A file that only fills may describe a cluster that runs already, and of which nothing was read.
	if d.Layer.Mode != snapshot.Changes || d.Layer.Partial {
		return
	}
	for _, group := range d.Records(NodeGroups) {
		AccessOf(group.(*NodeGroup)).Put(d)
	}
	for _, kind := range snapshot.Kinds() {
		isListed := isInCluster(kind) && kind.Spec().Source != snapshot.FromFiles && kind != kube.ServerVersions
		if isListed || kind == NodeGroups {
			d.Cover(snapshot.List{Kind: kind}, fact.Origin{Source: eks.From.Source, Planned: true})
		}
	}
}

func isInCluster(kind snapshot.Kind) bool {
	return kind.Spec().Scope == snapshot.InCluster || kind.Spec().Scope == snapshot.InNamespace
}

// ClusterName returns the ID.
func (c *EKSCluster) ClusterName() string { return c.ID }
