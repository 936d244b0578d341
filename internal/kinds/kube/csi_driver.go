package kube

import (
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// CSIDrivers is the kind of CSIDriver objects.
var CSIDrivers = define(Type{
	ID: "csi-drivers", Object: "CSIDriver",
	Terraform: "csi_driver",
	Pieces:    snapshot.PieceNames{"driver-leaves": DriverDeletion("")},
}, version(convertCSIDriver, "storage.k8s.io/v1"))

// A CSIDriver is a Kubernetes CSIDriver.
type CSIDriver struct{ Meta }

func convertCSIDriver(_ *storagev1.CSIDriver, meta Meta) *CSIDriver {
	return &CSIDriver{Meta: meta}
}

// DriverDeletion is a CSI driver that goes away.
type DriverDeletion string

// Stage implements snapshot.Piece.
func (DriverDeletion) Stage() snapshot.Stage { return snapshot.PutRecords }

// Put implements snapshot.Piece.
func (DriverDeletion) Put(*snapshot.Draft) {}

// Take implements snapshot.Piece.
func (p DriverDeletion) Take(d *snapshot.Draft) { d.Delete(CSIDrivers, string(p)) }
