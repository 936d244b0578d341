package reach

import (
	"net/netip"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Class is interfaces that share a subnet and security groups, or addresses outside any subnet that was read.
type Class struct {
	// Name is how findings speak of it, such as "nodes".
	Name string
	// Subnet is nil for what lies outside.
	Subnet *aws.Subnet
	Groups []string
	// Unfiltered is set for what has no security groups, as some network load balancers. Otherwise no groups means unread ones.
	Unfiltered bool
	// Addresses is sorted. If it has none of a family, any address of the subnet may be meant, or outside any public one.
	Addresses []netip.Addr
	// SourcePorts is where replies to it go.
	SourcePorts [2]int32
	// Public holds its public IPv4 addresses. It is absent if it has none, and empty if it has some that are not known.
	Public fact.Fact[[]netip.Addr]
	// Service is the API of AWS that it is, such as s3, or "".
	Service string
}

// The source ports of Linux, and of load balancers and NAT gateways.
var (
	LinuxPorts = [2]int32{32768, 60999}
	AWSPorts   = [2]int32{1024, 65535}
)

// clientPorts holds those of Linux, Windows and macOS.
var clientPorts = [2]int32{32768, 65535}

// Internet is any public address.
var Internet = &Class{Name: "internet", Unfiltered: true, SourcePorts: clientPorts}

// Outside returns the class of an address that lies in no subnet which was read.
func Outside(address netip.Addr) *Class {
	return &Class{Name: "address", Unfiltered: true, Addresses: []netip.Addr{address}, SourcePorts: clientPorts}
}

// API returns the public addresses of one of AWS's services.
func API(service string) *Class {
	return &Class{Name: service + " API", Unfiltered: true, Service: service}
}

// publicly returns the class as the internet sees it.
func (c *Class) publicly() *Class {
	return &Class{Name: c.Name, Unfiltered: true, Addresses: c.Public.Or(nil), SourcePorts: c.SourcePorts}
}

// isAnyPublic reports whether it stands for public addresses that are not known.
func (c *Class) isAnyPublic() bool { return c.Subnet == nil && len(c.Addresses) == 0 }

// Label returns what a rule would have to name to admit the class. With groups it is the same in every subnet.
func (c *Class) Label() string {
	if len(c.Groups) > 0 {
		return strings.Join(c.Groups, ", ") + " or the addresses of the " + c.Name
	}
	return c.addressLabel()
}

// addressLabel is Label for a rule that cannot name its groups.
func (c *Class) addressLabel() string {
	switch {
	case c.isAnyPublic():
		return "the " + c.Name
	case c.Subnet == nil:
		return strings.Join(xslices.Map(c.Addresses, netip.Addr.String), " or ")
	}
	return strings.Join(xslices.Map(c.Subnet.Ranges, netip.Prefix.String), " or ")
}

// title returns its name with the article that it needs. One that has an id needs none.
func (c *Class) title() string {
	if strings.Contains(c.Name, "-") {
		return c.Name
	}
	return "the " + c.Name
}

func (c *Class) where() string {
	if c.Subnet == nil {
		return c.addressLabel()
	}
	return c.Subnet.ID
}

// notPublic holds what VPCs use beside the private ranges.
var notPublic = []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("198.19.0.0/16")}

// IsPublic reports whether the internet routes an address.
func IsPublic(address netip.Addr) bool {
	return address.IsGlobalUnicast() && !address.IsPrivate() && !holds(notPublic, address)
}
