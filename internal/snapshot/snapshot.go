// Package snapshot holds one cluster's facts: typed, trimmed, indexed, and
// frozen once built. It imports no client and does no I/O.
package snapshot

import "sync"

// A Snapshot is everything that was read about one cluster.
type Snapshot struct {
	Cluster Cluster
	Clock   Clock
	// Before is the same cluster without what was proposed, or nil if nothing was.
	Before *Snapshot

	Nodes               *Table[*Node]
	Pods                *Table[*Pod]
	Services            *Table[*Service]
	Endpoints           *Table[*EndpointSet]
	EndpointSlices      *Table[*EndpointSet]
	Events              *Table[*Line]
	Deployments         *Table[*Workload]
	DaemonSets          *Table[*Workload]
	Ingresses           *Table[*Ingress]
	IngressClasses      *Table[*IngressClass]
	IngressClassParams  *Table[*ClassParams]
	AutoModeParams      *Table[*ClassParams]
	Bindings            *Table[*Binding]
	MutatingWebhooks    *Table[*WebhookConfiguration]
	NodeClasses         *Table[*NodeClass]
	ConfigMaps          *Table[*ConfigMap]
	RoleBindings        *Table[*RoleBinding]
	ClusterRoles        *Table[*ClusterRole]
	ValidatingWebhooks  *Table[*WebhookConfiguration]
	APIServices         *Table[*APIService]
	ServiceAccounts     *Table[*ServiceAccount]
	Volumes             *Table[*Volume]
	Claims              *Table[*Claim]
	StorageClasses      *Table[*StorageClass]
	CSINodes            *Table[*CSINode]
	CSIDrivers          *Table[*CSIDriver]
	NodePools           *Table[*NodePool]
	ENIConfigs          *Table[*ENIConfig]
	IPPools             *Table[*IPPool]
	Issuers             *Table[*Issuer]
	ClusterIssuers      *Table[*Issuer]
	ManagedCertificates *Table[*ManagedCertificate]
	Challenges          *Table[*Challenge]
	ServerVersions      *Table[*ServerVersion]

	VPCs             *Table[*VPC]
	VPCAttributes    *Table[*VPCAttribute]
	DHCPOptions      *Table[*DHCPOptionSet]
	Subnets          *Table[*Subnet]
	RouteTables      *Table[*RouteTable]
	Zones            *Table[*Zone]
	SecurityGroups   *Table[*SecurityGroup]
	Instances        *Table[*Instance]
	Interfaces       *Table[*Interface]
	NetworkACLs      *Table[*NetworkACL]
	PrefixLists      *Table[*PrefixList]
	NATGateways      *Table[*NATGateway]
	VPCEndpoints     *Table[*VPCEndpoint]
	InstanceTypes    *Table[*InstanceType]
	LaunchTemplates  *Table[*LaunchTemplate]
	ScalingGroups    *Table[*ScalingGroup]
	EKSClusters      *Table[*EKSCluster]
	NodeGroups       *Table[*NodeGroup]
	Images           *Table[*Image]
	InstanceData     *Table[*InstanceUserData]
	Callers          *Table[*Caller]
	Roles            *Table[*Role]
	InstanceProfiles *Table[*InstanceProfile]
	Principals       *Table[*Principal]
	AccessEntries    *Table[*AccessEntry]
	AccessPolicies   *Table[*EntryPolicies]
	OIDCProviders    *Table[*OIDCProvider]
	Associations     *Table[*Association]
	ClassicBalancers *Table[*Balancer]
	Balancers        *Table[*Balancer]
	BalancerTags     *Table[*Resource]
	TargetGroups     *Table[*TargetGroup]
	TargetHealth     *Table[*Health]
	InstanceHealth   *Table[*Health]

	KopsSpecs        *Table[*KopsSpec]
	Plans            *Table[*Plan]
	LogLines         *Table[*Line]
	Machines         *Table[*Machine]
	Kubeconfigs      *Table[*Kubeconfig]
	Certificates     *Table[*Certificate]
	Joins            *Table[*Join]
	KubeadmConfigs   *Table[*KubeadmConfig]
	ChallengeAnswers *Table[*ChallengeAnswer]

	derived sync.Map
}

func newSnapshot() (*Snapshot, map[*Kind]filler) {
	f := map[*Kind]filler{}
	return &Snapshot{
		Nodes:               newTable[*Node](f, Nodes),
		Pods:                newTable[*Pod](f, Pods),
		Services:            newTable[*Service](f, Services),
		Endpoints:           newTable[*EndpointSet](f, Endpoints),
		EndpointSlices:      newTable[*EndpointSet](f, EndpointSlices),
		Events:              newTable[*Line](f, Events),
		Deployments:         newTable[*Workload](f, Deployments),
		DaemonSets:          newTable[*Workload](f, DaemonSets),
		Ingresses:           newTable[*Ingress](f, Ingresses),
		IngressClasses:      newTable[*IngressClass](f, IngressClasses),
		IngressClassParams:  newTable[*ClassParams](f, IngressClassParams),
		AutoModeParams:      newTable[*ClassParams](f, AutoModeParams),
		Bindings:            newTable[*Binding](f, Bindings),
		MutatingWebhooks:    newTable[*WebhookConfiguration](f, MutatingWebhooks),
		NodeClasses:         newTable[*NodeClass](f, NodeClasses),
		ConfigMaps:          newTable[*ConfigMap](f, ConfigMaps),
		RoleBindings:        newTable[*RoleBinding](f, RoleBindings),
		ClusterRoles:        newTable[*ClusterRole](f, ClusterRoles),
		ValidatingWebhooks:  newTable[*WebhookConfiguration](f, ValidatingWebhooks),
		APIServices:         newTable[*APIService](f, APIServices),
		ServiceAccounts:     newTable[*ServiceAccount](f, ServiceAccounts),
		Volumes:             newTable[*Volume](f, Volumes),
		Claims:              newTable[*Claim](f, Claims),
		StorageClasses:      newTable[*StorageClass](f, StorageClasses),
		CSINodes:            newTable[*CSINode](f, CSINodes),
		CSIDrivers:          newTable[*CSIDriver](f, CSIDrivers),
		NodePools:           newTable[*NodePool](f, NodePools),
		ENIConfigs:          newTable[*ENIConfig](f, ENIConfigs),
		IPPools:             newTable[*IPPool](f, IPPools),
		Issuers:             newTable[*Issuer](f, Issuers),
		ClusterIssuers:      newTable[*Issuer](f, ClusterIssuers),
		ManagedCertificates: newTable[*ManagedCertificate](f, ManagedCertificates),
		Challenges:          newTable[*Challenge](f, Challenges),
		ServerVersions:      newTable[*ServerVersion](f, ServerVersions),

		VPCs:             newTable[*VPC](f, VPCs),
		VPCAttributes:    newTable[*VPCAttribute](f, VPCAttributes),
		DHCPOptions:      newTable[*DHCPOptionSet](f, DHCPOptions),
		Subnets:          newTable[*Subnet](f, Subnets),
		RouteTables:      newTable[*RouteTable](f, RouteTables),
		Zones:            newTable[*Zone](f, Zones),
		SecurityGroups:   newTable[*SecurityGroup](f, SecurityGroups),
		Instances:        newTable[*Instance](f, Instances),
		Interfaces:       newTable[*Interface](f, Interfaces),
		NetworkACLs:      newTable[*NetworkACL](f, NetworkACLs),
		PrefixLists:      newTable[*PrefixList](f, PrefixLists),
		NATGateways:      newTable[*NATGateway](f, NATGateways),
		VPCEndpoints:     newTable[*VPCEndpoint](f, VPCEndpoints),
		InstanceTypes:    newTable[*InstanceType](f, InstanceTypes),
		LaunchTemplates:  newTable[*LaunchTemplate](f, LaunchTemplates),
		ScalingGroups:    newTable[*ScalingGroup](f, ScalingGroups),
		EKSClusters:      newTable[*EKSCluster](f, EKSClusters),
		NodeGroups:       newTable[*NodeGroup](f, NodeGroups),
		Images:           newTable[*Image](f, Images),
		InstanceData:     newTable[*InstanceUserData](f, InstanceData),
		Callers:          newTable[*Caller](f, Callers),
		Roles:            newTable[*Role](f, Roles),
		InstanceProfiles: newTable[*InstanceProfile](f, InstanceProfiles),
		Principals:       newTable[*Principal](f, Principals),
		AccessEntries:    newTable[*AccessEntry](f, AccessEntries),
		AccessPolicies:   newTable[*EntryPolicies](f, AccessPolicies),
		OIDCProviders:    newTable[*OIDCProvider](f, OIDCProviders),
		Associations:     newTable[*Association](f, Associations),
		ClassicBalancers: newTable[*Balancer](f, ClassicBalancers),
		Balancers:        newTable[*Balancer](f, Balancers),
		BalancerTags:     newTable[*Resource](f, BalancerTags),
		TargetGroups:     newTable[*TargetGroup](f, TargetGroups),
		TargetHealth:     newTable[*Health](f, TargetHealth),
		InstanceHealth:   newTable[*Health](f, InstanceHealth),

		KopsSpecs:        newTable[*KopsSpec](f, KopsSpecs),
		Plans:            newTable[*Plan](f, Plans),
		LogLines:         newTable[*Line](f, LogLines),
		Machines:         newTable[*Machine](f, Machines),
		Kubeconfigs:      newTable[*Kubeconfig](f, Kubeconfigs),
		Certificates:     newTable[*Certificate](f, Certificates),
		Joins:            newTable[*Join](f, Joins),
		KubeadmConfigs:   newTable[*KubeadmConfig](f, KubeadmConfigs),
		ChallengeAnswers: newTable[*ChallengeAnswer](f, ChallengeAnswers),
	}, f
}
