package storage

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func noDefault(c *Stateful) { c.StorageClasses[0].Annotations = nil }
func uploader(c *Stateful)  { c.AddWaitingPod("uploader", "uploads") }

// staticClaim is spelt out, since the typed form loses an empty class name when it is saved.
func staticClaim(c *Stateful) {
	c.Extra["k8s/static.json"] = Object{
		"apiVersion": "v1",
		"kind":       "PersistentVolumeClaim",
		"metadata":   c.Pods[0].ObjectMeta,
		"spec":       Object{"storageClassName": ""},
	}
}

func freeVolume(c *Stateful) {
	volume := &corev1.PersistentVolume{
		ObjectMeta: c.Claims[0].ObjectMeta,
		Spec:       corev1.PersistentVolumeSpec{StorageClassName: "manual"},
	}
	c.Volumes = append(c.Volumes, volume)
}

func init() { scenarios[classMissing] = classScenarios }

var classScenarios = []scenario{
	{
		Name:  "a misspelt class",
		Build: stateful(claimOf(new("gp-3")), uploader),
		Want:  check.Failed,
		Grade: fix.Safe,
		Says:  []string{"pod/shop/uploader", "persistentvolumeclaim/shop/uploads", "such as gp3"},
	},
	{
		Name:  "no default",
		Build: stateful(noDefault, claimOf(nil)),
		Want:  check.Failed,
		Grade: fix.Safe,
		Says:  []string{"annotate --overwrite storageclass gp3"},
	},
	{
		Name: "a claim for several nodes", Want: check.Failed, Grade: fix.Manual,
		Build: stateful(claimOf(new("files")), func(c *Stateful) {
			c.Claims[0].Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
		}),
	},
	{
		Name:  "a free volume that never bound",
		Build: stateful(claimOf(new("manual")), freeVolume),
		Want:  check.Failed,
		Grade: fix.Manual,
	},
	{
		Name:  "a new claim with a free volume",
		Build: stateful(claimOf(new("manual")), freeVolume, func(c *Stateful) { MakeNew(c.Claims[0]) }),
		Want:  check.Passed,
	},
	{Name: "an empty class name", Build: stateful(noDefault, staticClaim), Want: check.Passed},
	{Name: "waiting for the first pod", Build: stateful(claimOf(nil)), Want: check.Passed},
	{
		Name: "the manifest of a bound claim is applied again", Want: check.Passed,
		Build: stateful(noDefault, func(c *Stateful) {
			c.AddBoundClaim("data", "a")
			c.Volumes[0].Spec.ClaimRef = nil
			c.Volumes[0].Spec.StorageClassName = "gp3"
			c.Manifests = []any{
				Object{
					"apiVersion": "v1",
					"kind":       "PersistentVolumeClaim",
					"metadata":   Object{"namespace": Namespace, "name": "data"},
				},
			}
		}),
	},
	{
		Name:  "the classes were not read",
		Build: stateful(claimOf(new("fast")), without("k8s/storageclasses.json")),
		Want:  check.Undecided,
	},
}
