package awsapi

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func (r *reader) inVPC() []ec2types.Filter { return filter("vpc-id", r.vpcs()...) }

// vpcs returns those that are being read.
func (r *reader) vpcs() []string {
	if r.farVPCs != nil {
		return r.farVPCs
	}
	return []string{r.vpc}
}

func describeVPCAttributes(c *call) error {
	return each(
		c,
		[]ec2types.VpcAttributeName{aws.DNSSupport, aws.DNSHostnames},
		func(ctx context.Context, name ec2types.VpcAttributeName) error {
			reply, err := c.ec2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: &c.vpc, Attribute: name})
			if err == nil {
				own := aws.VPCAttributeReply{
					VpcID:              reply.VpcId,
					EnableDNSSupport:   reply.EnableDnsSupport,
					EnableDNSHostnames: reply.EnableDnsHostnames,
				}
				c.keep(aws.VPCAttributesFromAPI(&own, c.origin())...)
			}
			return err
		},
	)
}

func describeZones(c *call) error {
	return c.keepReply(c.ec2.DescribeAvailabilityZones(c.ctx, &ec2.DescribeAvailabilityZonesInput{}))
}

func describeDHCPOptions(c *call) error {
	ids := xslices.Map(aws.VPCs.ReadIn(c.earlier...), func(vpc *aws.VPC) string { return vpc.DHCPOptions })
	ids = xslices.Filter(ids, func(id string) bool { return strings.HasPrefix(id, "dopt-") })
	return eachFilter(c, "dhcp-options-id", ids, func(_ context.Context, filters []ec2types.Filter) error {
		return pages(c, ec2.NewDescribeDhcpOptionsPaginator(c.ec2, &ec2.DescribeDhcpOptionsInput{Filters: filters}))
	})
}

func getPrefixLists(c *call) error {
	ids := aws.PrefixListsIn(aws.SecurityGroups.ReadIn(c.earlier...))
	for _, table := range aws.RouteTables.ReadIn(c.earlier...) {
		ids = append(ids, xslices.Map(table.Routes, func(route aws.Route) string { return route.PrefixList })...)
	}
	for _, table := range aws.TransitRoutes.ReadIn(c.earlier...) {
		ids = append(ids, xslices.Map(table.Routes, func(route aws.TransitRoute) string { return route.PrefixList })...)
	}
	return each(c, c.unread(ids), func(ctx context.Context, id string) error {
		var all aws.PrefixEntries
		input := &ec2.GetManagedPrefixListEntriesInput{PrefixListId: &id, MaxResults: smallPageSize}
		err := eachPage(
			ctx,
			ec2.NewGetManagedPrefixListEntriesPaginator(c.ec2, input),
			func(page *ec2.GetManagedPrefixListEntriesOutput) {
				all.Entries = append(all.Entries, page.Entries...)
			},
		)
		if list := aws.PrefixListFromAPI(&all, c.originOf(id)); err == nil && list != nil {
			list.ID = id
			c.keep(list)
		}
		return err
	})
}
