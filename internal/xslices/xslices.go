// Package xslices has the few functions on slices that the standard library lacks.
package xslices

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// First returns the first element, if there is one.
func First[T any](s []T) (first T, ok bool) {
	if len(s) == 0 {
		return first, false
	}
	return s[0], true
}

// Find returns the first element that passes the test, if there is one.
func Find[T any](s []T, test func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(s, test); i >= 0 {
		return s[i], true
	}
	return found, false
}

// Filter returns the elements that pass the test, in a slice of their own.
func Filter[T any](s []T, keep func(T) bool) (kept []T) {
	for _, element := range s {
		if keep(element) {
			kept = append(kept, element)
		}
	}
	return kept
}

// Without returns the elements that fail the test, in a slice of their own.
func Without[S ~[]T, T any](s S, drop func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(s), drop)
}

// Map returns what convert makes of each element. It is nil if there are none.
func Map[T, U any](s []T, convert func(T) U) (converted []U) {
	for _, element := range s {
		converted = append(converted, convert(element))
	}
	return converted
}

// FlatMap returns the parts of all elements in one slice. It is nil if there are none.
func FlatMap[T, U any](s []T, parts func(T) []U) (all []U) {
	for _, element := range s {
		all = append(all, parts(element)...)
	}
	return all
}

// Distinct drops repeats in place, and keeps the order.
func Distinct[T comparable](s []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(s, func(element T) bool {
		isRepeat := seen[element]
		seen[element] = true
		return isRepeat
	})
}

// SortBy sorts in place by a key, and keeps the order of equal elements.
func SortBy[T any, K cmp.Ordered](s []T, key func(T) K) {
	slices.SortStableFunc(s, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}

// Sorted returns the elements in order, in a slice of their own.
func Sorted[T cmp.Ordered](s []T) []T { return slices.Sorted(slices.Values(s)) }

// SortedSet is Sorted with each element once.
func SortedSet[T cmp.Ordered](s []T) []T { return slices.Compact(Sorted(s)) }

// GroupBy indexes the elements by a key.
func GroupBy[K comparable, T any](s []T, key func(T) K) map[K][]T {
	return GroupByEach(s, func(element T) []K { return []K{key(element)} })
}

// GroupByEach indexes the elements under each key that keys gives for them.
func GroupByEach[K comparable, T any](s []T, keys func(T) []K) map[K][]T {
	index := map[K][]T{}
	for _, element := range s {
		for _, key := range keys(element) {
			index[key] = append(index[key], element)
		}
	}
	return index
}

// Head returns the first n elements, or all if there are fewer.
func Head[T any](s []T, n int) []T { return s[:min(len(s), n)] }

// AppendNew appends an element unless the slice has it.
func AppendNew[T comparable](s []T, element T) []T {
	if slices.Contains(s, element) {
		return s
	}
	return append(s, element)
}

// Remove deletes an element in place, wherever it stands.
func Remove[T comparable](s []T, element T) []T {
	return slices.DeleteFunc(s, func(other T) bool { return other == element })
}

// SortedKeys returns the keys of a map in order.
func SortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// InKeyOrder yields a map's entries sorted by key, so that what is made from them is the same in every run.
func InKeyOrder[K cmp.Ordered, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range SortedKeys(m) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}
