package aws

import (
	"net/netip"
	"regexp"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Interfaces is the kind of Interface.
var Interfaces = define(Type{
	ID: "interfaces", Name: "network interfaces", Subject: "interface", Scope: snapshot.InVPC,
	Commands: once("ec2 describe-network-interfaces").hidingManaged(),
	Terraform: conversions{
		"aws_db_proxy":                      serviceFromPlan(ProxyInterface, "name", "vpc_security_group_ids"),
		"aws_elasticache_cluster":           serviceFromPlan(CacheInterface, "cluster_id", "security_group_ids"),
		"aws_elasticache_replication_group": serviceFromPlan(CacheInterface, "replication_group_id", "security_group_ids"),
		"aws_opensearch_domain":             serviceFromPlan(SearchInterface, "domain_name", "vpc_options.security_group_ids"),
		"aws_elasticsearch_domain":          serviceFromPlan(SearchInterface, "domain_name", "vpc_options.security_group_ids"),
		"aws_msk_cluster": serviceFromPlan(
			KafkaInterface,
			"cluster_name",
			"broker_node_group_info.security_groups",
		),
	},
	Pieces:  snapshot.PieceNames{"service-groups": ServiceGroups{}},
	Derived: []snapshot.Derivation{snapshot.DerivedFrom(Databases, followDatabases)},
}, all("NetworkInterfaces", interfaceFromAPI))

// An Interface is an elastic network interface.
type Interface struct {
	Resource
	Subnet      string `json:"Subnet"`
	Description string `json:"Description"`
	Instance    string `json:"Instance"`
	// Zone tells a saved reply of another region.
	Zone    snapshot.Added[string] `json:"Zone"`
	Primary bool                   `json:"Primary"`
	Groups  []string               `json:"Groups"`
	// Addresses holds single addresses and delegated prefixes alike.
	Addresses []netip.Prefix `json:"Addresses"`
	// PublicAddress is not valid if it has none.
	PublicAddress snapshot.Added[netip.Addr] `json:"PublicAddress"`
	// HasServiceDescription is true if it is known. Older snapshots kept only the descriptions of EKS and load balancers.
	HasServiceDescription snapshot.Added[bool] `json:"HasServiceDescription"`
	// Use is not kept of those in an instance's reply.
	Use snapshot.Added[InterfaceUse] `json:"Use"`
}

// An InterfaceUse is what decides whether an interface goes away by itself, besides its instance and its Description.
type InterfaceUse struct {
	IsDetached bool `json:"IsDetached"`
	// Maker is how its description begins, if that is one of the makers below, and otherwise "".
	Maker string `json:"Maker"`
	// Mentions is the first id in the description of one that belongs to no instance, or "".
	Mentions string `json:"Mentions"`
}

// How further descriptions begin. The id of a NAT gateway or an instance follows the first two.
const (
	NATInterface    = "Interface for NAT Gateway "
	CNIInterface    = "aws-K8S-"
	BranchInterface = "aws-k8s-branch-eni"
	LambdaInterface = "AWS Lambda VPC ENI"
	DMSInterface    = "DMSNetworkInterface"
)

var makerDescription = regexp.MustCompile(`^(?:` + strings.Join([]string{
	NATInterface + `nat-[0-9a-f]+`, CNIInterface + `i-[0-9a-f]+`, BranchInterface, LambdaInterface, DMSInterface,
}, "|") + `)`)

func useOf(in *ec2types.NetworkInterface) InterfaceUse {
	description := text(in.Description)
	use := InterfaceUse{
		IsDetached: in.Status == ec2types.NetworkInterfaceStatusAvailable,
		Maker:      makerDescription.FindString(description),
	}
	if value(in.Attachment).InstanceId == nil && use.Maker == "" {
		use.Mentions = terraform.ResourceID.FindString(description)
	}
	return use
}

func interfaceFromAPI(in *ec2types.NetworkInterface, from fact.Origin) *Interface {
	eni := &Interface{
		Resource:    ec2Resource(in.NetworkInterfaceId, in.VpcId, nil, from),
		Subnet:      text(in.SubnetId),
		Description: requesterOf(in),
		Zone:        snapshot.Keep(text(in.AvailabilityZone)),
		Groups:      groupIDs(in.Groups),
		Addresses:   appendRange(nil, in.PrivateIpAddress),

		PublicAddress: optionalAddress(value(in.Association).PublicIp), HasServiceDescription: snapshot.Keep(true),
		Use: snapshot.Keep(useOf(in)),
	}
	if a := in.Attachment; a != nil && a.InstanceId != nil {
		eni.Instance = *a.InstanceId
		eni.Primary = value(a.DeviceIndex) == 0 && value(a.NetworkCardIndex) == 0
	}
	for _, address := range in.PrivateIpAddresses {
		eni.Addresses = appendRange(eni.Addresses, address.PrivateIpAddress)
	}
	for _, address := range in.Ipv6Addresses {
		eni.Addresses = appendRange(eni.Addresses, address.Ipv6Address)
	}
	for _, prefix := range in.Ipv4Prefixes {
		eni.Addresses = appendRange(eni.Addresses, prefix.Ipv4Prefix)
	}
	for _, prefix := range in.Ipv6Prefixes {
		eni.Addresses = appendRange(eni.Addresses, prefix.Ipv6Prefix)
	}
	return eni
}

// How the descriptions begin that AWS gives the interfaces of its services. A name or an id follows, except for RDS.
const (
	RDSInterface        = "RDSNetworkInterface"
	ProxyInterface      = "Network interface for DBProxy "
	CacheInterface      = "ElastiCache "
	SearchInterface     = "ES "
	KafkaInterface      = "Amazon MSK network interface for cluster " // after a warning
	MountInterface      = "EFS mount target for "
	EndpointInterface   = "VPC Endpoint Interface "
	AttachmentInterface = "Network Interface for Transit Gateway Attachment "
)

var serviceDescription = regexp.MustCompile(`^(` + strings.Join([]string{
	RDSInterface,
	ProxyInterface + `[A-Za-z][A-Za-z0-9-]{0,62}`,
	CacheInterface + `[A-Za-z][A-Za-z0-9-]{0,62}`,
	SearchInterface + `[a-z][a-z0-9-]{2,27}`,
	MountInterface + `fs-[0-9a-f]+ \(fsmt-[0-9a-f]+\)`,
	EndpointInterface + `vpce-[0-9a-f]+`,
	AttachmentInterface + `tgw-attach-[0-9a-f]+`,
}, "|") + `)$|(DO NOT DELETE - )?` + KafkaInterface + `arn:[a-z-]+:kafka:[a-z0-9-]+:\d+:cluster/[\w-]+/[\w-]+\.?$`)

// requesterOf returns the description of an interface that one of AWS's services made. Others hold free text.
func requesterOf(in *ec2types.NetworkInterface) string {
	description := text(in.Description)
	switch {
	case strings.HasPrefix(description, "ELB "), strings.HasPrefix(description, "Amazon EKS "):
		return description
	case value(in.Attachment).InstanceId != nil: // a service's instances are not shown
		return ""
	}
	return serviceDescription.FindString(strings.Replace(description, "ElastiCache+", CacheInterface, 1))
}

// optionalAddress keeps an address that is not valid where there is none.
func optionalAddress(address *string) snapshot.Added[netip.Addr] {
	parsed, _ := netip.ParseAddr(text(address))
	return snapshot.Keep(parsed)
}

// An instance's reply describes its interfaces too, so either list will do.
var allInterfaces = snapshot.Derive(func(s *snapshot.Snapshot) []*Interface {
	var all []*Interface
	for _, instance := range Instances.Seen(s) {
		if !instance.Gone {
			all = append(all, instance.Interfaces...)
		}
	}
	return append(all, Interfaces.Seen(s)...)
})

// EachInterface returns every interface once, as the list of them has it, or else as its instance does.
func EachInterface(s *snapshot.Snapshot) []*Interface {
	return xslices.Filter(allInterfaces(s), func(eni *Interface) bool {
		listed, isListed := Interfaces.Find(s, eni.ID)
		return !isListed || listed == eni
	})
}

var interfacesByAddress = snapshot.Derive(func(s *snapshot.Snapshot) *prefixIndex[*Interface] {
	return indexByPrefix(allInterfaces(s), func(eni *Interface) []netip.Prefix { return eni.Addresses })
})

// InterfaceAt returns the network interface of a VPC that holds the address, if it was read.
func InterfaceAt(s *snapshot.Snapshot, vpc string, address netip.Addr) (*Interface, bool) {
	return interfacesByAddress(s).find(vpc, address)
}

var interfacesByID = snapshot.Index(allInterfaces, func(eni *Interface) string { return eni.ID })

// InterfaceByID returns a network interface, if either list described it.
func InterfaceByID(s *snapshot.Snapshot, id string) (*Interface, bool) {
	return xslices.First(interfacesByID(s, id))
}

var interfacesByInstance = snapshot.Index(allInterfaces, func(eni *Interface) string { return eni.Instance })

// PrimaryInterface returns an instance's first network interface, if it was read. The list of interfaces has the last word.
func PrimaryInterface(s *snapshot.Snapshot, instance string) (primary *Interface, ok bool) {
	for _, eni := range interfacesByInstance(s, instance) {
		if eni.Primary {
			primary = eni
		}
	}
	return primary, primary != nil
}
