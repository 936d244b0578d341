package snapshot

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Resource is what every AWS record has.
type Resource struct {
	ID      string // an id, an ARN or a name: whatever other records refer to it by
	VPC     string
	Tags    Tags
	Created time.Time
	From    fact.Origin
}

// Key returns the ID.
func (r *Resource) Key() string { return r.ID }

// VPCID returns the VPC, for code that handles records of any AWS kind.
func (r *Resource) VPCID() string { return r.VPC }

func (r *Resource) tags() Tags          { return r.Tags }
func (r *Resource) scope() string       { return r.VPC }
func (r *Resource) origin() fact.Origin { return r.From }
func (r *Resource) move(to fact.Origin) { r.From = to }
func (r *Resource) happened() time.Time { return r.Created }

// A VPC is a virtual private cloud.
type VPC struct {
	Resource
	Ranges []netip.Prefix
	// DHCPOptions is the id of its option set, "default" for none, or "" if the reply left it out.
	DHCPOptions string
	// Partial is set if only an installer's file tells its ranges, so that it may have more.
	Partial bool
}

// A DHCPOptionSet is what a VPC's DHCP server tells instances.
type DHCPOptionSet struct {
	Resource
	// Domain is "" if it has none. Several are one string, with spaces.
	Domain string
}

// The attributes of a VPC, as the API names them.
const (
	DNSSupport   = "enableDnsSupport"
	DNSHostnames = "enableDnsHostnames"
)

// A VPCAttribute is one of a VPC's switches, each of which takes a call of its own.
type VPCAttribute struct {
	VPC, Name string
	On        bool
	From      fact.Origin
}

// Key returns VPC/NAME.
func (a *VPCAttribute) Key() string { return a.VPC + "/" + a.Name }

func (a *VPCAttribute) origin() fact.Origin { return a.From }

// A Subnet is a VPC's subnet.
type Subnet struct {
	Resource
	Zone    string
	Ranges  []netip.Prefix
	Free    *int32 // free IPv4 addresses; nil if the reply left them out
	Outpost bool
	// Public is set if instances get a public address by default. Owner is the account.
	Public bool
	Owner  string
}

// Label returns the id, with the Name tag if there is one.
func (s *Subnet) Label() string { return labelled(s.ID, s.Tags["Name"]) }

// A RouteTable is a VPC's route table.
type RouteTable struct {
	Resource
	Main    bool
	Subnets []string
	Routes  []Route
}

// A Route is one row of a route table.
type Route struct {
	Destination netip.Prefix // not valid for a prefix list
	Target      string       // "local", or an id whose prefix tells what it is
	Blackhole   bool
	PrefixList  string
}

// A Zone is an Availability Zone, a Local Zone or a Wavelength Zone. Its ID is its name.
type Zone struct {
	Resource
	Type string
}

// A SecurityGroup is an EC2 security group.
type SecurityGroup struct {
	Resource
	Name string
	// HasRules is false if it may have more: they were left out or redacted, or only infrastructure code shows them.
	HasRules bool
	In, Out  []GroupRule
}

// Label returns the id with the name.
func (g *SecurityGroup) Label() string { return labelled(g.ID, g.Name) }

// An Instance is an EC2 instance.
type Instance struct {
	Resource
	Zone, Subnet string
	Gone         bool // shutting down or terminated
	Stopped      bool
	// Managed is set if a service, such as EKS Auto Mode, runs it.
	Managed        bool
	Windows        bool
	Image, Profile string // the AMI's id, and the instance profile's ARN
	Address        netip.Addr
	PublicAddress  netip.Addr
	PrivateDNSName string
	Type           string
	IMDS           Metadata
	Groups         []string
	Interfaces     []*Interface
}

// Template returns the launch template version that EC2 tagged the instance with. Its ID is "" if there is none.
func (i *Instance) Template() TemplateRef {
	return TemplateRef{ID: i.Tags["aws:ec2launchtemplate:id"], Version: i.Tags["aws:ec2launchtemplate:version"]}
}

// Pool returns the Karpenter NodePool that launched the instance, or "".
func (i *Instance) Pool() string {
	return cmp.Or(i.Tags["karpenter.sh/nodepool"], i.Tags["karpenter.sh/provisioner-name"])
}

// Group returns the managed node group, NodePool or Auto Scaling group that launched the instance, or "".
func (i *Instance) Group() string {
	return cmp.Or(i.Tags["eks:nodegroup-name"], i.Pool(), i.Tags["aws:autoscaling:groupName"])
}

// Batch is the same for instances that were launched alike. Karpenter's templates last only minutes, so they do not count.
func (i *Instance) Batch() string {
	ref := i.Template()
	if i.Pool() != "" {
		ref = TemplateRef{}
	}
	return strings.Join([]string{i.Group(), i.Image, i.Profile, ref.ID, ref.Version}, " ")
}

// An Image is an AMI.
type Image struct {
	Resource
	Name             string
	Private, Windows bool
}

// An Interface is an elastic network interface.
type Interface struct {
	Resource
	Subnet, Description string
	Instance, Zone      string
	Primary             bool
	Groups              []string
	// Addresses holds single addresses and delegated prefixes alike.
	Addresses []netip.Prefix
}

// A LaunchTemplate is one version of a launch template.
type LaunchTemplate struct {
	Resource
	Name    string
	Version int64
	Default bool
	// Groups holds the security groups of each network interface, the primary one first.
	Groups [][]string
	// Image is "" unless it pins an AMI. Profile is an instance profile's name or ARN.
	Image, Profile string
	UserData       *UserData
	Type           string
	IMDS           Metadata
	// PublicAddress is nil if it is left to the subnet.
	PublicAddress *bool
	// IsConfiguration marks a launch configuration, which has no versions. Its ID is its name.
	IsConfiguration bool
}

// Key returns ID:VERSION, or the name of a launch configuration.
func (t *LaunchTemplate) Key() string {
	if t.IsConfiguration {
		return t.ID
	}
	return t.ID + ":" + strconv.FormatInt(t.Version, 10)
}

// A TemplateRef names a launch template's version.
type TemplateRef struct {
	ID, Name string
	Version  string // a number, $Latest, $Default, or "" for the default
	// Configuration, unless it is "", names a launch configuration in its place.
	Configuration string
}

// A ScalingGroup is an Auto Scaling group. Its ID is its name.
type ScalingGroup struct {
	Resource
	Templates []TemplateRef
	// Zones is in the order of the API, which the autoscaler relies on. Types holds the overrides of a mixed policy.
	Zones, Subnets, Types []string
	Size                  Size
	Instances             []string
	// Frozen is set if launches are suspended.
	Frozen bool
	// IsMixed is set if it has a mixed instances policy, which then holds its templates.
	IsMixed bool
}

// Size is the bounds of a group, and what it is to have now.
type Size struct{ Min, Max, Desired int32 }

// An EKSCluster is a cluster as EKS describes it. Its ID is its name.
type EKSCluster struct {
	Resource
	ARN, Version, Endpoint string
	SecurityGroup          string // the one that EKS made
	Subnets                []string
	AutoModeBalancing      bool
	CA                     Authority
	// ServiceRange is not valid, and AuthMode "", if the CLI that saved the reply is too old to know them.
	ServiceRange netip.Prefix
	AuthMode     AuthMode
	// Groups holds the further security groups of the control plane.
	Groups []string
	// PublicAccess and PrivateAccess are nil if the reply left them out.
	PublicAccess, PrivateAccess *bool
	PublicRanges                []string
	// Issuer is that of its ServiceAccounts' tokens, without https://.
	Issuer                           string
	AutoModeCompute, AutoModeStorage bool
	// Birth is nil unless the cluster is only planned.
	Birth *Birth
}

// Birth is how a planned cluster will start.
type Birth struct {
	// Subject is its Terraform address, or the file that describes it.
	Subject                       string
	CreatorIsAdmin, DefaultAddOns bool
}

// IsNew reports whether the cluster is only planned.
func (c *EKSCluster) IsNew() bool { return c.Birth != nil }

// A NodeGroup is an EKS managed node group. Its ID is its name.
type NodeGroup struct {
	Resource
	Cluster  string
	Template *TemplateRef
	// AMIType is CUSTOM if the launch template pins an AMI.
	AMIType, Version              string
	Role                          string // its ARN
	Subnets, Types, ScalingGroups []string
	Size                          Size
	Labels                        map[string]string
	Taints                        []Taint
	CapacityType                  string
}

func labelled(id, name string) string {
	if name == "" {
		return id
	}
	return id + " (" + name + ")"
}
