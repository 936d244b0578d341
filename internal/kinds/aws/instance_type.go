package aws

import (
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// InstanceTypes is the kind of InstanceType.
var InstanceTypes = define(Type{
	ID: "instance-types", Name: "instance types",
	Commands: byKey("ec2 describe-instance-types", "--instance-types"),
}, some("InstanceTypes", instanceTypeFromAPI).common())

// An InstanceType is what EC2 says of one. Its ID is its name.
type InstanceType struct {
	Resource
	// Interfaces is the most on the default network card, and Addresses the most IPv4 ones on each.
	Interfaces int64 `json:"Interfaces"`
	Addresses  int64 `json:"Addresses"`
	CPUs       int64 `json:"CPUs"`
	MemoryMiB  int64 `json:"MemoryMiB"`
	GPUs       int64 `json:"GPUs"`
	// Xen is set if it is not built on Nitro, and so takes no prefixes.
	Xen          bool   `json:"Xen"`
	Architecture string `json:"Architecture"`
}

func instanceTypeFromAPI(in *ec2types.InstanceTypeInfo, from fact.Origin) *InstanceType {
	out := &InstanceType{
		Resource: Resource{ID: string(in.InstanceType), From: from},
		Xen:      in.Hypervisor == ec2types.InstanceTypeHypervisorXen,
	}
	if network := in.NetworkInfo; network != nil {
		out.Interfaces, out.Addresses = int64(value(network.MaximumNetworkInterfaces)), int64(
			value(network.Ipv4AddressesPerInterface))
		for _, card := range network.NetworkCards {
			if value(card.NetworkCardIndex) == value(network.DefaultNetworkCardIndex) && card.MaximumNetworkInterfaces != nil {
				out.Interfaces = int64(*card.MaximumNetworkInterfaces)
			}
		}
	}
	out.CPUs = int64(value(value(in.VCpuInfo).DefaultVCpus))
	out.MemoryMiB = value(value(in.MemoryInfo).SizeInMiB)
	for _, gpu := range value(in.GpuInfo).Gpus {
		out.GPUs += int64(value(gpu.Count))
	}
	for _, architecture := range value(in.ProcessorInfo).SupportedArchitectures {

		out.Architecture = "amd64"
		if strings.HasPrefix(string(architecture), "arm64") {
			out.Architecture = "arm64"
		}
	}
	return out
}
