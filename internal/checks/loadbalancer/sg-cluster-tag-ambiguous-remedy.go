package loadbalancer

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/secgroups"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func groupsRemedy(s *snapshot.Snapshot, choice *secgroups.Choice) check.Remedy {
	rule := choice.Rule
	if name := s.Name.Or(""); len(choice.Counted) == 0 && name != "" && name != choice.Cluster {
		return check.Do(
			"The controller's --cluster-name is " + choice.Cluster + ", and the cluster's name is " + name +
				". Correct the flag.",
		)
	}
	keep := keeper(s, choice)
	changed := xslices.Without(choice.Counted, func(g *aws.SecurityGroup) bool { return g == keep })
	if len(choice.Counted) == 0 {
		changed = append(changed, keep)
	}
	if g, ok := xslices.Find(changed, func(g *aws.SecurityGroup) bool { return rule.IsRelied(s, g) }); ok {
		return check.Do(
			"Give these targets, in their launch template, groups of which exactly one has the cluster's tag, and then replace them. " +
				"Do not change the tags of " + g.Label() + ": that would break other nodes, which work with it as it is.",
		)
	}
	var edits []edit.Edit
	if len(choice.Counted) == 0 {
		if len(rule.Marks(keep, choice.Cluster)) == 0 {
			edits = append(edits, tagGroup(keep, aws.ClusterKey(choice.Cluster), shared))
		}
		for _, key := range xslices.SortedKeys(rule.Filter()) {
			if value := rule.Filter()[key]; keep.Tags[key] != value {
				edits = append(edits, tagGroup(keep, key, edit.To(value)))
			}
		}
		return check.Edit(s, "Tag the group that is to get the load balancers' rules, also in any code that defines it:",
			edits...)
	}
	for _, group := range changed {
		for _, key := range rule.Marks(group, choice.Cluster) {
			edits = append(edits, tagGroup(group, key, edit.None))
		}
	}
	step := check.Edit(s, "Leave the tag on "+keep.Label()+", and take it off the rest, also in any code that defines them:",
		edits...)
	if !secgroups.IsOfEKS(s, keep) {
		return step
	}
	other := "Untagging " + keep.ID +
		" would not last: it is EKS's own, and gets its tags back at the next cluster update. The other lasting way is to attach only one of the groups"
	if !rule.Cloud {
		other += ", or from controller 2.7 to pick one with --" + secgroups.FilterFlag
	}
	return step.Do(other + ".")
}

// dropCachedTags is for the AWS Load Balancer Controller, which no change to an object makes read a group's tags again.
func dropCachedTags(s *snapshot.Snapshot, c *controllers.Controller) check.Remedy {
	if c.Workload == nil {
		return nil
	}
	return check.Do("The controller remembers the groups' tags for ten minutes. To have it look again now, restart it:",
		s.Kubectl(c.Namespace, "rollout", "restart", c.Installed.Or("")))
}

// keeper returns the group that should bear the tag: EKS's own, or else the one that looks most like the nodes'.
func keeper(s *snapshot.Snapshot, choice *secgroups.Choice) *aws.SecurityGroup {
	candidates := choice.Counted
	if len(candidates) == 0 {
		candidates = choice.Groups
	}
	for _, prefers := range []func(*aws.SecurityGroup) bool{
		func(g *aws.SecurityGroup) bool { return secgroups.IsOfEKS(s, g) },
		func(g *aws.SecurityGroup) bool { return len(choice.Counted) > 0 && choice.Rule.IsRelied(s, g) },
		func(g *aws.SecurityGroup) bool {
			return len(choice.Counted) == 0 && len(choice.Rule.Marks(g, choice.Cluster)) > 0
		},
		func(g *aws.SecurityGroup) bool {
			return strings.Contains(g.Name, "node") || strings.Contains(g.Name, "worker")
		},
		func(g *aws.SecurityGroup) bool { return g.Tags[aws.ClusterKey(choice.Cluster)] == "owned" },
	} {
		if i := slices.IndexFunc(candidates, prefers); i >= 0 {
			return candidates[i]
		}
	}
	return candidates[0]
}
