// Package mounts says which EFS file systems pods mount, from where, through which mount targets, and as whom.
// It mirrors aws-efs-csi-driver 3.4 and efs-utils.
package mounts

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// TargetNeeds is what TargetsOf reads. A live read asks about the file systems that volumes and classes name.
var TargetNeeds = snapshot.Inputs{
	aws.FileSystems, aws.MountTargets, aws.MountTargetGroups, aws.Interfaces, aws.Subnets, kube.Volumes, kube.StorageClasses,
}

// NFS is the port of every mount target.
var NFS = inet.Port(inet.TCP, 2049)

// A Target is a mount target.
type Target struct {
	aws.MountTarget
	// Class is unknown if its subnet was not read.
	Class fact.Fact[*reach.Class]
}

// Targets holds those of one file system.
type Targets struct {
	All []Target
	// Gap is set if there may be more.
	Gap  *fact.Gap
	From fact.Origin
}

// TargetsOf returns a class for each mount target of a file system. It is absent if the account has no such file system.
func TargetsOf(s *snapshot.Snapshot, id string) fact.Fact[[]*reach.Class] {
	if system := FileSystem(s, id); system.IsAbsent() {
		return fact.Absent[[]*reach.Class](system.From())
	}
	targets := Listed(s, id)
	gap, classes := targets.Gap, []*reach.Class{}
	for _, target := range targets.All {
		gap, classes = cmp.Or(gap, target.Class.Gap()), append(classes, target.Class.Or(nil))
	}
	if gap != nil {
		return fact.Unknown[[]*reach.Class](gap)
	}
	return fact.Known(classes, targets.From)
}

// FileSystem returns one of the account's own. One that is being deleted is absent.
func FileSystem(s *snapshot.Snapshot, id string) fact.Fact[*aws.FileSystem] {
	found := aws.FileSystems.Get(s, id)
	if system, ok := found.Get(); ok && system.Gone {
		return fact.Absent[*aws.FileSystem](system.From)
	}
	return found
}

// Listed returns the mount targets that were read.
var Listed = snapshot.DeriveBy(func(s *snapshot.Snapshot, id string) Targets {
	list, gap := aws.MountTargets.Require(s, id).Unpack()
	if gap != nil {
		return Targets{Gap: gap}
	}
	targets := Targets{From: list.From}
	if list.Partial {
		targets.Gap = aws.MountTargets.GapFor(s, id)
	}
	for _, target := range list.Targets {
		targets.All = append(targets.All, place(s, id, target))
	}
	return targets
})

func place(s *snapshot.Snapshot, system string, target aws.MountTarget) Target {
	subnet, gap := aws.Subnets.Require(s, target.Subnet).Unpack()
	if gap != nil {
		return Target{target, fact.Unknown[*reach.Class](gap)}
	}
	// Another account has other names for the zones, so the subnet has the last word.
	target.VPC, target.Zone = subnet.VPC, cmp.Or(subnet.Zone, target.Zone)
	class := &reach.Class{
		Name: "mount targets of " + system, Subnet: subnet, SourcePorts: reach.AWSPorts,
		Addresses: slices.SortedFunc(slices.Values(target.Addresses), netip.Addr.Compare),
	}
	if list, ok := aws.MountTargetGroups.Find(s, target.ID); ok {
		class.Groups = slices.Sorted(slices.Values(list.Groups))
	} else if eni, ok := aws.InterfaceByID(s, target.Interface); ok {
		class.Groups = slices.Sorted(slices.Values(eni.Groups))
	}
	return Target{target, fact.Known(class, subnet.From)}
}

// For returns the mount target at the mount's address if it gives one, and otherwise the one in the zone.
func (t Targets) For(m Mount, zone string) fact.Fact[*Target] {
	gap := t.Gap
	for i, target := range t.All {
		switch {
		case m.Address.IsValid() && len(target.Addresses) == 0:
			gap = cmp.Or(gap, fact.Need("the address of a mount target that is yet to be made", "check again after apply"))
		case m.Address.IsValid():
			if slices.Contains(target.Addresses, m.Address) {
				return fact.Known(&t.All[i], t.From)
			}
		case target.Zone == "":
			gap = cmp.Or(gap, target.Class.Gap(), aws.Subnets.Need("the zone of "+target.Subnet))
		case target.Zone == zone:
			return fact.Known(&t.All[i], t.From)
		}
	}
	if gap != nil {
		return fact.Unknown[*Target](gap)
	}
	return fact.Absent[*Target](t.From)
}
