// Package source gathers a run's input. The packages below it are the only code that reads the world.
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
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/memory"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/files"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
	"github.com/kubeseam/kubeseam/internal/source/probe"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Options say what to read.
type Options struct {
	Files []files.File
	// Namespace is given to manifests that name none.
	Namespace   string
	ClusterName string
	// UpgradeTo is as in snapshot.Options.
	UpgradeTo *string

	// Node, if not nil, is a machine whose own files are read too.
	Node *files.Local

	// Contexts are names and patterns, as the user gave them. ChooseContexts turns them into Kubernetes.Context, or a fleet.
	Contexts []string
	fleet    []*snapshot.Member

	Live       bool
	Probe      bool
	Kinds      []snapshot.Kind // the ones to read live
	Timeout    time.Duration
	Kubernetes kubeapi.Options
	AWS        awsapi.Options
	// Policies names, by their ARNs, the roles, keys, repositories and buckets whose policies are to be read live. It is asked of
	// the cluster as the other reads show it, before and after any change. If it is nil, none are read.
	Policies func(*snapshot.Snapshot) []string
	// FarEnds names the hosts, addresses, instances and file systems whose databases, listeners and VPCs are to be read live.
	// It is asked as Policies is. If it is nil, only the cluster's own VPC is read.
	FarEnds func(*snapshot.Snapshot) []string

	// Progress, if not nil, is told of each batch of objects, from several goroutines.
	Progress func(objects int)
}

// Input is what was read, and the clusters that it describes.
type Input struct {
	Reads    snapshot.Reads
	Clusters []snapshot.Change
	// Live is the one that the APIs and this machine were read into, if any were.
	Live *snapshot.Snapshot
	// Region is the one in which AWS was read, or "".
	Region string
	// Role is the kubeconfig's, if AWS was read as that, and otherwise "".
	Role string
	// Collection is what a snapshot of this run has to remember.
	Collection snapshot.Collection
}

// IsEmpty reports whether there is nothing to check.
func (in Input) IsEmpty() bool { return !slices.ContainsFunc(in.Reads, (*snapshot.Read).Yields) }

// ConcernsNoCluster reports whether there is nothing to check only because the plans and manifests hold nothing that a check
// reads.
func (in Input) ConcernsNoCluster() bool {
	isHarmless := func(r *snapshot.Read) bool {
		return r.Incidental && !r.Live && !slices.ContainsFunc(iac.Plans.ReadIn(r), isState)
	}
	isOwed := func(r *snapshot.Read) bool { return r.Fatal || r.Live || r.Format == snapshot.Unrendered }
	return in.IsEmpty() && slices.ContainsFunc(in.Reads, isHarmless) && !slices.ContainsFunc(in.Reads, isOwed)
}

func isState(plan *iac.Plan) bool { return plan.Mode == snapshot.Describes }

// HasUnusedManifests reports whether a file held only Kubernetes objects of kinds that no check reads.
func (in Input) HasUnusedManifests() bool {
	return slices.ContainsFunc(in.Reads, func(r *snapshot.Read) bool { return r.Routine && !r.Live && r.Format == "Kubernetes" })
}

// Gather reads the files and the live cluster side by side. What could not be
// read is told by the reads; the error is for a request that the input cannot meet.
func Gather(ctx context.Context, opts Options) (Input, error) {
	if opts.Progress == nil {
		opts.Progress = func(int) {}
	}
	read := gather
	if opts.IsFleet() {
		read = gatherFleet
	}
	input, err := read(ctx, opts)
	if err = cmp.Or(err, input.refusal()); err != nil {
		return Input{}, err
	}
	return input, nil
}

// refusal returns why the upgrade that was asked for is none. Some clusters of a fleet may be past the version, but not all.
func (in Input) refusal() (refusal error) {
	for _, c := range in.Clusters {
		switch {
		case !slices.ContainsFunc(in.ReadsOf(c.Member), (*snapshot.Read).Yields):
		case c.Refusal == nil && c.Member != nil:
			return nil
		default:
			refusal = cmp.Or(refusal, c.Refusal)
		}
	}
	return refusal
}

// IsFleet reports whether each of the clusters is a fleet's member.
func (in Input) IsFleet() bool { return len(in.Clusters) > 0 && in.Clusters[0].Member != nil }

// ReadsOf returns those of one of a fleet's clusters, or for nil all.
func (in Input) ReadsOf(member *snapshot.Member) snapshot.Reads {
	return xslices.Filter(in.Reads, func(r *snapshot.Read) bool { return member == nil || r.Member() == member })
}

func gather(ctx context.Context, opts Options) (Input, error) {
	fileOptions := files.Options{Namespace: opts.Namespace, Progress: opts.Progress}
	var local snapshot.Reads
	filesCtx, stop := memory.Guard(ctx)
	defer stop()
	readFiles := sync.OnceValue(func() snapshot.Reads {
		defer stop()
		return files.Read(filesCtx, opts.Files, fileOptions)
	})
	go readFiles()
	if opts.Node != nil {
		local = files.ReadLocal(ctx, *opts.Node, fileOptions)
	}
	liveCtx, cancel := opts.bounded(ctx)
	defer cancel()
	var live liveRead
	if opts.Live {
		live = readLive(liveCtx, opts, local, readFiles)
	}
	saved := readFiles()
	if err := context.Cause(filesCtx); errors.As(err, new(memory.ExceededError)) {
		return Input{}, err
	}
	saved, err := opts.chooseMembers(saved)
	if err != nil {
		return Input{}, err
	} else if slices.ContainsFunc(saved, isOfMember) {
		return opts.openFleet(saved), nil
	}

	if len(saved)+len(local) == 0 && !slices.ContainsFunc(live.kubernetes, (*snapshot.Read).Yields) {
		live.account.WithoutCluster()
	}
	opts.readOnDemand(liveCtx, &live.account, func() []snapshot.Change { return opts.preview(saved, local, live) })

	// Of two copies of an AWS resource the later wins, so the live one comes last.
	input := Input{Reads: slices.Concat(saved, local, live.reads()), Region: live.account.Region, Role: live.account.Role}
	aws.TrimTags(input.Reads)
	kube.TrimSettings(input.Reads)
	input.Collection = snapshot.Collection{Selected: opts.ClusterName, Undivided: len(saved) == 0, Live: live.build}
	parts, err := divide(input.Reads, saved, opts.ClusterName, live.build.Name)
	if err != nil {
		return Input{}, err
	}
	for _, part := range parts {
		options, isLive := opts.toBuild(part, len(parts) == 1, live)
		built := cluster.Build(part.Reads, options)
		if isLive && opts.Probe {
			probed := probe.Run(liveCtx, cmp.Or(built.Before, built.After), live.server)
			input.Reads, built = append(input.Reads, probed...), cluster.Build(slices.Concat(part.Reads, probed), options)
		}
		if isLive && (opts.Live || opts.Node != nil) {
			input.Live = built.After
		}
		remarkOnUntied(built.After, input.Reads)
		input.Clusters = append(input.Clusters, built)
	}
	return input, nil
}

// toBuild returns how to build a part, and whether it is the one that the APIs are read into.
func (o Options) toBuild(part cluster.Part, isOnlyOne bool, live liveRead) (options snapshot.Options, isLive bool) {
	isLive = isOnlyOne ||
		slices.ContainsFunc(part.Reads, func(r *snapshot.Read) bool { return hasLiveServices(r) && r.Collection == nil })
	if i := slices.IndexFunc(part.Reads, func(r *snapshot.Read) bool {
		return r.Collection != nil && (hasLiveServices(r) || (r.Live && isOnlyOne))
	}); i >= 0 {
		options = part.Reads[i].Collection.Live
	}
	if isLive && o.Live {
		options = live.build
	}
	options.Name, options.UpgradeTo = cmp.Or(part.Name, options.Name), o.UpgradeTo
	return options, isLive
}

// preview builds the clusters from what has been read so far. It works on copies, since dividing leaves remarks on reads.
func (o Options) preview(saved, local snapshot.Reads, live liveRead) []snapshot.Change {
	reads := xslices.Map(slices.Concat(saved, local, live.reads()), func(r *snapshot.Read) *snapshot.Read { return new(*r) })
	parts, _ := divide(reads, saved, o.ClusterName, live.build.Name) // Gather meets the error again
	return xslices.Map(parts, func(part cluster.Part) snapshot.Change {
		options, _ := o.toBuild(part, len(parts) == 1, live)
		return cluster.Build(part.Reads, options)
	})
}

func hasLiveServices(r *snapshot.Read) bool { return r.Live && r.Records[kube.Services] != nil }

// divide sorts the reads into clusters. A snapshot that stands alone is divided as the run that collected it did.
func divide(reads, saved snapshot.Reads, want, liveName string) ([]cluster.Part, error) {
	isUndivided := len(saved) == 0
	collections := xslices.GroupBy(saved, func(r *snapshot.Read) *snapshot.Collection { return r.Collection })
	_, hasFiles := collections[nil]
	if delete(collections, nil); len(collections) == 1 {
		for only := range collections {
			want, liveName = cmp.Or(want, only.Selected), cmp.Or(liveName, only.Live.Name)
			isUndivided = only.Undivided && !hasFiles && len(reads) == len(saved)
		}
	}
	if isUndivided {
		return []cluster.Part{{Name: want, Reads: reads}}, nil
	}
	return cluster.Divide(reads, want, liveName)
}

// remarkOnUntied says which files are no Node's. They are still judged, by themselves.
func remarkOnUntied(s *snapshot.Snapshot, reads snapshot.Reads) {
	if len(machine.Machines.Seen(s)) == 0 {
		return
	}
	untied := map[string]bool{}
	for _, h := range hosts.All(s) {
		for _, root := range h.Roots {
			untied[root] = !h.Tied() && !h.Files.Local && !h.Files.IsOnlyUserData()
		}
	}
	for _, read := range reads {
		for _, m := range machine.Machines.ReadIn(read) {
			if untied[m.Root] && len(kube.Nodes.Seen(s)) == 0 {
				read.Remark = "tied to no Node, since none was read"
			} else if untied[m.Root] {
				read.Remark = "tied to no Node: none has the instance id, address or name that the machine's files give"
			}
		}
	}
}
