package aws

import (
	"context"
	"slices"
	"strings"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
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

// instancePages includes the instances of Auto Mode, which EC2 hides by default.
func (r *reader) instancePages(filters []types.Filter) *ec2.DescribeInstancesPaginator {
	return ec2.NewDescribeInstancesPaginator(r.ec2, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: ec2PageSize, IncludeManagedResources: new(true)})
}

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
			return pages(c, r.instancePages(inVPC), reservationsOf, convertReservation)
		},
		snapshot.Interfaces: func(c *call) error {
			input := &ec2.DescribeNetworkInterfacesInput{Filters: inVPC, MaxResults: ec2PageSize, IncludeManagedResources: new(true)}
			return pages(c, ec2.NewDescribeNetworkInterfacesPaginator(r.ec2, input),
				func(page *ec2.DescribeNetworkInterfacesOutput) []types.NetworkInterface {
					return page.NetworkInterfaces
				}, convertInterface)
		},
		snapshot.NetworkACLs: func(c *call) error {
			return pages(c, ec2.NewDescribeNetworkAclsPaginator(r.ec2, &ec2.DescribeNetworkAclsInput{Filters: inVPC, MaxResults: ec2PageSize}),
				func(page *ec2.DescribeNetworkAclsOutput) []types.NetworkAcl { return page.NetworkAcls }, convertNetworkACL)
		},
		snapshot.NATGateways: func(c *call) error {
			return pages(c, ec2.NewDescribeNatGatewaysPaginator(r.ec2, &ec2.DescribeNatGatewaysInput{Filter: inVPC, MaxResults: ec2PageSize}),
				func(page *ec2.DescribeNatGatewaysOutput) []types.NatGateway { return page.NatGateways }, convertNATGateway)
		},
		snapshot.VPCEndpoints: func(c *call) error {
			return pages(c, ec2.NewDescribeVpcEndpointsPaginator(r.ec2, &ec2.DescribeVpcEndpointsInput{Filters: inVPC, MaxResults: ec2PageSize}),
				func(page *ec2.DescribeVpcEndpointsOutput) []types.VpcEndpoint { return page.VpcEndpoints }, convertVPCEndpoint)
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
		if kind == snapshot.SecurityGroups && r.wants(snapshot.PrefixLists) {
			reads = append(reads, func(ctx context.Context) { r.readPrefixLists(ctx, read()) })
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

func (r *reader) readPrefixLists(ctx context.Context, groups *snapshot.Read) {
	var ids []string
	for _, group := range snapshot.RecordsOf[*snapshot.SecurityGroup](snapshot.SecurityGroups, groups) {
		for _, rule := range slices.Concat(group.In, group.Out) {
			ids = append(ids, rule.PrefixList)
		}
	}
	if ids = distinct(ids); len(ids) == 0 {
		return
	}
	c := r.begin(ctx, snapshot.PrefixLists, "ec2:GetManagedPrefixListEntries")
	r.add(c.end(each(c, ids, func(ctx context.Context, id string) error {
		var all ec2.GetManagedPrefixListEntriesOutput
		for p := ec2.NewGetManagedPrefixListEntriesPaginator(r.ec2, &ec2.GetManagedPrefixListEntriesInput{PrefixListId: &id, MaxResults: routeTablePageSize}); p.HasMorePages(); {
			page, err := p.NextPage(ctx)
			if err != nil {
				return err
			}
			all.Entries = append(all.Entries, page.Entries...)
		}
		c.keep(convertPrefixEntries(&all, fact.Origin{Source: c.read.Source + " " + id, Live: true}))
		return nil
	})))
}

// readInstanceTypes reads the types that the cluster's instances have, and that its groups will launch. It comes after all other reads.
func (r *reader) readInstanceTypes(ctx context.Context) {
	var names []string
	for _, node := range r.nodes() {
		names = append(names, node.Labels["node.kubernetes.io/instance-type"])
	}
	for _, instance := range r.members() {
		names = append(names, instance.Type)
	}
	for _, group := range snapshot.RecordsOf[*snapshot.ScalingGroup](snapshot.ScalingGroups, r.reads...) {
		names = append(names, group.Types...)
	}
	for _, group := range snapshot.RecordsOf[*snapshot.NodeGroup](snapshot.NodeGroups, r.reads...) {
		names = append(names, group.Types...)
	}
	for _, template := range snapshot.RecordsOf[*snapshot.LaunchTemplate](snapshot.LaunchTemplates, r.reads...) {
		names = append(names, template.Type)
	}
	for _, configuration := range snapshot.RecordsOf[*snapshot.LaunchTemplate](snapshot.LaunchConfigurations, r.reads...) {
		names = append(names, configuration.Type)
	}
	if names = distinct(names); len(names) == 0 {
		return
	}
	c := r.begin(ctx, snapshot.InstanceTypes, "ec2:DescribeInstanceTypes")
	// A filter, unlike a list of names, does not fail on a type that the region lacks.
	r.add(c.end(each(c, slices.Collect(slices.Chunk(names, mostFilterValues)), func(_ context.Context, batch []string) error {
		return pages(c, ec2.NewDescribeInstanceTypesPaginator(r.ec2, &ec2.DescribeInstanceTypesInput{Filters: filter("instance-type", batch...)}),
			func(page *ec2.DescribeInstanceTypesOutput) []types.InstanceTypeInfo { return page.InstanceTypes }, convertInstanceType)
	})))
}
