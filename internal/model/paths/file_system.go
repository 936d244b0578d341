package paths

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/mounts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var fileSystemHost = regexp.MustCompile(`^(?:([a-z0-9-]+)\.)?(fs-[0-9a-f]+)\.efs\.[a-z0-9-]+\.amazonaws\.com(?:\.cn)?$`)

// toFileSystem takes the mount target in the caller's zone, or in the one that the name begins with.
func toFileSystem(s *snapshot.Snapshot, t Target) resolver {
	match := fileSystemHost.FindStringSubmatch(t.Host)
	if match == nil {
		return nil
	}
	listed := mountTargetsOf(s, match[2])
	classes, ok := listed.Get()
	if !ok {
		return always(endsAt(lacking("name", cmp.Or(listed.Gap(), unknownName(s, t)))))
	}
	name := "file system " + match[2]
	return func(from *End) resolution {
		home := from.home()
		if home == nil || !namesRegion(t.Host, cmp.Or(regionOf(home), s.Region)) ||
			(len(classes) > 0 && classes[0].Subnet.VPC != home.VPC) {
			return endsAt(lacking("name", cmp.Or(from.unplaced(),
				fact.Need("what "+t.Host+" stands for outside its own VPC", "ask about a mount target's address"))))
		}
		zone := cmp.Or(match[1], home.Zone)
		class, ok := xslices.Find(classes, func(c *reach.Class) bool { return c.Subnet.Zone == zone })
		if !ok {
			return endsAt(refusing(
				"name",
				"The name resolves only in a zone that has a mount target.",
				"Give it a mount target in "+zone+".",
				fact.Shows("mount target of "+match[2]+" in "+zone, "none", listed.From()),
			))
		}
		end := ofClass(t.Ref(), "the mount target of "+match[2], class, listed.From())
		end.dialling = dialling{port: cmp.Or(t.Port, mounts.NFS.From), admits: onlyPort(name, mounts.NFS.From, listed.From())}
		return named(t, name+", in "+zone, listed.From(), []*End{end})
	}
}

// mountTargetsOf goes by their interfaces where the targets themselves were not read.
func mountTargetsOf(s *snapshot.Snapshot, id string) fact.Fact[[]*reach.Class] {
	listed, interfaces := mounts.TargetsOf(s, id), interfacesByService(s, aws.Service{Sort: aws.MountInterface, Name: id})
	if listed.Gap() == nil || len(interfaces) == 0 || aws.Interfaces.In(s, interfaces[0].VPC).Gap() != nil ||
		s.Changes(aws.MountTargets, aws.MountTargetGroups) {
		return listed
	}
	var classes []*reach.Class
	for _, end := range (managed{class: "mount targets of " + id, interfaces: interfaces}).ends(s) {
		class, gap := end.class.Unpack()
		if gap != nil {
			return fact.Unknown[[]*reach.Class](gap)
		}
		classes = append(classes, class)
	}
	return fact.Known(classes, interfaces[0].From)
}

// changedMountTarget returns what a change makes of the mount target that has an interface now. It is absent if that is gone.
// It reports false if no change touches any.
func changedMountTarget(s *snapshot.Snapshot, eni *aws.Interface, address netip.Addr) (fact.Fact[*reach.Class], bool) {
	service := eni.Service()
	if service.Sort != aws.MountInterface || !s.Changes(aws.FileSystems, aws.MountTargets, aws.MountTargetGroups) {
		return fact.Fact[*reach.Class]{}, false
	}
	return fact.Then(mounts.TargetsOf(s, service.Name), func(all []*reach.Class) fact.Fact[*reach.Class] {
		if class, ok := xslices.Find(all, func(c *reach.Class) bool { return slices.Contains(c.Addresses, address) }); ok {
			return fact.Known(class, eni.From)
		}
		return fact.Absent[*reach.Class](eni.From)
	}), true
}
