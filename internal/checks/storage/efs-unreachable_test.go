package storage

import (
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() { scenarios[efsUnreachable] = efsScenarios }

// onEFS has a pod in zone a that mounts a file system with targets in the zones.
func onEFS(zones []string, changes ...change) func() *Cluster {
	return stateful(append([]change{func(c *Stateful) {
		Wire(c.Cluster)
		c.AddFileSystem(zones...)
		c.AddSharedVolume()
	}}, changes...)...)
}

func whole(edit func(*Cluster)) change { return func(c *Stateful) { edit(c.Cluster) } }

func handle(text string) change {
	return func(c *Stateful) { c.Volumes[0].Spec.CSI.VolumeHandle = text }
}

func attribute(name, value string) change {
	return func(c *Stateful) { c.Volumes[0].Spec.CSI.VolumeAttributes = map[string]string{name: value} }
}

func mountOptions(options ...string) change {
	return func(c *Stateful) { c.Volumes[0].Spec.MountOptions = options }
}

func targetsAdmit(peer string) change {
	return func(c *Stateful) { c.SetRules("efs", Permit("tcp", 2049, 2049, peer)) }
}

func efsPolicy(statements ...Object) change {
	return func(c *Stateful) { c.SetFileSystemPolicy(statements...) }
}

func anyoneMounts() Object { return To("*", Allow("elasticfilesystem:ClientMount", "*")) }

func tlsOnly() change {
	return efsPolicy(anyoneMounts(), If(To("*", Deny("*", "*")), "Bool", "aws:SecureTransport", "false"))
}

func onlyRole(name string) change {
	return efsPolicy(To(RoleARN(name), Allow("elasticfilesystem:ClientMount", "*")))
}

// efsPlugin runs as the role efs-node, which has no right of its own to mount.
func efsPlugin(c *Stateful) {
	ReadsIAM(c.Cluster)
	Role("efs-node", Allow("elasticfilesystem:DescribeMountTargets", "*"))(c.Cluster)
	c.AddAgent("efs-csi-node", "public.ecr.aws/efs-csi-driver/amazon/aws-efs-csi-driver:v2.1.0")
	c.GiveRole("efs-node", c.Pods[len(c.Pods)-len(c.Nodes):]...)
}

func peered(c *Stateful) {
	table := c.RouteTables[0]
	table.Routes = append(table.Routes, ec2.Route{DestinationCidrBlock: new("10.9.0.0/16"), VpcPeeringConnectionId: new("pcx-1")})
}

// proposesReader leaves the claim to a Deployment that is yet to be applied.
func proposesReader(c *Stateful) {
	c.RemovePod("reader")
	c.ProposeDeployment("reports").Spec.Volumes = ClaimVolumes("shared")
}

// awaitsClass makes the claim one that a class has yet to serve.
func awaitsClass(system string) change {
	return func(c *Stateful) {
		class := c.AddStorageClass("efs", EFSDriver, storagev1.VolumeBindingImmediate)
		class.Parameters = map[string]string{"provisioningMode": "efs-ap", "fileSystemId": system}
		c.Volumes, c.Claims = nil, nil
		c.AddClaim("shared", new("efs"))
		proposesReader(c)
	}
}

func targetInState(zone string) Object {
	return Object{
		"id": ID("fsmt", zone), "file_system_id": FileSystem, "subnet_id": ID("subnet", "private-"+zone),
		"security_groups": []string{ID("sg", "efs")},
	}
}

var (
	goneSystem = ID("fs", "gone")
	inTwoZones = []string{"a", "b"}
	plain      = attribute("encryptInTransit", "false")
)

const (
	anError  = `"severity":"error"`
	aWarning = `"severity":"warning"`
)

var efsScenarios = []scenario{
	{Name: "a target in each zone", Build: onEFS(Zones), Want: check.Passed},
	{
		Name:  "no volume of EFS",
		Build: stateful(groupPerZone, func(c *Stateful) { c.AddDatabase("db-0", "a") }),
		Want:  check.NotApplicable,
	},
	{Name: "the file system is gone", Build: onEFS(Zones, handle(goneSystem)), Want: check.Failed, Says: []string{goneSystem}},
	{
		Name: "gone, and unused", Want: check.NotApplicable,
		Build: onEFS(Zones, handle(goneSystem), func(c *Stateful) { c.RemovePod("reader") }),
	},
	{
		Name:  "another account's",
		Build: onEFS(Zones, handle(goneSystem), attribute("crossaccount", "true")),
		Want:  check.Undecided,
	},
	{Name: "unlisted, beside a peering", Build: onEFS(Zones, handle(goneSystem), peered), Want: check.Undecided},
	{Name: "a placeholder for a handle", Build: onEFS(Zones, handle("${EFS_ID}")), Want: check.Undecided},
	{Name: "an access point", Build: onEFS(Zones, handle("efs:"+FileSystem+":/data:"+AccessPoint)), Want: check.Passed},
	{
		Name: "the access point is gone", Build: onEFS(Zones, handle(FileSystem+"::"+ID("fsap", "gone"))),
		Want: check.Failed, Says: []string{ID("fsap", "gone")},
	},

	{
		Name: "no target in the pod's zone", Build: onEFS([]string{"b", "c"}), Want: check.Failed,
		Says: []string{anError, "create-mount-target", ID("subnet", "private-a"), ID("sg", "efs")},
	},
	{Name: "no target in another zone", Build: onEFS(inTwoZones), Want: check.Failed, Says: []string{aWarning, Region + "c"}},
	{Name: "no target at all", Build: onEFS(nil), Want: check.Failed, Says: []string{anError, "it has no mount target."}},
	{
		Name: "a selector keeps the pod from that zone", Want: check.Passed,
		Build: onEFS(inTwoZones, lastPod(func(pod *corev1.Pod) {
			pod.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: Region + "a"}
		})),
	},
	{
		Name: "a taint keeps the pod from that zone", Want: check.Passed,
		Build: onEFS(inTwoZones, func(c *Stateful) {
			c.DaemonSets[0].Spec.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			c.Nodes[2].Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
		}),
	},
	{
		Name: "only a group can launch in that zone", Want: check.Failed, Says: []string{aWarning, Region + "c"},
		Build: onEFS(inTwoZones, func(c *Stateful) {
			c.RemoveNode("worker-c")
			c.AddManagedGroup("workers", Zones...)
			c.SetRules("eks-cluster-sg-prod", Permit("-1", 0, 0, "10.0.0.0/16")) // which the group's next node gets
			c.Nodes[0].Labels["eks.amazonaws.com/nodegroup"] = "workers"
		}),
	},
	{Name: "the option az", Build: onEFS([]string{"b"}, mountOptions("az="+Region+"b")), Want: check.Passed},
	{
		Name: "an address by hand", Want: check.Passed,
		Build: onEFS([]string{"b"}, func(c *Stateful) { mountOptions("tls,mounttargetip=" + c.MountAddress("b"))(c) }),
	},
	{
		Name: "an address that nothing has", Want: check.Failed, Says: []string{"mounttargetip"},
		Build: onEFS([]string{"b"}, func(c *Stateful) {
			attribute("mounttargetip", c.MountAddress("c"))(c)
			c.AddServiceInterface("EFS mount target", "efs", c.MountAddress("a"))
		}),
	},
	{Name: "an address outside the VPC", Build: onEFS(Zones, mountOptions("mounttargetip=10.9.0.4")), Want: check.Undecided},
	{Name: "the targets were not saved", Build: onEFS(Zones, without("aws/efs-mount-targets-*")), Want: check.Undecided},
	{Name: "their groups were not saved", Build: onEFS(Zones, without("aws/efs-groups-*")), Want: check.Undecided},
	{
		Name: "the targets admit only the pods' range", Build: onEFS(Zones, targetsAdmit("100.64.0.0/16")),
		Want: check.Failed, Grade: fix.Disruptive, Says: []string{anError, "FromPort=2049", ID("sg", "efs")},
	},

	{Name: "TLS is asked for and used", Build: onEFS(Zones, tlsOnly()), Want: check.Passed},
	{
		Name: "TLS is asked for and off", Build: onEFS(Zones, tlsOnly(), plain),
		Want: check.Failed, Says: []string{"aws:SecureTransport", "encryptInTransit"},
	},
	{
		Name:  "an access point brings TLS",
		Build: onEFS(Zones, tlsOnly(), plain, handle(FileSystem+"::"+AccessPoint)),
		Want:  check.Passed,
	},
	{
		Name: "only through an access point", Want: check.Failed, Says: []string{"elasticfilesystem:AccessPointArn"},
		Build: onEFS(Zones, efsPolicy(If(anyoneMounts(), "StringLike", "elasticfilesystem:AccessPointArn", "*/"+AccessPoint))),
	},
	{
		Name: "an anonymous client", Build: onEFS(Zones, onlyRole("efs-node")),
		Want: check.Failed, Says: []string{"elasticfilesystem:ClientMount", "anonymous"},
	},
	{Name: "the plugin's role", Build: onEFS(Zones, onlyRole("efs-node"), efsPlugin, mountOptions("iam")), Want: check.Passed},
	{
		Name: "another role", Build: onEFS(Zones, onlyRole("backup"), efsPlugin, mountOptions("iam")),
		Want: check.Failed, Says: []string{"put-role-policy --role-name efs-node", "elasticfilesystem:ClientMount"},
	},
	{Name: "the plugin was not read", Build: onEFS(Zones, onlyRole("backup"), mountOptions("iam")), Want: check.Undecided},
	{Name: "the policy was not saved", Build: onEFS(Zones, without("aws/efs-policy-*")), Want: check.Undecided},

	{Name: "a proposed workload", Build: onEFS(Zones, proposesReader), Want: check.Passed},
	{
		Name: "a proposed workload that no node serves", Build: onEFS(Zones, proposesReader, targetsAdmit("100.64.0.0/16")),
		Want: check.Failed, Says: []string{anError, "deployment/shop/reports"},
	},
	{Name: "a class's file system", Build: onEFS(Zones, tlsOnly(), awaitsClass(FileSystem)), Want: check.Passed},
	{
		Name:  "a class's file system is gone",
		Build: onEFS(Zones, awaitsClass(goneSystem)),
		Want:  check.Failed,
		Says:  []string{"fileSystemId"},
	},
	{
		Name: "a plan deletes a target", Want: check.Failed, Says: []string{anError, "introduced", "aws_efs_mount_target.a"},
		Build: onEFS(Zones, whole(Plans(Deletes("aws_efs_mount_target.a", targetInState("a"))))),
	},
	{
		Name: "a plan moves a target to a closed group", Want: check.Failed, Says: []string{"introduced", ID("sg", "closed")},
		Build: onEFS(Zones, func(c *Stateful) { c.SetRules("closed") }, whole(Plans(
			Updates("aws_efs_mount_target.a", targetInState("a"), Object{"security_groups": []string{ID("sg", "closed")}})))),
	},
	{
		Name: "a plan deletes the file system", Want: check.Failed, Says: []string{"is gone", "aws_efs_file_system.shared"},
		Build: onEFS(Zones, whole(Plans(Deletes("aws_efs_file_system.shared", Object{"id": FileSystem})))),
	},
	{
		Name: "a plan adds a policy", Want: check.Failed, Says: []string{"introduced", "aws_efs_file_system_policy.shared"},
		Build: onEFS(Zones, whole(Plans(Creates("aws_efs_file_system_policy.shared", Object{
			"file_system_id": FileSystem, "policy": PolicyText(To(RoleARN("backup"), Allow("elasticfilesystem:*", "*"))),
		})))),
	},
	{
		Name: "a plan's volume names a file system that is gone", Want: check.Failed, Says: []string{goneSystem},
		Build: onEFS(Zones, func(c *Stateful) {
			c.AddClaim("archive", new("")).Spec.VolumeName = "archive"
			c.ProposeDeployment("reports").Spec.Volumes = ClaimVolumes("archive")
		}, whole(Plans(Creates("kubernetes_persistent_volume_v1.archive", Object{
			"metadata": []Object{{"name": "archive"}},
			"spec": []Object{{"persistent_volume_source": []Object{{
				"csi": []Object{{"driver": EFSDriver, "volume_handle": goneSystem}},
			}}}},
		})))),
	},
}
