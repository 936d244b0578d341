package storage

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/mounts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var efsUnreachable = &check.Check{
	Name:       "efs-unreachable",
	Title:      "A pod's EFS file system is gone, has no mount target that its node reaches, or refuses the mount",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{mounts.Needs},
	Policies:   mounts.Policies,
	FarEnds:    mounts.FileSystems,
	Hops:       hop.FileSystem,
	AffectedBy: []edit.Kind{edit.Rule},
	Lines: check.Explains(`Failed to resolve "fs-0123456789abcdef0.efs.us-east-1.amazonaws.com"`, `Failed to resolve \\*"[\w.-]*fs-`).
		Or("No matching mount target in the az us-east-1c", "No matching mount target in the az").
		Or("mount.nfs4: access denied by server while mounting 127.0.0.1:/", "access denied by server while mounting").
		Or("mount.nfs4: Connection timed out", `mount\.nfs4?: Connection (?:timed out|reset by peer)`, `Mount attempt \d+/\d+ failed due to timeout`),
	Terraform: check.InTerraform("keep a mount target in each zone that has nodes, whose security_groups admit TCP 2049 from the nodes.", "aws_efs_mount_target").
		Or("keep a policy that allows elasticfilesystem:ClientMount to the client shown above.", "aws_efs_file_system_policy").
		Or("keep it while a volume names it, for example with lifecycle { prevent_destroy = true }.", "aws_efs_file_system", "aws_efs_access_point").
		Or("keep or add a rule for TCP 2049 and the peer shown above.", "aws_security_group_rule", "aws_vpc_security_group_ingress_rule", "aws_vpc_security_group_egress_rule", "aws_security_group").
		Or("keep or add an entry for the ports and the peer shown above, numbered before any that denies them.", "aws_network_acl_rule", "aws_network_acl", "aws_default_network_acl"),
	Applies: func(s *snapshot.Snapshot) bool { return controllers.MayBeOnAWS(s) && mounts.MayBeUsed(s) },
	Run:     check.Each(efsUses, judgeEFS),
}

func efsUses(p *check.Pass) check.Subjects[*mounts.Use] {
	refs := func(use *mounts.Use) subject.Refs { return usersOf(use, use.Pods) }
	return check.List(mounts.Uses(p.Snapshot), refs, kube.Pods.Unlisted(p.Snapshot))
}

// usersOf names the claim, its workload, and those of the pods that are hit.
func usersOf(use *mounts.Use, pods []*kube.Pod) subject.Refs {
	refs := subject.List(use.Workload, kube.Claims.Ref(use.Claim))
	return xslices.Distinct(append(refs, xslices.Map(pods, (*kube.Pod).Subject)...))
}

func judgeEFS(s *snapshot.Snapshot, use *mounts.Use) check.Verdict {
	mount, gap := use.Mount.Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	system := mounts.FileSystem(s, mount.FileSystem)
	if system.IsAbsent() {
		return check.Fail(goneFault(mount, system.From())).Unless(mount.Elsewhere(s))
	}
	return check.All(
		check.Unknown(system.Gap()),
		judgeAccessPoint(s, mount).Unless(system.Gap()),
		judgePlaces(s, use, mount),
		judgeFileSystemPolicy(s, use, mount),
	)
}

// remake is how a volume comes to name something else.
const remake = "A volume's source cannot be changed, so set its reclaim policy to Retain, and make it and its claim again."

func goneFault(mount mounts.Mount, list fact.Origin) check.Fault {
	id := mount.FileSystem
	fault := check.Fault{
		Cause:    id,
		Summary:  "Pods cannot mount their volumes: file system " + id + " is gone.",
		Examples: fact.EvidenceList{mount.Evidence()},
		Evidence: fact.EvidenceList{fact.ShowsAbsence("file system "+id, "not found", list).About(aws.FileSystems.Ref(id))},
		Why:      "The node looks the file system up by its id. One that is made again, or restored from a backup, has another.",
		Remedy:   check.Do("Name a file system that exists in volumeHandle. " + remake),
	}
	if mount.IsToCome {
		fault.Remedy = check.Do("Make the StorageClass again, with a fileSystemId that exists.")
	}
	return fault
}

func judgeAccessPoint(s *snapshot.Snapshot, mount mounts.Mount) check.Verdict {
	id := mount.AccessPoint
	if id == "" {
		return check.Skip()
	}
	found := aws.AccessPoints.Get(s, id)
	point, gap := found.Unpack()
	shown := fact.ShowsAbsence("access point "+id, "not found", found.From())
	switch {
	case gap != nil:
		return check.Unknown(gap)
	case point == nil:
	case point.Gone:
		shown = fact.Shows("access point "+id, "deleted", point.From)
	case point.FileSystem != mount.FileSystem && point.FileSystem != "":
		shown = fact.Shows("file system of access point "+id, point.FileSystem, point.From)
	default:
		return check.OK()
	}
	return check.Fail(check.Fault{
		Cause:    id,
		Summary:  "Pods cannot mount their volumes: file system " + mount.FileSystem + " has no access point " + id + ".",
		Examples: fact.EvidenceList{fact.Shows("access point of "+mount.Source.String(), id, mount.From)},
		Evidence: fact.EvidenceList{shown.About(aws.AccessPoints.Ref(id))},
		Why:      "EFS denies a mount through an access point that it does not have. The files are still there.",
		Remedy: check.Do(
			"Name an access point with the same root directory and user in volumeHandle. "+remake+" This lists them:",
			s.AWS("efs", "describe-access-points", "--file-system-id", mount.FileSystem),
		),
	})
}
