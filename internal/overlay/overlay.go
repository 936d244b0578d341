// Package overlay lays changes over a snapshot: states, plans, installers' files, manifests and fixes on trial. Each works
// on a snapshot.Draft, which then works out again what the kinds declare to be derived from the changed records.
package overlay

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Present returns what was observed, and what the plans and states among the reads show of the present besides.
func Present(observed *snapshot.Snapshot, reads snapshot.Reads) *snapshot.Draft {
	d := observed.Draft()
	describe(d, iac.Plans.ReadIn(reads...))
	return d
}

// Proposes reports whether the reads ask for any change.
func Proposes(reads snapshot.Reads) bool {
	for _, read := range reads {
		for _, records := range read.Records {
			if slices.ContainsFunc(records, snapshot.IsProposed) {
				return true
			}
		}
	}
	return false
}

// Propose lays over a draft all that the reads propose, in the order in which it would be applied.
func Propose(d *snapshot.Draft, reads snapshot.Reads) {
	plans := iac.Plans.ReadIn(reads...)
	for _, plan := range plans {
		if plan.Spec == nil {
			apply(d, plan)
		}
	}
	fill(d, plans)
	d.Layer = snapshot.Layer{Mode: snapshot.Changes}
	for _, read := range reads {
		for kind, records := range read.Records {
			for _, manifest := range xslices.Filter(records, snapshot.IsProposed) {
				d.Apply(kind, manifest)
				notePlaceholders(d.Snapshot, manifest)
			}
		}
	}
}

// Try returns what a snapshot would be after a change. The snapshot stays as it is.
func Try(s *snapshot.Snapshot, change func(*snapshot.Draft)) *snapshot.Snapshot {
	d := s.Draft()
	change(d)
	return d.Done()
}
