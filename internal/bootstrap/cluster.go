// Package bootstrap works out the values that an EKS node boots with, and spells them for each image's bootstrapper.
package bootstrap

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"regexp"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/clusterdns"
)

// A Request is what the user says of the cluster.
type Request struct {
	Name string
	// ServiceRange stands in where EKS reports none, and DNS is for a cluster whose DNS is not where EKS puts it.
	ServiceRange netip.Prefix
	DNS          netip.Addr
}

// EKS's own rule. bootstrap.sh would take a leading dash for an option, and puts the name into a sed command.
var clusterName = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,99}$`)

// Validate refuses what is wrong whatever EKS says.
func (r Request) Validate() error {
	switch {
	case r.Name == "":
		return errors.New("--cluster-name is needed")
	case !clusterName.MatchString(r.Name):
		return fmt.Errorf("--cluster-name %q is not a name that EKS allows: up to 100 letters, digits, - and _", r.Name)
	case r.ServiceRange != r.ServiceRange.Masked():
		return fmt.Errorf("--service-cidr %s is not the start of a range; did you mean %s?", r.ServiceRange,
			r.ServiceRange.Masked())
	case r.DNS.Zone() != "":
		return fmt.Errorf("--dns-cluster-ip %q has a zone, which the kubelet refuses", r.DNS)
	}
	return nil
}

// A Cluster is all that a node is told of its cluster.
type Cluster struct {
	Name, Region, Endpoint string
	// CA is in PEM and then base64, as every bootstrapper takes it.
	CA           string
	ServiceRange netip.Prefix
	DNS          netip.Addr
	// Origins holds each value with where it comes from.
	Origins fact.EvidenceList
}

// Resolve joins the request with what EKS says. A value that neither gives is an error.
func (r Request) Resolve(eks *aws.EKSCluster, region string) (Cluster, error) {
	endpoint := inet.ParseAddress(eks.Endpoint, inet.HTTPSPort)
	c := Cluster{Name: r.Name, Region: region, Endpoint: endpoint.URL(), ServiceRange: eks.ServiceRange.Masked()}
	rangeFrom := eks.From
	switch given := r.ServiceRange; {
	case !endpoint.IsPlain():
		return Cluster{}, fmt.Errorf("EKS reports no usable API endpoint for cluster %s", r.Name)
	case len(eks.CA.DER) == 0:
		return Cluster{}, fmt.Errorf("EKS reports no CA certificate for cluster %s", r.Name)
	case !c.ServiceRange.IsValid() && !given.IsValid():
		return Cluster{}, fmt.Errorf("EKS reports no service range for cluster %s; pass it with --service-cidr", r.Name)
	case !c.ServiceRange.IsValid():
		c.ServiceRange, rangeFrom = given, fact.Origin{Source: "--service-cidr"}
	case given.IsValid() && given != c.ServiceRange:
		return Cluster{}, fmt.Errorf("--service-cidr is %s, but EKS reports %s for cluster %s", given, c.ServiceRange, r.Name)
	}

	dnsFrom := fact.Origin{Source: "--dns-cluster-ip"}
	c.DNS = r.DNS
	if !c.DNS.IsValid() {
		c.DNS, dnsFrom.Source = clusterdns.Tenth(c.ServiceRange), "the tenth address of the service range"
	}
	isCache := r.DNS.IsValid() && clusterdns.IsNodeLocal(c.DNS) && c.DNS.Is4() == c.ServiceRange.Addr().Is4()
	if !c.ServiceRange.Contains(c.DNS) && !isCache {
		return Cluster{}, fmt.Errorf("the DNS address %s (%s) is neither in the service range %s nor one for a cache on the node",
			c.DNS, dnsFrom.Source, c.ServiceRange)
	}

	var bundle []byte
	for _, der := range eks.CA.DER {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	c.CA = base64.StdEncoding.EncodeToString(bundle)
	c.Origins = fact.EvidenceList{
		fact.Shows(string(machine.ClusterName), c.Name, fact.Origin{Source: "--cluster-name"}),
		fact.Shows(string(machine.APIEndpoint), c.Endpoint, eks.From),
		fact.Shows(string(machine.ClusterCA), "SHA-256 "+eks.CA.Fingerprints, eks.From),
		fact.Shows(string(machine.ServiceRange), c.ServiceRange.String(), rangeFrom),
		fact.Shows(string(machine.DNSAddress), c.DNS.String(), dnsFrom),
	}
	return c, nil
}

// IsIPv6 reports whether its Services have IPv6 addresses.
func (c Cluster) IsIPv6() bool { return c.ServiceRange.Addr().Is6() }
