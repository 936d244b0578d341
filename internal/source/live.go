package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
	"github.com/kubeseam/kubeseam/internal/source/probe"
)

// A liveRead is what the APIs gave.
type liveRead struct {
	kubernetes, context snapshot.Reads
	account             awsapi.Result
	build               snapshot.Options
	// server is nil unless Kubernetes answered.
	server probe.Getter
}

func (l liveRead) reads() snapshot.Reads {
	return slices.Concat(l.kubernetes, l.account.Reads, l.context)
}

// readLive takes the reads of this machine, whose kubelet may name the cluster where no kubeconfig does.
// It waits for the saved files only where they may name something to fetch.
func readLive(ctx context.Context, opts Options, local snapshot.Reads, saved func() snapshot.Reads) (live liveRead) {
	now := time.Now()
	var session *kubeapi.Session
	var hints kubeapi.Hints
	opts.Kubernetes.Namespace, opts.Kubernetes.Saved = opts.Namespace, saved
	client, err := kubeapi.Connect(opts.Kubernetes)
	if err != nil {
		session = kubeapi.Unavailable(opts.Kinds, err.Error(), !errors.Is(err, kubeapi.ErrNotConfigured))
	} else {
		session, hints = opts.start(ctx, client), client.Hints
	}
	isUnasked := false
	for _, m := range machine.Machines.ReadIn(local...) {
		isUnasked = err != nil && opts.AWS.Profile == "" && opts.AWS.Region == ""
		if err != nil && m.Kubelet.Kubeconfig != nil {
			hints.Cluster, hints.Region = m.Kubelet.Kubeconfig.Cluster, m.Kubelet.Kubeconfig.Region
		}
	}

	opts.AWS.ProfileHint, opts.AWS.RoleHint = hints.Profile, hints.Role
	target := targetOf(opts, hints, session)
	target.Saved = saved
	account := awsapi.Read(ctx, opts.AWS, target, opts.Kinds, opts.Progress)
	for _, read := range account.Reads {
		// A broken node often cannot reach AWS, and its own files are what was asked for.
		if isUnasked && read.Fatal && ctx.Err() == nil {
			read.Fatal, read.Status = false, snapshot.StatusSkipped
		}
	}

	live.kubernetes, live.account = session.Wait(), account
	if err == nil {
		live.context = currentContext(client.Kubeconfig, opts.Kinds)
	}
	if slices.ContainsFunc(session.Wait(kube.Nodes), (*snapshot.Read).Yields) {
		live.server = client
	}
	live.build = snapshot.Options{Name: cmp.Or(account.Name, hints.Cluster), Now: now, Access: opts.access(account)}
	return live
}

func (o Options) start(ctx context.Context, client *kubeapi.Client) *kubeapi.Session {
	if err := o.Kubernetes.SignIns.Run(ctx, client); err != nil {
		return kubeapi.Unavailable(o.Kinds, client.Explain(ctx, err), true)
	}
	return client.Start(ctx, o.Kinds, o.Progress)
}

func targetOf(opts Options, hints kubeapi.Hints, session *kubeapi.Session) awsapi.Target {
	return awsapi.Target{
		Name: opts.ClusterName, NameHint: hints.Cluster, Region: hints.Region, Account: hints.Account, Server: hints.Server,
		Kubernetes: session.Wait,
	}
}

// currentContext returns no read inside a pod, or if no check wants it.
func currentContext(kubeconfig *machine.Kubeconfig, kinds []snapshot.Kind) snapshot.Reads {
	if kubeconfig == nil || !slices.Contains(kinds, snapshot.Kind(machine.Kubeconfigs)) {
		return nil
	}
	read := &snapshot.Read{
		Source:     "the current context",
		Live:       true,
		Format:     "kubeconfig",
		Status:     snapshot.StatusRead,
		Detail:     kubeconfig.Context,
		Incidental: true,
	}
	read.Add(machine.Kubeconfigs, kubeconfig)
	return snapshot.Reads{read}
}

func (o Options) access(account awsapi.Result) snapshot.Access {
	return snapshot.Access{Kubeconfig: o.Kubernetes.Kubeconfig, Context: o.Kubernetes.Context, Profile: account.Profile}
}

// bounded applies --timeout.
func (o Options) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, o.Timeout, fmt.Errorf("the --timeout of %s ran out", o.Timeout))
}
