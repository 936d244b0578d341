package snapshot

import (
	"net/netip"
	"strconv"
	"strings"
)

// A Protocol is an IP protocol's number.
type Protocol int

// The protocols that have names in findings. AnyProtocol is how AWS writes all.
const (
	AnyProtocol Protocol = -1
	IPInIP      Protocol = 4
	TCP         Protocol = 6
	UDP         Protocol = 17
	SCTP        Protocol = 132
)

func (p Protocol) String() string {
	if name := map[Protocol]string{AnyProtocol: "all traffic", TCP: "TCP", UDP: "UDP", SCTP: "SCTP"}[p]; name != "" {
		return name
	}
	return "IP protocol " + strconv.Itoa(int(p))
}

// HasPorts reports whether AWS's rules can tell the protocol's ports apart.
func (p Protocol) HasPorts() bool { return p == TCP || p == UDP }

// Ports is a protocol with a range of ports, both ends included.
type Ports struct {
	Protocol Protocol
	From, To int32
}

const lastPort = 65535

// AllPorts is every protocol and port.
var AllPorts = Ports{AnyProtocol, 0, lastPort}

// PortsOf takes a protocol by name or number. A negative port stands for all.
func PortsOf(protocol string, from, to int32) Ports {
	number, err := strconv.Atoi(protocol)
	if err != nil {
		number = map[string]int{"tcp": 6, "udp": 17, "icmp": 1, "icmpv6": 58, "all": -1}[strings.ToLower(protocol)]
	}
	if !Protocol(number).HasPorts() || from < 0 {
		from, to = 0, lastPort
	}
	return Ports{Protocol(number), from, to}
}

// Port returns one port of a protocol.
func Port(protocol Protocol, port int32) Ports { return Ports{protocol, port, port} }

func (p Ports) String() string {
	text := p.Protocol.String()
	if p.Protocol.HasPorts() {
		if text += " " + strconv.Itoa(int(p.From)); p.To != p.From {
			text += "-" + strconv.Itoa(int(p.To))
		}
	}
	return text
}

// A GroupRule admits or lets out traffic with one peer: a range, a security group or a prefix list.
type GroupRule struct {
	Ports
	Range             netip.Prefix
	Group, PrefixList string
}

// A NetworkACL filters the traffic that crosses its subnets' borders. Its entries are in the order of their numbers.
type NetworkACL struct {
	Resource
	Subnets []string
	In, Out []ACLEntry
	// Default is set for the one that new subnets get.
	Default bool
}

// An ACLEntry is one rule of a network ACL.
type ACLEntry struct {
	Ports
	Number int32
	Range  netip.Prefix
	Allows bool
}

// A PrefixList is the entries of a managed prefix list. Its ID is "unnamed" if its file does not tell.
type PrefixList struct {
	Resource
	Ranges []netip.Prefix
	// Partial is set if a further page was not read.
	Partial bool
}

// UnnamedList is the ID of entries whose list is not known.
const UnnamedList = "unnamed"

// A NATGateway is a VPC's NAT gateway. A regional one has no subnet.
type NATGateway struct {
	Resource
	Subnet          string
	Gone, Private   bool
	PublicAddresses []netip.Addr
}

// A VPCEndpoint leads to a service of AWS without the internet.
type VPCEndpoint struct {
	Resource
	// Service is the name after the region, such as ecr.api.
	Service                      string
	Gateway, PrivateDNS, Working bool
	RouteTables, Subnets, Groups []string
}

// An InstanceType is what EC2 says of one. Its ID is its name.
type InstanceType struct {
	Resource
	// Interfaces is the most on the default network card, and Addresses the most IPv4 ones on each.
	Interfaces, Addresses int64
	CPUs, MemoryMiB, GPUs int64
	// Xen is set if it is not built on Nitro, and so takes no prefixes.
	Xen          bool
	Architecture string
}

// Metadata is how instance metadata may be reached. The zero value is one that was not read.
type Metadata struct {
	HopLimit int32
	// Tokens is required, optional or "".
	Tokens   string
	Disabled bool
}

// An ENIConfig tells the VPC CNI where a node's pods go under custom networking.
type ENIConfig struct {
	Meta
	Subnet string
	Groups []string
}

// An IPPool is one of Calico's ranges for pods.
type IPPool struct {
	Meta
	Range netip.Prefix
	// IPIP and VXLAN are Always, CrossSubnet, Never or "".
	IPIP, VXLAN string
	Disabled    bool
}

// An APIService is an aggregated API.
type APIService struct {
	Meta
	// Service is a key, or "" for one that the API server serves itself.
	Service string
	Port    int32
}
