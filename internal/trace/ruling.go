package trace

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Result is the answer to a question of yes or no.
type Result string

// The values of Result.
const (
	Allowed   Result = "allowed"
	Refused   Result = "refused"
	Undecided Result = "unknown"
)

// A Ruling is the answer to a Can or a Reach.
type Ruling struct {
	Answer Result `json:"answer"`
	// Summary says it in a sentence or two, with what decided.
	Summary string       `json:"summary"`
	Paths   []Path       `json:"paths"`
	Remedy  check.Remedy `json:"remedy,omitzero"`
	// LeftOut names what an answer of allowed does not speak for, and Assumes what any answer takes for granted.
	LeftOut []string `json:"leftOut"`
	Assumes []string `json:"assumes"`
}

// ruleOnAll also asks of the other ways in which the input can be taken. Any rival manifest may be applied, so one that is
// refused decides. Of saved copies that contradict each other, none is known to be the present.
func ruleOnAll(cluster snapshot.Change, rule func(*snapshot.Snapshot) Ruling) Ruling {
	r := rule(cluster.After)
	for _, other := range cluster.ConflictingLists {
		if rule(other.Build().After).Answer != r.Answer {
			step := newWalk(Checked{Snapshot: cluster.After}).mark(Hop{Name: "input", Gap: other.Gap})
			r.Paths[0].Steps = append(r.Paths[0].Steps, step)
			return Ruling{Answer: Undecided, Summary: "The answer depends on " + other.Gap.Needs + ".", Paths: r.Paths}
		}
	}
	byGravity := []Result{Allowed, Undecided, Refused}
	for _, rival := range cluster.OtherManifests {
		if other := ruleOnAll(rival(), rule); slices.Index(byGravity, other.Answer) > slices.Index(byGravity, r.Answer) {
			r = other
		}
	}
	return r
}
