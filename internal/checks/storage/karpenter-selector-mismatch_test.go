package storage

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func selectingBy(field string, term Object) change {
	return func(c *Stateful) { specOf(c.NodeClasses[0])[field] = []Object{term} }
}

var wrongSubnetTag = selectingBy("subnetSelectorTerms", Object{"tags": Object{"karpenter.sh/discovery": "production"}})

func foreignGroup(c *Stateful) {
	c.AddGroup("trial", "karpenter.sh/discovery", c.Name).VpcId = new(ID("vpc", "trial"))
}

func autoModeClass(spec Object) change { return func(c *Stateful) { AutoModePool(spec)(c.Cluster) } }

func init() { scenarios[selectorMismatch] = selectorScenarios }

var selectorScenarios = []scenario{
	{
		Name:  "no subnet has the tag",
		Build: stateful(withKarpenter, wrongSubnetTag),
		Want:  check.Failed,
		Says:  []string{"karpenter.sh/discovery=production", "ec2nodeclass/default", "nodepool/default"},
	},
	{
		Name:  "no security group has the name",
		Build: stateful(withKarpenter, selectingBy("securityGroupSelectorTerms", Object{"name": "node"})),
		Want:  check.Failed,
		Says:  []string{"no security group"},
	},
	{
		Name:  "a group is in another VPC",
		Build: stateful(withKarpenter, foreignGroup),
		Want:  check.Failed,
		Says:  []string{ID("sg", "trial"), ID("vpc", "trial"), ID("sg", "nodes")},
	},
	{
		Name: "the status alone says so", Want: check.Failed, Says: []string{"in its status"},
		Build: stateful(withKarpenter, wrongSubnetTag, without("aws/*"), func(c *Stateful) {
			c.NodeClasses[0]["status"] = Object{
				"conditions": []Object{{"type": "SubnetsReady", "status": "False", "reason": "SubnetsNotFound"}},
			}
		}),
	},
	{
		Name:  "a volume is stranded by it",
		Build: stateful(withKarpenter, wrongSubnetTag, emptyZone, database),
		Want:  check.Failed,
		Also:  []*check.Check{zoneStranded},
	},
	{
		Name:  "selected by id",
		Build: stateful(withKarpenter, selectingBy("subnetSelectorTerms", Object{"id": ID("subnet", "public-a")})),
		Want:  check.Passed,
	},
	{
		Name:  "a wildcard",
		Build: stateful(withKarpenter, selectingBy("subnetSelectorTerms", Object{"tags": Object{"Name": "private-*"}})),
		Want:  check.Passed,
	},
	{
		Name:  "no NodePool uses it",
		Build: stateful(withKarpenter, wrongSubnetTag, func(c *Stateful) { c.Pools = nil }),
		Want:  check.Passed,
	},
	{Name: "there is no Karpenter", Build: stateful(), Want: check.NotApplicable},
	{
		Name:  "the subnets were not read",
		Build: stateful(withKarpenter, wrongSubnetTag, without("aws/subnets.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "the NodePools were not read",
		Build: stateful(withKarpenter, wrongSubnetTag, without("k8s/nodepools.json")),
		Want:  check.Undecided,
	},
	{Name: "Auto Mode's class selects both", Build: stateful(autoModeClass(Object{})), Want: check.Passed},
	{
		Name:  "Auto Mode's class selects no subnet",
		Want:  check.Failed,
		Says:  []string{"from NodeClass batch", "nodepool/batch", "tier=batch"},
		Build: stateful(autoModeClass(Object{"subnetSelectorTerms": []Object{{"tags": Object{"tier": "batch"}}}})),
	},
	{
		Name:  "Auto Mode's class selects no subnet for pods",
		Want:  check.Failed,
		Says:  []string{"podSubnetSelectorTerms", "get no network"},
		Build: stateful(autoModeClass(Object{"podSubnetSelectorTerms": []Object{{"tags": Object{"tier": "pods"}}}})),
	},
	{
		Name:  "Auto Mode's class selects a group for pods",
		Want:  check.Passed,
		Build: stateful(autoModeClass(Object{"podSecurityGroupSelectorTerms": []Object{{"id": ID("sg", "nodes")}}})),
	},
	{
		Name: "Auto Mode's class selects another VPC's group",
		Want: check.Failed,
		Says: []string{"patch nodeclasses.eks.amazonaws.com batch"},
		Build: stateful(foreignGroup, autoModeClass(Object{
			"securityGroupSelectorTerms": []Object{{"name": "trial"}, {"id": ID("sg", "nodes")}},
		})),
	},
	{
		Name:  "Auto Mode's classes were not read",
		Build: stateful(autoModeClass(Object{}), without("k8s/auto-classes.json")),
		Want:  check.Undecided,
	},
}
