package collected

import "github.com/kubeseam/kubeseam/internal/snapshot"

// These names stand in snapshots, and never change.

var kinds = map[string]*snapshot.Kind{
	"nodes": snapshot.Nodes, "pods": snapshot.Pods, "services": snapshot.Services,
	"endpoints": snapshot.Endpoints, "endpoint-slices": snapshot.EndpointSlices, "events": snapshot.Events,
	"deployments": snapshot.Deployments, "daemon-sets": snapshot.DaemonSets, "ingresses": snapshot.Ingresses,
	"ingress-classes": snapshot.IngressClasses, "ingress-class-params": snapshot.IngressClassParams, "auto-mode-params": snapshot.AutoModeParams,
	"bindings": snapshot.Bindings, "mutating-webhooks": snapshot.MutatingWebhooks, "node-classes": snapshot.NodeClasses,
	"config-maps": snapshot.ConfigMaps, "role-bindings": snapshot.RoleBindings, "cluster-roles": snapshot.ClusterRoles,
	"validating-webhooks": snapshot.ValidatingWebhooks, "api-services": snapshot.APIServices, "service-accounts": snapshot.ServiceAccounts,
	"volumes": snapshot.Volumes, "claims": snapshot.Claims, "storage-classes": snapshot.StorageClasses,
	"csi-nodes": snapshot.CSINodes, "csi-drivers": snapshot.CSIDrivers, "node-pools": snapshot.NodePools,
	"eni-configs": snapshot.ENIConfigs, "ip-pools": snapshot.IPPools, "issuers": snapshot.Issuers,
	"cluster-issuers": snapshot.ClusterIssuers, "managed-certificates": snapshot.ManagedCertificates, "challenges": snapshot.Challenges,
	"server-versions": snapshot.ServerVersions, "vpcs": snapshot.VPCs, "vpc-attributes": snapshot.VPCAttributes,
	"dhcp-options": snapshot.DHCPOptions, "subnets": snapshot.Subnets, "route-tables": snapshot.RouteTables,
	"zones": snapshot.Zones, "security-groups": snapshot.SecurityGroups, "instances": snapshot.Instances,
	"interfaces": snapshot.Interfaces, "network-acls": snapshot.NetworkACLs, "prefix-lists": snapshot.PrefixLists,
	"nat-gateways": snapshot.NATGateways, "vpc-endpoints": snapshot.VPCEndpoints, "instance-types": snapshot.InstanceTypes,
	"launch-templates": snapshot.LaunchTemplates, "scaling-groups": snapshot.ScalingGroups, "eks-clusters": snapshot.EKSClusters,
	"node-groups": snapshot.NodeGroups, "images": snapshot.Images, "instance-data": snapshot.InstanceData,
	"callers": snapshot.Callers, "roles": snapshot.Roles, "instance-profiles": snapshot.InstanceProfiles,
	"principals": snapshot.Principals, "access-entries": snapshot.AccessEntries, "access-policies": snapshot.AccessPolicies,
	"oidc-providers": snapshot.OIDCProviders, "associations": snapshot.Associations, "classic-balancers": snapshot.ClassicBalancers,
	"balancers": snapshot.Balancers, "balancer-tags": snapshot.BalancerTags, "target-groups": snapshot.TargetGroups,
	"target-health": snapshot.TargetHealth, "instance-health": snapshot.InstanceHealth, "kops-specs": snapshot.KopsSpecs,
	"plans": snapshot.Plans, "log-lines": snapshot.LogLines, "machines": snapshot.Machines,
	"kubeconfigs": snapshot.Kubeconfigs, "certificates": snapshot.Certificates, "joins": snapshot.Joins,
	"kubeadm-configs": snapshot.KubeadmConfigs, "challenge-answers": snapshot.ChallengeAnswers,
	"stateful-sets": snapshot.StatefulSets, "auto-mode-bindings": snapshot.AutoModeBindings, "launch-configurations": snapshot.LaunchConfigurations,
}

// The pieces that hold a record or another piece are written apart.
const wholePiece, installsPiece, amendsPiece = "whole", "installs", "amends"

var pieces = map[string]snapshot.Piece{
	"identifier": snapshot.Identifier(""), "leaves": snapshot.Leaves{}, "doubt": snapshot.Doubt{},
	"cluster-piece": snapshot.ClusterPiece{}, "node-access": snapshot.NodeAccess{}, "policy-piece": snapshot.PolicyPiece{},
	"group-zones": snapshot.GroupZones{}, "default-version": snapshot.DefaultVersion{}, "plugin-settings": snapshot.PluginSettings{},
	"set-leaves": snapshot.SetLeaves(""), "driver-leaves": snapshot.DriverLeaves(""), "rule-piece": snapshot.RulePiece{},
	"more-rules": snapshot.MoreRules(""), "route-piece": snapshot.RoutePiece{}, "table-link": snapshot.TableLink{},
	"main-table": snapshot.MainTable{}, "acl-link": snapshot.ACLLink{}, "entry-piece": snapshot.EntryPiece{},
	"tag-piece": snapshot.TagPiece{}, "range-piece": snapshot.RangePiece{}, "dhcp-link": snapshot.DHCPLink{},
	"endpoint-link": snapshot.EndpointLink{}, "instance-groups": snapshot.InstanceGroups{}, "balancer-place": snapshot.BalancerPlace{},
	"new-vpc": snapshot.NewVPC{}, "new-subnet": snapshot.NewSubnet(""), "in-vpc-of": snapshot.InVPCOf{},
	"shared-tags": snapshot.SharedTags{}, "complete": snapshot.Complete{},
}

var kindNames = func() map[*snapshot.Kind]string {
	names := map[*snapshot.Kind]string{}
	for name, kind := range kinds {
		names[kind] = name
	}
	return names
}()
