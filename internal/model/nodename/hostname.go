package nodename

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var privateDNSName = regexp.MustCompile(`^(?:ip(?:-\d{1,3}){4}|i-[0-9a-f]+)\.(?:ec2|[a-z0-9-]+\.compute)\.internal$`)

// IsPrivateDNSName reports whether a name has the form that EC2 gives.
func IsPrivateDNSName(name string) bool { return privateDNSName.MatchString(name) }

// A Domain is what the VPC's DHCP server tells instances to put after their label.
type Domain struct {
	// OptionSet is "" if the VPC has none.
	OptionSet, VPC, Name string
	// IsEC2s is set if it makes the host name equal the private DNS name.
	IsEC2s bool
}

// RegionalDomain returns the domain of a region's private DNS names.
func RegionalDomain(region string) string {
	if region == "us-east-1" {
		return "ec2.internal"
	}
	return region + ".compute.internal"
}

// DHCPDomain returns the domain of the cluster's VPC.
var DHCPDomain = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[Domain] {
	vpc, gap := aws.VPCs.Follow(s, s.VPC).Unpack()
	if gap != nil {
		return fact.Unknown[Domain](gap)
	}
	if vpc.DHCPOptions == "default" {
		return fact.Known(Domain{VPC: vpc.ID}, vpc.From)
	}
	options, gap := aws.DHCPOptions.Require(s, vpc.DHCPOptions).Unpack()
	if gap != nil {
		return fact.Unknown[Domain](gap)
	}
	name := strings.ToLower(options.Domain)
	isEC2s := name == RegionalDomain(s.Region) || (s.Region == "" && IsPrivateDNSName("i-0."+name))
	return fact.Known(Domain{OptionSet: options.ID, VPC: vpc.ID, Name: name, IsEC2s: isEC2s}, options.From)
})

// hasEC2sDomain reports whether host names are known to end as private DNS names do.
func hasEC2sDomain(s *snapshot.Snapshot) bool {
	domain, ok := DHCPDomain(s).Get()
	return ok && domain.IsEC2s
}

// Evidence shows the domain.
func (d Domain) Evidence(from fact.Origin) fact.Evidence {
	switch {
	case d.OptionSet == "":
		return fact.Shows("DHCP option set of "+d.VPC, "none", from)
	case d.Name == "":
		return fact.Shows("domain-name of DHCP option set "+d.OptionSet, "none", from)
	}
	return fact.Shows("domain-name of DHCP option set "+d.OptionSet, d.Name, from)
}

var hostnameGap = fact.Need("the node's host name", "add its /etc/hostname to its files, or "+machine.HowToRead)

// Hostname returns the name that the operating system has. Where it was not read, it is predicted only for
// Amazon Linux, whose cloud-init takes local-hostname whole. Ubuntu's keeps the label alone, unless its image says otherwise.
func Hostname(s *snapshot.Snapshot, h *hosts.Host, place string) fact.Fact[Name] {
	if host, ok := h.Hostname(); ok {
		return named(host.Value, place, OSHostname, host.From)
	}
	data, hasData := h.UserData.Get()
	isAmazon := h.Family() == images.AL2 || h.Family() == images.AL2023
	if !isAmazon || !hasData || data.SetsHostname || data.Unseen != "" {
		return fact.Unknown[Name](hostnameGap)
	}
	if host, ok := h.Setting(machine.MetadataHostname); ok && !strings.Contains(host.Value, " ") {
		return named(host.Value, place, OSHostname, host.From)
	}
	domain := DHCPDomain(s)
	switch d, gap := domain.Unpack(); {
	case gap != nil:
		return fact.Unknown[Name](gap)
	case d.IsEC2s:
		return By(s, h, PrivateDNS, place, domain.From())
	case h.Next:
		return named("", place, OSHostname, domain.From())
	case h.Instance == nil || h.Instance.PrivateDNSName == "" || strings.Contains(d.Name, " "):
		return fact.Unknown[Name](hostnameGap)
	default:
		return named(strings.TrimSuffix(hosts.Label(h.Instance.PrivateDNSName)+"."+d.Name, "."), place, OSHostname, domain.From())
	}
}
