package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
	"github.com/kubeseam/kubeseam/internal/source/probe"
)

// The names of the two sides.
const (
	Kubernetes = "kubernetes"
	AWS        = "aws"
)

// Health says how fresh one side's facts are.
type Health struct {
	Name string
	// LastGood is zero if the side was never read.
	LastGood time.Time
	// Fault is "" while the side is up.
	Fault string
	// IsUnused is set if the side is not configured, and never was.
	IsUnused bool
}

// A Follower keeps a live read current: Kubernetes as it changes, and AWS and the probes at each Poll.
// Only Health may be called beside its other methods.
type Follower struct {
	opts Options
	// mirror is nil without a kubeconfig.
	mirror *kubeapi.Mirror
	hints  kubeapi.Hints

	account awsapi.Result
	probed  snapshot.Reads
	polled  time.Time
	// worked holds the AWS calls that have ever been answered.
	worked map[string]bool
	// name and region outlast an outage, so that the findings keep their cluster.
	name, region string

	mu  sync.Mutex
	aws Health
}

// Follow prepares a follower. It sends no request.
func Follow(opts Options) (*Follower, error) {
	f := &Follower{opts: opts, worked: map[string]bool{}, aws: Health{Name: AWS, Fault: "AWS has not been read yet"}}
	opts.Kubernetes.Namespace = opts.Namespace
	mirror, err := kubeapi.NewMirror(opts.Kubernetes, opts.Kinds)
	if errors.Is(err, kubeapi.ErrNotConfigured) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	f.mirror, f.hints = mirror, mirror.Hints
	f.opts.AWS.ProfileHint, f.opts.AWS.RoleHint = mirror.Hints.Profile, mirror.Hints.Role
	return f, nil
}

// Start returns once Kubernetes has been read or has failed. It is followed until ctx ends.
func (f *Follower) Start(ctx context.Context) {
	if f.mirror == nil {
		return
	}
	go f.mirror.Run(ctx)
	ctx, cancel := f.opts.bounded(ctx)
	defer cancel()
	select {
	case <-f.mirror.Settled():
	case <-ctx.Done():
	}
}

// Changed tells of a change in Kubernetes that a check could see.
func (f *Follower) Changed() <-chan struct{} {
	if f.mirror == nil {
		return nil
	}
	return f.mirror.Changed()
}

// Health returns that of each side.
func (f *Follower) Health() []Health {
	cluster := Health{Name: Kubernetes, Fault: kubeapi.ErrNotConfigured.Error(), IsUnused: f.mirror == nil}
	if f.mirror != nil {
		cluster.LastGood, cluster.Fault = f.mirror.Health()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return []Health{cluster, f.aws}
}

func (f *Follower) kubernetes() (session *kubeapi.Session, server probe.Getter) {
	if f.mirror == nil {
		return kubeapi.Unavailable(f.opts.Kinds, kubeapi.ErrNotConfigured.Error(), false), nil
	}
	session, client := f.mirror.Now()
	if client == nil {
		return session, nil
	}
	return session, client
}

// Poll reads AWS, and with --probe asks again. Credentials are loaded anew each time.
func (f *Follower) Poll(ctx context.Context) {
	ctx, cancel := f.opts.bounded(ctx)
	defer cancel()
	session, server := f.kubernetes()
	target := targetOf(f.opts, f.hints, session)
	target.NameHint, target.Region = cmp.Or(f.name, target.NameHint), cmp.Or(f.region, target.Region)
	f.polled, f.probed = time.Now(), nil
	f.account = awsapi.Read(ctx, f.opts.AWS, target, f.opts.Kinds, func(int) {})
	f.name, f.region = cmp.Or(f.account.Name, f.name), cmp.Or(f.account.Region, f.region)
	f.opts.readOnDemand(ctx, &f.account, func() []snapshot.Change { return []snapshot.Change{f.build(f.reads())} })
	f.account.Finish()

	f.mu.Lock()
	f.aws.Fault, f.aws.IsUnused = f.faultIn(f.account.Reads), false
	if f.aws.Fault == "" && f.account.Region == "" {
		// Without Kubernetes, waiting will not lead to the cluster's VPC either.
		f.aws.Fault, f.aws.IsUnused = f.account.Reads[0].Detail, f.aws.LastGood.IsZero() &&
			(f.account.IsUnconfigured || f.mirror == nil)
	} else if f.aws.Fault == "" {
		f.aws.LastGood = f.polled
	}
	f.mu.Unlock()

	if f.opts.Probe {
		f.probed = probe.Run(ctx, f.Input().Live, server)
	}
}

// faultIn takes a denial for a fault only if the call has worked before, and now works for nothing.
func (f *Follower) faultIn(reads snapshot.Reads) string {
	works := map[string]bool{}
	for _, r := range reads {
		if r.Status == snapshot.StatusRead || len(r.Records) > 0 {
			works[r.Source], f.worked[r.Source] = true, true
		}
	}
	for _, r := range reads {
		if r.Fatal || (r.Status == snapshot.StatusFailed && f.worked[r.Source] && !works[r.Source]) {
			return r.Detail
		}
	}
	return ""
}

func (f *Follower) reads() snapshot.Reads {
	session, _ := f.kubernetes()
	reads := slices.Concat(session.Wait(), f.account.Reads, f.probed)
	if f.mirror != nil {
		reads = append(reads, currentContext(f.mirror.Kubeconfig, f.opts.Kinds)...)
	}
	return reads
}

func (f *Follower) build(reads snapshot.Reads) snapshot.Change {
	// The clock stands at the last poll, so that an object made since then is not faulted for what AWS did not show yet.
	return cluster.Build(reads, snapshot.Options{
		Name: cmp.Or(f.opts.ClusterName, f.name, f.hints.Cluster), Now: f.polled, Access: f.opts.access(f.account),
	})
}

// Input returns the facts as they are now.
func (f *Follower) Input() Input {
	reads := f.reads()
	aws.TrimTags(reads)
	cluster := f.build(reads)
	f.name = cmp.Or(f.name, cluster.After.Name.Or(""))
	return Input{Reads: reads, Clusters: []snapshot.Change{cluster}, Live: cluster.After, Region: f.account.Region}
}
