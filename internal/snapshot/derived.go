package snapshot

import "sync"

// Derive returns a function that computes once for each snapshot. Checks run
// side by side, and share indexes and models' results through it.
func Derive[V any](compute func(*Snapshot) V) func(*Snapshot) V {
	keyed := DeriveBy(func(s *Snapshot, _ struct{}) V { return compute(s) })
	return func(s *Snapshot) V { return keyed(s, struct{}{}) }
}

// DeriveBy is Derive for a result that also depends on a key.
func DeriveBy[K comparable, V any](compute func(*Snapshot, K) V) func(*Snapshot, K) V {
	type slot struct {
		owner *byte
		key   K
	}
	owner := new(byte)
	return func(s *Snapshot, key K) V {
		once, ok := s.derived.Load(slot{owner, key})
		if !ok {
			once, _ = s.derived.LoadOrStore(slot{owner, key}, sync.OnceValue(func() V { return compute(s, key) }))
		}
		return once.(func() V)()
	}
}
