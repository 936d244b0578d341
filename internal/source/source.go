// Package source gathers a run's input. The packages below it are the only code that reads the world.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/aws"
	"github.com/kubeseam/kubeseam/internal/source/files"
	"github.com/kubeseam/kubeseam/internal/source/kube"
)

// Options say what to read.
type Options struct {
	Files []files.File
	// Namespace is given to manifests that name none.
	Namespace   string
	ClusterName string

	Live       bool
	Kinds      []*snapshot.Kind // the ones to read live
	Timeout    time.Duration
	Kubernetes kube.Options
	AWS        aws.Options

	// Progress, if not nil, is told of each batch of objects, from several goroutines.
	Progress func(objects int)
}

// Input is what was read, and the clusters that it describes.
type Input struct {
	Reads    []*snapshot.Read
	Clusters []snapshot.Change
}

// Gather reads the files and the live cluster side by side. What could not be
// read is told by the reads; the error is for a request that the input cannot meet.
func Gather(ctx context.Context, opts Options) (Input, error) {
	if opts.Progress == nil {
		opts.Progress = func(int) {}
	}
	var saved, live []*snapshot.Read
	var build snapshot.Options
	var wg sync.WaitGroup
	wg.Go(func() {
		saved = files.Read(ctx, opts.Files, files.Options{Namespace: opts.Namespace, Progress: opts.Progress})
	})
	if opts.Live {
		live, build = readLive(ctx, opts)
	}
	wg.Wait()

	// Of two copies of an AWS resource the later wins, so the live one comes last.
	input := Input{Reads: slices.Concat(saved, live)}
	parts := []snapshot.Part{{Name: opts.ClusterName, Reads: live}}
	if len(saved) > 0 {
		var err error
		if parts, err = snapshot.Split(input.Reads, opts.ClusterName); err != nil {
			return Input{}, err
		}
	}
	for _, part := range parts {
		options := snapshot.Options{Name: part.Name}
		if len(parts) == 1 || slices.ContainsFunc(part.Reads, func(r *snapshot.Read) bool { return r.Live && r.Records[snapshot.Services] != nil }) {
			options = build
			options.Name = cmp.Or(part.Name, build.Name)
		}
		input.Clusters = append(input.Clusters, snapshot.Build(part.Reads, options))
	}
	return input, nil
}

func readLive(ctx context.Context, opts Options) ([]*snapshot.Read, snapshot.Options) {
	if opts.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, opts.Timeout, fmt.Errorf("the --timeout of %s ran out", opts.Timeout))
		defer cancel()
	}
	now := time.Now()

	var session *kube.Session
	var hints kube.Hints
	if client, err := kube.Connect(opts.Kubernetes); err != nil {
		session = kube.Unavailable(opts.Kinds, err.Error(), !errors.Is(err, kube.ErrNotConfigured))
	} else {
		session, hints = client.Start(ctx, opts.Kinds, opts.Progress), client.Hints
	}

	opts.AWS.ProfileHint = hints.Profile
	account := aws.Read(ctx, opts.AWS, aws.Target{
		Name: opts.ClusterName, NameHint: hints.Cluster, Region: hints.Region, Account: hints.Account, Server: hints.Server,
		Kubernetes: session.Wait,
	}, opts.Kinds, opts.Progress)

	return slices.Concat(session.Wait(), account.Reads), snapshot.Options{
		Name:   cmp.Or(account.Name, hints.Cluster),
		Now:    now,
		Access: snapshot.Access{Kubeconfig: opts.Kubernetes.Kubeconfig, Context: opts.Kubernetes.Context, Profile: account.Profile},
	}
}
