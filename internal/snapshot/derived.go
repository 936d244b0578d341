package snapshot

import (
	"slices"
	"sync"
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

// GroupBy indexes rows under each key that keys gives for them.
func GroupBy[K comparable, T any](rows []T, keys func(T) []K) map[K][]T {
	index := map[K][]T{}
	for _, row := range rows {
		for _, key := range keys(row) {
			index[key] = append(index[key], row)
		}
	}
	return index
}

func First[T any](rows []T) (row T, ok bool) {
	if len(rows) == 0 {
		return row, false
	}
	return rows[0], true
}

// Filter returns the rows that pass a test, in a slice of their own.
func Filter[T any](rows []T, keep func(T) bool) []T {
	var kept []T
	for _, row := range rows {
		if keep(row) {
			kept = append(kept, row)
		}
	}
	return kept
}

// Distinct drops repeats in place, and keeps the order.
func Distinct[T comparable](rows []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(rows, func(row T) bool {
		isRepeat := seen[row]
		seen[row] = true
		return isRepeat
	})
}
