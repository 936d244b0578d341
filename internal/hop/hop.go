// Package hop names the links of the paths that why follows. A check declares those that its findings break,
// and package trace says where on a path each one lies.
package hop

// A Set holds any number of such links, which are joined with |.
type Set uint64

// The hops, by the paths that they are on.
const (
	// From a Service or an Ingress to its targets.
	Owner Set = 1 << iota
	IngressClass
	ALBGroup
	Subnets
	SecurityGroups
	Targets
	ProviderID
	Webhook
	Challenge

	// From a machine's launch to its pods.
	Launch
	Egress
	APIAccess
	APIAddress
	SignIn
	NodeName
	Registration
	Proxy
	PodNetwork
	NodeToNode
	ClusterDNS

	// From a pod to its credentials.
	IRSA
	PodIdentity
	Metadata

	// From a pod to its volumes, and to a new node.
	StorageClass
	Driver
	VolumeZone
	ScaleUp
	NodeClass

	// In the VPC.
	SubnetTags
	SubnetAddresses
	VPCDNS
	Ranges
)
