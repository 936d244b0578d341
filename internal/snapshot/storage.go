package snapshot

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

// InTreeEBS is the name of the EBS plugin that was built into Kubernetes.
const InTreeEBS = "kubernetes.io/aws-ebs"

// A Volume is a PersistentVolume.
type Volume struct {
	Meta
	// Driver is a CSI driver, InTreeEBS, or "" for any other source.
	Driver   string
	Handle   string
	Class    string
	Claim    string // its key, or ""
	Affinity *corev1.NodeSelector
}

// A Claim is a PersistentVolumeClaim.
type Claim struct {
	Meta
	// Class is nil if none is named, which differs from an empty name. The beta annotation overrides the field.
	Class  *string
	Volume string
	// Bound is set once the controller has completed the binding.
	Bound bool
	// Shared is set if it asks to be mounted on several nodes, which an EBS volume cannot be.
	Shared bool
	// SelectedNode is where the scheduler asked for its volume to be made, or "".
	SelectedNode string
}

// Subject returns the claim as findings name it.
func (c *Claim) Subject() string { return "persistentvolumeclaim/" + c.Key() }

// A manifest that is applied again changes neither the claim's binding nor the class that it was given.
func (c *Claim) merge(earlier *Claim) *Claim {
	if !c.Proposed || earlier.Proposed {
		return newer(c, earlier)
	}
	merged := *c
	merged.inherit(&earlier.Meta)
	merged.Class, merged.Volume = cmp.Or(c.Class, earlier.Class), cmp.Or(earlier.Volume, c.Volume)
	merged.Bound, merged.SelectedNode = earlier.Bound, earlier.SelectedNode
	return &merged
}

// A StorageClass is a Kubernetes StorageClass.
type StorageClass struct {
	Meta
	Provisioner string
	Default     bool
	// WaitsForPod is set for WaitForFirstConsumer.
	WaitsForPod bool
	Topologies  []corev1.TopologySelectorTerm
	// Parameters holds only type, zone, zones, fsType, encrypted, iops, iopsPerGB and throughput.
	Parameters map[string]string
}

// A CSINode lists the drivers that have registered on the Node of its name.
type CSINode struct {
	Meta
	Drivers []string
	// Migrated holds the in-tree plugins that CSI drivers serve there.
	Migrated []string
}

// A CSIDriver is a Kubernetes CSIDriver.
type CSIDriver struct{ Meta }
