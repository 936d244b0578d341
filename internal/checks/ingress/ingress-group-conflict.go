package ingress

import (
	_ "embed"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/albgroup"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed ingress-group-conflict.md
var groupConflictPage string

var groupConflict = &check.Check{
	Name:     "ingress-group-conflict",
	Topic:    topic,
	Title:    "Members of an ALB group disagree, or one cannot be built and freezes the rest",
	Severity: check.Error,
	Needs:    needs(kube.IngressClassParams, kube.AutoModeParams),
	Lines: []check.Line{
		check.Explains("Failed build model due to conflicting scheme",
			`conflicting (?:scheme|subnet|securityGroups|IPAddressType|load balancer|loadBalancerAttribute|listener attributes|tag |protocol|inbound-|ssl|WAF|enable shield|manage backend)`),
		check.Explains("multiple ingress defined default backend"),
		check.Explains("listener does not exist for SSLRedirect port", `for SSLRedirect port`),
		check.Explains("prefix path shouldn't contain wildcards", `path shouldn't contain wildcards`),
		check.Explains("unable to find port 8080 on service shop/web", `unable to find port \S+ on service`),
		check.Explains("failed to parse listen-ports configuration"),
	},
	Page: groupConflictPage,
	Run:  checkGroups,
}

const builtAsOne = "The controller builds a group as one load balancer, and at the first error it leaves that as it is."

func checkGroups(p *check.Pass) {
	s := p.Snapshot
	p.DrawsOn(kube.Ingresses.Of(s).Unlisted())
	for _, group := range lbowner.IngressGroups(s) {
		var subjects []string
		for _, m := range group.Members {
			subjects = append(subjects, m.Subject())
		}
		if !p.Selects(subjects...) || p.Lacks(subjects, group.Gap) || !group.IsNamed() || group.Controller.Installed.IsAbsent() {
			continue
		}
		var review albgroup.Review
		if len(group.Members) > 1 {
			review = albgroup.Of(s, group)
		}
		for _, conflict := range review.Conflicts {
			p.Fail(disagreement(p, group, conflict, subjects))
		}
		for _, defect := range review.Defects {
			p.Fail(frozenBy(group, defect, subjects))
		}
		// Any namespace can hold a further member.
		if !p.Lacks(subjects, review.Gap, kube.Ingresses.Of(s).In(snapshot.Everywhere).Gap()) {
			p.OK()
		}
	}
}

func disagreement(p *check.Pass, group *lbowner.IngressGroup, conflict albgroup.Conflict, subjects []string) check.Fault {
	setting := conflict.Setting()
	fault := check.Fault{
		Cause: group.Name + " " + conflict.Annotation, Subjects: subjects,
		Summary: "No change to any Ingress of the ALB group " + group.Name + " takes effect: its members disagree on " + setting + ".",
		Why:     builtAsOne + " This setting has one value for the whole group.",
	}
	shown := map[string]int{}
	for _, vote := range conflict.Votes {
		if shown[vote.Value]++; shown[vote.Value] <= check.MostExamples {
			fault.Evidence = append(fault.Evidence, vote.Evidence(setting))
		}
	}
	fault.Remedy = []check.Step{check.Do("Give the members one value, or move those that need their own to another " + lbannotation.IngressPrefix + "group.name.")}
	if step, ok := followOldest(p, conflict); ok {
		fault.Remedy = append(fault.Remedy, step)
	}
	return fault
}

// These decide who can reach a member, so taking another's value may publish it.
var exposing = []string{"scheme", "security-groups", "inbound-cidrs", "security-group-prefix-lists", "wafv2-acl-arn", "wafv2-acl-name", "waf-acl-id"}

// followOldest gives the commands that leave the load balancer as the oldest member has it.
func followOldest(p *check.Pass, conflict albgroup.Conflict) (check.Step, bool) {
	isFixedElsewhere := func(v albgroup.Vote) bool { return v.ByClass || v.Member.Proposed }
	if conflict.Annotation == "" || conflict.Part != "" || slices.ContainsFunc(conflict.Votes, isFixedElsewhere) {
		return check.Step{}, false
	}
	oldest := slices.MinFunc(conflict.Votes, func(a, b albgroup.Vote) int { return a.Member.Created.Compare(b.Member.Created) })
	step := check.Do("This has the others follow " + oldest.Member.Key() + ", the oldest. Change their manifests too:")
	isExposing := slices.Contains(exposing, conflict.Annotation)
	if isExposing {
		step.Text = "This keeps the value of " + oldest.Member.Key() + ", the oldest, and moves each that differs to a load balancer of its own. Change their manifests and DNS too:"
	}
	for _, vote := range conflict.Votes {
		if vote.Value == oldest.Value {
			continue
		}
		removed := conflict.Annotation
		if isExposing {
			if vote.Member.Params.Group != "" {
				return check.Step{}, false
			}
			removed = "group.name"
		}
		step.Commands = append(step.Commands, p.Kubectl(vote.Member.Namespace, "annotate", "ingress", vote.Member.Name, lbannotation.IngressPrefix+removed+"-"))
	}
	return step, true
}

func frozenBy(group *lbowner.IngressGroup, defect albgroup.Defect, subjects []string) check.Fault {
	member := defect.Member
	fault := check.Fault{
		Cause: group.Name + " " + member.Key(), Subjects: subjects, Evidence: defect.Facts,
		Summary: "No change to any Ingress of the ALB group " + group.Name + " takes effect: its member " + member.Key() + " cannot be built.",
		Why:     builtAsOne,
		Remedy:  []check.Step{check.Do("Correct the " + defect.Setting + " of Ingress " + member.Key() + ". The controller takes " + defect.Wanted + ".")},
	}
	switch {
	case defect.Service != "":
		fault.SymptomOf = []check.Link{{Check: "lb-target-type-mismatch", Subject: member.Subject()}, {Check: "lb-target-type-mismatch", Subject: "service/" + defect.Service}}
	case defect.Setting == "scheme", defect.Setting == "target-type":
		fault.SymptomOf = []check.Link{{Check: "lb-annotation-ignored", Subject: member.Subject()}}
	}
	return fault
}
