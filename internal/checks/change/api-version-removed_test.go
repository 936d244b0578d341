package change

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const flowControl = "flowcontrol.apiserver.k8s.io/"

func manifestOf(api, kind string) func(*Cluster) {
	return File("deploy/object.yaml", "apiVersion: "+api+"\nkind: "+kind+"\nmetadata: {name: web, namespace: shop}\n")
}

// flowSchemaWrittenAs saves both kinds of flow control. With "" the one object has no record of its writers.
func flowSchemaWrittenAs(version string) func(*Cluster) {
	return func(c *Cluster) {
		meta := Object{"name": "batch", "resourceVersion": "7"}
		if version != "" {
			meta["managedFields"] = []Object{
				{"manager": "helm", "operation": "Update", "apiVersion": flowControl + version, "time": Created},
			}
		}
		for kind, items := range map[string][]Object{"FlowSchema": {{"metadata": meta}}, "PriorityLevelConfiguration": {}} {
			c.Extra[ListFile(kind)] = Object{"apiVersion": flowControl + "v1", "kind": kind + "List", "items": items}
		}
	}
}

func mountsGitRepo(c *Cluster) {
	repo := corev1.VolumeSource{GitRepo: &corev1.GitRepoVolumeSource{Repository: "https://example.com/site.git"}}
	c.Pod("web-a").Spec.Volumes = []corev1.Volume{{Name: "site", VolumeSource: repo}}
}

func at(version string, changes ...func(*Cluster)) func() *Cluster {
	return With(With(OnManagedEKS, AtVersion(version), InManagedGroup("AL2023_x86_64_STANDARD")), changes...)
}

func init() { scenarios[apiVersionRemoved] = apiVersionScenarios }

var apiVersionScenarios = []testcheck.Scenario{
	{
		Name: "a manifest of a kind that is read", Build: at("1.33", manifestOf("policy/v1beta1", "PodDisruptionBudget")),
		Want: check.Failed, Says: []string{"removed in 1.25", "Write them as policy/v1", `"error"`},
	},
	{
		Name: "and of one that is not", Build: at("1.33", manifestOf("autoscaling/v2beta2", "HorizontalPodAutoscaler")),
		Want: check.Failed, Says: []string{"removed in 1.26", "autoscaling/v2,"},
	},
	{
		Name: "a kind without a successor", Build: at("1.33", manifestOf("policy/v1beta1", "PodSecurityPolicy")),
		Want: check.Failed, Says: []string{"Pod Security Admission"},
	},
	{Name: "the version that is served", Build: at("1.33", manifestOf("policy/v1", "PodDisruptionBudget")), Want: check.Passed},
	{
		Name: "deprecated, and still served", Build: at("1.31", manifestOf(flowControl+"v1beta3", "FlowSchema")),
		Want: check.Passed, Findings: 1, Says: []string{"goes in Kubernetes 1.32", `"note"`},
	},
	{
		Name: "the last writer's version goes with the upgrade",
		Build: at(
			"1.31",
			flowSchemaWrittenAs("v1beta3"),
			Insight("Deprecated APIs removed in Kubernetes v1.32", "1.32", "Usage detected."),
		),
		UpgradeTo: "1.32",
		Want:      check.Failed,
		Says:      []string{"last written by helm", `"warning"`, "EKS insight"},
	},
	{
		Name:      "the last writer's version stays",
		Build:     at("1.31", flowSchemaWrittenAs("v1")),
		UpgradeTo: "1.32",
		Want:      check.Passed,
	},
	{
		Name: "kubectl has left the writers out", Build: at("1.31", flowSchemaWrittenAs("")), UpgradeTo: "1.32",
		Want: check.Undecided, Says: []string{"--show-managed-fields"},
	},
	{Name: "the kinds that lose a version are unread", Build: at("1.31"), UpgradeTo: "1.32", Want: check.Undecided},
	{Name: "a step that removes nothing", Build: at("1.33"), UpgradeTo: "1.34", Want: check.Passed},
	{Name: "beyond the tables", Build: at("1.37"), UpgradeTo: "1.45", Want: check.Undecided},
	{
		Name: "the cluster's version is unread", Want: check.Undecided,
		Build: at("1.33", manifestOf("policy/v1beta1", "PodDisruptionBudget"), Without("aws/*", "k8s/*")),
	},
	{
		Name: "a gitRepo volume is off by default", Build: at("1.32", mountsGitRepo), UpgradeTo: "1.33",
		Want: check.Failed, Says: []string{"GitRepoVolumeDriver", "pod/shop/web-a", `"warning"`},
	},
	{Name: "a pod that runs shows the gate to be on", Build: at("1.33", mountsGitRepo), UpgradeTo: "1.34", Want: check.Passed},
	{
		Name: "and then the gate is locked", Build: at("1.35", mountsGitRepo), UpgradeTo: "1.36",
		Want: check.Failed, Says: []string{"none at all from 1.36", `"error"`},
	},
}
