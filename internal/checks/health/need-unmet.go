package health

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/grant"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// needUnmet is the catalogue's entry, which has no need to judge. WithNeeds gives it the user's.
var needUnmet = &check.Check{
	Name:       "need-unmet",
	Title:      "A call or a connection that is declared under needs is refused",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{access.AllNeeds, paths.Needs, paths.BalancerNeeds},
	Hops:       hop.Permissions | hop.Dependency,
	AffectedBy: []edit.Kind{edit.Rule},
	ByHand:     "it widens access, and the need may be what is outdated",
	Run:        func(*check.Pass) check.Verdict { return check.Skip() },
}

// WithNeeds returns the checks with need-unmet, if it is among them, set to guard the needs.
func WithNeeds(checks []*check.Check, needs []access.Need, connections []paths.Need) []*check.Check {
	i := slices.Index(checks, needUnmet)
	if i < 0 || len(needs)+len(connections) == 0 {
		return checks
	}
	own := func(s *snapshot.Snapshot) []access.Need {
		return xslices.Filter(needs, func(n access.Need) bool { return isFor(s, n.Cluster) })
	}
	ownConnections := func(s *snapshot.Snapshot) []paths.Need {
		return xslices.Filter(connections, func(n paths.Need) bool { return isFor(s, n.Cluster) })
	}
	guard := *needUnmet
	guard.Policies = func(s *snapshot.Snapshot) []string {
		return xslices.FlatMap(own(s), func(n access.Need) []string { return access.Asked(actorsOf(s, n.Subject), n.Call) })
	}
	guard.FarEnds = func(s *snapshot.Snapshot) []string {
		return xslices.FlatMap(ownConnections(s), func(n paths.Need) []string { return paths.FarEnds(s, n.From, n.To) })
	}
	judgeConnections := check.Each(func(p *check.Pass) check.Subjects[paths.Need] {
		return check.List(ownConnections(p.Snapshot), func(n paths.Need) subject.Refs { return subject.List(n.From.Ref()) })
	}, judgeConnection)
	judgeCalls := check.Each(func(p *check.Pass) check.Subjects[access.Need] {
		return check.List(own(p.Snapshot), func(n access.Need) subject.Refs { return subject.List(subjectOf(n)) })
	}, judgeNeed)
	guard.Run = func(p *check.Pass) check.Verdict { return check.All(judgeCalls(p), judgeConnections(p)) }
	return slices.Replace(slices.Clone(checks), i, i+1, &guard)
}

func isFor(s *snapshot.Snapshot, cluster string) bool {
	return cluster == "" || s.Name.Or(cluster) == cluster
}

// notShown is the gap for the subject of a need, where nothing that was read has that name.
func notShown(name string, need fact.Origin) *fact.Gap {
	return fact.Need(name+", which "+need.String()+" names and the input does not show",
		"add it to the input, or correct the need; cluster: NAME keeps a need to one cluster")
}

var actorsOf = snapshot.DeriveBy(access.Of)

func subjectOf(need access.Need) subject.Ref { return access.Shown(need.Subject) }

func judgeNeed(s *snapshot.Snapshot, need access.Need) check.Verdict {
	actors := actorsOf(s, need.Subject)
	switch {
	case need.Cluster != "" && !s.Name.IsKnown():
		return check.Unknown(s.Name.Gap())
	case len(actors) == 0:
		return check.Unknown(notShown(access.Spell(need.Subject), need.From))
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
		Hops:     hop.Permissions,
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

// WithoutIdle leaves out the check of needs unless WithNeeds has given it some. It would read much, and judge nothing.
func WithoutIdle(checks []*check.Check) []*check.Check {
	return xslices.Filter(checks, func(c *check.Check) bool { return c != needUnmet })
}
