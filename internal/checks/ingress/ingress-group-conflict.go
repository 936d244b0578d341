package ingress

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/loadbalancer"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/albgroup"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var groupConflict = &check.Check{
	Name:       "ingress-group-conflict",
	Title:      "Members of an ALB group disagree, or one cannot be built and freezes the rest",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{ingressclass.Needs, kube.IngressClassParams, kube.AutoModeParams},
	Hops:       hop.ALBGroup,
	AffectedBy: []edit.Kind{edit.Annotation},
	Lines: check.Explains(
		"Failed build model due to conflicting scheme",
		`conflicting (?:scheme|subnet|securityGroups|IPAddressType|load balancer|loadBalancerAttribute|listener attributes|tag |protocol|inbound-|ssl|WAF|enable shield|manage backend)`,
	).
		Or("multiple ingress defined default backend").
		Or("listener does not exist for SSLRedirect port", `for SSLRedirect port`).
		Or("prefix path shouldn't contain wildcards", `path shouldn't contain wildcards`).
		Or("unable to find port 8080 on service shop/web", `unable to find port \S+ on service`).
		Or("failed to parse listen-ports configuration"),
	Run: check.Each(groups, judgeGroup),
}

const builtAsOne = "The controller builds a group as one load balancer, and at the first error it leaves that as it is."

func groups(p *check.Pass) check.Subjects[*lbowner.IngressGroup] {
	return check.List(lbowner.IngressGroups(p.Snapshot),
		func(group *lbowner.IngressGroup) subject.Refs { return subject.Of(group.Members) },
		kube.Ingresses.Unlisted(p.Snapshot))
}

func judgeGroup(s *snapshot.Snapshot, group *lbowner.IngressGroup) check.Verdict {
	if !group.IsNamed() || group.Controller.Installed.IsAbsent() {
		return check.Unknown(group.Gap)
	}
	// What two certain members disagree on stops the group, whoever else is in it.
	var review albgroup.Review
	if certain := group.Certain(); len(certain.Members) > 1 {
		review = albgroup.Of(s, certain)
	}
	// Any namespace can hold a further member.
	verdict := check.OK().Unless(group.Gap, review.Gap, kube.Ingresses.Incomplete(s))
	for _, conflict := range review.Conflicts {
		verdict.Add(check.Fail(disagreement(s, group, conflict)))
	}
	for _, defect := range review.Defects {
		verdict.Add(check.Fail(frozenBy(group, defect)))
	}
	return verdict
}

var namedKinds = map[string]snapshot.Kind{"subnets": aws.Subnets, "security-groups": aws.SecurityGroups}

func disagreement(s *snapshot.Snapshot, group *lbowner.IngressGroup, conflict albgroup.Conflict) check.Fault {
	setting := conflict.Setting()
	fault := check.Fault{
		Cause: group.Name + " " + conflict.Annotation,
		Summary: "No change to any Ingress of the ALB group " + group.Name + " takes effect: its members disagree on " + setting +
			".",
		Why: builtAsOne + " This setting has one value for the whole group.",
	}
	shown := map[string]int{}
	for _, vote := range conflict.Votes {
		if shown[vote.Value]++; shown[vote.Value] <= check.MostExamples {
			fault.Evidence.Add(vote.Evidence(setting))
		}
		// A member that names what does not exist disagrees with the others for that reason.
		if kind := namedKinds[conflict.Annotation]; kind != nil && shown[vote.Value] == 1 {
			named := xslices.Map(lbannotation.SplitList(vote.Value), kind.Ref)
			fault.SymptomOf = append(fault.SymptomOf, loadbalancer.ReferenceUnusable.On(named...)...)
		}
	}
	fault.Remedy = check.Do(
		"Give the members one value, or move those that need their own to another " + lbannotation.IngressPrefix + "group.name.")
	if step, ok := followOldest(s, conflict); ok {
		fault.Remedy.Add(step)
	}
	return fault
}

// These decide who can reach a member, so taking another's value may publish it.
var exposing = []string{
	"scheme",
	"security-groups",
	"inbound-cidrs",
	"security-group-prefix-lists",
	"wafv2-acl-arn",
	"wafv2-acl-name",
	"waf-acl-id",
}

// followOldest gives the commands that leave the load balancer as the oldest member has it.
func followOldest(s *snapshot.Snapshot, conflict albgroup.Conflict) (check.Remedy, bool) {
	isFixedElsewhere := func(v albgroup.Vote) bool { return v.ByClass || v.Member.Proposed }
	if conflict.Annotation == "" || conflict.Part != "" || slices.ContainsFunc(conflict.Votes, isFixedElsewhere) {
		return check.Remedy{}, false
	}
	oldest := slices.MinFunc(conflict.Votes, func(a, b albgroup.Vote) int { return a.Member.Created.Compare(b.Member.Created) })
	step := check.Do("This has the others follow " + oldest.Member.Key() + ", the oldest. Change their manifests too:")
	isExposing := slices.Contains(exposing, conflict.Annotation)
	if isExposing {
		step[0].Text = "This keeps the value of " + oldest.Member.Key() +
			", the oldest, and moves each that differs to a load balancer of its own. Change their manifests and DNS too:"
	}
	for _, vote := range conflict.Votes {
		if vote.Value == oldest.Value {
			continue
		}
		removed := conflict.Annotation
		if isExposing {
			if vote.Member.Params.Group != "" {
				return check.Remedy{}, false
			}
			removed = "group.name"
		}
		step[0].Commands = append(step[0].Commands,
			s.Kubectl(vote.Member.Namespace, "annotate", "ingress", vote.Member.Name, lbannotation.IngressPrefix+removed+"-"))
	}
	return step, true
}

func frozenBy(group *lbowner.IngressGroup, defect albgroup.Defect) check.Fault {
	member := defect.Member
	fault := check.Fault{
		Cause:    group.Name + " " + member.Key(),
		Evidence: defect.Facts,
		Summary: "No change to any Ingress of the ALB group " + group.Name + " takes effect: its member " + member.Key() +
			" cannot be built.",
		Why: builtAsOne,
		Remedy: check.Do(
			"Correct the " + defect.Setting + " of Ingress " + member.Key() + ". The controller takes " + defect.Wanted + "."),
	}
	switch {
	case defect.Service != "":
		fault.SymptomOf = loadbalancer.TargetTypeMismatch.On(member.Subject(), kube.Services.Ref(defect.Service))
	case defect.Setting == "backend":
		fault.SymptomOf = backendMissing.On(member.Subject())
	case defect.Setting == "scheme", defect.Setting == "target-type":
		fault.SymptomOf = loadbalancer.AnnotationIgnored.On(member.Subject())
	}
	return fault
}
