package aws

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/parse/terraform"
)

const standInMark = "-new:"

// StandIn returns what takes the place of an id that AWS has yet to give. It begins as that id will.
func StandIn(prefix, name string) string { return prefix + standInMark + name }

// IsStandIn reports whether text is, or holds, a stand-in.
func IsStandIn(text string) bool { return strings.Contains(text, standInMark) }

// EKSOwnGroup stands for the security group that EKS makes for an eksctl cluster.
var EKSOwnGroup = StandIn("sg", "eks-cluster-sg")

var prefixesOfTypes = map[string]string{
	"aws_internet_gateway":             "igw",
	"aws_egress_only_internet_gateway": "eigw",
	"aws_nat_gateway":                  "nat",
	"aws_ec2_transit_gateway":          "tgw",
	"aws_vpc_peering_connection":       "pcx",
	"aws_ec2_carrier_gateway":          "cagw",
	"aws_vpc_endpoint":                 "vpce",
	"aws_instance":                     "i",
	"aws_network_interface":            "eni",
}

// IDPrefix returns what an id begins with, such as nat. For an address it returns what the id will begin with, if that is a
// route's target.
func IDPrefix(id string) string {
	if !terraform.IsAddress(id) {
		prefix, _, _ := strings.Cut(id, "-")
		return prefix
	}
	for part := range strings.SplitSeq(id, ".") {
		if prefix := prefixesOfTypes[part]; prefix != "" {
			return prefix
		}
	}
	return ""
}
