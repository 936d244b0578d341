package aws

import (
	"net/netip"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Interfaces is the kind of Interface.
var Interfaces = define(Type{
	ID: "interfaces", Name: "network interfaces", Subject: "interface", Scope: snapshot.InVPC,
	Commands: once("ec2 describe-network-interfaces").hidingManaged(),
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
}

func interfaceFromAPI(in *ec2types.NetworkInterface, from fact.Origin) *Interface {
	eni := &Interface{
		Resource:    ec2Resource(in.NetworkInterfaceId, in.VpcId, nil, from),
		Subnet:      text(in.SubnetId),
		Description: requesterOf(in),
		Zone:        snapshot.Keep(text(in.AvailabilityZone)),
		Groups:      groupIDs(in.Groups),
		Addresses:   appendRange(nil, in.PrivateIpAddress),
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

// requesterOf returns the description of an interface that EKS or a load balancer made. Others hold free text.
func requesterOf(in *ec2types.NetworkInterface) string {
	if description := text(in.Description); strings.HasPrefix(description, "ELB ") ||
		strings.HasPrefix(description, "Amazon EKS ") {
		return description
	}
	return ""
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
