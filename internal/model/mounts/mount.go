package mounts

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Mount is what a claim has a node mount.
type Mount struct {
	FileSystem string
	// MountSettings has the handle's access point too.
	kube.MountSettings
	// Source is the volume, or the class that will make one with an access point of its own.
	Source   subject.Ref
	IsToCome bool
	From     fact.Origin
}

// Evidence shows what names the file system.
func (m Mount) Evidence() fact.Evidence {
	noun := "volume "
	if m.IsToCome {
		noun = "StorageClass "
	}
	return fact.Shows("file system of "+noun+m.Source.Name, m.FileSystem, m.From).About(m.Source)
}

// Request returns the mount as the file system sees it. An access point brings TLS with it.
func (m Mount) Request() access.Mount {
	point := m.AccessPoint
	if m.IsToCome {
		point = "fsap-" + iam.Some
	}
	return access.Mount{FileSystem: m.FileSystem, AccessPoint: point, HasTLS: !m.IsPlain || point != ""}
}

// Of returns what the claim with the key mounts, or will. It is absent if that is no file system of EFS.
var Of = snapshot.DeriveBy(func(s *snapshot.Snapshot, key string) fact.Fact[Mount] {
	return fact.Then(kube.Claims.Get(s, key), func(claim *kube.Claim) fact.Fact[Mount] {
		if claim.Volume != "" {
			return fact.Then(volumes.Of(s, claim), ofVolume)
		}
		if reserved, ok := xslices.First(volumesByClaim(s, key)); ok {
			return ofVolume(reserved)
		}
		return ofUnbound(s, claim)
	})
})

var volumesByClaim = snapshot.Index(kube.Volumes.Seen, func(v *kube.Volume) string { return v.Claim })

// freeMounts returns the different mounts of the volumes with a class's name that no claim has.
var freeMounts = snapshot.DeriveBy(func(s *snapshot.Snapshot, class string) []fact.Fact[Mount] {
	free := xslices.Filter(volumesByClaim(s, ""), func(v *kube.Volume) bool { return v.Class == class })
	return slices.CompactFunc(xslices.Map(free, ofVolume), areAlike)
})

func areAlike(a, b fact.Fact[Mount]) bool {
	first, second := a.Or(Mount{}), b.Or(Mount{})
	return a.Gap() == nil && b.Gap() == nil && first.FileSystem == second.FileSystem && first.Request() == second.Request() &&
		first.MountSettings == second.MountSettings
}

// ofUnbound decides only if all that the claim may get is alike, since sizes and selectors are not compared.
func ofUnbound(s *snapshot.Snapshot, claim *kube.Claim) fact.Fact[Mount] {
	class, gap := volumes.ClassOf(s, claim).Unpack()
	if gap != nil {
		return fact.Unknown[Mount](gap)
	}
	var name string
	if class != nil {
		name = class.Name
	} else if claim.Class != nil {
		name = *claim.Class
	}
	choices := slices.Clone(freeMounts(s, name))
	if class != nil {
		if made := ofClass(class); !made.IsAbsent() {
			choices = append(choices, made)
		}
	}
	isOfOtherDriver := class != nil && class.Provisioner != volumes.EFS
	switch gap := kube.Volumes.Incomplete(s); {
	case gap != nil && (len(choices) > 0 || !isOfOtherDriver):
		return fact.Unknown[Mount](gap)
	case len(choices) == 0:
		return fact.Absent[Mount](claim.From)
	case len(choices) > 1:
		return fact.Unknown[Mount](fact.Need("which of several volumes a claim will be bound to", "check again once it is bound"))
	}
	return choices[0]
}

func ofVolume(volume *kube.Volume) fact.Fact[Mount] {
	if volume.Driver != volumes.EFS {
		return fact.Absent[Mount](volume.From)
	}
	return parse(volume.Handle, volume.Mount, Mount{Source: kube.Volumes.Ref(volume.Name), From: volume.From})
}

// ofClass is absent for a class that only lends its name to volumes which are made by hand.
func ofClass(class *kube.StorageClass) fact.Fact[Mount] {
	if class.Provisioner != volumes.EFS {
		return fact.Absent[Mount](class.From)
	}
	return fact.Then(class.AWS.Fact(class.From), func(settings kube.ClassSettings) fact.Fact[Mount] {
		if settings.FileSystem == "" {
			return fact.Absent[Mount](class.From)
		}
		mount := Mount{Source: kube.StorageClasses.Ref(class.Name), IsToCome: true, From: class.From}
		return parse(settings.FileSystem, class.Mount, mount)
	})
}

func parse(handle string, kept snapshot.Added[kube.MountSettings], mount Mount) fact.Fact[Mount] {
	settings, gap := kept.Fact(mount.From).Unpack()
	system, point := kube.ParseEFSHandle(handle)
	switch {
	case gap != nil:
		return fact.Unknown[Mount](gap)
	case system == "" || settings.IsUnread:
		return fact.Unknown[Mount](fact.Need("the file system and the mount options of "+mount.Source.String()+
			", which are not in a form that kubeseam knows", "its manifest with the values spelt out"))
	}
	mount.FileSystem, mount.MountSettings = system, settings
	mount.AccessPoint = cmp.Or(point, settings.AccessPoint)
	return fact.Known(mount, mount.From)
}

// MayBeUsed is false only if the volumes and the classes were all read, and none is of EFS.
func MayBeUsed(s *snapshot.Snapshot) bool {
	return kube.Volumes.Incomplete(s) != nil || kube.StorageClasses.Incomplete(s) != nil ||
		kube.Volumes.Any(s, func(v *kube.Volume) bool { return v.Driver == volumes.EFS }) ||
		kube.StorageClasses.Any(s, func(c *kube.StorageClass) bool { return c.Provisioner == volumes.EFS })
}
