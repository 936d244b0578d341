package snapshot

import (
	"sync"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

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

// Index returns a function that finds a list's elements by a key. It is built once for each snapshot.
func Index[K comparable, T any](list func(*Snapshot) []T, keyOf func(T) K) func(*Snapshot, K) []T {
	return IndexEach(list, func(element T) []K { return []K{keyOf(element)} })
}

// IndexEach is Index for elements that have any number of keys.
func IndexEach[K comparable, T any](list func(*Snapshot) []T, keysOf func(T) []K) func(*Snapshot, K) []T {
	index := Derive(func(s *Snapshot) map[K][]T { return xslices.GroupByEach(list(s), keysOf) })
	return func(s *Snapshot, key K) []T { return index(s)[key] }
}
