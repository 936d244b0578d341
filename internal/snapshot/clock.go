package snapshot

import (
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// FirstMinutes is how long a controller gets to act before what it has not done counts as a fault.
const FirstMinutes = 10 * time.Minute

// A Clock is the time of a live read, or the newest time in saved input at which something happened.
type Clock struct {
	now time.Time
	// ticking is set if the time comes from something that moves on by itself.
	// Without it, the newest object of any input would always look young.
	ticking bool
}

func (c *Clock) observe(record Record) {
	if r, ok := record.(interface{ happened() time.Time }); ok {
		c.now = later(c.now, r.happened())
	}
	if node, ok := record.(*Node); ok && !node.Heartbeat.IsZero() {
		c.ticking = true
	}
}

// IsYoung reports whether any of times lies within the first minutes.
func (c Clock) IsYoung(times ...time.Time) fact.Fact[bool] {
	for _, t := range times {
		if t.IsZero() || c.now.Sub(t) >= FirstMinutes {
			continue
		}
		if !c.ticking {
			return fact.Unknown[bool](&fact.Gap{Needs: "the time at which the files were saved, which Nodes' heartbeats tell", Kind: Nodes.Name})
		}
		return fact.Known(true, fact.Origin{})
	}
	return fact.Known(false, fact.Origin{})
}
