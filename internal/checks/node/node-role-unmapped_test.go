package node

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const roleWithPath = "arn:aws:iam::" + Account + ":role/eks/nodes"

var byConfigMap = AuthMode("CONFIG_MAP")

func noEntries(c *Cluster) {
	c.Extra["aws/entries.json"] = Object{"accessEntries": []string{AdminRole}}
	c.Withhold("aws/entry.json")
}

func nodeLine(arn, moreGroups string) string {
	return "- rolearn: " + arn + "\n  username: system:node:{{EC2PrivateDNSName}}\n  groups: [\"system:nodes\"" + moreGroups +
		"]\n"
}

func roleTrusts(service string) func(*Cluster) {
	return func(c *Cluster) {
		role := c.Extra["aws/profile.json"].(Object)["InstanceProfile"].(Object)["Roles"].([]Object)[0]
		role["AssumeRolePolicyDocument"] = Object{"Statement": []Object{
			{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": Object{"Service": service}},
		}}
	}
}

func init() { scenarios[roleUnmapped] = roleScenarios }

var roleScenarios = []scenario{
	{
		Name:  "no entry",
		Build: With(OnManagedEKS, noEntries),
		Want:  check.Failed,
		Grade: fix.Disruptive,
		Says:  []string{"create-access-entry", "EC2_LINUX"},
	},
	{
		Name:    "a role of Linux and Windows gets one entry",
		Build:   With(OnManagedEKS, noEntries, label("kubernetes.io/os", "windows")),
		Want:    check.Failed,
		Says:    []string{"EC2_WINDOWS"},
		SaysNot: []string{"EC2_LINUX"},
	},
	{
		Name:  "only in aws-auth, in mode API",
		Build: With(OnManagedEKS, noEntries, AWSAuth(nodeLine(NodeRole, ""))),
		Want:  check.Failed,
		Says:  []string{"does not read"},
	},
	{
		Name:  "a STANDARD entry",
		Build: With(OnManagedEKS, NodeEntry("STANDARD", "x")),
		Want:  check.Failed,
		Grade: fix.Manual,
		Says:  []string{"delete-access-entry"},
	},
	{
		Name: "an entry older than the role",
		Build: With(OnManagedEKS, func(c *Cluster) {
			c.Extra["aws/entry.json"].(Object)["accessEntry"].(Object)["createdAt"] = "2025-01-01T00:00:00Z"
		}, NeverJoined),
		Want: check.Failed,
		Says: []string{"made again"},
	},
	{
		Name:          "only with a path",
		Build:         With(OnManagedEKS, byConfigMap, AWSAuth(nodeLine(roleWithPath, ""))),
		Want:          check.Failed,
		Grade:         fix.Disruptive,
		Says:          []string{"without its path"},
		AlsoElsewhere: []string{"admin-lockout"},
	},
	{
		Name: "the instance profile",
		Build: With(
			OnManagedEKS,
			byConfigMap,
			AWSAuth(nodeLine("arn:aws:iam::"+Account+":instance-profile/profile", "")),
		),
		Want:          check.Failed,
		Says:          []string{"names the instance profile"},
		AlsoElsewhere: []string{"admin-lockout"},
	},
	{
		Name:  "lines that disagree",
		Build: With(OnManagedEKS, byConfigMap, AWSAuth(nodeLine(NodeRole, "")+nodeLine(NodeRole, ", other"))),
		Want:  check.Failed,
		Says:  []string{"disagree"},
	},
	{
		Name:          "mapRoles does not parse",
		Build:         With(OnManagedEKS, byConfigMap, AWSAuth("- rolearn: [")),
		Want:          check.Failed,
		Says:          []string{"does not parse"},
		AlsoElsewhere: []string{"admin-lockout"},
	},
	{Name: "no aws-auth in mode API", Build: With(OnManagedEKS, Karpenter("bottlerocket@latest", "")), Want: check.Passed},
	{
		Name:          "both forms of the ARN",
		Build:         With(OnManagedEKS, byConfigMap, AWSAuth(nodeLine(roleWithPath, "")+nodeLine(NodeRole, ""))),
		Want:          check.Passed,
		AlsoElsewhere: []string{"admin-lockout"},
	},
	{Name: "aws-auth was not read", Build: With(OnManagedEKS, byConfigMap), Want: check.Undecided},
	{
		Name:  "the role trusts only pods",
		Build: With(OnManagedEKS, roleTrusts("pods.eks.amazonaws.com")),
		Want:  check.Failed,
		Says:  []string{"EC2 may not assume it"},
	},
	{Name: "the role trusts EC2", Build: With(OnManagedEKS, roleTrusts("ec2.amazonaws.com")), Want: check.Passed},
	{
		Name:  "Auto Mode's role has no entry",
		Build: With(OnManagedEKS, OnAutoMode, noEntries),
		Want:  check.Failed,
		Says:  []string{"ip-10-0-5-14"},
	},
	{
		Name: "a NodeClass's role has no entry", Want: check.Failed,
		Build: With(OnManagedEKS, AutoModePool(Object{"role": "batch"})),
		Says:  []string{"nodepool/batch", "--type EC2", "AmazonEKSAutoNodePolicy"},
	},
	{
		Name: "a NodeClass's role has an entry for other nodes", Want: check.Failed,
		Build: With(OnManagedEKS, AutoModePool(Object{})),
		Says:  []string{"EC2_LINUX", "no access entry of type EC2"},
	},
	{
		Name:  "a NodeClass's role has its entry",
		Build: With(OnManagedEKS, AutoModePool(Object{"role": "batch"}), batchEntry),
		Want:  check.Passed,
	},
	{
		Name: "the NodeClass was not read", Want: check.Undecided,
		Build: With(OnManagedEKS, AutoModePool(Object{"role": "batch"}), Without("k8s/auto-classes.json")),
	},
}

// batchEntry adds the role "batch", with the access entry that Auto Mode needs.
func batchEntry(c *Cluster) {
	const arn = "arn:aws:iam::" + Account + ":role/batch"
	c.Extra["aws/entries.json"] = Object{"accessEntries": []string{NodeRole, AdminRole, arn}}
	c.Extra["aws/batch-role.json"] = Object{"Role": Object{"RoleName": "batch", "Arn": arn}}
	c.Extra["aws/batch-entry.json"] = Object{"accessEntry": Object{"clusterName": c.Name, "principalArn": arn, "type": "EC2"}}
}
