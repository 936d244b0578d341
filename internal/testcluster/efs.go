package testcluster

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// EFSDriver is the name of the CSI driver of EFS.
const EFSDriver = "efs.csi.aws.com"

// The file system that AddFileSystem adds, and its access point.
var (
	FileSystem  = ID("fs", "shared")
	AccessPoint = ID("fsap", "shared")
)

// AddFileSystem adds one without a policy. It has a mount target in the private subnet of each of the zones, whose group "efs"
// admits the nodes. Its files are aws/efs-*.json.
func (c *Cluster) AddFileSystem(zones ...string) {
	c.SetRules("efs", Permit("tcp", 2049, 2049, "nodes"))
	c.Extra["aws/efs-file-systems.json"] = Object{"FileSystems": []Object{{
		"FileSystemId": FileSystem, "LifeCycleState": "available",
		"FileSystemArn": "arn:aws:elasticfilesystem:" + Region + ":" + Account + ":file-system/" + FileSystem,
	}}}
	c.Extra["aws/efs-access-points.json"] = Object{"AccessPoints": []Object{
		{"AccessPointId": AccessPoint, "FileSystemId": FileSystem, "LifeCycleState": "available"},
	}}
	targets := []Object{}
	for _, zone := range zones {
		id := ID("fsmt", zone)
		targets = append(targets, Object{
			"MountTargetId": id, "FileSystemId": FileSystem, "SubnetId": ID("subnet", "private-"+zone), "VpcId": c.VPC,
			"LifeCycleState": "available", "AvailabilityZoneName": Region + zone, "IpAddress": c.MountAddress(zone),
		})
		c.Extra["aws/efs-groups-"+id+".json"] = Object{"SecurityGroups": []string{ID("sg", "efs")}}
	}
	c.Extra["aws/efs-mount-targets-"+FileSystem+".json"] = Object{"MountTargets": targets}
	c.SetFileSystemPolicy()
}

// MountAddress returns that of a zone's mount target.
func (c *Cluster) MountAddress(zone string) string {
	return strings.TrimSuffix(*c.Subnet("private-" + zone).CidrBlock, "0/24") + "240"
}

// SetFileSystemPolicy saves the policy, or without statements the error that there is none.
func (c *Cluster) SetFileSystemPolicy(statements ...Object) {
	name := "aws/efs-policy-" + FileSystem + ".json"
	c.Extra[name] = "\nAn error occurred (PolicyNotFound) when calling the DescribeFileSystemPolicy operation: None\n"
	if len(statements) > 0 {
		c.Extra[name] = Object{"FileSystemId": FileSystem, "Policy": PolicyText(statements...)}
	}
}

// AddSharedVolume adds the claim "shared" with a volume on FileSystem, and the pod "reader" that mounts it on the first node.
func (c *Stateful) AddSharedVolume() (*corev1.PersistentVolume, *corev1.Pod) {
	volume := c.AddBoundClaim("shared", "a")
	volume.Spec.NodeAffinity = nil
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: EFSDriver, VolumeHandle: FileSystem}
	for _, registry := range c.CSINodes {
		registry.Spec.Drivers = append(registry.Spec.Drivers, storagev1.CSINodeDriver{Name: EFSDriver})
	}
	c.CSIDrivers = append(c.CSIDrivers, &storagev1.CSIDriver{ObjectMeta: c.meta("", EFSDriver)})
	pod := c.AddPod(Namespace, "reader", "example.com/reader:1.0", c.Nodes[0])
	pod.Spec.Volumes = ClaimVolumes("shared")
	return volume, pod
}

// ClaimVolumes returns the volumes of a pod that mounts one claim.
func ClaimVolumes(claim string) []corev1.Volume {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	return []corev1.Volume{{Name: claim, VolumeSource: source}}
}

// SetENIConfigs replaces them with names and subnets' ids, given in turn. Each has the group "nodes".
func (c *Cluster) SetENIConfigs(namesAndSubnets ...string) {
	configs := []Object{}
	for name, subnet := range xslices.InKeyOrder(pairs("", namesAndSubnets)) {
		configs = append(configs, Object{
			"metadata": c.meta("", name), "spec": Object{"subnet": subnet, "securityGroups": []string{ID("sg", "nodes")}},
		})
	}
	c.Extra["k8s/eniconfigs.json"] = list{"crd.k8s.amazonaws.com/v1alpha1", "ENIConfigList", configs}
}
