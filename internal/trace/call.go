package trace

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/model/calls"

	"github.com/kubeseam/kubeseam/internal/checks/grant"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// callHops leads from an actor to its role, and through each set of policies that has a say in its call.
func callHops(s *snapshot.Snapshot, v access.Verdict) []Hop {
	a := v.Actor
	role := Hop{Name: "role", Facts: slices.Clone(a.Facts), Gap: a.Gap, Judged: []string{"which role makes the call"}}
	if len(role.Facts) == 0 && a.Role != "" {
		role.show("role", a.Role, s.Origin(aws.Roles, a.RoleName()))
	}
	if a.Lack != "" {
		role.Fault = "There are no credentials: " + a.Lack + "."
	}
	hops := []Hop{role}
	if a.Way == access.IRSA || a.Way == access.PodIdentity || !v.SignIn.Works.Is(true) {
		link := Hop{Name: "sign-in", Facts: v.SignIn.Facts, Gap: v.SignIn.Works.Gap()}
		link.judged("that the role exists, and that the pods may assume it")
		if v.SignIn.Fault != "" {
			link.Fault = "There are no credentials: " + v.SignIn.Fault + "."
		}
		for _, answer := range v.SignIn.Chain {
			link.Facts = slices.Concat(link.Facts, answer.Evidence())
		}
		hops = append(hops, link)
	}
	hops = append(hops, policyHops(v.Answer)...)
	if fault := v.KeyFault(); fault != "" {
		link := Hop{Name: "key"}
		link.breakWith(prose.Sentence(fault), fact.Shows("state of key "+v.Key.ID, v.Key.State, v.Key.From))
		hops = append(hops, link)
	}
	return hops
}

// policyHops has one more for what leaves the answer open, if that is none of the gates.
func policyHops(answer access.Answer) (hops []Hop) {
	causes, open := answer.Causes(), answer.Allowed.Gap()
	for _, gate := range answer.Gates {
		link := Hop{Name: string(gate.Kind), Facts: answer.Show(gate), Gap: gate.Gap}
		switch isCause := slices.ContainsFunc(causes, func(g iam.Gate) bool { return g.Kind == gate.Kind && g.Holder == gate.Holder }); {
		case isCause:
			link.Fault = prose.Sentence(access.Reason(gate))
		case gate.Effect == iam.Lacks:
			link.Fault, link.IsPartial = prose.Sentence(access.Reason(gate)), true
		case gate.Effect == iam.Silent:
			link.judged("that nothing in it denies the call")
		default:
			link.judged("that it allows the call, and denies nothing of it")
		}
		if gate.Gap != nil && open != nil && gate.Gap.Needs == open.Needs {
			open = nil
		}
		hops = append(hops, link)
	}
	if answer.IsGranted {
		link := Hop{Name: "grant", Judged: []string{"that a grant of the key lists the call"}}
		link.show("a grant to "+answer.Actor.RoleName(), "allows "+answer.Call.Action, answer.GrantsFrom)
		hops = append(hops, link)
	}
	if open != nil && open != answer.Actor.Gap {
		hops = append(hops, Hop{Name: "resource", Gap: open})
	}
	return hops
}

// deniedPath follows the call in a denial that was pasted. Of those who use its role, it takes one who is still refused.
func (w *walk) deniedPath(line *logs.Line) Path {
	d := calls.Rejudge(w.Snapshot, line)
	answer := d.Answers[max(slices.IndexFunc(d.Answers, func(a access.Answer) bool { return a.Allowed.Is(false) }), 0)]
	ref := access.RoleSubject(answer.Actor.Role)
	users := Hop{Name: "users", Judged: []string{"who in the cluster uses the role"}}
	users.show("the call", answer.Call.String(), line.From)
	workloads := subject.Sorted(xslices.FlatMap(d.Users, func(a *access.Actor) subject.Refs { return a.Workloads(w.Snapshot) }))
	if len(workloads) > 0 {
		users.show("role "+ref.Name+" is used by", prose.Some(subject.Strings(workloads), mostFacts), answer.Actor.Facts[0].From)
		users.Facts.Add(answer.Actor.Facts...)
	} else if pods := kube.Pods.All(w.Snapshot); !users.addGap(pods.Gap()) {
		users.show("role "+ref.Name+" is used by", "no pod or node of this cluster", pods.From())
	}
	hops := append([]Hop{users}, policyHops(answer)...)
	if last := (Hop{Name: cmp.Or(line.Denied().Policy, string(iam.Resource))}); d.IsBelieved {
		last.breakWith(
			"AWS blames a service control policy, and those were not read.",
			fact.Shows("AWS said", line.Text, line.From).AsQuote(),
		)
		hops = append(hops, last)
	} else if answer.Allowed.Is(true) && last.addGap(d.Stands.Gap()) {
		hops = append(hops, last)
	}
	for i := range hops {
		hops[i].Suspects = []hop.Scope{
			(hop.Permissions | hop.Key | hop.Pull).On(append(slices.Clone(answer.Actor.Subjects), ref)...),
		}
		if hops[i].Fault != "" && answer.Allowed.Is(false) {
			hops[i].Remedy = grant.Remedy(w.Snapshot, answer)
		}
	}
	return w.along(ref, hops)
}
