package kube

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Volumes is the kind of PersistentVolume objects.
var Volumes = define(Type{
	ID: "volumes", Object: "PersistentVolume",
}, version(convertVolume, "v1"))

// InTreeEBS is the name of the EBS plugin that was built into Kubernetes.
const InTreeEBS = "kubernetes.io/aws-ebs"

// A Volume is a PersistentVolume.
type Volume struct {
	Meta
	// Driver is a CSI driver, InTreeEBS, or "" for any other source.
	Driver   string               `json:"Driver"`
	Handle   string               `json:"Handle"`
	Class    string               `json:"Class"`
	Claim    string               `json:"Claim"` // its key, or ""
	Affinity *corev1.NodeSelector `json:"Affinity"`
	// Mount is empty unless it is one of EFS.
	Mount snapshot.Added[MountSettings] `json:"Mount"`
}

func convertVolume(in *corev1.PersistentVolume, meta Meta) *Volume {
	volume := &Volume{Meta: meta, Class: in.Spec.StorageClassName, Mount: snapshot.Keep(MountSettings{})}
	if csi := in.Spec.CSI; csi != nil {
		volume.Driver, volume.Handle = csi.Driver, csi.VolumeHandle
		volume.Mount = snapshot.Keep(mountSettingsOf(csi.Driver, csi.VolumeAttributes, in.Spec.MountOptions))
	} else if ebs := in.Spec.AWSElasticBlockStore; ebs != nil { // Old volumes still have it.
		volume.Driver, volume.Handle = InTreeEBS, ebs.VolumeID
	}
	if claim := in.Spec.ClaimRef; claim != nil {
		volume.Claim = claim.Namespace + "/" + claim.Name
	}
	if in.Spec.NodeAffinity != nil {
		volume.Affinity = in.Spec.NodeAffinity.Required
	}
	return volume
}

func init() { terraform.Register("kubernetes_persistent_volume", Volumes, volumeFromPlan) }

// volumeFromPlan lifts the source out of the block in which the provider has it.
func volumeFromPlan(v terraform.Values) snapshot.Pieces {
	object, _ := manifestOf(v.Data, "").(map[string]any)
	spec, _ := object["spec"].(map[string]any)
	if spec == nil {
		return unread(v)
	}
	source, _ := spec["persistentVolumeSource"].(map[string]any)
	maps.Copy(spec, source)
	object["apiVersion"], object["kind"] = "v1", "PersistentVolume"

	planned := v.Block("spec")
	csi := planned.Block("persistent_volume_source").Block("csi")
	// Of other volumes, no verdict rests on the handle.
	isPending := csi.Text("driver") == EFSDriverName &&
		(csi.IsUnread("volume_handle") || csi.IsUnread("volume_attributes") || planned.IsUnread("mount_options"))
	return objectPieces(v, object, isPending || planned.IsUnread("node_affinity"))
}

// Inherit keeps the claim and the zone that the volume was given.
func (v *Volume) Inherit(present snapshot.Record) {
	old := present.(*Volume)
	v.Meta.Inherit(old)
	v.Claim = cmp.Or(v.Claim, old.Claim)
	v.Affinity = cmp.Or(v.Affinity, old.Affinity)
}
