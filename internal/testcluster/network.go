package testcluster

import (
	"fmt"
	"slices"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The subnets' role tags.
const (
	PublicRole   = "kubernetes.io/role/elb"
	InternalRole = "kubernetes.io/role/internal-elb"
)

func (c *Cluster) addNetwork() {
	c.AddRouteTable("main", nil).Associations = []ec2.RouteTableAssociation{{Main: new(true)}}
	c.AddRouteTable("public", &ec2.Route{GatewayId: new(ID("igw", c.Name))})
	c.AddRouteTable("private", &ec2.Route{NatGatewayId: new(ID("nat", c.Name))})
	for _, zone := range Zones {
		Tag(&c.AddSubnet("public-"+zone, zone, "public").Tags, PublicRole, "1")
		Tag(&c.AddSubnet("private-"+zone, zone, "private").Tags, InternalRole, "1")
	}
}

// AddRouteTable adds a table with the default route, unless that is nil.
func (c *Cluster) AddRouteTable(name string, defaultRoute *ec2.Route) *ec2.RouteTable {
	table := &ec2.RouteTable{
		RouteTableId: new(ID("rtb", name)), VpcId: &c.VPC,
		Routes: []ec2.Route{{DestinationCidrBlock: new("10.0.0.0/16"), GatewayId: new("local")}},
	}
	if defaultRoute != nil {
		defaultRoute.DestinationCidrBlock = new("0.0.0.0/0")
		table.Routes = append(table.Routes, *defaultRoute)
	}
	c.RouteTables = append(c.RouteTables, table)
	return table
}

// AddSubnet adds a subnet that is associated with the named route table.
func (c *Cluster) AddSubnet(name, zone, table string) *ec2.Subnet {
	subnet := &ec2.Subnet{
		SubnetId: new(ID("subnet", name)), VpcId: &c.VPC, AvailabilityZone: new(Region + zone),
		CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", len(c.Subnets))), AvailableIpAddressCount: new(int32(200)),
	}
	Tag(&subnet.Tags, "Name", name)
	c.Subnets = append(c.Subnets, subnet)
	c.Route(name, table)
	return subnet
}

// Route associates a subnet with a route table. With "main", it has none of its own.
func (c *Cluster) Route(subnet, table string) {
	id := ID("subnet", subnet)
	for _, t := range c.RouteTables {
		t.Associations = slices.DeleteFunc(t.Associations, func(a ec2.RouteTableAssociation) bool {
			return a.SubnetId != nil && *a.SubnetId == id
		})
		if *t.RouteTableId == ID("rtb", table) && table != "main" {
			t.Associations = append(t.Associations, ec2.RouteTableAssociation{SubnetId: &id})
		}
	}
}

// Subnet returns the subnet with the name.
func (c *Cluster) Subnet(name string) *ec2.Subnet {
	return c.Subnets[slices.IndexFunc(c.Subnets, func(s *ec2.Subnet) bool { return *s.SubnetId == ID("subnet", name) })]
}

// Tag sets tags, given as keys and values in turn.
func Tag(tags *[]ec2.Tag, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		Untag(tags, pair[0])
		*tags = append(*tags, ec2.Tag{Key: &pair[0], Value: &pair[1]})
	}
}

// Untag removes tags.
func Untag(tags *[]ec2.Tag, keys ...string) {
	*tags = slices.DeleteFunc(*tags, func(tag ec2.Tag) bool { return slices.Contains(keys, *tag.Key) })
}

// RetagSubnets removes a key from every subnet, and sets tags on it.
func (c *Cluster) RetagSubnets(remove string, pairs ...string) {
	for _, subnet := range c.Subnets {
		Untag(&subnet.Tags, remove)
		Tag(&subnet.Tags, pairs...)
	}
}

// AddGroup adds a security group with the tags.
func (c *Cluster) AddGroup(name string, tags ...string) *ec2.SecurityGroup {
	group := &ec2.SecurityGroup{GroupId: new(ID("sg", name)), GroupName: &name, VpcId: &c.VPC}
	Tag(&group.Tags, tags...)
	c.Groups = append(c.Groups, group)
	return group
}

// Attach gives every instance, and its interface, the named security groups.
func (c *Cluster) Attach(groups ...string) {
	for _, instance := range c.Instances {
		instance.SecurityGroups = identifiers(groups...)
		instance.NetworkInterfaces[0].Groups = instance.SecurityGroups
	}
}

func identifiers(groups ...string) []ec2.GroupIdentifier {
	var ids []ec2.GroupIdentifier
	for _, name := range groups {
		ids = append(ids, ec2.GroupIdentifier{GroupId: new(ID("sg", name)), GroupName: &name})
	}
	return ids
}

// AddNodeGroup adds a managed node group without nodes, whose launch template names the security groups.
func (c *Cluster) AddNodeGroup(name string, groups ...string) {
	ids := xslices.Map(groups, func(group string) string { return ID("sg", group) })
	c.addManagedGroup(name)
	c.Extra["aws/nodegroup-"+name+".json"] = Object{"nodegroup": Object{
		"nodegroupName":  name,
		"clusterName":    c.Name,
		"launchTemplate": Object{"id": ID("lt", name), "name": name, "version": "2"},
	}}
	c.Extra["aws/launch-template-"+name+".json"] = Object{"LaunchTemplateVersions": []Object{
		{
			"LaunchTemplateId":   ID("lt", name),
			"LaunchTemplateName": name,
			"VersionNumber":      2,
			"LaunchTemplateData": Object{"SecurityGroupIds": ids},
		},
	}}
}
