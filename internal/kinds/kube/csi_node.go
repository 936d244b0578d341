package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// CSINodes is the kind of CSINode objects.
var CSINodes = define(Type{
	ID: "csi-nodes", Object: "CSINode",
	Derived: []snapshot.Derivation{snapshot.DerivedFrom(CSIDrivers, unregisterDeletedDrivers)},
}, version(convertCSINode, "storage.k8s.io/v1"))

// A CSINode lists the drivers that have registered on the Node of its name.
type CSINode struct {
	Meta
	Drivers []string `json:"Drivers"`
	// Migrated holds the in-tree plugins that CSI drivers serve there.
	Migrated []string `json:"Migrated"`
}

func convertCSINode(in *storagev1.CSINode, meta Meta) *CSINode {
	node := &CSINode{Meta: meta, Migrated: strings.Split(in.Annotations[corev1.MigratedPluginsAnnotationKey], ",")}
	for _, driver := range in.Spec.Drivers {
		node.Drivers = append(node.Drivers, driver.Name)
	}
	return node
}

func unregisterDeletedDrivers(d *snapshot.Draft, nodes *snapshot.KindOf[*CSINode], drivers map[string]bool) {
	isDeleted := func(driver string) bool { return drivers[driver] }
	for present := range nodes.Unsorted(d.Snapshot) {
		if !slices.ContainsFunc(present.Drivers, isDeleted) {
			continue
		}
		if node, ok := nodes.Edit(d, present.Key()); ok {
			node.Drivers = slices.DeleteFunc(node.Drivers, isDeleted)
		}
	}
}
