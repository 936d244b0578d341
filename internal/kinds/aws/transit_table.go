package aws

import (
	"net/netip"
	"regexp"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// TransitRoutes is the kind of TransitTable.
var TransitRoutes = define(Type{
	ID: "transit-routes", Name: "the routes of transit gateways",
	// The search insists on a filter.
	Commands: byKey("ec2 search-transit-gateway-routes --filters=Name=state,Values=active,blackhole",
		"--transit-gateway-route-table-id").
		from("ec2 describe-transit-gateway-route-tables", "TransitGatewayRouteTables[].TransitGatewayRouteTableId"),
	Terraform: conversions{
		"aws_ec2_transit_gateway":                         transitTableFromPlan,
		"aws_ec2_transit_gateway_route_table":             transitTableFromPlan,
		"aws_ec2_transit_gateway_route":                   transitRouteFromPlan,
		"aws_ec2_transit_gateway_prefix_list_reference":   transitRouteFromPlan,
		"aws_ec2_transit_gateway_route_table_propagation": transitLinkFromPlan,
	},
	Pieces: snapshot.PieceNames{"transit-route": TransitRoutePiece{}},
	Derived: []snapshot.Derivation{
		snapshot.DerivedFrom(TransitAttachments, followAttachments), snapshot.DerivedFrom(VPCs, propagateAgain),
	},
	Unnamed: &Naming{
		Noun: "route table", ListedBy: "describe-transit-gateway-attachments", Candidates: transitTablesIn,
		ID: regexp.MustCompile(`tgw-rtb-[0-9a-f]{8,17}`),
	},
}, object("Routes", TransitTableFromAPI).flat().common().decisive("Routes", "TransitGatewayAttachments", "State"))

// A TransitTable is a route table of a transit gateway.
type TransitTable struct {
	Resource
	Routes []TransitRoute `json:"Routes"`
	// Partial is set if it may have further routes.
	Partial bool `json:"Partial"`
}

// A TransitRoute is one row of a TransitTable.
type TransitRoute struct {
	Destination  netip.Prefix `json:"Destination"` // not valid for a prefix list
	PrefixList   string       `json:"PrefixList"`
	Attachments  []string     `json:"Attachments"`
	Blackhole    bool         `json:"Blackhole"`
	IsPropagated bool         `json:"IsPropagated"`
}

// TransitSearch is the reply of SearchTransitGatewayRoutes.
type TransitSearch struct {
	Routes                    []ec2types.TransitGatewayRoute
	AdditionalRoutesAvailable *bool
	NextToken                 *string
}

// TransitTableFromAPI leaves the ID to the caller, since the reply has none.
func TransitTableFromAPI(in *TransitSearch, from fact.Origin) *TransitTable {
	if in.AdditionalRoutesAvailable == nil {
		return nil // a VPC's route table and a Client VPN have Routes too
	}
	table := &TransitTable{Resource: Resource{From: from}, Partial: *in.AdditionalRoutesAvailable || text(in.NextToken) != ""}
	for _, r := range in.Routes {
		if r.State == ec2types.TransitGatewayRouteStateDeleted || r.State == ec2types.TransitGatewayRouteStateDeleting {
			continue
		}
		route := TransitRoute{
			PrefixList: text(r.PrefixListId), Blackhole: r.State == ec2types.TransitGatewayRouteStateBlackhole,
			IsPropagated: r.Type == ec2types.TransitGatewayRouteTypePropagated,
		}
		route.Destination, _ = netip.ParsePrefix(text(r.DestinationCidrBlock))
		for _, attachment := range r.TransitGatewayAttachments {
			route.Attachments = append(route.Attachments, text(attachment.TransitGatewayAttachmentId))
		}
		if route.Destination.IsValid() || route.PrefixList != "" {
			table.Routes = append(table.Routes, route)
		} else {
			table.Partial = true
		}
	}
	return table
}

func transitTablesIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, attachment := range TransitAttachments.ReadIn(reads...) {
		if attachment.Table != "" {
			words[attachment.Table] = []string{attachment.Table}
		}
	}
	return words
}
