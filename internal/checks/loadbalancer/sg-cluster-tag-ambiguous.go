package loadbalancer

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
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
	Needs: slices.Concat(ownerNeeds, endpointNeeds, []*snapshot.Kind{
		snapshot.SecurityGroups, snapshot.Interfaces, snapshot.Events,
		snapshot.LaunchTemplates, snapshot.ScalingGroups, snapshot.NodeGroups, snapshot.NodeClasses,
	}),
	Page: clusterTagAmbiguousPage,
	Run: func(p *check.Pass) {
		rules, undecided := checkTargetGroups(p)
		checkTemplateGroups(p, rules)
		checkLoggedGroups(p, undecided)
	},
}

func groupsCause(groups []*snapshot.SecurityGroup) string {
	ids := make([]string, len(groups))
	for i, group := range groups {
		ids[i] = group.ID
	}
	return strings.Join(ids, " ")
}

// checkTargetGroups judges the targets. It returns the rules that new nodes will meet, and whether any target was left undecided.
func checkTargetGroups(p *check.Pass) (rules []secgroups.Rule, undecided bool) {
	s := p.Snapshot
	listed, backends := map[*secgroups.Refusal]bool{}, 0
	for _, r := range boundRequests(p) {
		if len(r.Backends) == 0 && p.Lacks(r.Subjects, r.Gap) {
			undecided = true
		}
		for _, b := range r.Backends {
			backends++
			if !p.Selects(b.Subject) {
				continue
			}
			if rule := secgroups.RuleOf(r); secgroups.WritesRules(b).Value() && !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
			survey := secgroups.OfBackend(s, b)
			if p.Lacks([]string{b.Subject}, survey.Gap) {
				undecided = true
			} else {
				p.OK()
			}
			for _, refusal := range survey.Refusals {
				p.Fail(refusalFault(p, b, refusal, !listed[refusal]))
				listed[refusal] = true // backends share it, and its nodes need listing once
			}
		}
	}
	if backends > 0 || undecided {
		return rules, undecided
	}
	// With no load balancer yet, the next one will be made by whichever controller runs.
	undecided = s.Services.Unlisted() != nil
	if c := controllers.LoadBalancer(s)[0]; c.Installed.IsKnown() {
		return []secgroups.Rule{{Controller: c}}, undecided
	}
	if spec, ok := s.Kops(); (ok && spec.NoGroupIngress) || controllers.Cloud(s).Installed.IsAbsent() {
		return nil, undecided
	}
	return []secgroups.Rule{{Cloud: true, Controller: controllers.Cloud(s)}}, undecided
}

func refusalFault(p *check.Pass, b *lbowner.Backend, refusal *secgroups.Refusal, withTargets bool) check.Fault {
	fault := choiceFault(p, refusal.Choice, fact.Shows("groups of "+refusal.Example.ID, groupsCause(refusal.Groups), refusal.Example.From))
	fault.Subjects = []string{b.Subject}
	if withTargets {
		fault.Subjects = append(fault.Subjects, refusal.Subjects...)
	}
	fault.Summary = "The controller cannot open the targets' security group to the load balancer, so new ports and load balancers stay unreachable."
	if secgroups.StopsRegistration(b) {
		fault.Summary = "The controller gives up before it registers targets, so the load balancer stays empty or keeps stale ones."
	}
	if withTargets {
		fault.Evidence = append(fault.Evidence, said(p.Snapshot, b.Names(), snapshot.SaysAmbiguousGroups)...)
	}
	if b.Request.Owner == lbowner.Cloud { // its retries slow down to one in five minutes
		fault.Remedy = append(fault.Remedy, resync(p, b.Request)...)
	}
	return fault
}

func checkTemplateGroups(p *check.Pass, rules []secgroups.Rule) {
	s := p.Snapshot
	for _, gap := range []*fact.Gap{s.ScalingGroups.Unlisted(), s.NodeGroups.Unlisted(), s.NodeClasses.Unlisted()} {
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
	rule, key := choice.Rule, snapshot.ClusterKey(choice.Cluster)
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
