package kube

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// StatefulSets is the kind of StatefulSet objects.
var StatefulSets = define(Type{
	ID: "stateful-sets", Object: "StatefulSet", Namespaced: true,
	Terraform: "stateful_set",
}, version(convertStatefulSet, "apps/v1", "apps/v1beta2", "apps/v1beta1"))

// A StatefulSet is kept for the claims and pods that it makes.
type StatefulSet struct {
	Meta
	// Templates have the names of the volumes. Each pod gets a claim from each. Only a manifest's are kept,
	// since one that runs has its claims.
	Templates []*Claim `json:"Templates"`
	// FirstOrdinal is the number of its first pod.
	FirstOrdinal int32 `json:"FirstOrdinal"`
	Replicas     int32 `json:"Replicas"`
	// Pods is what its pods are made from.
	Pods snapshot.Added[*Workload] `json:"Pods"`
}

func convertStatefulSet(in *appsv1.StatefulSet, meta Meta) *StatefulSet {
	set := &StatefulSet{Meta: meta, Replicas: ptr.Deref(in.Spec.Replicas, 1)}
	count := PodCount{Desired: set.Replicas, Ready: in.Status.ReadyReplicas}
	set.Pods = snapshot.Keep(convertWorkload(&in.Spec.Template, meta, set.Replicas == 0, count))
	if in.Spec.Ordinals != nil {
		set.FirstOrdinal = in.Spec.Ordinals.Start
	}
	if !meta.Proposed {
		return set
	}
	for i := range in.Spec.VolumeClaimTemplates {
		template := &in.Spec.VolumeClaimTemplates[i]
		own := Meta{Namespace: meta.Namespace, Name: template.Name, Proposed: true, From: meta.From}
		own.Annotations = OnlyIgnoreKey(meta.Annotations)
		set.Templates = append(set.Templates, convertClaim(template, own))
	}
	return set
}

// addClaimsOfSets adds the claims that manifests of StatefulSets will make.
// One stands for all of a template's: that of the first pod which has none yet.
func addClaimsOfSets(d *snapshot.Draft, claims *snapshot.KindOf[*Claim], _ map[string]bool) {
	for set := range StatefulSets.Unsorted(d.Snapshot) {
		for _, template := range set.Templates {
			for n := range set.Replicas {
				claim := *template
				claim.Name = template.Name + "-" + set.Name + "-" + strconv.Itoa(int(set.FirstOrdinal+n))
				// One that is only proposed may be the one that an earlier call has added.
				present, exists := claims.Find(d.Snapshot, claim.Key())
				if !exists {
					d.Put(claims, &claim)
				}
				if !exists || present.From == claim.From {
					break
				}
			}
		}
	}
	for key, gap := range StatefulSets.Withheld(d.Snapshot) {
		d.Cover(snapshot.List{Kind: claims, Failure: gap, Withheld: []string{key}}, fact.Origin{})
	}
}
