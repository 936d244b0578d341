package engine

import (
	"context"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/health"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/trace"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// checksFor returns the checks that can bear on a question. Saved input costs nothing more to read, so it gets them all.
func (e *Engine) checksFor(question trace.Question) []*check.Check {
	if !e.Source.Live {
		return checks.All()
	}
	return health.WithoutIdle(e.withNeeds(question.Bearing(checks.All())))
}

// ReadWhy gathers the input of Why: that of the checks that can bear on it, and the policies or the address that a pasted line calls for.
func (e *Engine) ReadWhy(ctx context.Context, question trace.Question) (source.Input, error) {
	own := &check.Check{Policies: question.Policies, FarEnds: func(*snapshot.Snapshot) []string { return question.FarEnds() }}
	return source.Gather(ctx, e.SourceFor(slices.Concat(e.checksFor(question), []*check.Check{own})))
}

// Why answers a question about one subject or error line. An error is the user's.
func (e *Engine) Why(input source.Input, question trace.Question) (trace.Answer, error) {
	var clusters []trace.Checked
	if !input.IsEmpty() {
		for _, cluster := range xslices.Map(input.Clusters, question.AddTo) {
			// A path may lead through any namespace.
			bearing := e.checksFor(question)
			result := e.runEverywhere(bearing, cluster)
			clusters = append(clusters, trace.Checked{Snapshot: cluster.After, Result: result, Checks: bearing})
		}
	}
	return question.Answer(clusters)
}

// ReadCan gathers the input of Can, and no more.
func (e *Engine) ReadCan(ctx context.Context, question trace.Can) (source.Input, error) {
	opts := e.SourceFor([]*check.Check{{Needs: access.AllNeeds}})
	opts.Policies = question.Policies
	return source.Gather(ctx, opts)
}

// Can says whether a subject may make a call, once any change is applied. An error is the user's.
func (e *Engine) Can(input source.Input, question trace.Can) (trace.Ruling, error) {
	return question.Answer(input.Clusters)
}

// ReadReach gathers the input of Reach, and no more.
func (e *Engine) ReadReach(ctx context.Context, question trace.Reach) (source.Input, error) {
	needs := snapshot.Inputs{paths.Needs, paths.BalancerNeeds}
	return source.Gather(ctx, e.SourceFor([]*check.Check{{Needs: needs, FarEnds: question.FarEnds}}))
}

// Reach says whether one end may open a connection to another, once any change is applied. An error is the user's.
func (e *Engine) Reach(input source.Input, question trace.Reach) (trace.Ruling, error) {
	return question.Answer(input.Clusters)
}
