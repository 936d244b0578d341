package identity

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/model/calls"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// needsOf returns what the site's controller needs.
func needsOf(t *testing.T, c *Cluster) []calls.Need {
	return calls.Users(Read(t, c.Files()).Clusters[0].After)[0].Parts[0].Needs
}

func actionsOf(needs []calls.Need) []string {
	return xslices.SortedSet(xslices.Map(needs, func(need calls.Need) string { return need.Action }))
}

// underPolicy returns the check's result on a site whose controller has the statements.
func underPolicy(t *testing.T, c *Cluster, statements []Object) check.Result {
	Role("controller", statements...)(c)
	return check.Run([]*check.Check{rolePermissionMissing}, Read(t, c.Files()).Clusters[0], "")
}

// narrowest returns a statement that allows one need on its resource, and only with its ownership tags.
func narrowest(need calls.Need) Object {
	wild := strings.NewReplacer("…", "*").Replace
	statement, condition := Allow(need.Action, wild(need.Resource)), Object{}
	for key, value := range need.Narrowing {
		condition[key] = wild(value)
	}
	if len(condition) > 0 {
		statement["Condition"] = Object{"StringLike": condition}
	}
	return statement
}

func TestEachNeededActionIsMissed(t *testing.T) {
	sites := map[string]func() *Cluster{
		"load balancer controller": running(
			balancerImage+"v3.5.0",
			balancerFlags,
			func(c site) { InstallGatewayAPI(c.Cluster) },
			nlb(),
			alb("listen-ports", `[{"HTTPS":443}]`, "wafv2-acl-arn", "arn:aws:wafv2:us-east-1:"+Account+":regional/webacl/a/1"),
		),
		"Karpenter":    running(karpenterImage+"1.14.0", karpenterEnv, pool("spot")),
		"autoscaler":   running(autoscalerImage+"v1.24.0", autoscalerFlags, group),
		"EBS":          running(ebsImage+"v1.58.0", "--k8s-tag-cluster-id=prod", ebsClass, claim),
		"EFS":          running(efsImage+"v2.1.0", "", efsClass, claim),
		"external-dns": running(dnsImage+"v0.17.0", "--provider=aws --aws-zone-tags=team=web"),
		"CNI":          running(cniImage+"v1.22.0", "CLUSTER_NAME=prod"),
		"CNI for IPv6": running(cniImage+"v1.19.0", "ENABLE_IPv6=true"),
	}
	for name, build := range sites {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := build()
			needs := needsOf(t, c)
			if result := underPolicy(t, c, xslices.Map(needs, narrowest)); result.Outcomes[0].Status != check.Passed {
				t.Fatalf("the narrowest policy gives %+v", result)
			}
			for _, action := range actionsOf(needs) {
				rest := xslices.Without(needs, func(need calls.Need) bool { return need.Action == action })
				requireMissed(t, underPolicy(t, c, xslices.Map(rest, narrowest)), action)
			}
		})
	}
}

func requireMissed(t *testing.T, result check.Result, action string) {
	t.Helper()
	findings := testcheck.Standing(result, rolePermissionMissing)
	if len(findings) != 1 || !strings.Contains(findings[0].Summary, "may not call "+action+", which") {
		t.Errorf("without %s: %+v %+v", action, findings, result.Unknown)
	}
}

func TestCallsFollowTheVersion(t *testing.T) {
	for _, c := range []struct {
		image, settings string
		work            func(site)
		// added holds the action that a release needs and the one before it does not, by "BEFORE RELEASE".
		added map[string]string
	}{
		{balancerImage, balancerFlags, nlb(), map[string]string{"2.5.4 2.6.0": "ec2:CreateSecurityGroup", "2.8.3 2.9.0": "DescribeListenerAttributes"}},
		{balancerImage, balancerFlags, alb(), map[string]string{"2.10.0 2.10.1": "DescribeListenerAttributes", "2.11.0 2.12.0": "SetRulePriorities"}},
		{karpenterImage, karpenterEnv, pool("spot"), map[string]string{"1.6.3 1.7.0": "ListInstanceProfiles", "1.11.1 1.12.0": "DescribeInstanceStatus"}},
		{autoscalerImage, autoscalerFlags, group, map[string]string{"1.25.0 1.24.3": "DescribeTags"}},
		{ebsImage, "", ebsClass, map[string]string{"1.48.0 1.49.0": "DescribeAvailabilityZones"}},
		{cniImage, "", func(site) {}, map[string]string{"1.17.1 1.18.0": "DescribeSubnets"}},
	} {
		for _, releases := range slices.Sorted(maps.Keys(c.added)) {
			has := xslices.Map(strings.Fields(releases), func(release string) bool {
				actions := actionsOf(needsOf(t, running(c.image+release, c.settings, c.work)()))
				return slices.ContainsFunc(
					actions,
					func(action string) bool { return strings.HasSuffix(action, c.added[releases]) },
				)
			})
			if fmt.Sprint(has) != "[false true]" {
				t.Errorf("%s%s need %s: %v", c.image, releases, c.added[releases], has)
			}
		}
	}
}
