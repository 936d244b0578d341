package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/aws"
	"github.com/kubeseam/kubeseam/internal/source/kube"
	"github.com/kubeseam/kubeseam/internal/source/probe"
)

// A liveRead is what the APIs gave.
type liveRead struct {
	reads  []*snapshot.Read
	build  snapshot.Options
	region string
	// server is nil unless Kubernetes answered.
	server probe.Getter
}

// readLive takes the reads of this machine, whose kubelet may name the cluster where no kubeconfig does.
func readLive(ctx context.Context, opts Options, local []*snapshot.Read) (live liveRead) {
	now := time.Now()
	var session *kube.Session
	var hints kube.Hints
	client, err := kube.Connect(opts.Kubernetes)
	if err != nil {
		session = kube.Unavailable(opts.Kinds, err.Error(), !errors.Is(err, kube.ErrNotConfigured))
	} else {
		session, hints = client.Start(ctx, opts.Kinds, opts.Progress), client.Hints
	}
	isUnasked := false
	for _, m := range snapshot.RecordsOf[*snapshot.Machine](snapshot.Machines, local...) {
		if isUnasked = err != nil && opts.AWS == (aws.Options{}); err != nil && m.Kubelet.Kubeconfig != nil {
			hints.Cluster, hints.Region = m.Kubelet.Kubeconfig.Cluster, m.Kubelet.Kubeconfig.Region
		}
	}

	opts.AWS.ProfileHint = hints.Profile
	account := aws.Read(ctx, opts.AWS, aws.Target{
		Name: opts.ClusterName, NameHint: hints.Cluster, Region: hints.Region, Account: hints.Account, Server: hints.Server,
		Kubernetes: session.Wait,
	}, opts.Kinds, opts.Progress)
	for _, read := range account.Reads {
		// A broken node often cannot reach AWS, and its own files are what was asked for.
		if isUnasked && read.Fatal && ctx.Err() == nil {
			read.Fatal, read.Status = false, snapshot.StatusSkipped
		}
	}

	live.reads, live.region = slices.Concat(session.Wait(), account.Reads), account.Region
	if err == nil && client.Kubeconfig != nil && slices.Contains(opts.Kinds, snapshot.Kubeconfigs) {
		read := &snapshot.Read{Source: "the current context", Live: true, Format: "kubeconfig", Status: snapshot.StatusRead, Detail: client.Kubeconfig.Context, Incidental: true}
		read.Add(snapshot.Kubeconfigs, client.Kubeconfig)
		live.reads = append(live.reads, read)
	}
	if slices.ContainsFunc(session.Wait(snapshot.Nodes), (*snapshot.Read).Yields) {
		live.server = client
	}
	live.build = snapshot.Options{
		Name:   cmp.Or(account.Name, hints.Cluster),
		Now:    now,
		Access: snapshot.Access{Kubeconfig: opts.Kubernetes.Kubeconfig, Context: opts.Kubernetes.Context, Profile: account.Profile},
	}
	return live
}
