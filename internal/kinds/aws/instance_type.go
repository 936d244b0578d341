package aws

import (
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// InstanceTypes is the kind of InstanceType.
var InstanceTypes = define[*InstanceType](Type{
	ID: "instance-types", Name: "instance types",
	Commands: []Command{byKey("ec2 describe-instance-types", "--instance-types")},
	Saved:    []*Reply{some("InstanceTypes", instanceTypeFromAPI).common()},
})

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

func instanceTypeFromAPI(in *ec2types.InstanceTypeInfo, from fact.Origin) []snapshot.Record {
	out := &InstanceType{Resource: Resource{ID: string(in.InstanceType), From: from}, Xen: in.Hypervisor == ec2types.InstanceTypeHypervisorXen}
	if network := in.NetworkInfo; network != nil {
		out.Interfaces, out.Addresses = int64(ptr.ToInt32(network.MaximumNetworkInterfaces)), int64(ptr.ToInt32(network.Ipv4AddressesPerInterface))
		for _, card := range network.NetworkCards {
			if ptr.ToInt32(card.NetworkCardIndex) == ptr.ToInt32(network.DefaultNetworkCardIndex) && card.MaximumNetworkInterfaces != nil {
				out.Interfaces = int64(*card.MaximumNetworkInterfaces)
			}
		}
	}
	if in.VCpuInfo != nil {
		out.CPUs = int64(ptr.ToInt32(in.VCpuInfo.DefaultVCpus))
	}
	if in.MemoryInfo != nil {
		out.MemoryMiB = ptr.ToInt64(in.MemoryInfo.SizeInMiB)
	}
	if in.GpuInfo != nil {
		for _, gpu := range in.GpuInfo.Gpus {
			out.GPUs += int64(ptr.ToInt32(gpu.Count))
		}
	}
	if in.ProcessorInfo != nil {
		for _, architecture := range in.ProcessorInfo.SupportedArchitectures {
			out.Architecture = map[bool]string{true: "arm64", false: "amd64"}[strings.HasPrefix(string(architecture), "arm64")]
		}
	}
	return one(out)
}
