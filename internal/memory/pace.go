package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// By default the heap may double between collections. That is too often for a small one, and wastes too much of a large one,
// nearly all of which is records that stay.
const (
	leastRoom = 24 << 20
	ampleRoom = 96 << 20
)

// roomFor returns by how much a heap may grow before the next collection. Beyond ampleRoom it is still a share of what is
// live, so that the collector's time grows no faster than the input.
func roomFor(live uint64) uint64 { return max(leastRoom, min(live, ampleRoom), live/3) }

// pace gives the heap its room, now and after each collection.
func pace() {
	// The runtime scales this, its least heap, by the percentage too.
	const leastHeap = 4 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), leastHeap)
	debug.SetGCPercent(int(100 * roomFor(live) / live)) //nolint:gosec // It is 600 at most.
	// The next collection frees this object. Being a pointer, it shares its memory with no other.
	runtime.AddCleanup(new(*byte), func(struct{}) { pace() }, struct{}{})
}
