package identity

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/keys"
	"github.com/kubeseam/kubeseam/internal/model/pulls"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/grant"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/calls"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// deniedPolicies names those of the denials whose role the cluster uses. Anyone who may write an event can name others.
func deniedPolicies(s *snapshot.Snapshot) []string {
	return xslices.FlatMap(access.Denials(s), func(line *logs.Line) []string {
		if len(access.Users(s, line.Denied().Principal)) == 0 {
			return nil
		}
		return access.AskedBy(s, line)
	})
}

// denials lists the calls that events and logs show to have been refused.
func denials(p *check.Pass) check.Subjects[*logs.Line] {
	refs := func(line *logs.Line) subject.Refs { return subjectsOfDenial(p.Snapshot, line) }
	return check.List(access.Denials(p.Snapshot), refs, kube.Events.Unlisted(p.Snapshot))
}

func subjectsOfDenial(s *snapshot.Snapshot, line *logs.Line) (refs subject.Refs) {
	for _, user := range access.Users(s, line.Denied().Principal) {
		refs = slices.Concat(refs, subjectsOfUser(s, &calls.User{}, []*access.Actor{user}), user.Workloads(s))
	}
	if len(refs) == 0 || line.From == logs.Pasted {
		refs = append(refs, access.RoleSubject(access.OfRole(s, line.Denied().Principal).Role))
	}
	return xslices.Remove(subject.Sorted(append(refs, line.Subject)), subject.Ref{})
}

func judgeDenial(s *snapshot.Snapshot, line *logs.Line) check.Verdict {
	d := calls.Rejudge(s, line)
	switch stands, gap := d.Stands.Unpack(); {
	case len(d.Users) == 0 && line.From != logs.Pasted: // a log may be a person's or a pipeline's
		return check.Unknown(access.UnseenUsers(s, line.Denied().Principal))
	case isOfPullOrVolume(s, d):
		return check.Skip()
	case !stands:
		return check.OK().Unless(gap)
	}
	quote := fact.Shows("AWS said", line.Text, line.From).AsQuote()
	role, action := d.Answers[0].Actor.Role, line.Denied().Action
	for _, user := range calls.Users(s) {
		if short, ok := calls.ShortfallOf(s, user.Key, role); ok && slices.Contains(short.Actions(), action) {
			fault := shortfallFault(s, user, short)
			fault.Subjects, fault.Examples = slices.Concat(fault.Subjects, subjectsOfDenial(s, line)), fact.EvidenceList{quote}
			return check.Fail(fault)
		}
	}
	return check.Fail(denialFault(s, d, quote))
}

var judgedPulls = snapshot.Derive(pulls.Policies)

// isOfPullOrVolume reports whether image-pull-denied or kms-key-unusable judges the call.
func isOfPullOrVolume(s *snapshot.Snapshot, d access.Denied) bool {
	actor, call := d.Answers[0].Actor, d.Answers[0].Call
	switch {
	case call.IsViaEC2:
		return keys.Judges(s, actor.Role, aws.NameInARN(call.Resource))
	case actor.Way != access.Machine:
		return false
	case call.Action == "ecr:GetAuthorizationToken":
		return slices.Contains(judgedPulls(s), actor.Role)
	}
	isPull := call.Action == "ecr:BatchGetImage" || call.Action == "ecr:GetDownloadUrlForLayer"
	return isPull && slices.Contains(judgedPulls(s), call.Resource)
}

func denialFault(s *snapshot.Snapshot, d access.Denied, quote fact.Evidence) check.Fault {
	refused := xslices.Filter(d.Answers, func(a access.Answer) bool { return a.Allowed.Is(false) })
	answer := append(slices.Clone(refused), d.Answers...)[0]
	actor := answer.Actor
	fault := check.Fault{
		Cause:    "denied " + actor.Role + " " + answer.Call.Action,
		Summary:  "AWS has refused " + answer.Call.Action + " to role " + actor.RoleName(),
		Examples: fact.EvidenceList{quote},
		Evidence: slices.Concat(actor.Facts, answer.Evidence()),
		Why:      "The call still fails, because " + answer.Reason() + ".",
		Remedy:   grant.Remedy(s, refused...),
	}
	workloads := subject.Sorted(xslices.FlatMap(d.Users, func(a *access.Actor) subject.Refs { return a.Workloads(s) }))
	if len(workloads) > 0 {
		fault.Summary += ", which is used by " + prose.Some(subject.Strings(workloads), check.MostExamples)
	}
	fault.Summary += "."
	if actor.Way == access.Fallback {
		fault.Summary += " That is a node's role, on which pods without one of their own fall back."
	}
	if d.IsBelieved {
		fault.Why = "AWS blames a service control policy, which no policy of the role can outweigh. Those policies were not read."
		fault.Remedy = check.Do("Ask the organization's administrators to let role " + actor.RoleName() + " call " +
			answer.Call.Action + ". If they have done so since, the finding goes with the event or the log.")
	}
	return fault
}
