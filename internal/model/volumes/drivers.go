package volumes

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The CSI drivers of AWS. That of Auto Mode serves no other name.
const (
	EBS     = "ebs.csi.aws.com"
	AutoEBS = "ebs.csi.eks.amazonaws.com"
	EFS     = "efs.csi.aws.com"
)

// Software holds the programs of the drivers that run as workloads.
var Software = map[string]kube.Software{EBS: kube.EBSDriver, EFS: kube.EFSDriver}

// IsZonal reports whether a provisioner's volumes lie in one zone.
func IsZonal(provisioner string) bool {
	return provisioner == EBS || provisioner == AutoEBS || provisioner == kube.InTreeEBS
}

// A Driver is the CSI driver that a claim needs.
type Driver struct {
	Name string
	// InTree is set if it stands in for the in-tree plugin, which it does only where that is migrated.
	InTree bool
	// Step shows the volume or the class that names it.
	Step fact.Evidence
}

// DriverOf returns the driver of a claim's volume, or else of its class. It is absent if no CSI driver is asked for.
func DriverOf(s *snapshot.Snapshot, claim *kube.Claim) fact.Fact[Driver] {
	if claim.Volume != "" {
		return fact.Then(Of(s, claim), func(volume *kube.Volume) fact.Fact[Driver] {
			if volume.Driver == "" {
				return fact.Absent[Driver](volume.From)
			}
			return named(volume.Driver, "driver of volume "+claim.Volume, volume.From)
		})
	}
	return fact.Then(ClassOf(s, claim), func(class *kube.StorageClass) fact.Fact[Driver] {
		if !looksLikeCSI(class.Provisioner) {
			return fact.Absent[Driver](class.From)
		}
		return named(class.Provisioner, "provisioner of StorageClass "+class.Name, class.From)
	})
}

// A provisioner need not be a CSI driver, and then registers nowhere. Only its name tells.
func looksLikeCSI(provisioner string) bool {
	return provisioner == kube.InTreeEBS || (strings.Contains(provisioner, "csi") && !strings.Contains(provisioner, "/"))
}

func named(name, where string, from fact.Origin) fact.Fact[Driver] {
	driver := Driver{Name: name, Step: fact.Shows(where, name, from)}
	if name == kube.InTreeEBS {
		driver.Name, driver.InTree = EBS, true
		driver.Step.Value += ", which " + EBS + " serves from Kubernetes 1.23"
	}
	return fact.Known(driver, from)
}

// IsMigrated reports whether a node's CSINode hands in-tree EBS volumes to the CSI driver.
func IsMigrated(s *snapshot.Snapshot, node *kube.Node) fact.Fact[bool] {
	found := kube.CSINodes.Get(s, node.Name)
	if registry, ok := found.Get(); ok && slices.Contains(registry.Migrated, kube.InTreeEBS) {
		return fact.Known(true, found.From())
	}
	// An upgraded kubelet writes that anew.
	upgraded := kube.UpgradedKubelet(s, node.Subject())
	if u, ok := kube.UpgradeOf(s); ok && u.ControlPlane >= compat.EBSMigratedIn && !upgraded.IsAbsent() {
		return fact.Map(upgraded, func(k kube.Kubelet) bool { return k.Minor >= compat.EBSMigratedIn })
	}
	if gap := found.Gap(); gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Known(false, found.From())
}

// mountsInTree reports whether a kubelet still mounts EBS volumes by itself. Migration is on by default from 1.23, and locked
// from 1.25.
func mountsInTree(s *snapshot.Snapshot, node *kube.Node) fact.Fact[bool] {
	version := controllers.ParseVersion(node.KubeletVersion)
	if version.Known() && version.AtLeast(1, compat.EBSMigrationLockedIn) {
		return fact.Known(false, node.From)
	}
	migrated := IsMigrated(s, node)
	if !migrated.IsKnown() {
		return migrated
	}
	registry, found := kube.CSINodes.Find(s, node.Name)
	listsPlugins := found && strings.Join(registry.Migrated, "") != ""
	return fact.Known(!migrated.Is(true) && (listsPlugins || !version.AtLeast(1, compat.EBSMigratedIn)), migrated.From())
}

// Serves reports whether a node can mount the driver's volumes.
func Serves(s *snapshot.Snapshot, node *kube.Node, driver Driver) fact.Fact[bool] {
	if isBuiltIn(node, driver.Name) {
		return fact.Known(true, node.From)
	}
	registry := kube.CSINodes.Get(s, node.Name)
	if record, ok := registry.Get(); ok && slices.Contains(record.Drivers, driver.Name) {
		return fact.Known(true, registry.From())
	}
	if driver.InTree {
		if inTree := mountsInTree(s, node); !inTree.Is(false) {
			return inTree
		}
	}
	if registry.Gap() == nil {
		return fact.Known(false, registry.From())
	}
	if software, ok := Software[driver.Name]; ok && controllers.Of(s, software)[0].Installed.IsAbsent() {
		if object := kube.CSIDrivers.Get(s, driver.Name); object.IsAbsent() {
			return fact.Known(false, object.From())
		}
	}
	return fact.Unknown[bool](registry.Gap())
}

func isBuiltIn(node *kube.Node, driver string) bool {
	return (node.ComputeType() == "auto" && driver == AutoEBS) || (node.ComputeType() == "fargate" && driver == EFS)
}

var registrations = snapshot.IndexEach(kube.CSINodes.Seen, func(n *kube.CSINode) []string { return n.Drivers })

// Registered returns the CSINodes that were read and list the driver.
func Registered(s *snapshot.Snapshot, driver string) []*kube.CSINode {
	return registrations(s, driver)
}
