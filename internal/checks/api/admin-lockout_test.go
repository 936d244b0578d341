package api

import (
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

var withoutAdmin = With(OnManagedEKS, NoAdminEntry)

var pipelineCalls = File("aws/caller.json", Object{
	"UserId": "AROA1:run", "Account": Account, "Arn": "arn:aws:sts::" + Account + ":assumed-role/pipeline/run",
})

func adminIn(group string) func(*Cluster) {
	return AWSAuth(`- {rolearn: "` + AdminRole + `", username: admin, groups: ["` + group + `"]}
- {rolearn: "` + NodeRole + `", username: "system:node:{{EC2PrivateDNSName}}", groups: ["system:nodes"]}`)
}

func binds(group string) func(*Cluster) {
	return File(
		"k8s/rbac.yaml",
		"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBindingList\nitems:\n- metadata: {name: admins, resourceVersion: \"1\"}\n"+
			"  roleRef: {kind: ClusterRole, name: cluster-admin}\n  subjects: [{kind: Group, name: "+group+"}]\n",
	)
}

func init() { scenarios[adminLockout] = slices.Concat(lockoutScenarios, lockoutByPlanScenarios) }

var lockoutScenarios = []scenario{
	{
		Name:  "only the hidden creator",
		Build: With(withoutAdmin, AuthMode("CONFIG_MAP"), adminIn("viewers"), binds("ops")),
		Want:  check.Failed,
		Says:  []string{"created the cluster"},
	},
	{
		Name: "a node's role is nobody's",
		Build: With(
			withoutAdmin,
			AuthMode("CONFIG_MAP"),
			binds("ops"),
			AWSAuth(
				"- {rolearn: \""+NodeRole+"\", username: \"system:node:{{EC2PrivateDNSName}}\", groups: [\"system:masters\"]}"),
		),
		Want: check.Failed,
		Says: []string{"created the cluster"},
	},
	{Name: "no entry is an admin's", Build: withoutAdmin, Want: check.Failed, Says: []string{"No IAM principal"}},
	{
		Name:  "the caller is not mapped",
		Build: With(withoutAdmin, AuthMode("API_AND_CONFIG_MAP"), adminIn("system:masters"), pipelineCalls),
		Want:  check.Failed,
		Says:  []string{"role/pipeline"},
	},
	{Name: "system:masters", Build: With(withoutAdmin, AuthMode("CONFIG_MAP"), adminIn("system:masters")), Want: check.Passed},
	{Name: "a bound group", Build: With(withoutAdmin, AuthMode("CONFIG_MAP"), adminIn("ops"), binds("ops")), Want: check.Passed},
	{Name: "an access policy", Build: OnManagedEKS, Want: check.Passed},
	{
		Name:  "the caller may be the creator",
		Build: With(withoutAdmin, AuthMode("CONFIG_MAP"), adminIn("system:masters"), pipelineCalls),
		Want:  check.Undecided,
		Says:  []string{"can-i"},
	},
	{Name: "no bindings were read", Build: With(withoutAdmin, AuthMode("CONFIG_MAP"), adminIn("ops")), Want: check.Undecided},
	{
		Name:  "the admin's role was deleted",
		Build: With(OnManagedEKS, File("aws/admin-role.json", Object{"Roles": []Object{{"RoleName": "nodes", "Arn": NodeRole}}})),
		Want:  check.Failed,
		Says:  []string{"no longer exist"},
	},
	{Name: "the admin's role was not read", Build: With(OnManagedEKS, Without("aws/admin-role.json")), Want: check.Undecided},
}

func TestOnlyTheCallersOwnRunResolvesItsLockout(t *testing.T) {
	only := []*check.Check{adminLockout}
	run := func(changes ...func(*Cluster)) (check.Result, check.View) {
		input := Read(t, With(withoutAdmin, append(changes, AuthMode("API_AND_CONFIG_MAP"))...)().Files())
		return check.Run(only, input.Clusters[0], ""), check.ViewOf(only, input.Clusters[0].After, input.Reads, "")
	}
	adminCalls := File("aws/caller.json", Object{
		"UserId": "AROA2:me", "Account": Account, "Arn": "arn:aws:sts::" + Account + ":assumed-role/admin/me",
	})
	pipelineIsAdmin := AWSAuth(
		`- {rolearn: "arn:aws:iam::` + Account + `:role/pipeline", username: ci, groups: ["system:masters"]}`)
	earlier, _ := run(adminIn("system:masters"), pipelineCalls)
	for name, test := range map[string]struct {
		changes  []func(*Cluster)
		resolved int
	}{
		"no caller":      {[]func(*Cluster){adminIn("system:masters")}, 0},
		"another caller": {[]func(*Cluster){adminIn("system:masters"), adminCalls}, 0},
		"now mapped":     {[]func(*Cluster){pipelineIsAdmin, pipelineCalls}, 1},
	} {
		result, sight := run(test.changes...)
		result.CompareWithEarlier(earlier, sight)
		if len(result.Findings) != test.resolved || (test.resolved > 0 && result.Findings[0].Change != check.Resolved) {
			t.Errorf("%s: got %+v, want %d resolved", name, result.Findings, test.resolved)
		}
	}
}

func entryInState(name string) Object {
	return Object{
		"id":            "prod:" + name,
		"cluster_name":  "prod",
		"principal_arn": "arn:aws:iam::" + Account + ":role/" + name,
		"type":          "STANDARD",
	}
}

func modeInState(mode string) Object {
	return Updates("", ClusterInState(nil), Object{"access_config": []Object{{"authentication_mode": mode}}}).After
}

var toAPIMode = Plans(Updates("aws_eks_cluster.main", modeInState("API_AND_CONFIG_MAP"), modeInState("API")))

var lockoutByPlanScenarios = []scenario{
	{
		Name:  "a plan deletes the last admin",
		Build: With(OnManagedEKS, Plans(Deletes("aws_eks_access_entry.admin", entryInState("admin")))),
		Want:  check.Failed,
		Says:  []string{`"error"`, AdminRole, "aws_eks_access_entry.admin, which this plan deletes"},
	},
	{
		Name: "a plan hands the creator's entry on",
		Build: With(
			OnManagedEKS,
			AuthMode("API_AND_CONFIG_MAP"),
			AWSAuth(`- {rolearn: "`+AdminRole+`2", username: b, groups: ["system:masters"]}`),
			Plans(Change{
				Address: `module.eks.aws_eks_access_entry.this["cluster_creator"]`,
				Actions: "delete,create",
				Before:  entryInState("admin"),
				After:   entryInState("laptop"),
			}),
		),
		Want: check.Failed,
		Says: []string{`"error"`, "takes admin access from admin", "role/laptop"},
	},
	{
		Name: "a plan turns aws-auth off",
		Build: With(OnManagedEKS, AuthMode("API_AND_CONFIG_MAP"),
			AWSAuth(`- {rolearn: "`+AdminRole+`2", username: b, groups: [viewers]}`), toAPIMode),
		Want: check.Failed,
		Says: []string{`"error"`, "locks out admin2"},
	},
	{
		Name:  "a plan turns aws-auth off, and everyone has an entry",
		Build: With(OnManagedEKS, AuthMode("API_AND_CONFIG_MAP"), adminIn("viewers"), toAPIMode),
		Want:  check.Passed,
	},
}
