package change

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func replaced(address string, changed Object, forces ...[]any) Change {
	change := Updates(address, ClusterInState(nil), changed)
	change.Actions, change.Forces = "delete,create", forces
	return change
}

var otherSubnets = ClusterInState(Object{"subnet_ids": []string{ID("subnet", "private-c")}})

// Nobody is made an admin of the new cluster, and the rule that let the nodes in goes with the old one's security group.
var startsBare = []string{"admin-lockout", "api-unreachable-from-nodes"}

func init() { scenarios[replacesCluster] = replacementScenarios }

var replacementScenarios = []testcheck.Scenario{
	{
		Name:          "an attribute forces it",
		Build:         wired(Plans(replaced("aws_eks_cluster.main", otherSubnets, []any{"vpc_config", 0, "subnet_ids"}))),
		Want:          check.Failed,
		Says:          []string{"vpc_config[0].subnet_ids today", ID("subnet", "private-c"), "3 Nodes", "5.25.0", `"introduced"`},
		AlsoElsewhere: startsBare,
	},
	{
		Name: "the module renames the role",
		Build: wired(Plan{
			Calls: map[string]Call{"module.eks": EKSModule(18, nil)},
			Changes: []Change{
				replaced("module.eks.aws_eks_cluster.this[0]", Object{"role_arn": Ref{"local.cluster_role"}}, []any{"role_arn"}),
			},
		}.AddTo),
		Want:          check.Failed,
		Says:          []string{"<known after apply>", "iam_role_name", "prefix_separator"},
		AlsoElsewhere: startsBare,
	},
	{
		Name:          "asked for",
		Build:         wired(Plans(replaced("aws_eks_cluster.main", nil))),
		Want:          check.Failed,
		Says:          []string{"No attribute forces it"},
		AlsoElsewhere: startsBare,
	},
	{
		Name: "another address",
		Build: wired(
			Plans(Deletes("aws_eks_cluster.old", ClusterInState(nil)), Creates("aws_eks_cluster.new", Object{"name": "prod"}))),
		Want:          check.Failed,
		Says:          []string{"from = aws_eks_cluster.old and to = aws_eks_cluster.new"},
		AlsoElsewhere: []string{"admin-lockout"},
	},
	{
		Name:          "another name",
		Build:         wired(Plans(replaced("aws_eks_cluster.main", Object{"name": "production"}, []any{"name"}))),
		Want:          check.Failed,
		Says:          []string{"set name back to prod"},
		AlsoElsewhere: []string{"admin-lockout"},
	},
	{
		Name:  "deleted amid other changes",
		Build: wired(Plans(Deletes("aws_eks_cluster.main", ClusterInState(nil)), Creates("aws_s3_bucket.logs", Object{}))),
		Want:  check.Failed,
		Says:  []string{"amid other changes"},
	},
	{Name: "a destroy plan", Build: wired(Plans(Deletes("aws_eks_cluster.main", ClusterInState(nil)))), Want: check.Passed},
	{
		Name:  "forgotten",
		Build: wired(Plans(Change{Address: "aws_eks_cluster.main", Actions: "forget", Before: ClusterInState(nil)})),
		Want:  check.Passed,
	},
	{
		Name:  "updated in place",
		Build: wired(Plans(Updates("aws_eks_cluster.main", ClusterInState(nil), otherSubnets))),
		Want:  check.Passed,
	},
	{
		Name: "a partial plan that does not reach the cluster",
		Build: wired(
			Plan{
				More:    Object{"complete": false},
				Changes: []Change{Creates("aws_security_group_rule.new", RuleInState(80, "10.0.0.0/16"))},
			}.AddTo,
		),
		Want: check.Undecided,
		Says: []string{"partial"},
	},
	{Name: "no plan", Build: wired(), Want: check.NotApplicable},
}
