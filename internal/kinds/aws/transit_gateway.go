package aws

import (
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// TransitGateways is the kind of TransitGateway.
var TransitGateways = define(Type{
	ID: "transit-gateways", Name: "transit gateways",
	Commands:  once("ec2 describe-transit-gateways"),
	Terraform: conversions{"aws_ec2_transit_gateway": transitGatewayFromPlan},
}, all("TransitGateways", transitGatewayFromAPI).decisive("Options"))

// A TransitGateway routes between its attachments.
type TransitGateway struct {
	Resource
	Owner string `json:"Owner"`
	// RefersToGroups is its SecurityGroupReferencingSupport.
	RefersToGroups bool `json:"RefersToGroups"`
	// A new attachment is associated with DefaultTable, and propagates to PropagationTable. Each is "" if that is turned off.
	DefaultTable     string `json:"DefaultTable"`
	PropagationTable string `json:"PropagationTable"`
}

// enabled is how the options of transit gateways and their attachments are turned on.
const enabled = "enable"

func transitGatewayFromAPI(in *ec2types.TransitGateway, from fact.Origin) *TransitGateway {
	options := value(in.Options)
	gateway := &TransitGateway{
		Resource: named(in.TransitGatewayId, nil, from), Owner: text(in.OwnerId),
		RefersToGroups: options.SecurityGroupReferencingSupport == enabled,
	}
	if options.DefaultRouteTableAssociation == enabled {
		gateway.DefaultTable = text(options.AssociationDefaultRouteTableId)
	}
	if options.DefaultRouteTablePropagation == enabled {
		gateway.PropagationTable = text(options.PropagationDefaultRouteTableId)
	}
	return gateway
}
