package awsapi

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// linkList is a step that shows all of a kind in the region, once a route leads to an id with the prefix.
func linkList(kind snapshot.Kind, prefix string, ask func(*call) error) step {
	return byName(kind, func(c *call) error {
		if lists(c.reads, kind) || !routesLeadTo(c.earlier, prefix) {
			return nil
		}
		return c.covers(ask(c))
	}, aws.RouteTables)
}

func lists(reads snapshot.Reads, kind snapshot.Kind) bool {
	return slices.ContainsFunc(reads, func(read *snapshot.Read) bool {
		return slices.ContainsFunc(read.Lists, func(l snapshot.List) bool { return l.Kind == kind })
	})
}

func routesLeadTo(reads snapshot.Reads, prefix string) bool {
	return slices.ContainsFunc(aws.RouteTables.ReadIn(reads...), func(table *aws.RouteTable) bool {
		return slices.ContainsFunc(table.Routes, func(route aws.Route) bool { return aws.IDPrefix(route.Target) == prefix })
	})
}

func listPeerings(c *call) error {
	input := &ec2.DescribeVpcPeeringConnectionsInput{MaxResults: ec2PageSize}
	return pages(c, ec2.NewDescribeVpcPeeringConnectionsPaginator(c.ec2, input))
}

func listTransitGateways(c *call) error {
	return pages(c, ec2.NewDescribeTransitGatewaysPaginator(c.ec2, &ec2.DescribeTransitGatewaysInput{MaxResults: ec2PageSize}))
}

func listTransitAttachments(c *call) error {
	input := &ec2.DescribeTransitGatewayAttachmentsInput{MaxResults: ec2PageSize}
	return pages(c, ec2.NewDescribeTransitGatewayAttachmentsPaginator(c.ec2, input))
}

func listTransitVPCAttachments(c *call) error {
	input := &ec2.DescribeTransitGatewayVpcAttachmentsInput{MaxResults: ec2PageSize}
	return pages(c, ec2.NewDescribeTransitGatewayVpcAttachmentsPaginator(c.ec2, input))
}

// searchTransitRoutes reads the tables by which the VPCs' traffic is routed. Only a gateway's owner may.
func searchTransitRoutes(c *call) error {
	isForeign := map[string]bool{}
	for _, gateway := range aws.TransitGateways.ReadIn(c.soFar()...) {
		isForeign[gateway.ID] = c.account != "" && gateway.Owner != c.account
	}
	var tables []string
	for _, attachment := range aws.TransitAttachments.ReadIn(c.soFar()...) {
		if slices.Contains(c.vpcs(), attachment.VPC) && !isForeign[attachment.Gateway] {
			tables = append(tables, attachment.Table)
		}
	}
	return each(c, c.unread(tables), func(ctx context.Context, id string) error {
		all := aws.TransitSearch{AdditionalRoutesAvailable: new(false)}
		input := &ec2.SearchTransitGatewayRoutesInput{
			TransitGatewayRouteTableId: &id, Filters: filter("state", "active", "blackhole"), MaxResults: ec2PageSize,
		}
		err := eachPage(ctx, ec2.NewSearchTransitGatewayRoutesPaginator(c.ec2, input),
			func(page *ec2.SearchTransitGatewayRoutesOutput) {
				all.Routes = append(all.Routes, page.Routes...)
				*all.AdditionalRoutesAvailable = page.AdditionalRoutesAvailable != nil && *page.AdditionalRoutesAvailable
			})
		if err == nil {
			c.keepAs(id, []snapshot.Record{aws.TransitTableFromAPI(&all, c.originOf(id))})
		}
		return err
	})
}
