// Package secgroups works out into which of a target's security groups a
// controller writes the rule that admits its load balancer.
//
// It mirrors findSecurityGroupForInstance of cloud-provider-aws up to 1.37, and
// resolveEndpointSGForENI of the AWS Load Balancer Controller 2.0 to 3.8.
package secgroups

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{lbowner.Needs, targets.Needs, aws.SecurityGroups, aws.Interfaces, kube.Events, logs.Lines}

// FilterFlag narrows the AWS Load Balancer Controller's choice to groups with further tags.
const FilterFlag = "service-target-eni-security-group-tags"

// A Rule is one controller's way of choosing.
type Rule struct {
	Cloud      bool
	Controller *controllers.Controller
}

// RuleOf returns the rule of the controller that registers a request's targets.
func RuleOf(r *lbowner.Request) Rule {
	return Rule{Cloud: r.Owner == lbowner.Cloud, Controller: r.Controller}
}

// Cluster returns the name that the controller looks for.
func (rule Rule) Cluster(s *snapshot.Snapshot) fact.Fact[string] {
	if rule.Cloud {
		return lbowner.CloudClusterName(s)
	}
	return lbowner.ClusterNameOf(s, rule.Controller)
}

// Filter returns the further tags that a group must have.
func (rule Rule) Filter() map[string]string {
	if rule.Cloud || !rule.Controller.Version.AtLeast(2, 7) {
		return nil
	}
	return rule.Controller.Pairs(FilterFlag)
}

// Marks returns the keys by which a group counts as the cluster's. Their values do not matter,
// so blanking one changes nothing.
func (rule Rule) Marks(group *aws.SecurityGroup, cluster string) (keys []string) {
	if key := aws.ClusterKey(cluster); group.Tags.Has(key) && (!rule.Cloud || rule.Controller.Version.AtLeast(1, 6)) {
		keys = append(keys, key)
	}
	if rule.Cloud && group.Tags[aws.LegacyClusterKey] == cluster {
		keys = append(keys, aws.LegacyClusterKey)
	}
	return keys
}

// A Choice is what a rule makes of one set of security groups.
type Choice struct {
	Rule    Rule
	Cluster string
	// Groups is the whole set, and Counted those that the rule takes for the cluster's.
	// Both are empty for a sole group, which is used whatever its tags.
	Groups, Counted []*aws.SecurityGroup
}

// Ambiguous reports whether the controller gives up.
func (c *Choice) Ambiguous() bool { return len(c.Groups) > 1 && len(c.Counted) != 1 }

type choiceKey struct {
	rule   Rule
	groups string
}

// Choose applies a rule to the groups of one interface or instance. Equal sets share one Choice.
func Choose(s *snapshot.Snapshot, rule Rule, ids []string) fact.Fact[*Choice] {
	ids = xslices.SortedSet(ids)
	if len(ids) <= 1 {
		ids = nil
	}
	return choices(s, choiceKey{rule, strings.Join(ids, " ")})
}

var choices = snapshot.DeriveBy(func(s *snapshot.Snapshot, key choiceKey) fact.Fact[*Choice] {
	choice := &Choice{Rule: key.rule}
	if key.groups == "" {
		return fact.Of(choice)
	}
	var unread *fact.Gap
	for id := range strings.FieldsSeq(key.groups) {
		if group, gap := aws.SecurityGroups.Require(s, id).Unpack(); gap != nil {
			unread = gap
		} else {
			choice.Groups = append(choice.Groups, group)
		}
	}
	if len(choice.Groups) < 2 {
		return fact.Unknown[*Choice](unread)
	}
	cluster, clusterGap := key.rule.Cluster(s).Unpack()
	if gap := key.rule.Controller.Flag(FilterFlag, "").Gap(); gap != nil && !key.rule.Cloud {
		return fact.Unknown[*Choice](gap)
	}
	if gap := fact.FirstGap(clusterGap, aws.TagsGap(s, slices.Collect(maps.Keys(key.rule.Filter()))...)); gap != nil {
		return fact.Unknown[*Choice](gap)
	}
	choice.Cluster = cluster
	for _, group := range choice.Groups {
		counts := len(key.rule.Marks(group, choice.Cluster)) > 0
		for tag, value := range key.rule.Filter() {
			counts = counts && group.Tags.Has(tag) && group.Tags[tag] == value
		}
		if counts {
			choice.Counted = append(choice.Counted, group)
		}
	}
	if unread != nil && len(choice.Counted) < 2 { // two are too many, whatever a third has
		return fact.Unknown[*Choice](unread)
	}
	return fact.Known(choice, choice.Groups[0].From)
})

// IsOfEKS reports whether EKS made the group. It puts that one's tags back at each update of the cluster.
func IsOfEKS(s *snapshot.Snapshot, group *aws.SecurityGroup) bool {
	eks, ok := aws.EKS(s)
	return (ok && eks.SecurityGroup == group.ID) || group.Tags.Has("aws:eks:cluster-name") ||
		strings.HasPrefix(group.Name, "eks-cluster-sg-")
}

var nodeGroupSets = snapshot.Derive(func(s *snapshot.Snapshot) (sets [][]string) {
	for _, instance := range aws.Instances.Seen(s) {
		_, isNode := kube.NodeOn(s, instance.ID)
		isNew := !slices.ContainsFunc(sets, func(set []string) bool { return slices.Equal(set, instance.Groups) })
		if (isNode || instance.Tags.Names(s.Name.Or(""))) && !instance.Gone && len(instance.Groups) > 1 && isNew {
			sets = append(sets, instance.Groups)
		}
	}
	return sets
})

// IsRelied reports whether some of the cluster's instances have the group among several that
// the rule can choose from today. Adding or removing its tag would then break those.
func (rule Rule) IsRelied(s *snapshot.Snapshot, group *aws.SecurityGroup) bool {
	return slices.ContainsFunc(nodeGroupSets(s), func(set []string) bool {
		choice, ok := Choose(s, rule, set).Get()
		return ok && !choice.Ambiguous() && slices.Contains(set, group.ID)
	})
}
