package storage

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func defaultBindsEarly(c *Stateful) { c.StorageClasses[0].VolumeBindingMode = nil }

func earlyClass(provisioner string) change {
	return func(c *Stateful) { c.AddStorageClass("early", provisioner, storagev1.VolumeBindingImmediate) }
}

func claimOf(class *string) change { return func(c *Stateful) { c.AddClaim("uploads", class) } }

func allowing(zones ...string) change {
	return func(c *Stateful) {
		c.StorageClasses[0].AllowedTopologies = []corev1.TopologySelectorTerm{
			{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: EBSZoneKey, Values: zones}}},
		}
	}
}

func init() { scenarios[bindsEarly] = bindsEarlyScenarios }

var bindsEarlyScenarios = []scenario{
	{
		Name:    "the default class",
		Build:   stateful(defaultBindsEarly),
		Want:    check.Failed,
		Grade:   fix.Safe,
		Says:    []string{"storageclass/gp3", "--arg name gp3-wait"},
		SaysNot: []string{"--force", "delete"},
	},
	{
		Name:  "an in-tree class in use",
		Build: stateful(earlyClass("kubernetes.io/aws-ebs"), claimOf(new("early"))),
		Want:  check.Failed,
		Says:  []string{"shop/uploads"},
	},
	{Name: "two allowed zones", Build: stateful(defaultBindsEarly, allowing("us-east-1a", "us-east-1b")), Want: check.Failed},
	{Name: "one allowed zone", Build: stateful(defaultBindsEarly, allowing("us-east-1a")), Want: check.Passed},
	{
		Name: "the in-tree zone parameter",
		Want: check.Passed,
		Build: stateful(earlyClass("kubernetes.io/aws-ebs"), claimOf(new("early")), func(c *Stateful) {
			c.StorageClasses[1].Parameters = map[string]string{"zone": "us-east-1a"}
		}),
	},
	{Name: "EFS", Build: stateful(earlyClass("efs.csi.aws.com"), claimOf(new("early"))), Want: check.Passed},
	{Name: "an unused class", Build: stateful(earlyClass(EBSDriver)), Want: check.Passed},
	{
		Name:  "a cluster in one zone",
		Build: stateful(defaultBindsEarly, emptyZone, func(c *Stateful) { c.RemoveNode("worker-b") }),
		Want:  check.Passed,
	},
	{Name: "the claims were not read", Build: stateful(earlyClass(EBSDriver), without("k8s/claims.json")), Want: check.Undecided},
}
