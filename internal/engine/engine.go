// Package engine runs kubeseam's questions from the read to the answer. Every front end calls it.
// It parses no flag and prints nothing, and two engines share no state.
package engine

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/accept"
	"github.com/kubeseam/kubeseam/internal/baseline"
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/health"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/overlay/upgrade"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An Engine holds what stays the same over the runs of one front end.
type Engine struct {
	// Source says what to read. Its Kinds are set from the checks that a question needs.
	Source source.Options
	// Checks are those that the user has selected.
	Checks []*check.Check
	// Ignore holds the accepted findings, and the needs.
	Ignore *accept.File
	// Baseline is nil unless findings are marked against an earlier report.
	Baseline *baseline.Baseline
	// Version is that of the release, for reports and snapshots.
	Version string
}

// SourceFor returns the options that read all that the checks need.
func (e *Engine) SourceFor(needing []*check.Check) source.Options {
	opts := e.Source
	if opts.UpgradeTo != nil {
		needing = append(slices.Clip(needing), &check.Check{Needs: upgrade.Needs})
	}
	opts.Kinds, opts.Kubernetes.UserAgent = check.Needs(needing), "kubeseam/"+e.Version
	opts.Policies = func(s *snapshot.Snapshot) (arns []string) {
		for _, c := range e.withNeeds(needing) {
			if c.Policies != nil {
				arns = append(arns, c.Policies(s)...)
			}
		}
		return arns
	}
	opts.FarEnds = func(s *snapshot.Snapshot) (ends []string) {
		for _, c := range e.withNeeds(needing) {
			if c.FarEnds != nil {
				ends = append(ends, c.FarEnds(s)...)
			}
		}
		return ends
	}
	return opts
}

func (e *Engine) withNeeds(selected []*check.Check) []*check.Check {
	if e.Ignore == nil {
		return selected
	}
	return health.WithNeeds(selected, e.Ignore.Needs, e.Ignore.Connections)
}

// ReadToCollect gathers the input of Collect. For whoever asks the snapshot later, it has the policies of every role in use,
// every database and the cluster's listeners.
func (e *Engine) ReadToCollect(ctx context.Context) (source.Input, error) {
	opts := e.SourceFor(checks.All())
	policies, ends := opts.Policies, opts.FarEnds
	opts.Policies = func(s *snapshot.Snapshot) []string { return append(policies(s), access.EveryRole(s)...) }
	opts.FarEnds = func(s *snapshot.Snapshot) []string { return append(ends(s), awsapi.LaterEnds) }
	return source.Gather(ctx, opts)
}

// Read gathers the input of the selected checks. What could not be read is told by its reads.
func (e *Engine) Read(ctx context.Context) (source.Input, error) {
	return source.Gather(ctx, e.SourceFor(e.Checks))
}

// ReadAll gathers the input of every check, as Plan needs it.
func (e *Engine) ReadAll(ctx context.Context) (source.Input, error) {
	return source.Gather(ctx, e.SourceFor(checks.All()))
}

// Run returns what the selected checks make of one cluster, before any finding is accepted.
func (e *Engine) Run(cluster snapshot.Change) check.Result {
	return check.Run(e.withNeeds(e.Checks), cluster, e.Source.Namespace)
}

// runEverywhere judges all namespaces, and marks what is accepted.
func (e *Engine) runEverywhere(selected []*check.Check, cluster snapshot.Change) check.Result {
	result := check.Run(e.withNeeds(selected), cluster, "")
	e.Ignore.Review(checks.All(), time.Now(), "").Mark(cluster.After, &result)
	return result
}

// Review begins the marking of accepted findings in one run.
func (e *Engine) Review() *accept.Review {
	return e.Ignore.Review(checks.All(), time.Now(), e.Source.Namespace)
}

// Check judges each cluster of the input, and marks the findings against the baseline and the ignore file.
func (e *Engine) Check(input source.Input) (all check.Result, notices []check.Notice) {
	if input.ConcernsNoCluster() { // a pipeline may pass a change that is none of kubeseam's business
		for _, c := range e.Checks {
			all.Outcomes = append(all.Outcomes, check.Outcome{Check: c.Name, Status: check.NotApplicable})
		}
		return all, []check.Notice{{Source: "the input", Message: "it holds nothing that concerns a cluster on AWS"}}
	}
	review := e.Review()
	for _, cluster := range input.Clusters {
		result := e.Run(cluster)
		if e.Source.Namespace != "" {
			everywhere := e.runEverywhere(e.Checks, cluster)
			result.AddIntroduced(everywhere)
			result.NoteElsewhere(everywhere)
		}
		if e.Baseline != nil {
			e.Baseline.Mark(
				&result,
				check.ViewOf(e.Checks, cluster.After, input.Reads, e.Source.Namespace),
				cluster,
				input.Clusters,
			)
		}
		review.Mark(cluster.After, &result)
		result.SetContext(cluster.Member.ContextName())
		all.Append(result)
		if cluster.Member != nil && cluster.Refusal != nil {
			message := cluster.Refusal.Error() + ", so it is checked as it is"
			notices = append(notices, check.Notice{Source: "context " + cluster.Member.Context, Message: message})
		}
	}
	notices = append(notices, review.Notices()...)
	if e.Baseline != nil {
		notices = append(notices, e.Baseline.Notices(all)...)
	}
	return all, notices
}

// Report returns a result in the form that every format is written from.
func (e *Engine) Report(input source.Input, result check.Result, notices []check.Notice) *report.Report {
	r := report.New(result, input.Reads)
	r.Version, r.Catalogue = e.Version, e.Checks
	r.Notices, r.ConcernsNoCluster = notices, input.ConcernsNoCluster()
	if !r.ConcernsNoCluster {
		r.LeftOut = e.omissions(result)
		r.Clusters = input.Clusters
		r.AddFleet()
		r.AddUpgrades(result.Existing)
	}
	return r
}

// Collect writes the input as a snapshot.
func (e *Engine) Collect(w io.Writer, input source.Input) error {
	return collected.Write(w, input.Reads, collected.Header{Own: input.Collection, Time: time.Now(), Release: e.Version})
}

// omissions says what the options keep out of a report.
func (e *Engine) omissions(result check.Result) (all []report.Omission) {
	if len(result.Existing) > 0 {
		baselinePath := ""
		if e.Baseline != nil {
			baselinePath = e.Baseline.Path
		}
		all = append(all, report.NotNew(result.Existing, baselinePath))
	}
	if e.Source.Namespace != "" {
		all = append(all, report.OtherNamespaces(e.Source.Namespace, result.Elsewhere))
	}
	if notRun := xslices.Without(checks.All(), func(c *check.Check) bool { return e.isSelected(c.Name) }); len(notRun) > 0 {
		all = append(all, report.NotRun(notRun))
	}
	return all
}
