// Package watch keeps checking a live cluster, and serves the outcome as metrics and as a report.
package watch

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/engine"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
)

const (
	// settleTime lets the changes of one kubectl apply arrive together.
	settleTime = time.Second
	// idleTime is the longest between two runs, which also take up a changed ignore file and the date.
	idleTime = time.Minute
	// Runs and polls each take at most one part in this many of the time, however large the cluster is.
	restFactor = 5
)

// A Source is the cluster. Only Health is called beside its other methods.
type Source interface {
	Start(context.Context)
	Changed() <-chan struct{}
	Poll(context.Context)
	Input() source.Input
	Health() []source.Health
}

// A Watcher runs the checks again and again. Its fields are set before Run.
type Watcher struct {
	Source Source
	// Engine runs the checks and makes the report. What it would read itself plays no part.
	Engine *engine.Engine
	// Accept marks the accepted findings, and returns what there is to say on them.
	Accept func(*snapshot.Snapshot, *check.Result) []check.Notice
	// Interval is the time between polls. An extra one may come after a fifth of it.
	Interval time.Duration

	// Log is told of each finding and each source that comes or goes.
	Log func(string)

	latest atomic.Pointer[outcome]
	// mayPoll is when the budget allows the next poll, and mustPoll when it is due.
	mayPoll, mustPoll time.Time
	// isPartial is set if Kubernetes was down at the last poll, since what AWS is asked for comes from there.
	isPartial bool
}

// An outcome is what one run published. It is never changed.
type outcome struct {
	report  *report.Report
	cluster string
	at      time.Time
	number  int
	found   map[string]lastFound // by id
	faults  map[string]string
	crashes []string
}

// ErrNothingToWatch means that neither side is configured, which waiting would not mend.
var ErrNothingToWatch = errors.New("nothing to watch")

// Run returns when ctx ends.
func (w *Watcher) Run(ctx context.Context) error {
	w.Source.Start(ctx)
	for ctx.Err() == nil {
		began := time.Now()
		isFresh := !began.Before(w.mustPoll)
		if isFresh {
			w.poll(ctx)
			began = time.Now()
		}
		health := w.Source.Health()
		if !slices.ContainsFunc(health, func(h source.Health) bool { return !h.IsUnused }) {
			w.logSources(&outcome{}, health)
			return ErrNothingToWatch
		}
		if ctx.Err() == nil {
			w.check(isFresh, health)
		}
		w.rest(ctx, time.Since(began))
	}
	return nil
}

func isDown(h source.Health) bool { return h.Fault != "" && !h.IsUnused }

func (w *Watcher) poll(ctx context.Context) {
	began := time.Now()
	w.isPartial = slices.ContainsFunc(w.Source.Health(), func(h source.Health) bool {
		return h.Name == source.Kubernetes && isDown(h)
	})
	w.Source.Poll(ctx)
	w.mayPoll = began.Add(max(w.Interval/restFactor, restFactor*time.Since(began)))
	w.mustPoll = began.Add(w.Interval)
	if w.isPartial || slices.ContainsFunc(w.Source.Health(), isDown) || w.mustPoll.Before(w.mayPoll) {
		w.mustPoll = w.mayPoll
	}
}

func (w *Watcher) rest(ctx context.Context, worked time.Duration) {
	rested := time.Now().Add((restFactor - 1) * worked)
	select {
	case <-ctx.Done():
	case <-time.After(min(idleTime, time.Until(w.mustPoll))):
	case <-w.Source.Changed():
		select {
		case <-ctx.Done():
		case <-time.After(max(settleTime, time.Until(rested))):
		}
	}
	select {
	case <-w.Source.Changed(): // the coming run sees it
	default:
	}
}

func (w *Watcher) check(isFresh bool, health []source.Health) {
	input := w.Source.Input()
	result := w.Engine.Run(input.Clusters[0])
	last := w.latest.Load()
	if last == nil {
		last = &outcome{}
	}
	isPolled := w.Engine.Source.Probe ||
		slices.ContainsFunc(health, func(h source.Health) bool { return h.Name == source.AWS && h.Fault == "" })
	if !isFresh && isPolled && holdBackNews(&result, last) {
		w.mustPoll = w.mayPoll
	}
	found := keepUndecided(&result, last, gapsIn(input.Reads, w.isPartial))
	result.Regroup()

	next := &outcome{
		cluster: input.Live.Name.Or(""),
		at:      time.Now(),
		number:  last.number + 1,
		found:   found,
		crashes: result.Crashes,
	}
	notices := w.Accept(input.Live, &result)
	for _, f := range result.Findings {
		seen := found[f.ID]
		seen.Accepted = f.Accepted // an outage may hide the object that accepts it
		found[f.ID] = seen
	}
	next.report = w.Engine.Report(input, result, notices)
	next.faults = w.logSources(last, health)
	w.logChanges(last, next)
	w.latest.Store(next)
}
