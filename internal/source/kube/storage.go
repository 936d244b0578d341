package kube

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func convertVolume(in *corev1.PersistentVolume, meta snapshot.Meta) snapshot.Record {
	volume := &snapshot.Volume{Meta: meta, Class: in.Spec.StorageClassName}
	if csi := in.Spec.CSI; csi != nil {
		volume.Driver, volume.Handle = csi.Driver, csi.VolumeHandle
	} else if ebs := in.Spec.AWSElasticBlockStore; ebs != nil { // Old volumes still have it.
		volume.Driver, volume.Handle = snapshot.InTreeEBS, ebs.VolumeID
	}
	if claim := in.Spec.ClaimRef; claim != nil {
		volume.Claim = claim.Namespace + "/" + claim.Name
	}
	if in.Spec.NodeAffinity != nil {
		volume.Affinity = in.Spec.NodeAffinity.Required
	}
	return volume
}

func convertClaim(in *corev1.PersistentVolumeClaim, meta snapshot.Meta) snapshot.Record {
	_, completed := in.Annotations["pv.kubernetes.io/bind-completed"]
	claim := &snapshot.Claim{
		Meta: meta, Class: in.Spec.StorageClassName, Volume: in.Spec.VolumeName, SelectedNode: in.Annotations["volume.kubernetes.io/selected-node"],
		Bound:  in.Spec.VolumeName != "" && (completed || in.Status.Phase == corev1.ClaimBound),
		Shared: slices.Contains(in.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(in.Spec.AccessModes, corev1.ReadOnlyMany),
	}
	if class, ok := in.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		claim.Class = &class
	}
	return claim
}

func convertStatefulSet(in *appsv1.StatefulSet, meta snapshot.Meta) snapshot.Record {
	if !meta.Proposed {
		return nil
	}
	set := &snapshot.StatefulSet{Meta: meta, Replicas: ptr.Deref(in.Spec.Replicas, 1)}
	if in.Spec.Ordinals != nil {
		set.FirstOrdinal = in.Spec.Ordinals.Start
	}
	for i := range in.Spec.VolumeClaimTemplates {
		template := &in.Spec.VolumeClaimTemplates[i]
		own := snapshot.Meta{Namespace: meta.Namespace, Name: template.Name, Proposed: true, From: meta.From}
		own.Annotations = snapshot.OnlyIgnoreKey(meta.Annotations)
		set.Templates = append(set.Templates, convertClaim(template, own).(*snapshot.Claim))
	}
	return set
}

// Other parameters can hold a storage system's credentials.
var classParameters = []string{"type", "zone", "zones", "fstype", "encrypted", "iops", "iopspergb", "throughput"}

func convertStorageClass(in *storagev1.StorageClass, meta snapshot.Meta) snapshot.Record {
	maps.DeleteFunc(in.Parameters, func(key, _ string) bool { return !slices.Contains(classParameters, strings.ToLower(key)) })
	return &snapshot.StorageClass{
		Meta: meta, Provisioner: in.Provisioner, Topologies: in.AllowedTopologies, Parameters: in.Parameters,
		WaitsForPod: ptr.Deref(in.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer,
		Default: in.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			in.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true",
	}
}

func convertCSINode(in *storagev1.CSINode, meta snapshot.Meta) snapshot.Record {
	node := &snapshot.CSINode{Meta: meta, Migrated: strings.Split(in.Annotations[corev1.MigratedPluginsAnnotationKey], ",")}
	for _, driver := range in.Spec.Drivers {
		node.Drivers = append(node.Drivers, driver.Name)
	}
	return node
}

func convertCSIDriver(_ *storagev1.CSIDriver, meta snapshot.Meta) snapshot.Record {
	return &snapshot.CSIDriver{Meta: meta}
}
