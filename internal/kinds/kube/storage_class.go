package kube

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"
)

// StorageClasses is the kind of StorageClass objects.
var StorageClasses = define(Type{
	ID: "storage-classes", Object: "StorageClass",
	Terraform: "storage_class",
}, version(convertStorageClass, "storage.k8s.io/v1", "storage.k8s.io/v1beta1"))

// A StorageClass is a Kubernetes StorageClass.
type StorageClass struct {
	Meta
	Provisioner string `json:"Provisioner"`
	Default     bool   `json:"Default"`
	// WaitsForPod is set for WaitForFirstConsumer.
	WaitsForPod bool                          `json:"WaitsForPod"`
	Topologies  []corev1.TopologySelectorTerm `json:"Topologies"`
	// Parameters holds only type, zone, zones, fsType, encrypted, iops, iopsPerGB and throughput.
	Parameters map[string]string `json:"Parameters"`
}

// Other parameters can hold a storage system's credentials.
var classParameters = []string{"type", "zone", "zones", "fstype", "encrypted", "iops", "iopspergb", "throughput"}

func convertStorageClass(in *storagev1.StorageClass, meta Meta) *StorageClass {
	maps.DeleteFunc(in.Parameters, func(key, _ string) bool { return !slices.Contains(classParameters, strings.ToLower(key)) })
	return &StorageClass{
		Meta: meta, Provisioner: in.Provisioner, Topologies: in.AllowedTopologies, Parameters: in.Parameters,
		WaitsForPod: ptr.Deref(in.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer,
		Default: in.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			in.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true",
	}
}
