package snapshot

import (
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// FirstMinutes is how long a controller gets to act before what it has not done counts as a fault.
const FirstMinutes = 10 * time.Minute

// A Clock is the time of a live read, or the newest time in saved input at which something happened.
type Clock struct {
	Now time.Time
	// Gap is set unless Now comes from something that moves on by itself. The newest object of any input would
	// otherwise always look young.
	Gap *fact.Gap
}

// IsYoung reports whether any of times lies within the first minutes.
func (c Clock) IsYoung(times ...time.Time) fact.Fact[bool] {
	for _, t := range times {
		if t.IsZero() || c.Now.Sub(t) >= FirstMinutes {
			continue
		}
		if c.Gap != nil {
			return fact.Unknown[bool](c.Gap)
		}
		return fact.Of(true)
	}
	return fact.Of(false)
}
