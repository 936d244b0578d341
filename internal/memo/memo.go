// Package memo remembers recent values in a fixed number of slots. It never grows, and a miss only costs the work again.
package memo

import "sync"

// Slots is safe for use from several goroutines.
type Slots[T any] struct {
	mu    sync.Mutex
	slots []T
}

// New returns so many empty slots.
func New[T any](count int) *Slots[T] { return &Slots[T]{slots: make([]T, count)} }

// Get returns what the hash's slot holds, which may be another hash's value or the zero value.
func (s *Slots[T]) Get(hash uint64) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.slots[hash%uint64(len(s.slots))]
}

// Put replaces what the hash's slot holds.
func (s *Slots[T]) Put(hash uint64, value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slots[hash%uint64(len(s.slots))] = value
}

// Share returns an equal value that was seen before, or else remembers this one.
func (s *Slots[T]) Share(hash uint64, value T, equal func(a, b T) bool) T {
	if earlier := s.Get(hash); equal(earlier, value) {
		return earlier
	}
	s.Put(hash, value)
	return value
}
