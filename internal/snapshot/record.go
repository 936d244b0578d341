package snapshot

import (
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// A Record is one typed, trimmed object. It may have any of the methods of the interfaces below.
type Record interface {
	// Key is unique within the record's kind.
	Key() string
}

// A Scoped record lives in a namespace or a VPC.
type Scoped interface{ Scope() string }

// A Versioned record tells which of two observed copies is the newer. Of others, the later one is kept.
type Versioned interface{ Version() uint64 }

// A Merger combines two observed copies, of which each may tell a part.
type Merger interface{ Merge(earlier Record) Record }

// An Inheritor is a manifest. Inherit is called on a copy of it, to keep what applying it would leave as it is.
type Inheritor interface{ Inherit(present Record) }

// A Holder has records within it, as a plan does.
type Holder interface {
	EachRecord(visit func(Kind, Record))
}

// IsProposed reports whether a record says what is wanted, as opposed to what exists.
func IsProposed(record Record) bool {
	p, ok := record.(interface{ IsProposed() bool })
	return ok && p.IsProposed()
}

// OriginOf returns where a record was read, if it tells.
func OriginOf(record Record) fact.Origin {
	if r, ok := record.(interface{ Origin() fact.Origin }); ok {
		return r.Origin()
	}
	return fact.Origin{}
}

func (c *Clock) observe(record Record) {
	if r, ok := record.(interface{ Happened() time.Time }); ok && r.Happened().After(c.Now) {
		c.Now = r.Happened()
	}
}
