package kube

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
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
	// AWS holds the further parameters by which the drivers of EBS and EFS call AWS.
	AWS snapshot.Added[ClassSettings] `json:"AWS"`
	// Mount is what its volumes will get. It is empty unless they are of EFS.
	Mount snapshot.Added[MountSettings] `json:"Mount"`
}

// ClassSettings are what a StorageClass asks of AWS.
type ClassSettings struct {
	// Key is its kmsKeyId, or "".
	Key string `json:"Key"`
	// Tags holds its tagSpecification parameters. Their values are cut.
	Tags map[string]string `json:"Tags"`
	// FileSystem is that in which the EFS driver makes an access point for each claim, or "".
	FileSystem string `json:"FileSystem"`
}

func classSettingsOf(parameters map[string]string) (settings ClassSettings) {
	for name, value := range parameters {
		switch {
		case strings.EqualFold(name, "kmsKeyId"):
			settings.Key = value
		case strings.HasPrefix(name, "tagSpecification"):
			if settings.Tags == nil {
				settings.Tags = map[string]string{}
			}
			key, _, _ := strings.Cut(value, "=")
			settings.Tags[key] = redact.Cut
		case name == "fileSystemId" && parameters["provisioningMode"] != "":
			settings.FileSystem = value
		}
	}
	return settings
}

// Other parameters can hold a storage system's credentials.
var classParameters = []string{"type", "zone", "zones", "fstype", "encrypted", "iops", "iopspergb", "throughput"}

func convertStorageClass(in *storagev1.StorageClass, meta Meta) *StorageClass {
	settings := classSettingsOf(in.Parameters)
	mount := mountSettingsOf(in.Provisioner, nil, in.MountOptions)
	// The EFS driver takes nothing from that Secret but the way into another account.
	if in.Provisioner == EFSDriverName && in.Parameters["csi.storage.k8s.io/provisioner-secret-name"] != "" {
		mount.IsCrossAccount = true
	}
	maps.DeleteFunc(in.Parameters, func(key, _ string) bool { return !slices.Contains(classParameters, strings.ToLower(key)) })
	return &StorageClass{
		Meta: meta, Provisioner: in.Provisioner, Topologies: in.AllowedTopologies, Parameters: in.Parameters,
		AWS:         snapshot.Keep(settings),
		Mount:       snapshot.Keep(mount),
		WaitsForPod: ptr.Deref(in.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer,
		Default: in.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			in.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true",
	}
}
