package kube

import (
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Upgrades holds the one stage that an upgrade has reached. It is worked out, and never read. The records of nodes and of the
// control plane stay as they were observed, and models ask it for their versions.
var Upgrades = snapshot.Define[*Upgrade](snapshot.Spec{Name: "the stage of an upgrade"})

// An Installer is what upgrades a cluster.
type Installer string

// The values of Installer. Whatever else upgrades kubelets in place counts as kubeadm.
const (
	ByEKS     Installer = "EKS"
	ByKops    Installer = Kops
	ByKubeadm Installer = "kubeadm"
)

// An Upgrade is a cluster's versions at one stage. Each step has two: after the control plane has moved, and after the nodes
// have. Versions are minor ones.
type Upgrade struct {
	// Installer is "" if it is not known.
	Installer Installer
	// Today is the control plane's version before any step, and Previous before this one. Either is 0 if it is not known.
	Today, Previous int
	ControlPlane    int
	// Target is the version that was asked for, which may lie beyond the last step that is judged.
	Target     int
	NodesMoved bool
	// IsPlanned is set if a Terraform plan makes the step.
	IsPlanned bool
	// Kubelets holds the Nodes and groups that have moved so far. One is unknown if it may have.
	Kubelets map[subject.Ref]fact.Fact[Kubelet]
	// Proxy is the version that the installer has given kube-proxy, or 0.
	Proxy int
	From  fact.Origin
}

// A Kubelet is what an upgrade makes of a node's.
type Kubelet struct {
	Minor int
	// InPlace is set if the machine stays, with its files and its runtime. Otherwise a new one from its group replaces it.
	InPlace bool
}

// Key is constant: a snapshot is of one stage.
func (*Upgrade) Key() string { return "upgrade" }

// UpgradeOf returns the stage that a snapshot is of, if it is of one.
func UpgradeOf(s *snapshot.Snapshot) (*Upgrade, bool) { return Upgrades.Find(s, "upgrade") }

// UpgradedKubelet returns that of a Node, or of a group's next node. It is absent if no upgrade has moved it.
func UpgradedKubelet(s *snapshot.Snapshot, ref subject.Ref) fact.Fact[Kubelet] {
	if u, ok := UpgradeOf(s); ok {
		if kubelet, mayHaveMoved := u.Kubelets[ref]; mayHaveMoved {
			return kubelet
		}
	}
	return fact.Absent[Kubelet](fact.Origin{})
}

// KubeletVersion returns a Node's own, unless an upgrade has moved it or may have.
func KubeletVersion(s *snapshot.Snapshot, node *Node) fact.Fact[string] {
	if upgraded := UpgradedKubelet(s, node.Subject()); !upgraded.IsAbsent() {
		return fact.Map(upgraded, func(k Kubelet) string { return compat.Name(k.Minor) })
	}
	return fact.Known(node.KubeletVersion, node.From)
}

// BeyondTables returns the gap if an upgrade goes further than the facts on versions do, and otherwise nil.
func BeyondTables(s *snapshot.Snapshot) *fact.Gap {
	if u, ok := UpgradeOf(s); ok {
		return compat.Beyond(u.Target)
	}
	return nil
}
