package health

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var sourcesOf = snapshot.DeriveBy(paths.From)

func judgeConnection(s *snapshot.Snapshot, need paths.Need) check.Verdict {
	from, who, whom := sourcesOf(s, need.From), need.From.Name(), need.To.String()
	switch {
	case need.Cluster != "" && !s.Name.IsKnown():
		return check.Unknown(s.Name.Gap())
	case len(from) == 0:
		return check.Unknown(notShown(who, need.Origin))
	}
	return refusal.JudgePaths(s, paths.Ask(s, from, paths.To(s, need.To)), check.Fault{
		Cause:    who + " " + whom,
		Subjects: subject.List(need.From.Ref()),
		Summary:  who + " needs to reach " + whom + ", and cannot.",
		Examples: fact.EvidenceList{fact.Shows("need of "+who, whom, need.Origin).About(need.From.Ref())},
		Hops:     hop.Dependency,
	})
}
