package aws

import (
	"net/netip"
	"regexp"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func convertNATGateway(in *types.NatGateway, from fact.Origin) []snapshot.Record {
	gateway := &snapshot.NATGateway{
		Resource: ec2Resource(in.NatGatewayId, in.VpcId, nil, from), Subnet: text(in.SubnetId), Private: in.ConnectivityType == types.ConnectivityTypePrivate,
		Gone: in.State == types.NatGatewayStateDeleted || in.State == types.NatGatewayStateDeleting || in.State == types.NatGatewayStateFailed,
	}
	for _, address := range in.NatGatewayAddresses {
		if public, err := netip.ParseAddr(text(address.PublicIp)); err == nil {
			gateway.PublicAddresses = append(gateway.PublicAddresses, public)
		}
	}
	return one(gateway)
}

var servicePrefix = regexp.MustCompile(`^(?:cn\.)?com\.amazonaws\.[a-z0-9-]+\.`)

func convertVPCEndpoint(in *types.VpcEndpoint, from fact.Origin) []snapshot.Record {
	endpoint := &snapshot.VPCEndpoint{
		Resource: ec2Resource(in.VpcEndpointId, in.VpcId, nil, from), Service: servicePrefix.ReplaceAllString(text(in.ServiceName), ""),
		Gateway: in.VpcEndpointType == types.VpcEndpointTypeGateway, PrivateDNS: sdk.ToBool(in.PrivateDnsEnabled),
		Working:     strings.EqualFold(string(in.State), "available") || strings.EqualFold(string(in.State), "pending") || in.State == "",
		RouteTables: in.RouteTableIds, Subnets: in.SubnetIds,
	}
	for _, group := range in.Groups {
		endpoint.Groups = append(endpoint.Groups, text(group.GroupId))
	}
	return one(endpoint)
}

func convertInstanceType(in *types.InstanceTypeInfo, from fact.Origin) []snapshot.Record {
	out := &snapshot.InstanceType{Resource: snapshot.Resource{ID: string(in.InstanceType), From: from}, Xen: in.Hypervisor == types.InstanceTypeHypervisorXen}
	if network := in.NetworkInfo; network != nil {
		out.Interfaces, out.Addresses = int64(sdk.ToInt32(network.MaximumNetworkInterfaces)), int64(sdk.ToInt32(network.Ipv4AddressesPerInterface))
		for _, card := range network.NetworkCards {
			if sdk.ToInt32(card.NetworkCardIndex) == sdk.ToInt32(network.DefaultNetworkCardIndex) && card.MaximumNetworkInterfaces != nil {
				out.Interfaces = int64(*card.MaximumNetworkInterfaces)
			}
		}
	}
	if in.VCpuInfo != nil {
		out.CPUs = int64(sdk.ToInt32(in.VCpuInfo.DefaultVCpus))
	}
	if in.MemoryInfo != nil {
		out.MemoryMiB = sdk.ToInt64(in.MemoryInfo.SizeInMiB)
	}
	if in.GpuInfo != nil {
		for _, gpu := range in.GpuInfo.Gpus {
			out.GPUs += int64(sdk.ToInt32(gpu.Count))
		}
	}
	if in.ProcessorInfo != nil {
		for _, architecture := range in.ProcessorInfo.SupportedArchitectures {
			out.Architecture = map[bool]string{true: "arm64", false: "amd64"}[strings.HasPrefix(string(architecture), "arm64")]
		}
	}
	return one(out)
}
