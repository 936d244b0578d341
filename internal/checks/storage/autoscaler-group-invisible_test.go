package storage

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const poolTag = "k8s.io/cluster-autoscaler/node-template/label/pool"

// batch adds an empty group that labels its nodes in user data, and a pod that selects the label.
func batch(c *Stateful) {
	oneGroup(c)
	c.AddScalingGroup("batch", "a").KubeletFlags = "--node-labels=pool=batch"
	c.AddWaitingPod("exporter")
	selecting("pool", "batch")(c)
}

var (
	labelTagged = lastGroup(func(g *ScalingGroup) { g.Tags[poolTag] = "batch" })
	untagged    = lastGroup(func(g *ScalingGroup) { delete(g.Tags, "k8s.io/cluster-autoscaler/enabled") })
	managed     = lastGroup(func(g *ScalingGroup) { g.Managed, g.Labels = true, map[string]string{"pool": "batch"} })
)

func init() { scenarios[groupInvisible] = invisibleScenarios }

var invisibleScenarios = []scenario{
	{
		Name:  "the label is only in user data",
		Build: stateful(withAutoscaler, batch),
		Want:  check.Failed,
		Grade: fix.Disruptive,
		Says:  []string{"nodegroup/batch", "pod/shop/exporter", poolTag + "=batch", "create-or-update-tags"},
	},
	{
		Name:    "a discovery tag is missing",
		Build:   stateful(withAutoscaler, batch, labelTagged, untagged),
		Want:    check.Failed,
		Grade:   fix.Disruptive,
		Says:    []string{"k8s.io/cluster-autoscaler/enabled"},
		SaysNot: []string{poolTag},
	},
	{
		Name:  "--nodes leaves it out",
		Build: stateful(autoscalerAt("v1.33.0", "--nodes=1:6:workers"), batch, labelTagged),
		Want:  check.Failed,
		Grade: fix.Manual,
		Says:  []string{"--nodes=0:6:batch"},
	},
	{
		Name: "an old autoscaler does not ask EKS", AlsoElsewhere: []string{"controller-version-unsupported"},
		Build: stateful(autoscalerAt("v1.23.1"), batch, managed),
		Want:  check.Failed,
		Says:  []string{"label of node group batch"},
	},
	{Name: "a newer one does", Build: stateful(withAutoscaler, batch, managed), Want: check.Passed},
	{Name: "the label has its tag", Build: stateful(withAutoscaler, batch, labelTagged), Want: check.Passed},
	{
		Name:  "--nodes names it",
		Build: stateful(autoscalerAt("v1.33.0", "--nodes=1:6:workers", "--nodes=0:3:batch"), batch, labelTagged, untagged),
		Want:  check.Passed,
	},
	{
		Name:          "no group has the label",
		Build:         stateful(withAutoscaler, batch, selecting("team", "data")),
		Want:          check.Passed,
		AlsoElsewhere: []string{"pod-fits-no-node"},
	},
	{
		Name:          "the group's label has another value",
		Build:         stateful(withAutoscaler, batch, labelTagged, untagged, selecting("pool", "gpu")),
		Want:          check.Passed,
		AlsoElsewhere: []string{"pod-fits-no-node"},
	},
	{
		Name: "user data taints the group",
		Want: check.Passed,
		Build: stateful(withAutoscaler, batch,
			lastGroup(func(g *ScalingGroup) { g.KubeletFlags += " --register-with-taints=batch=true:NoSchedule" })),
		AlsoElsewhere: []string{"pod-fits-no-node"},
	},
	{Name: "a NodePool serves the pod", Build: stateful(withAutoscaler, poolWith("pool", "Exists"), batch), Want: check.Passed},
	{
		Name:          "there is no autoscaler",
		Build:         stateful(batch),
		Want:          check.NotApplicable,
		AlsoElsewhere: []string{"pod-fits-no-node"},
	},
	{
		Name:  "the launch template was not read",
		Build: stateful(withAutoscaler, batch, without("aws/launch-template-batch.json")),
		Want:  check.Undecided,
	},
}
