// Package cluster decides which reads are one cluster, builds its snapshots, and works out its name, region and VPC.
package cluster

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/overlay"
	"github.com/kubeseam/kubeseam/internal/overlay/upgrade"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Build freezes the reads of one cluster.
func Build(reads snapshot.Reads, opts snapshot.Options) snapshot.Change {
	withRivals := rivalChoices(reads)
	change := buildWithCopies(withRivals[0], opts)
	// Findings are matched by id, which holds the name.
	opts.Name = cmp.Or(opts.Name, change.After.Name.Or(""))
	for _, chosen := range withRivals[1:] {
		change.OtherManifests = append(change.OtherManifests, func() snapshot.Change { return buildWithCopies(chosen, opts) })
	}
	return change
}

func buildWithCopies(reads snapshot.Reads, opts snapshot.Options) snapshot.Change {
	withCopies, gap := copyChoices(reads)
	change := buildChange(withCopies[0], opts)
	opts.Name = cmp.Or(opts.Name, change.After.Name.Or(""))
	for _, chosen := range withCopies[1:] {
		change.ConflictingLists = append(change.ConflictingLists, snapshot.Copy{
			Gap: gap, Build: func() snapshot.Change { return buildChange(chosen, opts) },
		})
	}
	return change
}

func buildChange(reads snapshot.Reads, opts snapshot.Options) snapshot.Change {
	observed := withholdMissing(snapshot.Build(reads))
	before := freeze(overlay.Present(observed, reads))
	if !overlay.Proposes(reads) {
		return upgrade.Lay(snapshot.Change{After: finish(before, opts)}, opts.UpgradeTo)
	}
	d := overlay.Present(observed, reads)
	d.Base = before
	overlay.Propose(d, reads)
	after := freeze(d)
	after.Before = before
	finish(after, opts)
	// Findings are compared by id, which holds the name, so both sides need the same one, unless a plan changes it.
	if eks, ok := aws.EKS(after); !ok || !eks.IsNew() || opts.Name == "" {
		opts.Name = after.Name.Or("")
	}
	finish(before, opts)
	after.Clock = after.Before.Clock
	return upgrade.Lay(snapshot.Change{Before: after.Before, After: after}, opts.UpgradeTo)
}

// present returns what the reads show of today's cluster.
func present(reads snapshot.Reads) *snapshot.Snapshot {
	return finish(freeze(overlay.Present(snapshot.Build(reads), reads)), snapshot.Options{})
}

func freeze(d *snapshot.Draft) *snapshot.Snapshot {
	joinAutoModeBindings(d)
	return d.Done()
}

// finish gives a snapshot its clock, and says which cluster it is of.
func finish(s *snapshot.Snapshot, opts snapshot.Options) *snapshot.Snapshot {
	if !opts.Now.IsZero() {
		s.Clock.Now = opts.Now
	} else if !kube.Nodes.Any(s, func(n *kube.Node) bool { return !n.Heartbeat.IsZero() }) {
		s.Clock.Gap = kube.Nodes.Need("the time at which the files were saved, which Nodes' heartbeats tell")
	}
	s.Cluster = identify(s, opts)
	return s
}

// joinAutoModeBindings adds Auto Mode's to the controller's, since either kind feeds a target group.
func joinAutoModeBindings(d *snapshot.Draft) {
	for binding := range kube.AutoModeBindings.Unsorted(d.Snapshot) {
		d.Put(kube.Bindings, binding)
	}
	gap := kube.AutoModeBindings.Unlisted(d.Snapshot)
	if gap != nil && gap.Tried && !kube.AutoModeBindings.HasList(d.Snapshot) && kube.Bindings.Unlisted(d.Snapshot) == nil &&
		hasAutoMode(d.Snapshot) {
		d.Uncover(kube.Bindings, gap)
	}
}

func hasAutoMode(s *snapshot.Snapshot) bool {
	return aws.EKSClusters.Any(s, func(c *aws.EKSCluster) bool { return c.AutoModeBalancing }) ||
		kube.Nodes.Any(s, func(n *kube.Node) bool { return n.ComputeType() == "auto" })
}

// Kinds lists the kinds from which a cluster's name, region and VPC are worked out.
// Every check relies on them.
var Kinds = []snapshot.Kind{
	kube.Nodes, kube.Pods, kube.Deployments, kube.Services, aws.Instances, aws.EKSClusters, aws.Subnets,
	aws.ClassicBalancers, aws.Balancers, aws.BalancerTags, iac.KopsSpecs, iac.Plans, logs.Lines,
}
