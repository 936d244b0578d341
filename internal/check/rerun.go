package check

import (
	"slices"
	"sync"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Prediction is the result on one snapshot, kept check by check, so that a change to the snapshot costs only the checks that
// read it. It leaves out the residual check: a failure that is reported today outlasts its cause, and no change can end it.
type Prediction struct {
	*snapshot.Snapshot
	Result

	checks []*Check
	// needs and results are in the order of checks.
	needs   [][]snapshot.Kind
	results []Result
}

// Predict runs the checks on every namespace.
func Predict(checks []*Check, s *snapshot.Snapshot) *Prediction {
	checks = xslices.Without(checks, func(c *Check) bool { return c.IsResidual })
	needs := xslices.Map(checks, func(c *Check) []snapshot.Kind { return Needs([]*Check{c}) })
	blank := &Prediction{checks: checks, needs: needs, results: make([]Result, len(checks))}
	return blank.rerun(s, func(int) bool { return true })
}

// After returns what Predict would for a snapshot that drafts have made of this one.
func (p *Prediction) After(s *snapshot.Snapshot) *Prediction {
	return p.rerun(s, func(i int) bool {
		return s.Gone != p.Gone ||
			slices.ContainsFunc(p.needs[i], func(kind snapshot.Kind) bool { return !s.Shares(p.Snapshot, kind) })
	})
}

func (p *Prediction) rerun(s *snapshot.Snapshot, isOutdated func(check int) bool) *Prediction {
	next := &Prediction{Snapshot: s, checks: p.checks, needs: p.needs, results: slices.Clone(p.results)}
	pass := &Pass{Snapshot: s}
	var wg sync.WaitGroup
	for i, c := range p.checks {
		if isOutdated(i) {
			wg.Go(func() {
				next.results[i] = c.resultOf(pass, c.verdictOn(pass))
				next.results[i].completeWording(p.checks, s)
			})
		}
	}
	wg.Wait()
	next.Result = joined(next.results)
	next.fold()
	return next
}
