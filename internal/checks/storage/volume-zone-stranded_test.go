package storage

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func oneGroup(c *Stateful) { c.AddScalingGroup("workers", Zones...) }

func poolWith(key string, operator corev1.NodeSelectorOperator, values ...string) change {
	return func(c *Stateful) {
		c.AddKarpenter(corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values})
	}
}

var poolInTwoZones = poolWith(corev1.LabelTopologyZone, "In", "us-east-1a", "us-east-1b")

func needing(cpu string) change {
	return lastPod(func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Requests["cpu"] = resource.MustParse(cpu) })
}

// crowded leaves a second database waiting beside the first.
func crowded(c *Stateful) {
	database(c)
	needing("1500m")(c)
	c.AddBoundClaim("data-db-1", "c")
	c.AddWaitingPod("db-1", "data-db-1")
}

var (
	atMaximum = lastGroup(func(g *ScalingGroup) { g.Max = len(g.Nodes) + g.Launching })
	launching = lastGroup(func(g *ScalingGroup) { g.Launching = 1 })
	newPod    = lastPod(func(pod *corev1.Pod) { MakeNew(pod) })
)

func init() { scenarios[zoneStranded] = strandedScenarios }

var strandedScenarios = []scenario{
	{
		Name:  "a group of three zones has nodes in two",
		Build: StrandedVolume,
		Want:  check.Failed,
		Says: []string{
			`"error"`,
			"pod/shop/db-0",
			"persistentvolumeclaim/shop/data-db-0",
			"nodegroup/workers",
			"copies one of its nodes",
			"--nodegroup-name workers-us-east-1c --subnets " + ID("subnet", "private-c"),
		},
	},
	{
		Name: "an empty group is simulated in its first zone",
		Want: check.Failed,
		Says: []string{"reckons only with us-east-1b"},
		Build: stateful(withAutoscaler, emptyZone,
			func(c *Stateful) { c.AddScalingGroup("old", "a", "b"); c.AddScalingGroup("new", "b", "c") }, database),
	},
	{
		Name:  "no group is in the zone",
		Build: stateful(withAutoscaler, emptyZone, func(c *Stateful) { c.AddScalingGroup("workers", "a", "b") }, database),
		Want:  check.Failed,
		Says:  []string{"it is only in"},
	},
	{
		Name:  "the zone's group is full",
		Build: stateful(withAutoscaler, groupPerZone, atMaximum, crowded),
		Want:  check.Failed,
		Says:  []string{"too little cpu", "--max-size 2"},
	},
	{
		Name:  "--nodes overrides the maximum",
		Build: stateful(autoscalerAt("v1.33.0", "--nodes=1:1:workers-c"), groupPerZone, crowded),
		Want:  check.Failed,
		Says:  []string{"maximum size of 1"},
	},
	{
		Name:  "the pod is too large for the group",
		Build: stateful(withAutoscaler, emptyZone, groupPerZone, database, needing("3")),
		Want:  check.Failed,
		Says:  []string{"too little cpu"},
	},
	{
		Name: "launches are suspended", Want: check.Failed, Says: []string{"resume-processes"},
		Build: stateful(withAutoscaler, emptyZone, groupPerZone, lastGroup(func(g *ScalingGroup) { g.Frozen = true }), database),
	},
	{
		Name:  "nothing scales",
		Build: stateful(emptyZone, groupPerZone, database),
		Want:  check.Failed,
		Says:  []string{"none is installed", "--desired-capacity 1"},
	},
	{
		Name: "an old autoscaler lacks the driver's zone label", AlsoElsewhere: []string{"controller-version-unsupported"},
		Build: stateful(autoscalerAt("v1.27.3"), emptyZone, groupPerZone, database),
		Want:  check.Failed,
		Says:  []string{"causedBy", "node-template/label/" + EBSZoneKey},
		Also:  []*check.Check{groupInvisible},
	},
	{
		Name: "the next patch has it", AlsoElsewhere: []string{"controller-version-unsupported"},
		Build: stateful(autoscalerAt("v1.27.4"), emptyZone, groupPerZone, database),
		Want:  check.Passed,
	},
	{
		Name:  "the NodePool leaves the zone out",
		Build: stateful(poolInTwoZones, emptyZone, database),
		Want:  check.Failed,
		Says:  []string{"nodepool/default", "requirements/0/values/-"},
	},
	{
		Name: "the node class has no subnet there",
		Want: check.Failed,
		Says: []string{"has subnets only in", ID("subnet", "private-c")},
		Build: stateful(withKarpenter, emptyZone, database, func(c *Stateful) {
			Untag(&c.Subnet("private-c").Tags, "karpenter.sh/discovery")
		}),
	},
	{
		Name: "the NodePool is at its limit", Want: check.Failed, Says: []string{"limit on cpu"},
		Build: stateful(withKarpenter, emptyZone, database, func(c *Stateful) {
			specOf(c.Pools[0])["limits"], c.Pools[0]["status"] = Object{"cpu": "4"}, Object{"resources": Object{"cpu": "4"}}
		}),
	},
	{
		Name:  "the NodePool does not define the pod's label",
		Build: stateful(withKarpenter, emptyZone, database, selecting("team", "data")),
		Want:  check.Failed,
		Says:  []string{"label team"},
	},
	{
		Name:  "the pod selects another zone",
		Build: stateful(withKarpenter, emptyZone, database, selecting(corev1.LabelTopologyZone, "us-east-1a")),
		Want:  check.Failed,
		Says:  []string{"own node selectors"},
	},
	{
		Name: "two volumes are in two zones", Want: check.Failed, Says: []string{"different zones"},
		Build: stateful(func(c *Stateful) {
			c.AddBoundClaim("data", "a")
			c.AddBoundClaim("logs", "b")
			c.AddWaitingPod("db-0", "data", "logs")
		}),
	},
	{
		Name:  "lone nodes of one group are one warning",
		Want:  check.Failed,
		Says:  []string{`"warning"`, "db-0", "db-1", "workers-us-east-1a", "workers-us-east-1c"},
		Build: stateful(withAutoscaler, oneGroup, database, func(c *Stateful) { c.AddDatabase("db-1", "a") }),
	},
	{
		Name:  "a lone node that the NodePool would not replace",
		Build: stateful(poolInTwoZones, database),
		Want:  check.Failed,
		Says:  []string{`"warning"`},
	},

	{
		Name:  "the zone has a second node",
		Build: stateful(withAutoscaler, func(c *Stateful) { c.AddWorker("second", "c") }, oneGroup, database),
		Want:  check.Passed,
	},
	{Name: "a full group in one zone replaces its node", Build: stateful(groupPerZone, atMaximum, database), Want: check.Passed},
	{
		Name:  "the zone's group grows from zero",
		Build: stateful(withAutoscaler, emptyZone, groupPerZone, database),
		Want:  check.Passed,
	},
	{Name: "the zone's group grows beside its node", Build: stateful(withAutoscaler, groupPerZone, crowded), Want: check.Passed},
	{
		Name:  "the last node allowed is on its way",
		Build: stateful(withAutoscaler, emptyZone, groupPerZone, launching, atMaximum, database, newPod),
		Want:  check.Passed,
	},
	{Name: "the NodePool covers the zone", Build: stateful(withKarpenter, emptyZone, database), Want: check.Passed},
	{
		Name: "the NodePool's bounds admit the pod",
		Want: check.Passed,
		Build: stateful(poolWith("karpenter.k8s.aws/instance-cpu", "Gt", "4"), emptyZone, database,
			selecting("karpenter.k8s.aws/instance-cpu", "8")),
	},
	{
		Name: "EFS has no zone", Want: check.Passed,
		Build: stateful(emptyZone, database, func(c *Stateful) {
			c.Volumes[0].Spec.CSI.Driver, c.Volumes[0].Spec.NodeAffinity = "efs.csi.aws.com", nil
			c.CSINodes[0].Spec.Drivers[0].Name, c.CSIDrivers[0].Name = "efs.csi.aws.com", "efs.csi.aws.com"
		}),
	},
	{
		Name:  "no pod uses the volume",
		Build: stateful(emptyZone, func(c *Stateful) { c.AddBoundClaim("data", "c") }),
		Want:  check.NotApplicable,
	},

	{
		Name:  "the groups were not read",
		Build: stateful(withAutoscaler, emptyZone, groupPerZone, database, without("aws/scaling-groups.json")),
		Want:  check.Undecided,
		Says:  []string{"describe-auto-scaling-groups"},
	},
	{
		Name:  "the NodePools were not read",
		Build: stateful(poolInTwoZones, emptyZone, database, without("k8s/nodepools.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "--nodes names a group that was not read",
		Build: stateful(autoscalerAt("v1.33.0", "--nodes=0:3:other"), emptyZone, database),
		Want:  check.Undecided,
		Says:  []string{"group other"},
	},
	{
		Name: "a group may grow in either zone",
		Want: check.Undecided,
		Says: []string{"Auto Scaling picks"},
		Build: stateful(withAutoscaler, emptyZone,
			func(c *Stateful) { c.AddScalingGroup("old", "a", "b"); c.AddScalingGroup("new", "c", "b") }, database),
	},
	{
		Name: "an autoscaler that is not modelled",
		Build: stateful(emptyZone, database, func(c *Stateful) {
			const image = "spotinst/kubernetes-cluster-controller:2.0"
			c.AddDeployment("ocean", image)
			c.AddPod("kube-system", "ocean-0", image, c.Nodes[0])
		}),
		Want: check.Undecided,
		Says: []string{"does not model that autoscaler"},
	},
}
