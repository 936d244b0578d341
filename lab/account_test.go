package lab

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/acm"
	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
)

const (
	clusterName = "demo"
	clusterKey  = "kubernetes.io/cluster/" + clusterName
	region      = "us-east-1"
	accountID   = "123456789012"

	// These are in amis.json.
	ownImage, eksImage = "ami-0000000000000000a", "ami-0000000000000000b"
	amdImage, armImage = "ami-0000000000000000c", "ami-0000000000000000d"
)

var zones = []string{"a", "b", "c"}

// An account is a fresh moto with one VPC, which has a public and a private subnet in each zone.
type account struct {
	t       testing.TB
	acm     *acm.Client
	ec2     *ec2.Client
	elb     *elb.Client
	elbv2   *elbv2.Client
	eks     *eks.Client
	scaling *autoscaling.Client
	iam     *iam.Client

	// owner is the cluster whose name its groups and instances get.
	owner                                string
	vpc, gateway, publicTable, nodeGroup string
	subnets                              map[string]string // ids by name, such as private-a
}

func newAccount(t testing.TB) *account {
	t.Helper()
	reset := must(
		http.NewRequestWithContext(t.Context(), http.MethodPost, os.Getenv("AWS_ENDPOINT_URL")+"/moto-api/reset", nil))(t)
	reply, err := http.DefaultClient.Do(reset)
	if err != nil {
		t.Fatal(err)
	}
	if err := reply.Body.Close(); err != nil {
		t.Fatal(err)
	}
	return newVPC(t, must(config.LoadDefaultConfig(t.Context()))(t), clusterName)
}

// newVPC adds a cluster's VPC to the account that the credentials are for.
func newVPC(t testing.TB, cfg sdk.Config, owner string) *account {
	ctx := t.Context()
	a := &account{
		t:       t,
		owner:   owner,
		acm:     acm.NewFromConfig(cfg),
		ec2:     ec2.NewFromConfig(cfg),
		elb:     elb.NewFromConfig(cfg),
		elbv2:   elbv2.NewFromConfig(cfg),
		eks:     eks.NewFromConfig(cfg),
		scaling: autoscaling.NewFromConfig(cfg),
		iam:     iam.NewFromConfig(cfg),
		subnets: map[string]string{},
	}
	a.vpc = *must(a.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.20.0.0/16")}))(t).Vpc.VpcId
	a.setDNSHostnames(true)
	a.gateway = *must(a.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{}))(t).InternetGateway.InternetGatewayId
	must(a.ec2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: &a.vpc, InternetGatewayId: &a.gateway}))(t)
	a.publicTable = a.addRouteTable("0.0.0.0/0")
	for _, zone := range zones {
		a.addSubnet("private-"+zone, zone)
		a.associate(a.addSubnet("public-"+zone, zone), a.publicTable)
	}
	a.nodeGroup = a.addGroup("nodes")
	a.addNAT()
	return a
}

// addNAT gives the private subnets, which use the main route table, a way out.
func (a *account) addNAT() {
	ctx := a.t.Context()
	address := must(a.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{}))(a.t)
	nat := must(
		a.ec2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{
			SubnetId: new(a.subnets["public-a"]), AllocationId: address.AllocationId,
		}),
	)(a.t)
	main := must(a.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{Filters: []types.Filter{
		{Name: new("vpc-id"), Values: []string{a.vpc}}, {Name: new("association.main"), Values: []string{"true"}},
	}}))(a.t).RouteTables[0]
	must(
		a.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{
			RouteTableId: main.RouteTableId, DestinationCidrBlock: new("0.0.0.0/0"), NatGatewayId: nat.NatGateway.NatGatewayId,
		}),
	)(a.t)
}

func (a *account) setDNSHostnames(on bool) {
	must(
		a.ec2.ModifyVpcAttribute(a.t.Context(), &ec2.ModifyVpcAttributeInput{
			VpcId: &a.vpc, EnableDnsHostnames: &types.AttributeBooleanValue{Value: &on},
		}),
	)(a.t)
}

// addRouteTable adds a table that sends the destinations to the internet gateway.
func (a *account) addRouteTable(destinations ...string) string {
	table := must(a.ec2.CreateRouteTable(a.t.Context(), &ec2.CreateRouteTableInput{VpcId: &a.vpc}))(a.t).RouteTable.RouteTableId
	for _, destination := range destinations {
		must(
			a.ec2.CreateRoute(a.t.Context(), &ec2.CreateRouteInput{
				RouteTableId: table, DestinationCidrBlock: &destination, GatewayId: &a.gateway,
			}),
		)(a.t)
	}
	return *table
}

func (a *account) associate(subnet, table string) {
	must(a.ec2.AssociateRouteTable(a.t.Context(), &ec2.AssociateRouteTableInput{SubnetId: &subnet, RouteTableId: &table}))(a.t)
}

func (a *account) addSubnet(name, zone string) string { return a.addSubnetOfSize(name, zone, 22) }

func (a *account) addSubnetOfSize(name, zone string, bits int) string {
	a.subnets[name] = *must(a.ec2.CreateSubnet(a.t.Context(), &ec2.CreateSubnetInput{
		VpcId: &a.vpc, AvailabilityZone: new(region + zone), CidrBlock: new(fmt.Sprintf("10.20.%d.0/%d", 4*len(a.subnets), bits)),
	}))(a.t).Subnet.SubnetId
	a.tag(map[string]string{"Name": name}, a.subnets[name])
	return a.subnets[name]
}

func (a *account) allSubnets() []string { return slices.Sorted(maps.Values(a.subnets)) }

// addGroup adds a security group with the cluster's tag.
func (a *account) addGroup(name string) string {
	id := a.addPlainGroup(name)
	a.tag(map[string]string{a.ownerKey(): "owned"}, id)
	return id
}

func (a *account) ownerKey() string { return "kubernetes.io/cluster/" + a.owner }

func (a *account) addPlainGroup(name string) string {
	input := &ec2.CreateSecurityGroupInput{VpcId: &a.vpc, GroupName: &name, Description: &name}
	return *must(a.ec2.CreateSecurityGroup(a.t.Context(), input))(a.t).GroupId
}

func (a *account) tag(tags map[string]string, ids ...string) {
	input := &ec2.CreateTagsInput{Resources: ids}
	for key, value := range tags {
		input.Tags = append(input.Tags, types.Tag{Key: &key, Value: &value})
	}
	if len(tags) > 0 {
		must(a.ec2.CreateTags(a.t.Context(), input))(a.t)
	}
}

// tagRoles gives each subnet the role tag that its routes call for.
func (a *account) tagRoles() {
	for _, zone := range zones {
		a.tag(map[string]string{"kubernetes.io/role/elb": "1"}, a.subnets["public-"+zone])
		a.tag(map[string]string{"kubernetes.io/role/internal-elb": "1"}, a.subnets["private-"+zone])
	}
}

func (a *account) launch(count int32, zone string, groups ...string) []types.Instance {
	return must(a.ec2.RunInstances(a.t.Context(), a.workerInput(count, zone, groups...)))(a.t).Instances
}

// workerInput asks for workers whose user data shows the right DNS address. As one group's, that of one stands for all.
func (a *account) workerInput(count int32, zone string, groups ...string) *ec2.RunInstancesInput {
	input := a.instanceInput(count, zone, groups...)
	input.UserData = new(base64.StdEncoding.EncodeToString([]byte(bootstrapOf(a.owner, dnsAddress))))
	tags := &input.TagSpecifications[0].Tags
	*tags = append(*tags, types.Tag{Key: new("aws:autoscaling:groupName"), Value: new("workers")})
	return input
}

// addPodAddress gives an instance a further address, as the VPC CNI does for a pod.
func (a *account) addPodAddress(instance types.Instance) string {
	// moto gives instances the first addresses of a subnet, and would draw this one from all of them.
	octets := netip.MustParseAddr(*instance.PrivateIpAddress).As4()
	octets[2]++
	address := netip.AddrFrom4(octets).String()
	must(a.ec2.AssignPrivateIpAddresses(a.t.Context(), &ec2.AssignPrivateIpAddressesInput{
		NetworkInterfaceId: instance.NetworkInterfaces[0].NetworkInterfaceId, PrivateIpAddresses: []string{address},
	}))(a.t)
	return address
}

// addCertificate returns the ARN of a new certificate. The tags are those of moto_balancers.py.
func (a *account) addCertificate(in, name string, tags ...string) string {
	input := &acm.RequestCertificateInput{DomainName: &name}
	for _, key := range tags {
		input.Tags = append(input.Tags, acmtypes.Tag{Key: &key})
	}
	return *must(a.acm.RequestCertificate(a.t.Context(), input, func(o *acm.Options) { o.Region = in }))(a.t).CertificateArn
}

func bootstrap(clusterDNS string) string { return bootstrapOf(clusterName, clusterDNS) }

func bootstrapOf(name, clusterDNS string) string {
	return "#!/bin/bash\n/etc/eks/bootstrap.sh " + name + " --dns-cluster-ip " + clusterDNS + "\n"
}

// instanceInput asks for instances of the cluster in a zone's private subnet, with the nodes' security group and any others.
func (a *account) instanceInput(count int32, zone string, groups ...string) *ec2.RunInstancesInput {
	return &ec2.RunInstancesInput{
		ImageId:          new(ownImage),
		InstanceType:     types.InstanceTypeM5Large,
		MinCount:         &count,
		MaxCount:         &count,
		SubnetId:         new(a.subnets["private-"+zone]),
		SecurityGroupIds: append(groups, a.nodeGroup),
		TagSpecifications: []types.TagSpecification{
			{ResourceType: types.ResourceTypeInstance, Tags: []types.Tag{{Key: new(a.ownerKey()), Value: new("owned")}}},
		},
	}
}
