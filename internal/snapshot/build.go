package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Options are what a snapshot is told besides its reads.
type Options struct {
	// Name is the cluster's name where the caller knows it.
	Name string
	// Now is the time of a live read. Saved input has its own.
	Now time.Time
	// Access is how the live read reached the cluster.
	Access Access
}

// A Change is a cluster before and after what was proposed for it.
// Before is nil if nothing was proposed.
type Change struct {
	Before, After *Snapshot
	// Rivals are the same cluster with other manifests of objects that the input defines more than once. Each may be applied.
	Rivals []func() Change
	// Copies are the same cluster with only some of the saved lists that contradict each other. Any of them may be the present.
	Copies []Copy
}

// Build freezes the reads of one cluster.
func Build(reads []*Read, opts Options) Change {
	withRivals := rivalChoices(reads)
	change := buildWithCopies(withRivals[0], opts)
	// Findings are matched by id, which holds the name.
	opts.Name = cmp.Or(opts.Name, change.After.Cluster.Name.Value())
	for _, chosen := range withRivals[1:] {
		change.Rivals = append(change.Rivals, func() Change { return buildWithCopies(chosen, opts) })
	}
	return change
}

func buildWithCopies(reads []*Read, opts Options) Change {
	withCopies, gap := copyChoices(reads)
	change := buildChange(withCopies[0], opts)
	opts.Name = cmp.Or(opts.Name, change.After.Cluster.Name.Value())
	for _, chosen := range withCopies[1:] {
		change.Copies = append(change.Copies, Copy{Gap: gap, Build: func() Change { return buildChange(chosen, opts) }})
	}
	return change
}

func buildChange(reads []*Read, opts Options) Change {
	after, proposed := build(reads, opts, true)
	if !proposed {
		return Change{After: after}
	}
	// Findings are compared by id, which holds the name, so both sides need the same one, unless a plan changes it.
	if eks, ok := after.EKS(); !ok || !eks.IsNew() || opts.Name == "" {
		opts.Name = after.Cluster.Name.Value()
	}
	before, _ := build(reads, opts, false)
	after.Before = before
	return Change{Before: before, After: after}
}

// IsProposed reports whether a record says what is wanted, as opposed to what exists.
func IsProposed(record Record) bool {
	p, ok := record.(interface{ isProposed() bool })
	return ok && p.isProposed()
}

func build(reads []*Read, opts Options, withProposed bool) (s *Snapshot, anyProposed bool) {
	s = newSnapshot()
	type row struct {
		into   filler
		record Record
	}
	var proposed []row
	for _, read := range reads {
		for kind, records := range read.Records {
			for _, record := range records {
				if IsProposed(record) {
					proposed = append(proposed, row{s.tables[kind], record})
					continue
				}
				s.tables[kind].add(record)
				s.Clock.observe(record)
			}
		}
		if read.SelectedTags != nil && !slices.ContainsFunc(s.selectedTags, func(keys []string) bool { return slices.Equal(keys, read.SelectedTags) }) {
			s.selectedTags = append(s.selectedTags, read.SelectedTags)
		}
		for _, list := range read.Lists {
			s.tables[list.Kind].cover(list, fact.Origin{Source: read.Source, Live: read.Live})
		}
	}
	plans, d := RecordsOf[*Plan](Plans, reads...), newDraft(s)
	d.describe(plans)
	if withProposed {
		for _, plan := range plans {
			if plan.Spec == nil {
				d.apply(plan)
			}
		}
		d.fill(plans)
		for _, p := range proposed {
			p.into.add(p.record)
			s.notePlaceholders(p.record)
		}
		d.addClaimsOfStatefulSets()
	}
	d.joinAutoModeBindings()
	for _, f := range s.tables {
		f.freeze()
	}
	if !opts.Now.IsZero() {
		s.Clock = Clock{now: opts.Now, ticking: true}
	}
	s.Cluster = identify(s, opts)
	return s, len(proposed) > 0
}

// joinAutoModeBindings adds Auto Mode's to the controller's, since either kind feeds a target group.
func (d *draft) joinAutoModeBindings() {
	own, all := AutoModeBindingsOf(d.Snapshot), BindingsOf(d.Snapshot)
	maps.Copy(all.byKey, own.byKey)
	if gap := own.Unlisted(); gap != nil && gap.Tried && all.Unlisted() == nil && len(own.covered) == 0 && d.hasAutoMode() {
		all.uncover(gap)
	}
}

func (d *draft) hasAutoMode() bool {
	return holds(EKSClustersOf(d.Snapshot), func(c *EKSCluster) bool { return c.AutoModeBalancing }) ||
		holds(NodesOf(d.Snapshot), func(n *Node) bool { return n.ComputeType() == "auto" })
}
