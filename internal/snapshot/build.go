package snapshot

import (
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
type Change struct{ Before, After *Snapshot }

// Build freezes the reads of one cluster.
func Build(reads []*Read, opts Options) Change {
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
		}
	}
	for _, f := range s.tables {
		f.freeze()
	}
	if !opts.Now.IsZero() {
		s.Clock = Clock{now: opts.Now, ticking: true}
	}
	s.Cluster = identify(s, opts)
	return s, len(proposed) > 0
}
