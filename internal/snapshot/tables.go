package snapshot

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
)

// Each of these returns a snapshot's table of one kind. They are no fields of Snapshot, since every
// package that names it would then compile all the generic tables again, which takes minutes in all.
var (
	NodesOf               = table[*Node](Nodes)
	PodsOf                = table[*Pod](Pods)
	ServicesOf            = table[*Service](Services)
	EndpointsOf           = table[*EndpointSet](Endpoints)
	EndpointSlicesOf      = table[*EndpointSet](EndpointSlices)
	EventsOf              = table[*Line](Events)
	DeploymentsOf         = table[*Workload](Deployments)
	DaemonSetsOf          = table[*Workload](DaemonSets)
	IngressesOf           = table[*Ingress](Ingresses)
	IngressClassesOf      = table[*IngressClass](IngressClasses)
	IngressClassParamsOf  = table[*ClassParams](IngressClassParams)
	AutoModeParamsOf      = table[*ClassParams](AutoModeParams)
	BindingsOf            = table[*Binding](Bindings)
	MutatingWebhooksOf    = table[*WebhookConfiguration](MutatingWebhooks)
	NodeClassesOf         = table[*NodeClass](NodeClasses)
	ConfigMapsOf          = table[*ConfigMap](ConfigMaps)
	RoleBindingsOf        = table[*RoleBinding](RoleBindings)
	ClusterRolesOf        = table[*ClusterRole](ClusterRoles)
	ValidatingWebhooksOf  = table[*WebhookConfiguration](ValidatingWebhooks)
	APIServicesOf         = table[*APIService](APIServices)
	ServiceAccountsOf     = table[*ServiceAccount](ServiceAccounts)
	VolumesOf             = table[*Volume](Volumes)
	ClaimsOf              = table[*Claim](Claims)
	StorageClassesOf      = table[*StorageClass](StorageClasses)
	CSINodesOf            = table[*CSINode](CSINodes)
	CSIDriversOf          = table[*CSIDriver](CSIDrivers)
	NodePoolsOf           = table[*NodePool](NodePools)
	ENIConfigsOf          = table[*ENIConfig](ENIConfigs)
	IPPoolsOf             = table[*IPPool](IPPools)
	IssuersOf             = table[*Issuer](Issuers)
	ClusterIssuersOf      = table[*Issuer](ClusterIssuers)
	ManagedCertificatesOf = table[*ManagedCertificate](ManagedCertificates)
	ChallengesOf          = table[*Challenge](Challenges)
	StatefulSetsOf        = table[*StatefulSet](StatefulSets)
	AutoModeBindingsOf    = table[*Binding](AutoModeBindings)
	ServerVersionsOf      = table[*ServerVersion](ServerVersions)

	VPCsOf                 = table[*VPC](VPCs)
	VPCAttributesOf        = table[*VPCAttribute](VPCAttributes)
	DHCPOptionsOf          = table[*DHCPOptionSet](DHCPOptions)
	SubnetsOf              = table[*Subnet](Subnets)
	RouteTablesOf          = table[*RouteTable](RouteTables)
	ZonesOf                = table[*Zone](Zones)
	SecurityGroupsOf       = table[*SecurityGroup](SecurityGroups)
	InstancesOf            = table[*Instance](Instances)
	InterfacesOf           = table[*Interface](Interfaces)
	NetworkACLsOf          = table[*NetworkACL](NetworkACLs)
	PrefixListsOf          = table[*PrefixList](PrefixLists)
	NATGatewaysOf          = table[*NATGateway](NATGateways)
	VPCEndpointsOf         = table[*VPCEndpoint](VPCEndpoints)
	InstanceTypesOf        = table[*InstanceType](InstanceTypes)
	LaunchTemplatesOf      = table[*LaunchTemplate](LaunchTemplates)
	LaunchConfigurationsOf = table[*LaunchTemplate](LaunchConfigurations)
	ScalingGroupsOf        = table[*ScalingGroup](ScalingGroups)
	EKSClustersOf          = table[*EKSCluster](EKSClusters)
	NodeGroupsOf           = table[*NodeGroup](NodeGroups)
	ImagesOf               = table[*Image](Images)
	InstanceDataOf         = table[*InstanceUserData](InstanceData)
	CallersOf              = table[*Caller](Callers)
	RolesOf                = table[*Role](Roles)
	InstanceProfilesOf     = table[*InstanceProfile](InstanceProfiles)
	PrincipalsOf           = table[*Principal](Principals)
	AccessEntriesOf        = table[*AccessEntry](AccessEntries)
	AccessPoliciesOf       = table[*EntryPolicies](AccessPolicies)
	OIDCProvidersOf        = table[*OIDCProvider](OIDCProviders)
	AssociationsOf         = table[*Association](Associations)
	ClassicBalancersOf     = table[*Balancer](ClassicBalancers)
	BalancersOf            = table[*Balancer](Balancers)
	BalancerTagsOf         = table[*Resource](BalancerTags)
	TargetGroupsOf         = table[*TargetGroup](TargetGroups)
	TargetHealthOf         = table[*Health](TargetHealth)
	InstanceHealthOf       = table[*Health](InstanceHealth)

	KopsSpecsOf        = table[*KopsSpec](KopsSpecs)
	PlansOf            = table[*Plan](Plans)
	LogLinesOf         = table[*Line](LogLines)
	MachinesOf         = table[*Machine](Machines)
	KubeconfigsOf      = table[*Kubeconfig](Kubeconfigs)
	CertificatesOf     = table[*Certificate](Certificates)
	JoinsOf            = table[*Join](Joins)
	KubeadmConfigsOf   = table[*KubeadmConfig](KubeadmConfigs)
	ChallengeAnswersOf = table[*ChallengeAnswer](ChallengeAnswers)
)

var (
	tableMakers = map[*Kind]func() filler{}
	kindsByName = map[string]*Kind{}
	recordTypes = map[*Kind]reflect.Type{}
)

// Kinds returns all of them, sorted by name.
func Kinds() []*Kind {
	return slices.SortedFunc(maps.Keys(recordTypes), func(a, b *Kind) int { return cmp.Compare(a.Name, b.Name) })
}

// KindNamed returns the kind with the name, or nil.
func KindNamed(name string) *Kind { return kindsByName[name] }

// NewRecord returns an empty record of the kind.
func (k *Kind) NewRecord() Record { return reflect.New(recordTypes[k].Elem()).Interface().(Record) }

func table[T Record](kind *Kind) func(*Snapshot) *Table[T] {
	tableMakers[kind], recordTypes[kind] = func() filler { return newTable[T](kind) }, reflect.TypeFor[T]()
	kindsByName[kind.Name] = kind
	return func(s *Snapshot) *Table[T] { return s.tables[kind].(*Table[T]) }
}
