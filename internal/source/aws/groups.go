package aws

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	eks "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/config"
	"github.com/kubeseam/kubeseam/internal/source/userdata"
)

func convertCluster(in *eks.Cluster, from fact.Origin) []snapshot.Record {
	if in.Arn == nil && in.ResourcesVpcConfig == nil && in.RoleArn == nil {
		return nil // many tools have a "cluster" with a name
	}
	cluster := &snapshot.EKSCluster{
		Resource: snapshot.Resource{ID: text(in.Name), Tags: snapshot.OnlyIgnoreKey(in.Tags), Created: sdk.ToTime(in.CreatedAt), From: from},
		ARN:      text(in.Arn), Version: text(in.Version), Endpoint: text(in.Endpoint),
	}
	if vpc := in.ResourcesVpcConfig; vpc != nil {
		cluster.VPC, cluster.SecurityGroup, cluster.Subnets = text(vpc.VpcId), text(vpc.ClusterSecurityGroupId), vpc.SubnetIds
		cluster.Groups, cluster.PublicRanges = vpc.SecurityGroupIds, vpc.PublicAccessCidrs
		if vpc.EndpointPublicAccess || vpc.EndpointPrivateAccess { // EKS refuses to turn both off, so then they were left out
			cluster.PublicAccess, cluster.PrivateAccess = &vpc.EndpointPublicAccess, &vpc.EndpointPrivateAccess
		}
	}
	if network := in.KubernetesNetworkConfig; network != nil && network.ElasticLoadBalancing != nil {
		cluster.AutoModeBalancing = sdk.ToBool(network.ElasticLoadBalancing.Enabled)
	}
	if network := in.KubernetesNetworkConfig; network != nil {
		cluster.ServiceRange, _ = netip.ParsePrefix(cmp.Or(text(network.ServiceIpv6Cidr), text(network.ServiceIpv4Cidr)))
	}
	if in.CertificateAuthority != nil {
		cluster.CA = config.EncodedAuthority(text(in.CertificateAuthority.Data), from)
	}
	if in.Identity != nil && in.Identity.Oidc != nil {
		cluster.Issuer = strings.TrimPrefix(text(in.Identity.Oidc.Issuer), "https://")
	}
	cluster.AutoModeCompute = in.ComputeConfig != nil && sdk.ToBool(in.ComputeConfig.Enabled)
	cluster.AutoModeStorage = in.StorageConfig != nil && in.StorageConfig.BlockStorage != nil && sdk.ToBool(in.StorageConfig.BlockStorage.Enabled)
	if in.AccessConfig != nil {
		cluster.AuthMode = snapshot.AuthMode(in.AccessConfig.AuthenticationMode)
	}
	return one(cluster)
}

var taintEffects = map[eks.TaintEffect]string{eks.TaintEffectNoSchedule: "NoSchedule", eks.TaintEffectNoExecute: "NoExecute", eks.TaintEffectPreferNoSchedule: "PreferNoSchedule"}

func convertNodeGroup(in *eks.Nodegroup, from fact.Origin) []snapshot.Record {
	group := &snapshot.NodeGroup{
		Resource: snapshot.Resource{ID: text(in.NodegroupName), Tags: snapshot.OnlyIgnoreKey(in.Tags), Created: sdk.ToTime(in.CreatedAt), From: from},
		Cluster:  text(in.ClusterName), AMIType: string(in.AmiType), Version: text(in.Version), Role: text(in.NodeRole),
		Subnets: in.Subnets, Types: in.InstanceTypes, Labels: in.Labels, CapacityType: string(in.CapacityType),
	}
	if size := in.ScalingConfig; size != nil {
		group.Size = snapshot.Size{Min: sdk.ToInt32(size.MinSize), Max: sdk.ToInt32(size.MaxSize), Desired: sdk.ToInt32(size.DesiredSize)}
	}
	for _, taint := range in.Taints {
		group.Taints = append(group.Taints, snapshot.Taint{Key: text(taint.Key), Value: text(taint.Value), Effect: taintEffects[taint.Effect]})
	}
	for _, own := range cmp.Or(in.Resources, &eks.NodegroupResources{}).AutoScalingGroups {
		group.ScalingGroups = append(group.ScalingGroups, text(own.Name))
	}
	if template := in.LaunchTemplate; template != nil {
		group.Template = &snapshot.TemplateRef{ID: text(template.Id), Name: text(template.Name), Version: text(template.Version)}
	}
	return one(group)
}

func convertScalingGroup(in *scaling.AutoScalingGroup, from fact.Origin) []snapshot.Record {
	group := &snapshot.ScalingGroup{Resource: snapshot.Resource{
		ID: text(in.AutoScalingGroupName), Created: sdk.ToTime(in.CreatedTime), From: from,
		Tags: convertTags(in.Tags, func(t scaling.TagDescription) (*string, *string) { return t.Key, t.Value }),
	}}
	group.Zones, group.Subnets = in.AvailabilityZones, strings.FieldsFunc(text(in.VPCZoneIdentifier), func(r rune) bool { return r == ',' || r == ' ' })
	group.Size = snapshot.Size{Min: sdk.ToInt32(in.MinSize), Max: sdk.ToInt32(in.MaxSize), Desired: sdk.ToInt32(in.DesiredCapacity)}
	group.Frozen = slices.ContainsFunc(in.SuspendedProcesses, func(p scaling.SuspendedProcess) bool { return text(p.ProcessName) == "Launch" })
	for _, instance := range in.Instances {
		group.Instances = append(group.Instances, text(instance.InstanceId))
	}
	add := func(template *scaling.LaunchTemplateSpecification) {
		if template != nil {
			group.Templates = append(group.Templates, snapshot.TemplateRef{
				ID: text(template.LaunchTemplateId), Name: text(template.LaunchTemplateName), Version: text(template.Version),
			})
		}
	}
	add(in.LaunchTemplate)
	if name := text(in.LaunchConfigurationName); name != "" {
		group.Templates = append(group.Templates, snapshot.TemplateRef{Configuration: name})
	}
	group.IsMixed = in.MixedInstancesPolicy != nil
	if policy := in.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		add(policy.LaunchTemplate.LaunchTemplateSpecification)
		for _, override := range policy.LaunchTemplate.Overrides {
			add(override.LaunchTemplateSpecification)
			if override.InstanceType != nil {
				group.Types = append(group.Types, *override.InstanceType)
			}
		}
	}
	return one(group)
}

func convertLaunchConfiguration(in *scaling.LaunchConfiguration, from fact.Origin) []snapshot.Record {
	name := text(in.LaunchConfigurationName)
	configuration := &snapshot.LaunchTemplate{
		Resource: snapshot.Resource{ID: name, Created: sdk.ToTime(in.CreatedTime), From: from}, Name: name, IsConfiguration: true,
		Image: text(in.ImageId), Type: text(in.InstanceType), Profile: text(in.IamInstanceProfile), Groups: [][]string{in.SecurityGroups},
		UserData: userdata.Embedded(text(in.UserData), from), PublicAddress: in.AssociatePublicIpAddress,
	}
	if options := in.MetadataOptions; options != nil {
		configuration.IMDS = snapshot.Metadata{
			HopLimit: sdk.ToInt32(options.HttpPutResponseHopLimit), Tokens: string(options.HttpTokens), Disabled: options.HttpEndpoint == "disabled",
		}
	}
	return one(configuration)
}
