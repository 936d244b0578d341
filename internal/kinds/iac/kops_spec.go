package iac

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// KopsSpecs are the Cluster documents that were given.
var KopsSpecs = snapshot.Define[*KopsSpec](snapshot.Spec{
	ID: "kops-specs", Name: "the kops spec",
	Save: snapshot.Advice("kops get cluster -o yaml > cluster.yaml"),
})

// A KopsSpec is the Cluster document of kops.
type KopsSpec struct {
	Name    string `json:"Name"`
	Version string `json:"Version"` // of Kubernetes
	VPC     string `json:"VPC"`
	// SharedSubnets are the ids of existing subnets that the spec names.
	SharedSubnets []string `json:"SharedSubnets"`
	// ServiceRange and PodRange are "" unless the spec gives them.
	ServiceRange string `json:"ServiceRange"`
	PodRange     string `json:"PodRange"`
	// NoGroupIngress is set if the cloud controller is told to leave nodes' security groups alone.
	NoGroupIngress bool        `json:"NoGroupIngress"`
	From           fact.Origin `json:"From"`
}

// Key returns the cluster's name.
func (k *KopsSpec) Key() string { return k.Name }

// Origin returns where it was read.
func (k *KopsSpec) Origin() fact.Origin { return k.From }

// IsProposed reports whether it says what is wanted, as opposed to what exists.
func (*KopsSpec) IsProposed() bool { return true }

// Kops returns the cluster's kops spec, if one was given.
func Kops(s *snapshot.Snapshot) (*KopsSpec, bool) { return xslices.First(KopsSpecs.Seen(s)) }

// ClusterName returns Name.
func (k *KopsSpec) ClusterName() string { return k.Name }
