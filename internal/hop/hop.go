// Package hop names the links of the paths that why follows. A check declares those that its findings break,
// and package trace says where on a path each one lies.
package hop

import (
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Scope selects findings: those that break one of the hops, on one of the subjects.
// Without IDs it takes those on any hop or none, and without Subjects those on any subject.
type Scope struct {
	IDs      Set
	Subjects subject.Refs
}

// On returns the scope of the findings that break one of the hops on one of the subjects. Without a subject it selects none.
func (s Set) On(subjects ...subject.Ref) Scope { return Scope{s, append(subject.Refs{}, subjects...)} }

// Anywhere returns the scope of the findings that break one of the hops, whatever their subjects.
func (s Set) Anywhere() Scope { return Scope{IDs: s} }

// A Set holds any number of such links, which are joined with |.
type Set uint64

// The hops, by the paths that they are on.
const (
	// From a Service, an Ingress or a Gateway to its targets.
	Owner Set = 1 << iota
	IngressClass
	GatewayClass
	Listener
	Backend
	ALBGroup
	Subnets
	References
	SecurityGroups
	NetworkACL
	Routes
	Balancer
	Targets
	BackendProtocol
	Hairpin
	ProviderID
	Webhook
	Challenge

	// From a machine's launch to its pods.
	Template
	Launch
	Boot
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
	DNSServer

	// From a pod to its credentials.
	IRSA
	PodIdentity
	Metadata

	// From a role to what it may do.
	Permissions
	Key
	Pull

	// From a pod to its volumes, and to a new node.
	StorageClass
	Driver
	VolumeZone
	ScaleUp
	NodeClass
	Fargate
	Containers

	// From a caller to what it calls.
	Kubelet
	Dependency
	NetworkPolicy
	FileSystem

	// On any path.
	Controller

	// In the VPC.
	SubnetTags
	SubnetAddresses
	VPCDNS
	// VPCResolver is the part of VPCDNS without which no name at all resolves.
	VPCResolver
	Ranges
)

// Joining holds the hops that a machine has to get through before it is a Ready node.
const Joining = Launch | Boot | Egress | APIAccess | APIAddress | SignIn | NodeName
