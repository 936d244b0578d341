// Package snapshot holds one cluster's facts: typed, trimmed, indexed, and
// frozen once built. It imports no client and does no I/O.
package snapshot

import "sync"

// A Snapshot is everything that was read about one cluster.
type Snapshot struct {
	Cluster Cluster
	Clock   Clock
	// Before is the same cluster without what was proposed, or nil if nothing was.
	Before *Snapshot
	Filled Filled

	// placeholders holds those that manifests and installers' files have in the fields that are kept.
	placeholders map[string]bool
	// selectedTags holds the SelectedTags of each read that left tags out.
	selectedTags [][]string

	tables  map[*Kind]filler
	derived sync.Map
}

func newSnapshot() *Snapshot {
	s := &Snapshot{tables: map[*Kind]filler{}}
	for kind, makeTable := range tableMakers {
		s.tables[kind] = makeTable()
	}
	return s
}
