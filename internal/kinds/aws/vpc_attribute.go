package aws

import (
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// VPCAttributes is the kind of VPCAttribute.
var VPCAttributes = define(Type{
	ID: "vpc-attributes", Name: "the VPC's DNS attributes",
	Commands:  slices.Concat(vpcAttribute(DNSSupport), vpcAttribute(DNSHostnames)),
	Terraform: conversions{"aws_vpc": vpcAttributesFromPlan},
}, several[*VPCAttribute]("EnableDnsSupport", VPCAttributesFromAPI).flat(), several[*VPCAttribute]("EnableDnsHostnames", VPCAttributesFromAPI).flat())

// The attributes of a VPC, as the API names them.
const (
	DNSSupport   = "enableDnsSupport"
	DNSHostnames = "enableDnsHostnames"
)

// A VPCAttribute is one of a VPC's switches, each of which takes a call of its own.
type VPCAttribute struct {
	VPC  string      `json:"VPC"`
	Name string      `json:"Name"`
	On   bool        `json:"On"`
	From fact.Origin `json:"From"`
}

// Key returns VPC/NAME.
func (a *VPCAttribute) Key() string { return a.VPC + "/" + a.Name }

// Origin returns where it was read.
func (a *VPCAttribute) Origin() fact.Origin { return a.From }

// VPCAttributeReply is the reply of DescribeVpcAttribute.
type VPCAttributeReply struct {
	VpcID                                *string
	EnableDNSSupport, EnableDNSHostnames *ec2types.AttributeBooleanValue
}

// VPCAttributesFromAPI converts what the API gives.
func VPCAttributesFromAPI(in *VPCAttributeReply, from fact.Origin) (records []snapshot.Record) {
	keep := func(name string, attribute *ec2types.AttributeBooleanValue) {
		if in.VpcID != nil && attribute != nil && attribute.Value != nil {
			records = append(records, &VPCAttribute{VPC: *in.VpcID, Name: name, On: *attribute.Value, From: from})
		}
	}
	keep(DNSSupport, in.EnableDNSSupport)
	keep(DNSHostnames, in.EnableDNSHostnames)
	return records
}

func vpcAttributesFromPlan(v terraform.Values) pieces {
	attributeOf := func(name, key string, isOnByDefault bool) snapshot.Piece {
		attribute := &VPCAttribute{VPC: v.Self(), Name: name, From: v.From()}
		on := v.Flag(key, isOnByDefault)
		if on == nil {
			return v.Unresolved(key, attribute.Key())
		}
		attribute.On = *on
		return v.Whole(attribute)
	}
	return pieces{attributeOf(DNSSupport, "enable_dns_support", true), attributeOf(DNSHostnames, "enable_dns_hostnames", false)}
}
