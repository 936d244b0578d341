package aws

import (
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// TransitAttachments is the kind of TransitAttachment.
var TransitAttachments = define(Type{
	ID: "transit-attachments", Name: "transit gateway attachments",
	Commands: once("ec2 describe-transit-gateway-attachments"),
	Terraform: conversions{
		"aws_ec2_transit_gateway_vpc_attachment":          transitAttachmentFromPlan,
		"aws_ec2_transit_gateway_peering_attachment":      onlyDeleted,
		"aws_ec2_transit_gateway_connect":                 onlyDeleted,
		"aws_ec2_transit_gateway_route_table_association": transitLinkFromPlan,
	},
	Pieces: snapshot.PieceNames{"transit-link": TransitLink{}, "settle-attachment": SettleAttachment{}},
}, all("TransitGatewayAttachments", transitAttachmentFromAPI).nested().decisive("Association"))

// A TransitAttachment joins a VPC, a VPN or another gateway to a transit gateway. Only the first sort has a VPC.
type TransitAttachment struct {
	Resource
	Gateway string `json:"Gateway"`
	Type    string `json:"Type"`
	Owner   string `json:"Owner"` // the account of what is attached
	State   string `json:"State"`
	// Table is the route table for what enters by it, or "".
	Table string `json:"Table"`
}

func transitAttachmentFromAPI(in *ec2types.TransitGatewayAttachment, from fact.Origin) *TransitAttachment {
	attachment := &TransitAttachment{
		Resource: named(in.TransitGatewayAttachmentId, nil, from),
		Gateway: text(
			in.TransitGatewayId,
		),
		Type:  string(in.ResourceType),
		Owner: text(in.ResourceOwnerId),
		State: string(in.State),
	}
	if attachment.Gateway == "" {
		return nil // a route names its attachments under the same key
	}
	if in.ResourceType == ec2types.TransitGatewayAttachmentResourceTypeVpc {
		attachment.VPC = text(in.ResourceId)
	}
	if association := value(in.Association); !strings.HasPrefix(string(association.State), "disassociat") {
		attachment.Table = text(association.TransitGatewayRouteTableId)
	}
	return attachment
}
