package api

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const adminRole = "arn:aws:iam::" + Account + ":role/admin"

var pipelineCalls = File("aws/caller.json", Object{"UserId": "AROA1:run", "Account": Account, "Arn": "arn:aws:sts::" + Account + ":assumed-role/pipeline/run"})

func adminIn(group string) func(*Cluster) {
	return AWSAuth(`- {rolearn: "` + adminRole + `", username: admin, groups: ["` + group + `"]}`)
}

func binds(group string) func(*Cluster) {
	return File("k8s/rbac.yaml", "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBindingList\nitems:\n- metadata: {name: admins, resourceVersion: \"1\"}\n"+
		"  roleRef: {kind: ClusterRole, name: cluster-admin}\n  subjects: [{kind: Group, name: "+group+"}]\n")
}

func adminByPolicy(c *Cluster) {
	c.Extra["aws/entries.json"] = Object{"accessEntries": []string{NodeRole, adminRole}}
	c.Extra["aws/admin.json"] = Object{"accessEntry": Object{"clusterName": c.Name, "principalArn": adminRole, "type": "STANDARD"}}
	c.Extra["aws/policies.json"] = Object{"clusterName": c.Name, "principalArn": adminRole, "associatedAccessPolicies": []Object{{
		"policyArn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy", "accessScope": Object{"type": "cluster"},
	}}}
}

var lockoutScenarios = []scenario{
	{
		Name:  "only the hidden creator",
		Build: With(OnManagedEKS, AuthMode("CONFIG_MAP"), adminIn("viewers"), binds("ops")),
		Want:  check.Failed,
		Says:  []string{"created the cluster"},
	},
	{
		Name:  "a node's role is nobody's",
		Build: With(OnManagedEKS, AuthMode("CONFIG_MAP"), binds("ops"), AWSAuth("- {rolearn: \""+NodeRole+"\", username: \"system:node:{{EC2PrivateDNSName}}\", groups: [\"system:masters\"]}")),
		Want:  check.Failed,
		Says:  []string{"created the cluster"},
	},
	{Name: "no entry is an admin's", Build: With(OnManagedEKS), Want: check.Failed, Says: []string{"No IAM principal"}},
	{
		Name:  "the caller is not mapped",
		Build: With(OnManagedEKS, AuthMode("API_AND_CONFIG_MAP"), adminIn("system:masters"), pipelineCalls),
		Want:  check.Failed,
		Says:  []string{"role/pipeline"},
	},
	{Name: "system:masters", Build: With(OnManagedEKS, AuthMode("CONFIG_MAP"), adminIn("system:masters")), Want: check.Passed},
	{Name: "a bound group", Build: With(OnManagedEKS, AuthMode("CONFIG_MAP"), adminIn("ops"), binds("ops")), Want: check.Passed},
	{Name: "an access policy", Build: With(OnManagedEKS, adminByPolicy), Want: check.Passed},
	{
		Name:  "the caller may be the creator",
		Build: With(OnManagedEKS, AuthMode("CONFIG_MAP"), adminIn("system:masters"), pipelineCalls),
		Want:  check.Undecided,
		Says:  []string{"can-i"},
	},
	{Name: "no bindings were read", Build: With(OnManagedEKS, AuthMode("CONFIG_MAP"), adminIn("ops")), Want: check.Undecided},
}
