package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Claims is the kind of PersistentVolumeClaim objects.
var Claims = define(Type{
	ID: "claims", Object: "PersistentVolumeClaim", Namespaced: true,
	Terraform: "persistent_volume_claim",
	Derived:   []snapshot.Derivation{snapshot.DerivedFrom(StatefulSets, addClaimsOfSets)},
}, version(convertClaim, "v1"))

// A Claim is a PersistentVolumeClaim.
type Claim struct {
	Meta
	// Class is nil if none is named, which differs from an empty name. The beta annotation overrides the field.
	Class  *string `json:"Class"`
	Volume string  `json:"Volume"`
	// Bound is set once the controller has completed the binding.
	Bound bool `json:"Bound"`
	// Shared is set if it asks to be mounted on several nodes, which an EBS volume cannot be.
	Shared bool `json:"Shared"`
	// SelectedNode is where the scheduler asked for its volume to be made, or "".
	SelectedNode string `json:"SelectedNode"`
}

// Subject returns the claim as findings name it.
func (c *Claim) Subject() subject.Ref { return Claims.Ref(c.Key()) }

func convertClaim(in *corev1.PersistentVolumeClaim, meta Meta) *Claim {
	_, completed := in.Annotations["pv.kubernetes.io/bind-completed"]
	claim := &Claim{
		Meta:         meta,
		Class:        in.Spec.StorageClassName,
		Volume:       in.Spec.VolumeName,
		SelectedNode: in.Annotations["volume.kubernetes.io/selected-node"],
		Bound:        in.Spec.VolumeName != "" && (completed || in.Status.Phase == corev1.ClaimBound),
		Shared: slices.Contains(in.Spec.AccessModes, corev1.ReadWriteMany) ||
			slices.Contains(in.Spec.AccessModes, corev1.ReadOnlyMany),
	}
	if class, ok := in.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		claim.Class = &class
	}
	return claim
}

// Inherit keeps the claim's binding, and the class that it was given.
func (c *Claim) Inherit(present snapshot.Record) {
	old := present.(*Claim)
	c.Meta.Inherit(old)
	if old.Proposed {
		return
	}
	c.Class = cmp.Or(c.Class, old.Class)
	c.Volume = cmp.Or(old.Volume, c.Volume)
	c.Bound = old.Bound
	c.SelectedNode = old.SelectedNode
}
