package change

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func managed(changes ...func(*Cluster)) func() *Cluster {
	return With(at("1.33", WebDeployment), changes...)
}

var keepsAll = Budget("web", "web", "maxUnavailable: 0")

func updatesGroup(changed Object) func(*Cluster) {
	return Plans(Updates("aws_eks_node_group.workers", Object{
		"id": "prod:workers", "cluster_name": "prod", "node_group_name": "workers", "version": "1.33", "node_role_arn": NodeRole,
		"ami_type": "AL2023_x86_64_STANDARD", "release_version": "1.33.5-20251103",
	}, changed))
}

func ofKarpenter(poolSpec string) func(*Cluster) {
	return func(c *Cluster) {
		for _, node := range c.Nodes {
			node.Labels["karpenter.sh/nodepool"] = "default"
		}
		RunsKarpenter(c)
		Karpenter("al2023@latest", "  subnetSelectorTerms: [{id: "+ID("subnet", "private-a")+"}]\n"+
			"  securityGroupSelectorTerms: [{id: "+ID("sg", "nodes")+"}]\n")(c)
		c.Extra["k8s/pool.yaml"] = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: default, resourceVersion: '1'}\n" +
			"spec: {template: {spec: {nodeClassRef: {kind: EC2NodeClass, name: default}, " + poolSpec + "}}}\n"
	}
}

func init() { scenarios[drainBlocked] = drainScenarios }

var drainScenarios = []testcheck.Scenario{
	{
		Name: "no pod may be unavailable", Build: managed(keepsAll), UpgradeTo: "1.34", Want: check.Failed,
		Says: []string{"PodEvictionFailure", "deployment/shop/web", `"introduced"`, `\"maxUnavailable\":1`},
	},
	{
		Name: "a percentage is rounded up", Build: managed(Budget("web", "web", "minAvailable: 67%")), UpgradeTo: "1.34",
		Want: check.Failed, Says: []string{"It wants 3 pods available, of 3"},
	},
	{
		Name:      "one less leaves room",
		Build:     managed(Budget("web", "web", "minAvailable: 66%")),
		UpgradeTo: "1.34",
		Want:      check.Passed,
	},
	{
		Name: "what may be unavailable is rounded up too", Build: managed(Budget("web", "web", "maxUnavailable: 1%")),
		UpgradeTo: "1.34", Want: check.Passed,
	},
	{
		Name:      "neither field",
		Build:     managed(Budget("web", "web", "")),
		UpgradeTo: "1.34",
		Want:      check.Failed,
		Says:      []string{"neither"},
	},
	{
		Name:      "two generous budgets for one pod",
		Build:     managed(Budget("web", "web", "maxUnavailable: 1"), Budget("shop", "web", "minAvailable: 1")),
		UpgradeTo: "1.34", Want: check.Failed, Says: []string{"shop and web select the same pods"},
	},
	{
		Name: "pods without a controller have no scale", Build: at("1.33", Budget("web", "web", "maxUnavailable: 1")),
		UpgradeTo: "1.34", Want: check.Failed, Says: []string{`\"minAvailable\":2`},
	},
	{
		Name:      "it selects no pod",
		Build:     managed(Budget("old", "gone", "maxUnavailable: 0")),
		UpgradeTo: "1.34",
		Want:      check.Passed,
	},
	{
		Name: "Karpenter waits", Build: With(OnManagedEKS, WebDeployment, keepsAll, ofKarpenter("")), UpgradeTo: "1.34",
		Want: check.Failed, Says: []string{"Karpenter waits for ever"},
	},
	{
		Name:      "a grace period ends Karpenter's wait",
		Build:     With(OnManagedEKS, WebDeployment, keepsAll, ofKarpenter("terminationGracePeriod: 1h")),
		UpgradeTo: "1.34", Want: check.Passed,
	},
	{
		Name: "kubeadm", Build: With(OnKubeadm, WebDeployment, keepsAll), UpgradeTo: "1.33", Want: check.Failed,
		Says: []string{"kubectl drain waits"},
	},
	{
		Name:  "a plan gives the group a new image",
		Build: managed(keepsAll, updatesGroup(Object{"release_version": "1.33.5-20260301"})),
		Want:  check.Failed,
		Says:  []string{"release_version of aws_eks_node_group.workers"},
	},
	{
		Name:  "and forces the update",
		Build: managed(keepsAll, updatesGroup(Object{"release_version": "1.33.5-20260301", "force_update_version": true})),
		Want:  check.Passed,
	},
	{
		Name:  "a plan only tags the group",
		Build: managed(keepsAll, updatesGroup(Object{"tags": Object{"a": "b"}})),
		Want:  check.NotApplicable,
	},
	{Name: "nothing is drained", Build: managed(keepsAll), Want: check.NotApplicable},
	{
		Name:      "budgets are unread",
		Build:     managed(),
		UpgradeTo: "1.34",
		Want:      check.Undecided,
		Says:      []string{"poddisruptionbudgets"},
	},
	{Name: "pods are unread", Build: managed(keepsAll, Without("k8s/pods.json")), UpgradeTo: "1.34", Want: check.Undecided},
}
