package change

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var duplicatesRule = &check.Check{
	Name:       "plan-duplicates-sg-rule",
	Title:      "A Terraform plan creates a security group rule that the group will already have",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{aws.SecurityGroups},
	JudgesPlan: true,
	Lines: check.Explains("InvalidPermission.Duplicate: the specified rule already exists", `InvalidPermission\.Duplicate`,
		`duplicate Security Group rule was found`),
	Run: eachPlan(judgeRules),
}

// A holder is what has a rule before another resource asks for it. Its Managed is nil if no code is known to own the rule.
type holder struct {
	*terraform.Managed
	from fact.Origin
}

// rulesIn returns a resource's own rules, or those written inside a group.
func rulesIn(pieces snapshot.Pieces) (rules []aws.RulePiece) {
	for _, piece := range pieces {
		if rule, ok := piece.(aws.RulePiece); ok {
			rules = append(rules, rule)
		}
	}
	if group, ok := snapshot.WholeIn[*aws.SecurityGroup](pieces); ok {
		return rulesOf(group)
	}
	return rules
}

func rulesOf(group *aws.SecurityGroup) (rules []aws.RulePiece) {
	for i, rule := range slices.Concat(group.In, group.Out) {
		rules = append(rules, aws.RulePiece{Of: group.ID, Egress: i >= len(group.In), GroupRule: rule})
	}
	return rules
}

// standing returns the rules that will be there whatever the plan's resources of single rules create.
func standing(s *snapshot.Snapshot, plan *iac.Plan) map[aws.RulePiece]holder {
	held := map[aws.RulePiece]holder{}
	for _, group := range aws.SecurityGroups.Seen(s.Before) {
		for _, rule := range rulesOf(group) {
			held[rule] = holder{from: group.From}
		}
	}
	for _, r := range plan.Resources {
		if r.Action == terraform.Keep && !r.IsWhole() {
			for _, rule := range rulesIn(r.Before) {
				held[rule] = holder{r, r.From}
			}
		}
	}
	for _, r := range plan.Resources {
		was, will := rulesIn(r.Before), rulesIn(r.After)
		for _, rule := range was {
			// Under create_before_destroy the old rule is still there.
			if r.Action != terraform.Keep && !r.DeletesLast && (!r.IsWhole() || !slices.Contains(will, rule)) {
				delete(held, rule)
			}
		}
		for _, rule := range will {
			if r.IsWhole() && !slices.Contains(was, rule) {
				held[rule] = holder{r, r.From}
			}
		}
		if cluster, ok := snapshot.WholeIn[*aws.EKSCluster](r.After); ok && cluster.IsNew() {
			for _, rule := range rulesOf(aws.SelfContained(aws.Resource{ID: cluster.SecurityGroup}, "")) {
				if !rule.Range.Addr().Is6() {
					held[rule] = holder{r, r.From}
				}
			}
		}
	}
	return held
}

func anyPeer(rule aws.RulePiece) aws.RulePiece {
	rule.GroupRule = aws.GroupRule{Ports: rule.Ports}
	return rule
}

func isVague(rule aws.RulePiece) bool {
	return rule.Of == terraform.AfterApply || rule.Group == terraform.AfterApply || rule.PrefixList == terraform.AfterApply
}

// unreadRules returns the gap if a group exists today, and its rules were not read.
func unreadRules(s *snapshot.Snapshot, id string) *fact.Gap {
	group, isRead := aws.SecurityGroups.Find(s, id)
	if id == terraform.AfterApply || terraform.IsAddress(id) || (isRead && group.HasRules) {
		return nil
	}
	return aws.SecurityGroups.GapForMore(s).For("the rules that the security groups have today")
}

func judgeRules(s *snapshot.Snapshot, plan *iac.Plan) check.Verdict {
	verdict, held := check.OK(), standing(s, plan)
	vague := map[aws.RulePiece]subject.Refs{}
	for _, r := range plan.Resources {
		for _, rule := range rulesIn(r.After) {
			other, isHeld := held[rule]
			switch {
			case r.IsWhole() || rule.Protocol == 1 || rule.Protocol == 58: // ICMP's types are not kept
			case isVague(rule):
				vague[anyPeer(rule)] = append(vague[anyPeer(rule)], r.Subject())
				verdict.Add(check.Unknown(unreadRules(s, rule.Of)).About(r.Subject()))
			case isHeld:
				verdict.Add(check.Fail(duplicateFault(r, rule, other)))
			default:
				held[rule] = holder{r, r.From}
				verdict.Add(check.Unknown(unreadRules(s, rule.Of)).About(r.Subject()))
			}
		}
	}
	rivals := map[aws.RulePiece]bool{{Of: terraform.AfterApply}: true}
	for rule := range held {
		rivals[anyPeer(rule)] = true
	}
	for rule, resources := range vague {
		if rivals[rule] || len(resources) > 1 {
			gap := fact.Need("the group or the source of a rule, which is known only after apply",
				"apply what it depends on first, and plan again")
			verdict.Add(check.Unknown(gap).About(resources...))
		}
	}
	return verdict
}

var recommended = regexp.MustCompile(`^(?:ingress_cluster_\d+_webhook|ingress_nodes_ephemeral|egress_all)$`)

func duplicateFault(r *terraform.Managed, rule aws.RulePiece, other holder) check.Fault {
	ports := rule.Ports
	text := "inbound " + ports.String() + " from "
	if rule.Egress {
		text = "outbound " + ports.String() + " to "
	}
	text += cmp.Or(rule.Group, rule.PrefixList, rule.Range.String())
	fault := check.Fault{
		Cause:    r.Address,
		Subjects: subject.List(r.Subject()),
		Summary:  "The apply will stop halfway with InvalidPermission.Duplicate: the security group will already have this rule.",
		Evidence: fact.EvidenceList{
			fact.Shows("new rule of "+rule.Of, text, r.From),
			fact.Shows("rule that it will have", text, other.from),
		},
		Why: "EC2 tells rules apart by protocol, ports and peer. Their descriptions and Terraform's addresses play no part.",
	}
	advice := check.Setting{
		Advice: "delete the rule that was made outside this code just before the apply, or import it with an import block.",
	}
	if other.Managed != nil {
		advice.Advice = "drop it, or the same rule in " + other.Address + "."
	}
	if r.Module != nil && r.Module.Major >= 19 && recommended.MatchString(r.Key) {
		advice.InModule = "remove your own copy of the rule"
		if other.Managed != nil && other.Module != nil && other.Module.Address == r.Module.Address {
			advice.InModule = "remove " + other.Key + " from node_security_group_additional_rules"
		}
		advice.InModule += ", or set node_security_group_enable_recommended_rules = false."
		advice.NewDefault = "The cause is a new default: since version 19 the module adds this rule itself."
		advice.Since = 19
		advice.Input = "node_security_group_enable_recommended_rules"
	}
	fault.Remedy = check.Do(advice.For(r))
	return fault
}
