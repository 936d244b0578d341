package calls

import (
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/placeholder"
)

// The calls are those of pkg/driver/controller.go. A volume that was made by hand needs none.
var efsDriver = &component{
	software: kube.EFSDriver, name: "the EFS CSI controller", newest: [2]int{3, 4}, needs: ofEFSDriver,
	harm: "Claims get no access point, and their pods wait.",
}

const efs = "elasticfilesystem"

func ofEFSDriver(l list, in *installation) {
	use := claimsUse(l.s)
	in.unlisted(kube.StorageClasses.Unlisted(l.s))
	sent := ownedBy("efs.csi.aws.com/cluster", "true").andAll(in.tagsIn("tags"))
	point := l.resource(efs, "access-point/fsap-"+iam.Some, sent)
	point.isTaggedAtOnce = true
	for _, class := range kube.StorageClasses.Seen(l.s) {
		settings, gap := class.AWS.Fact(class.From).Unpack()
		if class.Provisioner != volumes.EFS || (settings.FileSystem == "" && gap == nil) {
			continue
		}
		id := settings.FileSystem
		if id == "" || placeholder.In(id) {
			id = "fs-" + iam.Some
		}
		own := l.unless(gap).
			working(exists(use.classes[class.Name], use.gap)).
			because("file system of StorageClass "+class.Name, id, class.From)
		system := l.resource(efs, "file-system/"+id, tags{})
		own.on(system, efs+":DescribeAccessPoints")
		creation := point.creation()
		creation.Resource = system.arn // AWS judges it there, and the tagging on the access point
		own.add(efs+":CreateAccessPoint", creation)
		creation.Resource, creation.Within = point.arn, efs+":CreateAccessPoint"
		own.add(efs+":TagResource", creation)
		own.on(point, efs+":DeleteAccessPoint")
	}
}
