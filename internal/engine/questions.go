package engine

import (
	"context"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/trace"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ReadWhy gathers the input of Why: that of every check, and the policies that a pasted denial calls for.
func (e *Engine) ReadWhy(ctx context.Context, question trace.Question) (source.Input, error) {
	return e.readAllAnd(ctx, question.Policies)
}

// Why answers a question about one subject or error line. An error is the user's.
func (e *Engine) Why(input source.Input, question trace.Question) (trace.Answer, error) {
	var clusters []trace.Checked
	if !input.IsEmpty() {
		for _, cluster := range xslices.Map(input.Clusters, question.AddTo) {
			// A path may lead through any namespace, and meet any check's findings.
			result := e.runEverywhere(checks.All(), cluster)
			clusters = append(clusters, trace.Checked{Snapshot: cluster.After, Result: result, Checks: checks.All()})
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
