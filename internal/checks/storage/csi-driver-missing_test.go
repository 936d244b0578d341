package storage

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const autoDriver = "ebs.csi.eks.amazonaws.com"

func noDriver(c *Stateful) {
	c.CSIDrivers = nil
	for _, registry := range c.CSINodes {
		registry.Spec.Drivers = nil
	}
}

func uploadsOn(provisioner string) change {
	return func(c *Stateful) {
		c.AddStorageClass("gp2", provisioner, storagev1.VolumeBindingWaitForFirstConsumer)
		c.AddClaim("uploads", new("gp2"))
		uploader(c)
	}
}

// pluginKeptOff taints the node in zone c, which the driver's DaemonSet does not tolerate.
func pluginKeptOff(c *Stateful) {
	plugin := &appsv1.DaemonSet{ObjectMeta: c.Deployments[0].ObjectMeta}
	plugin.Name, plugin.Spec.Template.Spec.Containers = "ebs-csi-node", []corev1.Container{
		{Image: "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.44.0"},
	}
	c.DaemonSets, c.CSINodes[2].Spec.Drivers = append(c.DaemonSets, plugin), nil
	c.Nodes[2].Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "db", Effect: corev1.TaintEffectNoSchedule}}
}

func init() { scenarios[driverMissing] = driverScenarios }

var driverScenarios = []scenario{
	{
		Name:  "an in-tree class without the driver",
		Build: stateful(noDriver, uploadsOn("kubernetes.io/aws-ebs")),
		Want:  check.Failed,
		Says:  []string{"shop/uploads", "--addon-name aws-ebs-csi-driver"},
	},
	{
		Name:  "the workloads alone show it missing",
		Build: stateful(noDriver, uploadsOn(EBSDriver), without("k8s/csinodes.json")),
		Want:  check.Failed,
	},
	{
		Name:  "Auto Mode's class outside Auto Mode",
		Build: stateful(uploadsOn(autoDriver)),
		Want:  check.Failed,
		Says:  []string{"Only Auto Mode's nodes"},
	},
	{
		Name:  "a taint keeps the node plugin off",
		Build: stateful(groupPerZone, database, pluginKeptOff),
		Want:  check.Failed,
		Says:  []string{"node/worker-c", "dedicated=db:NoSchedule", "patch daemonset ebs-csi-node"},
	},
	{Name: "the driver serves the in-tree class", Build: stateful(uploadsOn("kubernetes.io/aws-ebs")), Want: check.Passed},
	{
		Name: "an upgrade hands in-tree volumes to a driver that is not there", UpgradeTo: "1.23", Want: check.Failed,
		Says: []string{"--addon-name aws-ebs-csi-driver", `"introduced"`},
		Build: stateful(noDriver, uploadsOn("kubernetes.io/aws-ebs"), func(c *Stateful) {
			AtVersion("1.22")(c.Cluster)
			InManagedGroup("AL2_x86_64")(c.Cluster)
			for _, registry := range c.CSINodes {
				registry.Annotations = nil
			}
		}),
	},
	{
		Name: "old kubelets mount in-tree volumes by themselves",
		Want: check.Passed,
		Build: stateful(noDriver, uploadsOn("kubernetes.io/aws-ebs"), func(c *Stateful) {
			for i, node := range c.Nodes {
				node.Status.NodeInfo.KubeletVersion, c.CSINodes[i].Annotations = "v1.22.17", nil
			}
		}),
		AlsoElsewhere: []string{"version-skew"},
	},
	{
		Name: "Auto Mode has no node yet", Want: check.Passed,
		Build: stateful(uploadsOn(autoDriver), func(c *Stateful) {
			c.Extra["aws/cluster.json"].(Object)["cluster"].(Object)["storageConfig"] = Object{
				"blockStorage": Object{"enabled": true},
			}
			c.CSIDrivers[0].Name = autoDriver
		}),
	},
	{
		Name:  "a provisioner that is no CSI driver",
		Build: stateful(noDriver, uploadsOn("rancher.io/local-path")),
		Want:  check.NotApplicable,
	},
	{Name: "nothing uses the class", Build: stateful(noDriver), Want: check.NotApplicable},
	{
		Name:  "the node is new",
		Build: stateful(groupPerZone, database, pluginKeptOff, func(c *Stateful) { MakeNew(c.Nodes[2]) }),
		Want:  check.Undecided,
	},
	{
		Name:  "the CSINodes were not read",
		Build: stateful(groupPerZone, database, without("k8s/csinodes.json")),
		Want:  check.Undecided,
	},
}
