package calls

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The calls are those of pkg/cloud, and the tags those of CreateVolume in pkg/driver. Resizing and snapshots are left out.
var ebsDriver = &component{
	software: kube.EBSDriver, name: "the EBS CSI controller", newest: [2]int{1, 64}, needs: ofEBSDriver,
	harm: "Claims get no volume, or pods wait for one that is not attached.",
}

func ofEBSDriver(l list, in *installation) {
	s, use := l.s, claimsUse(l.s)
	in.unlisted(kube.StorageClasses.Unlisted(s))
	l = l.working(exists(use.drivers[volumes.EBS], use.gap))
	l.anywhere("ec2:DescribeInstances DescribeVolumes")
	l.when(in.since(1, 49)).anywhere("ec2:DescribeAvailabilityZones")

	sent := volumeTags(in)
	volume := func(own tags) resource { return l.resource("ec2", "volume/vol-"+iam.Some, own) }
	provision := func(l list, own tags) {
		l.create(volume(own), "ec2:CreateVolume", "ec2:CreateTags")
		l.on(volume(own), "ec2:AttachVolume DetachVolume DeleteVolume")
	}
	hasClass := false
	for _, class := range kube.StorageClasses.Seen(s) {
		if class.Provisioner != volumes.EBS && class.Provisioner != kube.InTreeEBS {
			continue
		}
		own := fact.Map(class.AWS.Fact(class.From), func(settings kube.ClassSettings) map[string]string { return settings.Tags })
		hasClass = true
		provision(l.working(exists(use.classes[class.Name], use.gap)), sent.andAll(own))
	}
	if !hasClass {
		provision(l.working(exists(false, kube.StorageClasses.Incomplete(s))), sent.unless(kube.StorageClasses.Incomplete(s)))
	}
	for _, instance := range nodeInstances(l) {
		l.on(instance, "ec2:AttachVolume DetachVolume")
	}
}

func volumeTags(in *installation) tags {
	id := in.setting("k8s-tag-cluster-id", "")
	hasID := isSet(id)
	t := ownedBy("ebs.csi.aws.com/cluster", "true").and("CSIVolumeName", "pvc-"+iam.Some).
		andIf(hasID, aws.ClusterKey(id.Or("")), "owned").andIf(hasID, aws.LegacyClusterKey, id.Or("")).
		andIf(hasID, "Name", id.Or("")+"-dynamic-pvc-"+iam.Some).
		andIf(fact.And(hasID, in.since(1, 58)), "ebs.csi.aws.com/cluster-name", id.Or(""))
	// The provisioner beside it passes the claim's name on.
	if slices.ContainsFunc(in.containers, func(c kube.Container) bool { return c.Flags["extra-create-metadata"] == "true" }) {
		for name := range strings.FieldsSeq("pvc/name pvc/namespace pv/name") {
			t = t.and("kubernetes.io/created-for/"+name, iam.Some)
		}
	}
	return t.andAll(in.tagsIn("extra-tags")).andAll(in.tagsIn("extra-volume-tags"))
}

// A storageUse holds the drivers and the classes that claims use. gap is set if there may be more.
type storageUse struct {
	drivers, classes map[string]bool
	gap              *fact.Gap
}

var claimsUse = snapshot.Derive(func(s *snapshot.Snapshot) storageUse {
	use := storageUse{map[string]bool{}, map[string]bool{}, kube.Claims.Incomplete(s)}
	for _, claim := range kube.Claims.Seen(s) {
		class, driver := volumes.ClassOf(s, claim), volumes.DriverOf(s, claim)
		if known, ok := class.Get(); ok {
			use.classes[known.Name] = true
		}
		use.drivers[driver.Or(volumes.Driver{}).Name] = true
		use.gap = fact.FirstGap(use.gap, class.Gap(), driver.Gap())
	}
	return use
})
