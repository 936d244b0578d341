package aws

import (
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// DHCPOptions is the kind of DHCPOptionSet.
var DHCPOptions = define(Type{
	ID: "dhcp-options", Name: "the DHCP option set",
	Commands:  once("ec2 describe-dhcp-options"),
	Terraform: conversions{"aws_vpc_dhcp_options": dhcpOptionsFromPlan, "aws_vpc_dhcp_options_association": dhcpLinkFromPlan},
	Pieces:    snapshot.PieceNames{"dhcp-link": DHCPLink{}},
}, some("DhcpOptions", dhcpOptionsFromAPI).decisive("DhcpConfigurations"))

// A DHCPOptionSet is what a VPC's DHCP server tells instances.
type DHCPOptionSet struct {
	Resource
	// Domain is "" if it has none. Several are one string, with spaces.
	Domain string `json:"Domain"`
}

func dhcpOptionsFromAPI(in *ec2types.DhcpOptions, from fact.Origin) *DHCPOptionSet {
	var domains []string
	for _, option := range in.DhcpConfigurations {
		for _, value := range option.Values {
			if text(option.Key) == "domain-name" {
				domains = append(domains, text(value.Value))
			}
		}
	}
	return &DHCPOptionSet{Resource: ec2Resource(in.DhcpOptionsId, nil, nil, from), Domain: strings.Join(domains, " ")}
}

func dhcpOptionsFromPlan(v terraform.Values) pieces {
	if v.IsPending("domain_name") {
		return pieces{v.Unresolved("domain_name", v.Self())}
	}
	return pieces{v.Whole(&DHCPOptionSet{Resource: planned(v, v.Self()), Domain: v.Text("domain_name")})}
}

func dhcpLinkFromPlan(v terraform.Values) pieces {
	return pieces{DHCPLink{VPC: v.ID("vpc_id", terraform.VPC), Options: v.ID("dhcp_options_id", terraform.DHCPOptions)}}
}

// A DHCPLink gives a VPC an option set.
type DHCPLink struct {
	snapshot.Part
	VPC     string `json:"VPC"`
	Options string `json:"Options"`
}

// Target returns the id of the resource that it changes.
func (p DHCPLink) Target() string { return p.Options }

// Put implements snapshot.Piece.
func (p DHCPLink) Put(d *snapshot.Draft) {
	if vpc, ok := VPCs.Edit(d, p.VPC); ok {
		vpc.DHCPOptions = p.Options
	}
}

// Take implements snapshot.Piece.
func (p DHCPLink) Take(d *snapshot.Draft) { DHCPLink{VPC: p.VPC, Options: "default"}.Put(d) }
