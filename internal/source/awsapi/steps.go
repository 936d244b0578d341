package awsapi

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

// networkSteps show what a path meets in a VPC and at its edge. They run for the cluster's, and again for those of far ends.
var networkSteps = []step{
	vpcList(aws.VPCs, func(c *call) error {
		return pages(c, ec2.NewDescribeVpcsPaginator(c.ec2, &ec2.DescribeVpcsInput{Filters: c.inVPC(), MaxResults: ec2PageSize}))
	}),
	vpcList(aws.Subnets, func(c *call) error {
		return pages(c, ec2.NewDescribeSubnetsPaginator(c.ec2, &ec2.DescribeSubnetsInput{
			Filters: c.inVPC(), MaxResults: ec2PageSize,
		}))
	}),
	vpcList(aws.RouteTables, func(c *call) error {
		return pages(c, ec2.NewDescribeRouteTablesPaginator(c.ec2, &ec2.DescribeRouteTablesInput{
			Filters: c.inVPC(), MaxResults: smallPageSize,
		}))
	}),
	vpcList(aws.SecurityGroups, func(c *call) error {
		return pages(c, ec2.NewDescribeSecurityGroupsPaginator(c.ec2, &ec2.DescribeSecurityGroupsInput{
			Filters: c.inVPC(), MaxResults: ec2PageSize,
		}))
	}),
	vpcList(aws.Interfaces, func(c *call) error {
		input := &ec2.DescribeNetworkInterfacesInput{
			Filters:                 c.inVPC(),
			MaxResults:              ec2PageSize,
			IncludeManagedResources: new(true),
		}
		return pages(c, ec2.NewDescribeNetworkInterfacesPaginator(c.ec2, input))
	}),
	vpcList(aws.NetworkACLs, func(c *call) error {
		return pages(c, ec2.NewDescribeNetworkAclsPaginator(c.ec2, &ec2.DescribeNetworkAclsInput{
			Filters: c.inVPC(), MaxResults: ec2PageSize,
		}))
	}),
	vpcList(aws.NATGateways, func(c *call) error {
		return pages(c, ec2.NewDescribeNatGatewaysPaginator(c.ec2, &ec2.DescribeNatGatewaysInput{
			Filter: c.inVPC(), MaxResults: ec2PageSize,
		}))
	}),
	linkList(aws.Peerings, "pcx", listPeerings),
	linkList(aws.TransitGateways, "tgw", listTransitGateways),
	linkList(aws.TransitAttachments, "tgw", listTransitAttachments),
	linkList(aws.TransitVPCAttachments, "tgw", listTransitVPCAttachments),
	byName(aws.TransitRoutes, searchTransitRoutes, aws.TransitGateways, aws.TransitAttachments),
	byName(aws.PrefixLists, getPrefixLists, aws.SecurityGroups, aws.RouteTables, aws.TransitRoutes),
}

// steps is the first phase of the live read. All run side by side, and each starts when the earlier steps of the kinds that it
// follows have ended.
var steps = slices.Concat(networkSteps, []step{
	vpcList(aws.VPCEndpoints, func(c *call) error {
		return pages(c, ec2.NewDescribeVpcEndpointsPaginator(c.ec2, &ec2.DescribeVpcEndpointsInput{
			Filters: c.inVPC(), MaxResults: ec2PageSize,
		}))
	}),
	vpcList(aws.VPCAttributes, describeVPCAttributes),
	vpcList(aws.Zones, describeZones),
	vpcList(aws.Instances, func(c *call) error { return listInstances(c, c.inVPC()) }),
	byName(aws.DHCPOptions, describeDHCPOptions, aws.VPCs),
	byName(aws.EBSEncryption, getEBSEncryption),
	byName(aws.EBSKey, getEBSKey),

	list(aws.ClassicBalancers, listClassicBalancers),
	list(aws.Balancers, listBalancers),
	list(aws.TargetGroups, listTargetGroups),
	byName(aws.BalancerTags, describeClassicTags, aws.ClassicBalancers).as("elb:DescribeTags"),
	byName(aws.BalancerTags, describeTags, aws.Balancers, aws.TargetGroups),
	byName(aws.InstanceHealth, describeInstanceHealth, aws.ClassicBalancers, aws.BalancerTags),
	byName(aws.TargetHealth, describeTargetHealth, aws.Balancers, aws.TargetGroups, aws.BalancerTags),
	byName(aws.TargetGroupAttributes, describeGroupAttributes, aws.Balancers, aws.TargetGroups, aws.BalancerTags),

	list(aws.ScalingGroups, listScalingGroups).onlyIf(isNamed),
	list(aws.NodeGroups, describeNodeGroups).onlyIf(isOfEKS),
	byName(aws.LaunchTemplates, describeLaunchTemplates, aws.ScalingGroups, aws.NodeGroups, aws.Instances).onlyIf(isNamed),
	byName(aws.LaunchConfigurations, describeLaunchConfigurations, aws.ScalingGroups),
	byName(aws.Images, describeImages, aws.Instances, aws.LaunchTemplates, aws.LaunchConfigurations),
	byName(aws.InstanceData, describeUserData, aws.Instances, aws.LaunchTemplates),
	byName(aws.InstanceTypes, describeInstanceTypes,
		aws.Instances, aws.ScalingGroups, aws.NodeGroups, aws.LaunchTemplates, aws.LaunchConfigurations),

	byName(aws.Offerings, describeOfferings,
		aws.Instances, aws.ScalingGroups, aws.NodeGroups, aws.LaunchTemplates, aws.LaunchConfigurations),

	byName(aws.Activities, describeActivities, aws.ScalingGroups),
	byName(aws.Consoles, getConsoles, aws.Instances).onlyIf(isNamed),
	list(aws.AddOns, listAddOns).onlyIf(isOfEKS),
	byName(aws.AddOns, describeAddOns, aws.AddOns).as("eks:DescribeAddon"),
	byName(aws.AddOnOffers, describeAddOnVersions, aws.AddOns),
	list(aws.UpdateIDs, listUpdates).onlyIf(plansRollback),
	byName(aws.Updates, describeUpdates, aws.UpdateIDs),
	list(aws.Insights, listInsights).onlyIf(isOfEKS).ifAllowed(),
	list(aws.FargateProfiles, listFargateProfiles).onlyIf(isOfEKS),
	byName(aws.FargateProfiles, describeFargateProfiles, aws.FargateProfiles).as("eks:DescribeFargateProfile"),

	byName(
		aws.InstanceProfiles,
		getInstanceProfiles,
		aws.Instances,
		aws.LaunchTemplates,
		aws.LaunchConfigurations,
	).onlyIf(isNamed),
	byName(aws.Roles, getNodeRoles, aws.InstanceProfiles, aws.NodeGroups).as("iam:GetRole").onlyIf(readsNodeRoles),
	list(aws.Principals, listPrincipals).onlyIf(hasAccessEntries),
	byName(aws.AccessPolicies, listAccessPolicies, aws.Principals, aws.InstanceProfiles, aws.NodeGroups),
	byName(aws.AccessEntries, describeAccessEntries, aws.Principals, aws.AccessPolicies, aws.InstanceProfiles, aws.NodeGroups),
	byName(aws.Roles, getAdminRoles, aws.AccessEntries).as("iam:GetRole").onlyIf(readsAdmins),

	byName(aws.FileSystems, listFileSystems).ifInReach(),
	byName(aws.AccessPoints, listAccessPoints, aws.FileSystems).ifInReach(),
	byName(aws.MountTargets, listMountTargets, aws.FileSystems).ifInReach(),
	byName(aws.MountTargetGroups, getMountTargetGroups, aws.MountTargets, aws.Interfaces).ifInReach(),
	byName(aws.FileSystemPolicies, getFileSystemPolicies, aws.FileSystems).ifInReach(),

	list(aws.Queues, listQueues).onlyIf(mayUseQueue).ifInReach(),

	list(aws.OIDCProviders, listProviders).onlyIf(usesWebIdentity),
	byName(aws.OIDCProviders, getOwnProvider, aws.OIDCProviders).as("iam:GetOpenIDConnectProvider"),
	list(aws.Associations, listAssociations).onlyIf(isOfEKS),
	byName(aws.Associations, describeAssociations, aws.Associations).as("eks:DescribePodIdentityAssociation"),
	byName(aws.Roles, getPodRoles, aws.Associations).as("iam:GetRole"),
})

// The largest pages that the actions allow. Paged and filtered calls also get EC2's larger budget.
var (
	ec2PageSize   = new(int32(1000))
	iamPageSize   = new(int32(1000))
	elbPageSize   = new(int32(400))
	smallPageSize = new(int32(100))
)
