package health

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/grant"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// needUnmet is the catalogue's entry, which has no need to judge. WithNeeds gives it the user's.
var needUnmet = &check.Check{
	Name:     "need-unmet",
	Title:    "A call that is declared under needs is refused",
	Severity: check.Error,
	Needs:    access.AllNeeds,
	Hops:     hop.Permissions,
	ByHand:   grant.ByHand,
	Run:      func(*check.Pass) check.Verdict { return check.Skip() },
}

// WithNeeds returns the checks with need-unmet, if it is among them, set to guard the needs.
func WithNeeds(checks []*check.Check, needs []access.Need) []*check.Check {
	i := slices.Index(checks, needUnmet)
	if i < 0 || len(needs) == 0 {
		return checks
	}
	own := func(s *snapshot.Snapshot) []access.Need {
		return xslices.Filter(needs, func(n access.Need) bool { return n.Cluster == "" || s.Name.Or(n.Cluster) == n.Cluster })
	}
	guard := *needUnmet
	guard.Policies = func(s *snapshot.Snapshot) []string {
		return xslices.FlatMap(own(s), func(n access.Need) []string { return access.Asked(actorsOf(s, n.Subject), n.Call) })
	}
	guard.Run = check.Each(func(p *check.Pass) check.Subjects[access.Need] {
		return check.List(own(p.Snapshot), func(n access.Need) subject.Refs { return subject.List(subjectOf(n)) })
	}, judgeNeed)
	return slices.Replace(slices.Clone(checks), i, i+1, &guard)
}

var actorsOf = snapshot.DeriveBy(access.Of)

func subjectOf(need access.Need) subject.Ref { return access.Shown(need.Subject) }

func judgeNeed(s *snapshot.Snapshot, need access.Need) check.Verdict {
	actors := actorsOf(s, need.Subject)
	switch {
	case need.Cluster != "" && !s.Name.IsKnown():
		return check.Unknown(s.Name.Gap())
	case len(actors) == 0:
		return check.Unknown(
			fact.Need(access.Spell(need.Subject)+", which "+need.From.String()+" names and the input does not show",
				"add it to the input, or correct the need; cluster: NAME keeps a need to one cluster"),
		)
	}
	return check.ForEach(access.Judge(s, actors, need.Call), func(v access.Verdict) check.Verdict {
		if works, gap := v.Works().Unpack(); works || gap != nil {
			// A check that passes has no place to say what it left out, as can has.
			return check.OK().Unless(gap, v.UnreadConsent())
		}
		return check.Fail(unmet(s, need, v))
	})
}

func unmet(s *snapshot.Snapshot, need access.Need, v access.Verdict) check.Fault {
	who := access.Spell(need.Subject)
	fault := check.Fault{
		Cause:    strings.Join([]string{who, need.Call.Action, need.Call.Resource}, " "),
		Subjects: subject.Sorted(append(subject.List(subjectOf(need)), v.Actor.Subjects...)),
		Summary:  who + " needs " + need.Call.String() + ", and AWS refuses it.",
		Examples: slices.Concat(
			fact.EvidenceList{fact.Shows("need of "+who, need.Call.String(), need.From).About(subjectOf(need))}, v.Actor.Facts),
		Evidence: v.SignIn.Facts,
		Why:      "The call fails because " + v.Reason() + ".",
		Remedy:   grant.Mend(s, v),
	}
	for _, answer := range v.Refused() {
		fault.Evidence = append(slices.Clip(fault.Evidence), answer.Evidence()...)
	}
	if v.KeyFault() != "" {
		fault.Evidence = append(slices.Clip(fault.Evidence), fact.Shows("state of key "+v.Key.ID, v.Key.State, v.Key.From))
	}
	if v.SignIn.IsBroken {
		fault.Suspects = []hop.Scope{(hop.IRSA | hop.PodIdentity).On(fault.Subjects...)}
	}
	return fault
}
