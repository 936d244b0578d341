package identity

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/model/keys"
	"github.com/kubeseam/kubeseam/internal/model/pulls"

	"github.com/kubeseam/kubeseam/internal/kinds/logs"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/controller"
	"github.com/kubeseam/kubeseam/internal/checks/grant"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/calls"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var rolePermissionMissing = &check.Check{
	Name:     "role-permission-missing",
	Title:    "The role of a controller or a node may not make a call that it needs",
	Severity: check.Error,
	Needs:    snapshot.Inputs{calls.Needs, keys.Needs, pulls.Needs, access.BucketNeeds, kube.Events, logs.Lines},
	Policies: func(s *snapshot.Snapshot) []string { return append(calls.Roles(s), deniedPolicies(s)...) },
	Hops:     hop.Permissions,
	ByHand:   grant.ByHand,
	Lines: check.Explains("is not authorized to perform: ec2:CreateVolume", `not authorized to perform`).
		Or("Controller isn't authorized to call ec2:RunInstances", `isn't authorized to call`).
		Or("failed to assign an IP address to container").
		Or("Could not create volume").
		Or("Could not attach volume").
		Or("Timed out retrieving private DNS name").
		Or("Failed deploy model"),
	Applies: controllers.MayBeOnAWS,
	Run: func(p *check.Pass) check.Verdict {
		return check.All(users(p).Judge(p, judgeUser), denials(p).Judge(p, judgeDenial))
	},
}

func users(p *check.Pass) check.Subjects[*calls.User] {
	return check.List(calls.Users(p.Snapshot), func(user *calls.User) subject.Refs {
		return subjectsOfUser(
			p.Snapshot,
			user,
			xslices.FlatMap(user.Parts, func(part calls.Part) []*access.Actor { return part.Actors }),
		)
	}, calls.Unlisted(p.Snapshot)...)
}

// subjectsOfUser leaves out the pods that a change is yet to make, which would have an old fault count as introduced.
func subjectsOfUser(s *snapshot.Snapshot, user *calls.User, actors []*access.Actor) subject.Refs {
	refs := xslices.FlatMap(actors, func(a *access.Actor) []subject.Ref { return a.Subjects })
	return append(slices.Clone(user.Workload), xslices.Without(subject.Sorted(refs), func(ref subject.Ref) bool {
		pod, ok := kube.Pods.Find(s, ref.Key())
		return slices.Contains(user.Workload, ref) || (ok && ref == pod.Subject() && !pod.Exists())
	})...)
}

func judgeUser(s *snapshot.Snapshot, user *calls.User) check.Verdict {
	review := calls.ReviewOf(s, user)
	verdict := check.All(check.Unlisted(user.Unlisted...), check.Unknown(user.Predicted))
	for _, open := range review.Open {
		verdict.Add(check.Unknown(open.Gap).About(subjectsOfUser(s, user, open.Actors)...))
	}
	for _, short := range review.Shortfalls {
		verdict.Add(check.Fail(shortfallFault(s, user, short)))
	}
	if review.IsJudged && len(review.Open)+len(review.Shortfalls) == 0 {
		verdict.Add(check.OK())
	}
	return verdict
}

// causeOf changes with the refused actions, so that a change which adds one introduces a finding. One that only mends some
// of them leaves the finding as it was.
func causeOf(s *snapshot.Snapshot, user *calls.User, short *calls.Shortfall) string {
	if s.Before != nil {
		if earlier, ok := calls.ShortfallOf(s.Before, user.Key, short.Role); ok && earlier.Covers(short) {
			short = earlier
		}
	}
	return strings.Join(slices.Concat([]string{short.Role, user.Key, strconv.FormatBool(short.Breaks())}, short.Actions()), " ")
}

func shortfallFault(s *snapshot.Snapshot, user *calls.User, short *calls.Shortfall) check.Fault {
	actor, actions, role := short.Actors[0], short.Actions(), aws.NameInARN(short.Role)
	fault := check.Fault{
		Cause: causeOf(s, user, short), Subjects: subjectsOfUser(s, user, short.Actors),
		Summary: "Role " + role + " may not call " + prose.Some(actions, check.MostExamples) + ", which " + user.Name +
			prose.Pick(len(user.Workload), " needs.", " need."),
		Evidence: slices.Concat(user.Facts, actor.Facts, showRefusals(short)),
		Why:      user.Harm,
		Remedy:   grant.Remedy(s, xslices.Map(short.Refusals, func(r calls.Refusal) access.Answer { return r.Answer })...),
	}
	for i, e := range fault.Evidence {
		if e.From.Source == "" { // what a call sends follows from who makes it
			fault.Evidence[i].From = fault.Evidence[0].From
		}
	}
	if actor.Way == access.Fallback {
		fault.Summary += " Its pods have no role of their own, and fall back on their node's."
		// A pod that only missed its role needs no new right.
		fault.SymptomOf = append(irsaTrustMismatch.On(actor.Subjects...), podIdentityBroken.On(actor.Subjects...)...)
	}
	// Karpenter's policy is bound to the names of its cluster and its queue, so a wrong one needs no new right either.
	for _, ref := range user.Workload {
		if w := kube.TemplateOf(s, ref); w != nil && kube.Running(w.Containers, kube.Karpenter) != nil {
			fault.SymptomOf = append(fault.SymptomOf, controller.SettingMismatch.On(ref)...)
		}
	}
	if !short.Breaks() {
		fault.Severity, fault.Why = check.Warning, "It carries on without "+prose.Pick(len(actions), "that call", "those calls")+
			", but logs errors and leaves a part of its work undone."
		if slices.ContainsFunc(short.Refusals, func(r calls.Refusal) bool { return !r.Need.IsOptional }) {
			fault.Why = "Nothing that was read gives it that work yet. Once something does: " + user.Harm
		}
	}
	fault.Why = strings.Join(append([]string{fault.Why}, actor.Assumes...), " ")
	return fault
}

// showRefusals names every action with the reason for it, and shows the policies that decide the first few.
func showRefusals(short *calls.Shortfall) (facts fact.EvidenceList) {
	var reasons []string
	byReason := map[string][]calls.Refusal{}
	for _, r := range short.Refusals {
		reason := r.Answer.Reason()
		reasons, byReason[reason] = xslices.AppendNew(reasons, reason), append(byReason[reason], r)
	}
	for _, reason := range reasons {
		var names []string
		var details fact.EvidenceList
		examples := 0
		for _, r := range byReason[reason] {
			name := r.Need.Action
			if r.Need.Within != "" {
				name += " (to tag at creation)"
			}
			if slices.Contains(names, name) {
				continue
			}
			names = append(names, name)
			more := xslices.Without(slices.Concat(r.Need.Because, r.Answer.Evidence()), func(e fact.Evidence) bool {
				return slices.ContainsFunc(details, e.Equal)
			})
			if len(more) > 0 && examples < check.MostExamples {
				details, examples = append(details, more...), examples+1
			}
		}
		first, _ := xslices.First(slices.Concat(byReason[reason][0].Answer.Evidence(), short.Actors[0].Facts))
		facts.Show("refused, since "+reason, prose.Commas(names), first.From)
		facts.Add(details...)
	}
	return facts
}
