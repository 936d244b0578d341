package loadbalancer

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/secgroups"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed sg-cluster-tag-ambiguous.md
var clusterTagAmbiguousPage string

var clusterTagAmbiguous = &check.Check{
	Name:     "sg-cluster-tag-ambiguous",
	Topic:    topic,
	Title:    "A target has several security groups, and not exactly one bears the cluster's tag",
	Severity: check.Error,
	Needs: slices.Concat(balancers.Needs, endpointNeeds, []snapshot.Kind{
		aws.SecurityGroups, aws.Interfaces, kube.Events, aws.TargetHealth,
		aws.LaunchTemplates, aws.ScalingGroups, aws.NodeGroups, kube.NodeClasses,
	}),
	Lines: []check.Line{
		check.Explains(`expected exactly one securityGroup tagged with kubernetes.io/cluster/prod for eni eni-0123456789abcdef0`, `expect(?:ed)? exactly one securityGroup`),
		check.Explains(`Multiple tagged security groups found for instance i-0123456789abcdef0`, `Multiple (?:un)?tagged security groups`),
	},
	Terraform: []check.Setting{
		{
			Types:    "aws_launch_template",
			Advice:   `name in vpc_security_group_ids exactly one group that has the cluster's tag.`,
			InModule: `set attach_cluster_primary_security_group = false for the node group, or create_node_security_group = false, and put no other tagged group in vpc_security_group_ids.`,
		},
		{
			Types:    "aws_security_group aws_ec2_tag",
			Advice:   `keep kubernetes.io/cluster/NAME in the tags of exactly one of the groups, and out of default_tags. EKS's own group always has it.`,
			InModule: `keep kubernetes.io/cluster/NAME out of {tags}, and set attach_cluster_primary_security_group = false for each node group.`,
		},
	},
	Installers: check.Fields{
		Kops:   "name under additionalSecurityGroups only groups without the cluster's tag. The group that kops makes has it.",
		Eksctl: "name under securityGroups.attachIDs only groups without the cluster's tag. An unmanaged group can instead set securityGroups.withLocal to false.",
	},
	Page: clusterTagAmbiguousPage,
	Run: func(p *check.Pass) {
		g := &groupsPass{Pass: p, listed: map[*secgroups.Refusal]bool{}, decided: map[string]bool{}}
		g.checkTargets()
		checkTemplateGroups(p, g.rules)
		g.checkLog()
	},
}

// A groupsPass remembers what the targets showed, for the templates and the log.
type groupsPass struct {
	*check.Pass
	rules  []secgroups.Rule // the ones that new nodes will meet
	listed map[*secgroups.Refusal]bool
	// decided says of each subject whether the facts settled it.
	decided map[string]bool
}

func groupsCause(groups []*aws.SecurityGroup) string {
	ids := make([]string, len(groups))
	for i, group := range groups {
		ids[i] = group.ID
	}
	return strings.Join(ids, " ")
}

func (g *groupsPass) meets(rule secgroups.Rule) {
	if !slices.Contains(g.rules, rule) {
		g.rules = append(g.rules, rule)
	}
}

func (g *groupsPass) checkTargets() {
	s, all := g.Snapshot, balancers.BoundRequests(g.Pass)
	for _, r := range all {
		if len(r.Backends) == 0 && r.Gap != nil {
			if r.Owner == lbowner.Cloud && lbowner.CloudManagesRules(s) {
				g.meets(secgroups.RuleOf(r))
			}
			g.report(&lbowner.Backend{Request: r, Subject: r.Subjects[0]}, secgroups.OfRegistered(s, r, r.Gap))
		}
		for _, b := range r.Backends {
			if secgroups.WritesRules(b).Is(true) {
				g.meets(secgroups.RuleOf(r))
			}
			if g.Selects(b.Subject) {
				g.report(b, secgroups.OfBackend(s, b))
			}
		}
	}
	// With no load balancer yet, the next one will be made by whichever controller runs.
	switch controller, cloud := controllers.LoadBalancer(s)[0], controllers.Cloud(s); {
	case len(all) > 0:
	case controller.Installed.IsKnown():
		g.meets(secgroups.Rule{Controller: controller})
	case cloud.Installed.IsKnown() && lbowner.CloudManagesRules(s):
		g.meets(secgroups.Rule{Cloud: true, Controller: cloud})
	case cloud.Installed.Gap() != nil && len(templates.All(s)) > 0:
		g.Unknown(cloud.Installed.Gap())
	}
}

func (g *groupsPass) report(b *lbowner.Backend, survey *secgroups.Survey) {
	earlier, seen := g.decided[b.Subject]
	g.decided[b.Subject] = survey.Gap == nil && (earlier || !seen)
	if !g.Lacks([]string{b.Subject}, survey.Gap) {
		g.OK()
	}
	for _, refusal := range survey.Refusals {
		fault := choiceFault(g.Pass, refusal.Choice, fact.Shows("groups of "+refusal.Example.ID, groupsCause(refusal.Groups), refusal.Example.From))
		fault.Subjects = []string{b.Subject}
		if !g.listed[refusal] { // backends share it, and its nodes need listing once
			g.listed[refusal], fault.Subjects = true, append(fault.Subjects, refusal.Subjects...)
			fault.Evidence = append(fault.Evidence, said(g.Snapshot, b.Names(), logs.SaysAmbiguousGroups)...)
		}
		fault.Summary = "The controller cannot open the targets' security group to the load balancer, so new ports and load balancers stay unreachable."
		if secgroups.StopsRegistration(b) {
			fault.Summary = "The controller gives up before it registers targets, so the load balancer stays empty or keeps stale ones."
		}
		if b.Request.Owner == lbowner.Cloud { // its retries slow down to one in five minutes
			fault.Remedy = append(fault.Remedy, resync(g.Pass, b.Request)...)
		}
		g.Fail(fault)
	}
}

func checkTemplateGroups(p *check.Pass, rules []secgroups.Rule) {
	s := p.Snapshot
	for _, gap := range []*fact.Gap{aws.ScalingGroups.Of(s).Unlisted(), aws.NodeGroups.Of(s).Unlisted(), kube.NodeClasses.Of(s).Unlisted()} {
		if len(rules) > 0 && gap != nil && gap.Tried {
			p.DrawsOn(gap)
		}
	}
	for _, template := range templates.All(s) {
		subjects := []string{template.Subject}
		if len(rules) == 0 || p.Lacks(subjects, template.Groups.Gap()) {
			continue
		}
		for _, rule := range rules {
			for i, ids := range template.Groups.Value() {
				choice := secgroups.Choose(s, rule, ids)
				switch {
				case rule.Cloud && i > 0, p.Lacks(subjects, choice.Gap()):
				case !choice.Value().Ambiguous():
					p.OK()
				default:
					fault := choiceFault(p, choice.Value(), fact.Shows("groups of "+template.Name, groupsCause(choice.Value().Groups), template.Groups.From()))
					fault.Subjects, fault.Severity = subjects, check.Warning
					fault.Summary = "Load balancers will stop getting targets and rules as soon as a node from this template is among their targets."
					p.Fail(fault)
				}
			}
		}
	}
}

// choiceFault holds what the findings on running targets and on templates share.
func choiceFault(p *check.Pass, choice *secgroups.Choice, carrier fact.Evidence) check.Fault {
	rule, key := choice.Rule, aws.ClusterKey(choice.Cluster)
	fault := check.Fault{Cause: groupsCause(choice.Groups), Evidence: []fact.Evidence{carrier}, Remedy: groupsRemedy(p, choice)}
	for _, group := range choice.Groups {
		var tags []string
		for _, mark := range rule.Marks(group, choice.Cluster) {
			tags = append(tags, mark+"="+group.Tags[mark])
		}
		if len(tags) == 0 {
			tags = []string{"no " + key}
		}
		fault.Evidence = append(fault.Evidence, fact.Shows(group.Label(), strings.Join(tags, ", "), group.From))
	}
	if filter := rule.Controller.Flag(secgroups.FilterFlag, ""); len(rule.Filter()) > 0 {
		fault.Evidence = append(fault.Evidence, fact.Shows("--"+secgroups.FilterFlag, filter.Value(), filter.From()))
	}
	if rule.Controller.VersionFrom.Source != "" {
		fault.Evidence = append(fault.Evidence, rule.Controller.Evidence())
	}
	has := "none does"
	if n := len(choice.Counted); n > 0 {
		has = strconv.Itoa(n) + " do. The value of " + key + " plays no part, so blanking it changes nothing"
	}
	fault.Why = "Where a target has several security groups, the " + rule.Controller.Name + " needs exactly one to bear the cluster's tag. Here " + has + "."
	return fault
}
