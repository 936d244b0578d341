package aws

import (
	"context"
	"strings"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The largest pages that the actions allow. Paged and filtered calls also get EC2's larger budget.
var (
	ec2PageSize        = sdk.Int32(1000)
	routeTablePageSize = sdk.Int32(100)
)

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func reservationsOf(page *ec2.DescribeInstancesOutput) []types.Reservation { return page.Reservations }

func (r *reader) networkReads(ctx context.Context) []func(context.Context) {
	inVPC := filter("vpc-id", r.vpc)
	lists := map[*snapshot.Kind]func(*call) error{
		snapshot.VPCs: func(c *call) error {
			return pages(c, ec2.NewDescribeVpcsPaginator(r.ec2, &ec2.DescribeVpcsInput{Filters: inVPC, MaxResults: ec2PageSize}),
				func(page *ec2.DescribeVpcsOutput) []types.Vpc { return page.Vpcs }, convertVPC)
		},
		snapshot.VPCAttributes: func(c *call) error {
			return each(c, []types.VpcAttributeName{snapshot.DNSSupport, snapshot.DNSHostnames}, func(ctx context.Context, name types.VpcAttributeName) error {
				reply, err := r.ec2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: &r.vpc, Attribute: name})
				if err == nil {
					c.keep(convertVPCAttributes(reply, c.origin()))
				}
				return err
			})
		},
		snapshot.Subnets: func(c *call) error {
			return pages(c, ec2.NewDescribeSubnetsPaginator(r.ec2, &ec2.DescribeSubnetsInput{Filters: inVPC, MaxResults: ec2PageSize}),
				func(page *ec2.DescribeSubnetsOutput) []types.Subnet { return page.Subnets }, convertSubnet)
		},
		snapshot.RouteTables: func(c *call) error {
			return pages(c, ec2.NewDescribeRouteTablesPaginator(r.ec2, &ec2.DescribeRouteTablesInput{Filters: inVPC, MaxResults: routeTablePageSize}),
				func(page *ec2.DescribeRouteTablesOutput) []types.RouteTable { return page.RouteTables }, convertRouteTable)
		},
		snapshot.SecurityGroups: func(c *call) error {
			return pages(c, ec2.NewDescribeSecurityGroupsPaginator(r.ec2, &ec2.DescribeSecurityGroupsInput{Filters: inVPC, MaxResults: ec2PageSize}),
				func(page *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return page.SecurityGroups }, convertSecurityGroup)
		},
		snapshot.Instances: func(c *call) error {
			return pages(c, ec2.NewDescribeInstancesPaginator(r.ec2, &ec2.DescribeInstancesInput{Filters: inVPC, MaxResults: ec2PageSize}),
				reservationsOf, convertReservation)
		},
		snapshot.Interfaces: func(c *call) error {
			return pages(c, ec2.NewDescribeNetworkInterfacesPaginator(r.ec2, &ec2.DescribeNetworkInterfacesInput{Filters: inVPC, MaxResults: ec2PageSize}),
				func(page *ec2.DescribeNetworkInterfacesOutput) []types.NetworkInterface {
					return page.NetworkInterfaces
				}, convertInterface)
		},
		snapshot.Zones: func(c *call) error {
			reply, err := r.ec2.DescribeAvailabilityZones(c.ctx, &ec2.DescribeAvailabilityZonesInput{})
			if err == nil {
				keepAll(c, reply.AvailabilityZones, convertZone)
			}
			return err
		},
	}
	var reads []func(context.Context)
	for kind, list := range lists {
		read := sync.OnceValue(func() *snapshot.Read {
			c := r.begin(ctx, kind, kind.Actions[0])
			return r.add(c.endList(list(c), r.vpc))
		})
		if kind == snapshot.Instances {
			r.instances = read
		}
		if kind == snapshot.VPCs && r.wants(snapshot.DHCPOptions) {
			reads = append(reads, func(ctx context.Context) { r.readDHCPOptions(ctx, read()) })
		}
		if r.wants(kind) {
			reads = append(reads, func(context.Context) { read() })
		}
	}
	return reads
}

func (r *reader) readDHCPOptions(ctx context.Context, vpcs *snapshot.Read) {
	for _, vpc := range snapshot.RecordsOf[*snapshot.VPC](snapshot.VPCs, vpcs) {
		if strings.HasPrefix(vpc.DHCPOptions, "dopt-") {
			c := r.begin(ctx, snapshot.DHCPOptions, "ec2:DescribeDhcpOptions")
			r.add(c.end(pages(c, ec2.NewDescribeDhcpOptionsPaginator(r.ec2, &ec2.DescribeDhcpOptionsInput{Filters: filter("dhcp-options-id", vpc.DHCPOptions)}),
				func(page *ec2.DescribeDhcpOptionsOutput) []types.DhcpOptions { return page.DhcpOptions }, convertDHCPOptions)))
		}
	}
}
