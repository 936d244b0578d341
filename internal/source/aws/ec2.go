package aws

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/userdata"
)

var text = sdk.ToString

// one lets a conversion of one value to one record stand beside those that give several.
func one(record snapshot.Record) []snapshot.Record { return []snapshot.Record{record} }

func ec2Resource(id, vpc *string, tags []types.Tag, from fact.Origin) snapshot.Resource {
	return snapshot.Resource{
		ID: text(id), VPC: text(vpc), From: from,
		Tags: convertTags(tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value }),
	}
}

func convertTags[T any](tags []T, pair func(T) (key, value *string)) snapshot.Tags {
	converted := make(snapshot.Tags, len(tags))
	for _, tag := range tags {
		key, value := pair(tag)
		converted[text(key)] = text(value)
	}
	return converted
}

// appendRange takes a range or a single address, and passes over what is neither.
func appendRange(ranges []netip.Prefix, value *string) []netip.Prefix {
	prefix, err := netip.ParsePrefix(text(value))
	if address, addressErr := netip.ParseAddr(text(value)); addressErr == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil || slices.Contains(ranges, prefix) {
		return ranges
	}
	return append(ranges, prefix)
}

func convertVPC(in *types.Vpc, from fact.Origin) []snapshot.Record {
	vpc := &snapshot.VPC{Resource: ec2Resource(in.VpcId, in.VpcId, in.Tags, from), Ranges: appendRange(nil, in.CidrBlock), DHCPOptions: text(in.DhcpOptionsId)}
	associated := func(state *types.VpcCidrBlockState) bool {
		return state == nil || state.State == types.VpcCidrBlockStateCodeAssociated
	}
	for _, block := range in.CidrBlockAssociationSet {
		if associated(block.CidrBlockState) {
			vpc.Ranges = appendRange(vpc.Ranges, block.CidrBlock)
		}
	}
	for _, block := range in.Ipv6CidrBlockAssociationSet {
		if associated(block.Ipv6CidrBlockState) {
			vpc.Ranges = appendRange(vpc.Ranges, block.Ipv6CidrBlock)
		}
	}
	return one(vpc)
}

func convertVPCAttributes(in *ec2.DescribeVpcAttributeOutput, from fact.Origin) (records []snapshot.Record) {
	keep := func(name string, attribute *types.AttributeBooleanValue) {
		if in.VpcId != nil && attribute != nil && attribute.Value != nil {
			records = append(records, &snapshot.VPCAttribute{VPC: *in.VpcId, Name: name, On: *attribute.Value, From: from})
		}
	}
	keep(snapshot.DNSSupport, in.EnableDnsSupport)
	keep(snapshot.DNSHostnames, in.EnableDnsHostnames)
	return records
}

func convertSubnet(in *types.Subnet, from fact.Origin) []snapshot.Record {
	subnet := &snapshot.Subnet{
		Resource: ec2Resource(in.SubnetId, in.VpcId, in.Tags, from),
		Zone:     text(in.AvailabilityZone), Ranges: appendRange(nil, in.CidrBlock),
		Free: in.AvailableIpAddressCount, Outpost: text(in.OutpostArn) != "", Public: sdk.ToBool(in.MapPublicIpOnLaunch), Owner: text(in.OwnerId),
	}
	for _, block := range in.Ipv6CidrBlockAssociationSet {
		if state := block.Ipv6CidrBlockState; state != nil && state.State == types.SubnetCidrBlockStateCodeAssociated {
			subnet.Ranges = appendRange(subnet.Ranges, block.Ipv6CidrBlock)
		}
	}
	return one(subnet)
}

func convertRouteTable(in *types.RouteTable, from fact.Origin) []snapshot.Record {
	table := &snapshot.RouteTable{Resource: ec2Resource(in.RouteTableId, in.VpcId, in.Tags, from)}
	for _, association := range in.Associations {
		table.Main = table.Main || sdk.ToBool(association.Main)
		if association.SubnetId != nil {
			table.Subnets = append(table.Subnets, *association.SubnetId)
		}
	}
	for _, r := range in.Routes {
		destination, _ := netip.ParsePrefix(cmp.Or(text(r.DestinationCidrBlock), text(r.DestinationIpv6CidrBlock)))
		table.Routes = append(table.Routes, snapshot.Route{
			Destination: destination, PrefixList: text(r.DestinationPrefixListId),
			Blackhole: r.State == types.RouteStateBlackhole,
			Target: cmp.Or(text(r.GatewayId), text(r.NatGatewayId), text(r.TransitGatewayId), text(r.VpcPeeringConnectionId),
				text(r.InstanceId), text(r.NetworkInterfaceId), text(r.EgressOnlyInternetGatewayId),
				text(r.CarrierGatewayId), text(r.LocalGatewayId), text(r.CoreNetworkArn)),
		})
	}
	return one(table)
}

func convertZone(in *types.AvailabilityZone, from fact.Origin) []snapshot.Record {
	return one(&snapshot.Zone{Resource: snapshot.Resource{ID: text(in.ZoneName), From: from}, Type: text(in.ZoneType)})
}

func groupIDs(groups []types.GroupIdentifier) []string {
	ids := make([]string, len(groups))
	for i, group := range groups {
		ids[i] = text(group.GroupId)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func convertReservation(in *types.Reservation, from fact.Origin) []snapshot.Record {
	var records []snapshot.Record
	for i := range in.Instances {
		records = append(records, convertInstance(&in.Instances[i], from))
	}
	return records
}

func convertInstance(in *types.Instance, from fact.Origin) *snapshot.Instance {
	instance := &snapshot.Instance{
		Resource: ec2Resource(in.InstanceId, in.VpcId, in.Tags, from),
		Subnet:   text(in.SubnetId), Groups: groupIDs(in.SecurityGroups),
		Image: text(in.ImageId), PrivateDNSName: text(in.PrivateDnsName), Windows: strings.EqualFold(string(in.Platform), "windows"),
		Managed: in.Operator != nil && sdk.ToBool(in.Operator.Managed),
	}
	instance.Address, _ = netip.ParseAddr(cmp.Or(text(in.PrivateIpAddress), text(in.Ipv6Address)))
	instance.Type = string(in.InstanceType)
	instance.PublicAddress, _ = netip.ParseAddr(text(in.PublicIpAddress))
	if options := in.MetadataOptions; options != nil {
		instance.IMDS = snapshot.Metadata{HopLimit: sdk.ToInt32(options.HttpPutResponseHopLimit), Tokens: string(options.HttpTokens), Disabled: options.HttpEndpoint == "disabled"}
	}
	if in.IamInstanceProfile != nil {
		instance.Profile = text(in.IamInstanceProfile.Arn)
	}
	instance.Created = sdk.ToTime(in.LaunchTime)
	if in.Placement != nil {
		instance.Zone = text(in.Placement.AvailabilityZone)
	}
	if in.State != nil {
		instance.Gone = in.State.Name == types.InstanceStateNameTerminated || in.State.Name == types.InstanceStateNameShuttingDown
		instance.Stopped = in.State.Name == types.InstanceStateNameStopped || in.State.Name == types.InstanceStateNameStopping
	}
	for _, attached := range in.NetworkInterfaces {
		eni := &snapshot.Interface{
			Resource: snapshot.Resource{ID: text(attached.NetworkInterfaceId), VPC: instance.VPC, From: from},
			Subnet:   text(attached.SubnetId),
			Instance: instance.ID, Groups: groupIDs(attached.Groups), Addresses: appendRange(nil, attached.PrivateIpAddress),
		}
		if a := attached.Attachment; a != nil {
			eni.Primary = sdk.ToInt32(a.DeviceIndex) == 0 && sdk.ToInt32(a.NetworkCardIndex) == 0
		}
		for _, address := range attached.PrivateIpAddresses {
			eni.Addresses = appendRange(eni.Addresses, address.PrivateIpAddress)
		}
		for _, address := range attached.Ipv6Addresses {
			eni.Addresses = appendRange(eni.Addresses, address.Ipv6Address)
		}
		for _, prefix := range attached.Ipv4Prefixes {
			eni.Addresses = appendRange(eni.Addresses, prefix.Ipv4Prefix)
		}
		for _, prefix := range attached.Ipv6Prefixes {
			eni.Addresses = appendRange(eni.Addresses, prefix.Ipv6Prefix)
		}
		instance.Interfaces = append(instance.Interfaces, eni)
	}
	return instance
}

// requesterOf returns the description of an interface that EKS or a load balancer made. Others hold free text.
func requesterOf(in *types.NetworkInterface) string {
	if description := text(in.Description); strings.HasPrefix(description, "ELB ") || strings.HasPrefix(description, "Amazon EKS ") {
		return description
	}
	return ""
}

func convertInterface(in *types.NetworkInterface, from fact.Origin) []snapshot.Record {
	eni := &snapshot.Interface{
		Resource: ec2Resource(in.NetworkInterfaceId, in.VpcId, nil, from), Subnet: text(in.SubnetId), Description: requesterOf(in),
		Zone: text(in.AvailabilityZone), Groups: groupIDs(in.Groups), Addresses: appendRange(nil, in.PrivateIpAddress),
	}
	if a := in.Attachment; a != nil && a.InstanceId != nil {
		eni.Instance = *a.InstanceId
		eni.Primary = sdk.ToInt32(a.DeviceIndex) == 0 && sdk.ToInt32(a.NetworkCardIndex) == 0
	}
	for _, address := range in.PrivateIpAddresses {
		eni.Addresses = appendRange(eni.Addresses, address.PrivateIpAddress)
	}
	for _, address := range in.Ipv6Addresses {
		eni.Addresses = appendRange(eni.Addresses, address.Ipv6Address)
	}
	for _, prefix := range in.Ipv4Prefixes {
		eni.Addresses = appendRange(eni.Addresses, prefix.Ipv4Prefix)
	}
	for _, prefix := range in.Ipv6Prefixes {
		eni.Addresses = appendRange(eni.Addresses, prefix.Ipv6Prefix)
	}
	return one(eni)
}

func convertLaunchTemplate(in *types.LaunchTemplateVersion, from fact.Origin) []snapshot.Record {
	template := &snapshot.LaunchTemplate{
		Resource: snapshot.Resource{ID: text(in.LaunchTemplateId), Created: sdk.ToTime(in.CreateTime), From: from},
		Name:     text(in.LaunchTemplateName), Version: sdk.ToInt64(in.VersionNumber), Default: sdk.ToBool(in.DefaultVersion),
	}
	if data := in.LaunchTemplateData; data != nil {
		template.Image, template.UserData = text(data.ImageId), userdata.Embedded(text(data.UserData), from)
		if profile := data.IamInstanceProfile; profile != nil {
			template.Profile = cmp.Or(text(profile.Arn), text(profile.Name))
		}
		template.Type = string(data.InstanceType)
		if options := data.MetadataOptions; options != nil {
			template.IMDS = snapshot.Metadata{HopLimit: sdk.ToInt32(options.HttpPutResponseHopLimit), Tokens: string(options.HttpTokens), Disabled: options.HttpEndpoint == "disabled"}
		}
		template.Groups = [][]string{data.SecurityGroupIds}
		for _, eni := range data.NetworkInterfaces {
			if sdk.ToInt32(eni.DeviceIndex) != 0 || sdk.ToInt32(eni.NetworkCardIndex) != 0 {
				template.Groups = append(template.Groups, eni.Groups)
				continue
			}
			if template.PublicAddress = eni.AssociatePublicIpAddress; len(eni.Groups) > 0 {
				template.Groups[0] = eni.Groups
			}
		}
	}
	return one(template)
}
