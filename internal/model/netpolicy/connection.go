// Package netpolicy says what NetworkPolicies do with a connection, as the cluster's enforcer applies them.
package netpolicy

import (
	"net/netip"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Peer is one end of a connection.
type Peer struct {
	// Name is how evidence speaks of it, such as "pod shop/web-0" or "the control plane".
	Name string
	// Pod is nil for whatever is not on the pod network, as a pod on the host network is not.
	// A workload's next pod has no Node and no address.
	Pod *kube.Pod
	// Addresses holds one address, or the ranges in which it may have any. It is empty if nothing is known of that.
	Addresses []netip.Prefix
	// IsInternet is set for any public address. Addresses is then empty.
	IsInternet bool
	// Node is the Node that it is, for a node or a pod on the host network.
	Node string
}

// A Connection is what a policy is asked about.
type Connection struct {
	From, To Peer
	// Port is the one on which To is reached, after any translation.
	Port inet.Ports
	// Service is nil unless From dials its address, on ServicePort.
	Service     *kube.Service
	ServicePort kube.ServicePort
}

// A Direction is that of a policy's rules.
type Direction string

// The directions, as policyTypes spells them.
const (
	Ingress Direction = "Ingress"
	Egress  Direction = "Egress"
)

// A Decision is what the policies of one end do with a connection.
type Decision struct {
	Direction Direction
	// Passes is true where nothing enforces policies.
	Passes fact.Fact[bool]
	// Evidence names the enforcer, and the policy and rule that decided. It is empty if the end is no pod.
	Evidence fact.EvidenceList
	// Policies holds those that isolate the pod.
	Policies subject.Refs
	// Cause is the same for all connections that the same policies refuse. Findings' ids rest on it.
	Cause string
	// Fault says in a sentence why it is refused, or is "".
	Fault string
}
