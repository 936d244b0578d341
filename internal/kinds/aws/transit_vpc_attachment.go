package aws

import (
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// TransitVPCAttachments is the kind of TransitVPCAttachment.
var TransitVPCAttachments = define(Type{
	ID: "transit-vpc-attachments", Name: "the subnets of transit gateway attachments",
	Commands:  once("ec2 describe-transit-gateway-vpc-attachments"),
	Terraform: conversions{"aws_ec2_transit_gateway_vpc_attachment": transitVPCAttachmentFromPlan},
}, all("TransitGatewayVpcAttachments", transitVPCAttachmentFromAPI).decisive("SubnetIds", "Options"))

// A TransitVPCAttachment is what only the TransitAttachment of a VPC has. The two have the same ID.
type TransitVPCAttachment struct {
	Resource
	Gateway string   `json:"Gateway"`
	State   string   `json:"State"`
	Subnets []string `json:"Subnets"`
	// RefersToGroups is its SecurityGroupReferencingSupport.
	RefersToGroups bool `json:"RefersToGroups"`
}

func transitVPCAttachmentFromAPI(in *ec2types.TransitGatewayVpcAttachment, from fact.Origin) *TransitVPCAttachment {
	return &TransitVPCAttachment{
		Resource: Resource{ID: text(in.TransitGatewayAttachmentId), VPC: text(in.VpcId), From: from},
		Gateway:  text(in.TransitGatewayId), State: string(in.State), Subnets: in.SubnetIds,
		RefersToGroups: value(in.Options).SecurityGroupReferencingSupport == enabled,
	}
}
