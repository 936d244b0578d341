package source

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ChooseContexts looks Contexts up in the kubeconfig. One plain name is one cluster, and anything else is a fleet, so that a
// pattern gives the same kind of report however many it matches. Without Live they choose among a snapshot's clusters instead.
func (o *Options) ChooseContexts() (err error) {
	switch {
	case !o.Live || len(o.Contexts) == 0:
		return nil
	case len(o.Contexts) == 1 && !kubeapi.IsPattern(o.Contexts[0]):
		o.Kubernetes.Context = o.Contexts[0]
		return nil
	}
	o.fleet, err = kubeapi.Contexts(o.Kubernetes.Kubeconfig, o.Contexts)
	return err
}

// IsFleet reports whether ChooseContexts has chosen one.
func (o Options) IsFleet() bool { return o.fleet != nil }

// RequireOneCluster refuses a fleet of several, for the sake of what is named. A fleet of one becomes a plain context.
func (o *Options) RequireOneCluster(what string) error {
	contexts := xslices.Map(o.fleet, (*snapshot.Member).ContextName)
	if len(contexts) > 1 {
		const mostNamed = 5
		return fmt.Errorf("%s is for one cluster, and the contexts are of %d: %s; name one with --context",
			what, len(contexts), prose.Some(contexts, mostNamed))
	}
	if o.IsFleet() {
		o.Kubernetes.Context, o.fleet = contexts[0], nil
	}
	return nil
}

// gatherFleet reads each cluster as it would be read alone. All are read at once and each has the whole timeout,
// so that one which hangs takes nothing from the others.
func gatherFleet(ctx context.Context, opts Options) (Input, error) {
	opts.AWS.Fleet = new(awsapi.Fleet)
	inputs := make([]Input, len(opts.fleet))
	var group errgroup.Group
	for i, member := range opts.fleet {
		own := opts
		own.Kubernetes.Context = member.Context
		group.Go(func() (err error) {
			inputs[i], err = gather(ctx, own)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Input{}, err
	}
	for i := range inputs {
		inputs[i].join(*opts.fleet[i])
	}
	var all Input
	for _, one := range withoutRepeats(inputs) {
		all.Reads, all.Clusters = append(all.Reads, one.Reads...), append(all.Clusters, one.Clusters...)
	}
	return all, nil
}

// join marks the input of one cluster as that of a fleet's member.
func (in *Input) join(member snapshot.Member) {
	collection := in.Collection
	collection.Member, in.Clusters[0].Member = &member, &member
	for _, read := range in.Reads {
		read.Collection = &collection
	}
}

// withoutRepeats keeps, of the contexts that turn out to lead to one cluster, the one that could read the most.
func withoutRepeats(inputs []Input) (kept []Input) {
	for _, in := range inputs {
		i := slices.IndexFunc(kept, func(other Input) bool { return isSameCluster(in.Live, other.Live) })
		if i < 0 {
			kept = append(kept, in)
			continue
		}
		if in.completeLists() > kept[i].completeLists() {
			in, kept[i] = kept[i], in
		}
		member, repeat := kept[i].Clusters[0].Member, in.Clusters[0].Member
		member.OtherContexts = slices.Concat(member.OtherContexts, []string{repeat.Context}, repeat.OtherContexts)
	}
	return kept
}

func (in Input) completeLists() (n int) {
	for _, read := range in.Reads {
		n += len(xslices.Filter(read.Lists, func(l snapshot.List) bool { return l.Failure == nil }))
		n -= len(xslices.Filter(read.Lists, func(l snapshot.List) bool { return l.Failure != nil }))
	}
	return n
}

// isSameCluster goes by the UIDs of objects, since one address can front several clusters and one cluster can have several.
// A cluster that was restored from another's backup has its Services, but other nodes.
func isSameCluster(a, b *snapshot.Snapshot) bool {
	if len(kube.Nodes.Seen(a)) > 0 && len(kube.Nodes.Seen(b)) > 0 {
		return shareAnObject(kube.Nodes, a, b)
	}
	return shareAnObject(kube.Services, a, b) || isSameEKSCluster(a, b)
}

func shareAnObject[T kube.Object](kind *snapshot.KindOf[T], a, b *snapshot.Snapshot) bool {
	return kind.Any(a, func(own T) bool {
		other, ok := kind.Find(b, own.Key())
		return ok && own.Metadata().UID != "" && own.Metadata().UID == other.Metadata().UID
	})
}

// isSameEKSCluster also holds where Kubernetes refused one of the two contexts.
func isSameEKSCluster(a, b *snapshot.Snapshot) bool {
	own, hasOwn := aws.EKS(a)
	other, hasOther := aws.EKS(b)
	return hasOwn && hasOther && own.ARN != "" && own.ARN == other.ARN
}
