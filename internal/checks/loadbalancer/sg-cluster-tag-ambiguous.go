package loadbalancer

import (
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/secgroups"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ClusterTagAmbiguous is exported for the other packages that refer to it.
var ClusterTagAmbiguous = &check.Check{
	Name:       "sg-cluster-tag-ambiguous",
	Title:      "A target has several security groups, and not exactly one bears the cluster's tag",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{secgroups.Needs, hosts.Needs, kube.Events, aws.TargetHealth},
	Hops:       hop.SecurityGroups,
	AffectedBy: []edit.Kind{edit.SecurityGroupTag, edit.Annotation},
	Lines: check.Explains(`expected exactly one securityGroup tagged with kubernetes.io/cluster/prod for eni eni-0123456789abcdef0`, `expect(?:ed)? exactly one securityGroup`).
		Or(`Multiple tagged security groups found for instance i-0123456789abcdef0`, `Multiple (?:un)?tagged security groups`),
	Terraform: check.InTerraform(`name in vpc_security_group_ids exactly one group that has the cluster's tag.`, "aws_launch_template").
		InModule(`set attach_cluster_primary_security_group = false for the node group, or create_node_security_group = false, and put no other tagged group in vpc_security_group_ids.`).
		Or(`keep kubernetes.io/cluster/NAME in the tags of exactly one of the groups, and out of default_tags. EKS's own group always has it.`, "aws_security_group", "aws_ec2_tag").
		InModule(`keep kubernetes.io/cluster/NAME out of {tags}, and set attach_cluster_primary_security_group = false for each node group.`),
	Kops:   "name under additionalSecurityGroups only groups without the cluster's tag. The group that kops makes has it.",
	Eksctl: "name under securityGroups.attachIDs only groups without the cluster's tag. An unmanaged group can instead set securityGroups.withLocal to false.",
	Run:    checkGroups,
}

// A groupsPass remembers what the targets showed, for the templates and the log.
type groupsPass struct {
	*check.Pass
	rules  []secgroups.Rule // the ones that new nodes will meet
	listed map[*secgroups.Refusal]bool
	// decided says of each subject whether the facts settled it.
	decided map[subject.Ref]bool
}

func checkGroups(p *check.Pass) check.Verdict {
	g := &groupsPass{Pass: p, listed: map[*secgroups.Refusal]bool{}, decided: map[subject.Ref]bool{}}
	verdict := g.judgeTargets() // the other two build on it
	return check.All(verdict, judgeTemplates(p.Snapshot, g.rules), g.judgeLog())
}

func groupsCause(groups []*aws.SecurityGroup) string {
	ids := make([]string, len(groups))
	for i, group := range groups {
		ids[i] = group.ID
	}
	return strings.Join(ids, " ")
}

func (g *groupsPass) meets(rule secgroups.Rule) {
	g.rules = xslices.AppendNew(g.rules, rule)
}

func (g *groupsPass) judgeTargets() check.Verdict {
	s, requests := g.Snapshot, balancers.BoundRequests(g.Pass)
	verdict := requests.Rest
	for _, r := range requests.All {
		if len(r.Backends) == 0 && r.Gap != nil {
			if r.Owner == lbowner.Cloud && !lbowner.CloudManagesRules(s).Is(false) {
				g.meets(secgroups.RuleOf(r))
			}
			verdict.Add(g.judgeBackend(&lbowner.Backend{Request: r, Subject: r.Subjects[0]}, secgroups.OfRegistered(s, r, r.Gap)))
		}
		for _, b := range r.Backends {
			if writes := secgroups.WritesRules(b); writes.Is(true) || (r.Owner == lbowner.Cloud && !writes.Is(false)) {
				g.meets(secgroups.RuleOf(r))
			}
			if g.Selects(b.Subject) {
				verdict.Add(g.judgeBackend(b, secgroups.OfBackend(s, b)))
			}
		}
	}
	// With no load balancer yet, the next one will be made by whichever controller runs.
	switch controller, cloud := controllers.LoadBalancer(s)[0], controllers.Cloud(s); {
	case len(requests.All) > 0 || mayHaveBalancers(s):
	case controller.Installed.IsKnown():
		g.meets(secgroups.Rule{Controller: controller})
	case cloud.Installed.IsKnown() && !lbowner.CloudManagesRules(s).Is(false):
		g.meets(secgroups.Rule{Cloud: true, Controller: cloud})
	case cloud.Installed.Gap() != nil && len(templates.All(s)) > 0:
		verdict.Add(check.Unknown(cloud.Installed.Gap()))
	}
	return verdict
}

// mayHaveBalancers reports whether the Services were not read, and AWS does not rule load balancers out either.
// Their Services may turn rule management off, so the controller's default cannot be assumed.
func mayHaveBalancers(s *snapshot.Snapshot) bool {
	isAttached := func(group *aws.TargetGroup) bool { return len(group.Balancers) > 0 }
	return kube.Services.Unlisted(s) != nil && (aws.Balancers.Unlisted(s) != nil || aws.ClassicBalancers.Unlisted(s) != nil ||
		len(aws.AllBalancers(s)) > 0 || aws.TargetGroups.Any(s, isAttached))
}

func (g *groupsPass) judgeBackend(b *lbowner.Backend, survey *secgroups.Survey) check.Verdict {
	earlier, seen := g.decided[b.Subject]
	g.decided[b.Subject] = survey.Gap == nil && (earlier || !seen)
	verdict := check.OK().Unless(survey.Gap).About(b.Subject)
	for _, refusal := range survey.Refusals {
		fault := choiceFault(
			g.Snapshot,
			refusal.Choice,
			fact.Shows("groups of "+refusal.Example.ID, groupsCause(refusal.Groups), refusal.Example.From).
				About(aws.Instances.Ref(refusal.Example.ID)),
		)
		fault.Subjects = subject.List(b.Subject)
		if !g.listed[refusal] { // backends share it, and its nodes need listing once
			g.listed[refusal] = true
			fault.Subjects = append(fault.Subjects, refusal.Subjects...)
			fault.Evidence.Add(said(g.Snapshot, b.Names(), logs.SaysAmbiguousGroups)...)
		}
		fault.Summary = "The controller cannot open the targets' security group to the load balancer, so new ports and load balancers stay unreachable."
		if secgroups.StopsRegistration(b) {
			fault.Summary = "The controller gives up before it registers targets, so the load balancer stays empty or keeps stale ones."
		}
		if b.Request.Owner == lbowner.Cloud { // its retries slow down to one in five minutes
			fault.Remedy.Add(resync(g.Snapshot, b.Request))
		} else if b.Binding != nil && len(fault.Remedy.Edits()) > 0 {
			fault.Remedy.Add(dropCachedTags(g.Snapshot, b.Request.Controller))
		}
		verdict.Add(check.Fail(fault))
	}
	return verdict
}

func judgeTemplates(s *snapshot.Snapshot, rules []secgroups.Rule) (verdict check.Verdict) {
	if len(rules) > 0 || controllers.LoadBalancer(s)[0].Installed.Gap() != nil {
		verdict = check.Unlisted(hosts.GroupLists(s)...)
	}
	for _, template := range templates.All(s) {
		for _, rule := range rules {
			verdict.Add(judgeTemplate(s, template, rule).About(template.Subject))
		}
	}
	return verdict
}

func judgeTemplate(s *snapshot.Snapshot, template templates.Template, rule secgroups.Rule) check.Verdict {
	interfaces, gap := template.Groups.Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	if rule.Cloud { // it looks only at the first
		interfaces = xslices.Head(interfaces, 1)
	}
	return check.ForEach(interfaces, func(ids []string) check.Verdict {
		choice, gap := secgroups.Choose(s, rule, ids).Unpack()
		if gap != nil || !choice.Ambiguous() {
			return check.OK().Unless(gap)
		}
		carrier := fact.Shows("groups of "+template.Name, groupsCause(choice.Groups), template.Groups.From()).
			About(template.Source)
		fault := choiceFault(s, choice, carrier)
		fault.Severity = check.Warning
		fault.Summary = "Load balancers will stop getting targets and rules as soon as a node from this template is among their targets."
		if rule.Cloud {
			return check.Fail(fault).Unless(lbowner.CloudManagesRules(s).Gap())
		}
		return check.Fail(fault)
	})
}

// choiceFault holds what the findings on running targets and on templates share.
func choiceFault(s *snapshot.Snapshot, choice *secgroups.Choice, carrier fact.Evidence) check.Fault {
	rule, key := choice.Rule, aws.ClusterKey(choice.Cluster)
	fault := check.Fault{Cause: groupsCause(choice.Groups), Evidence: fact.EvidenceList{carrier}, Remedy: groupsRemedy(s, choice)}
	for _, group := range choice.Groups {
		var tags []string
		for _, mark := range rule.Marks(group, choice.Cluster) {
			tags = append(tags, mark+"="+group.Tags[mark])
		}
		if len(tags) == 0 {
			tags = []string{"no " + key}
		}
		fault.Evidence.Add(
			fact.Shows(group.Label(), strings.Join(tags, ", "), group.From).About(aws.SecurityGroups.Ref(group.ID)))
	}
	if filter := rule.Controller.Flag(secgroups.FilterFlag, ""); len(rule.Filter()) > 0 {
		fault.Evidence.Show("--"+secgroups.FilterFlag, filter.Or(""), filter.From())
	}
	if rule.Controller.VersionFrom.Source != "" {
		fault.Evidence.Add(rule.Controller.Evidence())
	}
	has := "none does"
	if n := len(choice.Counted); n > 0 {
		has = strconv.Itoa(n) + " do. The value of " + key + " plays no part, so blanking it changes nothing"
	}
	fault.Why = "Where a target has several security groups, the " + rule.Controller.Name +
		" needs exactly one to bear the cluster's tag. Here " + has + "."
	return fault
}
