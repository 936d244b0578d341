// Package awsapi reads AWS through its APIs: it signs in, finds the cluster, and runs the steps that fetch each kind.
package awsapi

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Target says which cluster's resources to read. Any of its strings may be empty.
type Target struct {
	// Name is from the user, and NameHint, Region, Account and Server from the kubeconfig.
	Name, NameHint          string
	Region, Account, Server string
	// Kubernetes waits for the cluster's lists of the given kinds.
	Kubernetes func(kinds ...snapshot.Kind) snapshot.Reads
	// Saved, if not nil, waits for the files that were given with it. A manifest or a plan may name a role that nothing uses yet.
	Saved func() snapshot.Reads
}

// A Result is what a live read gave.
type Result struct {
	Reads snapshot.Reads
	// Name is the cluster's name, if AWS confirmed one. Profile is the one that was asked for.
	Name, Profile string
	// Role is the kubeconfig's, if it was assumed.
	Role string
	// Region is "" unless the account was found to hold the cluster.
	Region string
	// IsUnconfigured is set if there are no credentials or no region.
	IsUnconfigured bool

	// reader is nil unless the account was read.
	reader *reader
	// unlocated is nil unless the account answered, and no cluster was found in it.
	unlocated *reader
}

// Finish ends the reads on demand. It lets go of the objects of Kubernetes that guided the read, which may be all the pods.
func (r *Result) Finish() { r.reader, r.unlocated = nil, nil }

type reader struct {
	signIn
	target                  Target
	kinds                   []snapshot.Kind
	account, caller, region string
	progress                func(int)

	name, vpc string
	// cluster is nil unless it is one of EKS.
	cluster *aws.EKSCluster
	// reads holds those that finding the cluster has made, and in the second phase all of the first.
	reads snapshot.Reads

	isSecondPhase bool
	// arns names whose policies the second phase reads, and ends what it looks for.
	arns []string
	ends *farEnds
	// farVPCs is nil while the cluster's own is read.
	farVPCs []string
}

// errNoRegion, like errNoCredentials, leaves AWS unread without failing the run.
var errNoRegion = errors.New("nothing names the AWS region, so AWS was not read (pass --region)")

// Read reads the given kinds for one cluster. Progress is told the number of resources in each reply.
func Read(ctx context.Context, opts Options, target Target, kinds []snapshot.Kind, progress func(resources int)) Result {
	find := func(role string) (*reader, error) {
		r := &reader{target: target, kinds: kinds, progress: progress}
		if err := r.connect(ctx, opts, role); err != nil {
			return r, err
		}
		return r, r.locate(ctx)
	}
	r, err := find("")
	// A kubeconfig can reach a cluster in another account through a role there. The cluster's resources are then in that account
	// too.
	isElsewhere := errors.As(err, new(wrongAccountError)) || errors.As(err, new(*notLocated))
	if account := AccountOfRole(opts.RoleHint); isElsewhere && account != "" && account != r.account {
		r, err = find(opts.RoleHint)
	}
	if err != nil {
		result := Result{
			Reads:          snapshot.Reads{r.unavailable(err)},
			IsUnconfigured: errors.Is(err, errNoCredentials) || errors.Is(err, errNoRegion),
		}
		if errors.As(err, new(*notLocated)) && target.Server == "" {
			result.unlocated = r
		}
		return result
	}

	r.reads = bySource(append(r.reads, r.runSteps(ctx, steps)...))
	return Result{Reads: r.reads, Name: r.name, Profile: opts.profile(), Role: r.role, Region: r.region, reader: r}
}

func bySource(reads snapshot.Reads) snapshot.Reads {
	xslices.SortBy(reads, func(read *snapshot.Read) string { return read.Source })
	return reads
}

func (r *reader) connect(ctx context.Context, opts Options, role string) error {
	// Where the cluster is seen to be counts for more than a profile's default region.
	cfg, err := loadConfig(ctx, opts, cmp.Or(opts.Region, r.regionOfNodes(), r.target.Region))
	if err != nil {
		return err
	}
	if cfg.Region == "" {
		return errNoRegion
	}
	r.region = cfg.Region
	if r.signIn, err = opts.signIn(ctx, cfg, role); err != nil || r.identity == nil {
		return err
	}
	r.account, r.caller = text(r.identity.Account), text(r.identity.Arn)
	if c := r.begin(ctx, aws.Callers, "sts:GetCallerIdentity"); r.wants(c.kind) && r.caller != "" {
		c.keep(aws.CallerFromAPI(&aws.CallerReply{Arn: r.identity.Arn}, c.origin()))
		if r.role != "" {
			c.read.Remark = "AWS was read as the kubeconfig's role " + r.role
		}
		r.add(c.end(nil))
	}
	return nil
}

// named returns the records of a kind that the cluster has, and those that the files propose for it.
func named[T snapshot.Record](r *reader, kind *snapshot.KindOf[T]) []T {
	records := kind.ReadIn(r.target.Kubernetes(kind)...)
	if r.target.Saved == nil {
		return records
	}
	for _, read := range r.target.Saved() {
		read.EachRecord(func(own snapshot.Kind, record snapshot.Record) {
			if own == kind {
				records = append(records, record.(T))
			}
		})
	}
	return records
}

func (r *reader) nodes() []*kube.Node {
	return kube.Nodes.ReadIn(r.target.Kubernetes(kube.Nodes)...)
}

func (r *reader) regionOfNodes() string {
	for _, node := range r.nodes() {
		if region := aws.RegionOfZone(node.Zone()); region != "" && (node.InstanceID() != "" || node.ComputeType() == "fargate") {
			return region
		}
	}
	return ""
}

func (r *reader) wants(kind snapshot.Kind) bool { return slices.Contains(r.kinds, kind) }

func (r *reader) add(read *snapshot.Read) { r.reads = append(r.reads, read) }

// unavailable returns the one read that stands for all when AWS cannot be used.
func (r *reader) unavailable(err error) *snapshot.Read {
	read := &snapshot.Read{Source: "AWS API", Live: true, Format: "AWS", Status: snapshot.StatusSkipped, Detail: err.Error()}
	gap := &fact.Gap{Needs: "access to AWS", Get: "credentials for the account that holds the cluster", Tried: true}
	var lost *notLocated
	switch {
	case errors.As(err, &lost):
		gap = &fact.Gap{Needs: "the cluster's VPC", Get: lost.get, Tried: true}
	case errors.Is(err, errNoRegion):
		gap.Get = "pass --region REGION"
	case !errors.Is(err, errNoCredentials):
		read.Fail(err.Error())
	}
	for _, kind := range r.kinds {
		if kind.Spec().Source == snapshot.FromAWS {
			read.Lists = append(read.Lists, snapshot.List{Kind: kind, Failure: gap})
		}
	}
	return read
}
