package snapshot

import (
	"iter"
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Everywhere is the scope of all namespaces or VPCs, and of kinds that have neither.
const Everywhere = ""

// A Table holds the records of one kind, and knows where it is complete.
// What it returns is shared between checks and must not be changed.
type Table[T Record] struct {
	store
	rows    []T
	byScope map[string][]T
}

// table is what a snapshot needs of a Table, whatever its type.
type table interface {
	base() *store
	add(Record)
	find(key string) (Record, bool)
	records() []Record
	cover(List, fact.Origin)
	gapAt(key string) *fact.Gap
	isGiven() bool
	freeze()
	clone() table
}

func (k *KindOf[T]) newTable() table { return &Table[T]{store: newStore(k)} }

func (t *Table[T]) clone() table { return &Table[T]{store: t.copied()} }

func (t *Table[T]) freeze() {
	t.settlePages()
	t.rows = make([]T, 0, len(t.byKey))
	t.byScope = map[string][]T{}
	for _, record := range t.records() {
		t.rows = append(t.rows, record.(T))
		if scoped, ok := record.(Scoped); ok {
			t.byScope[scoped.Scope()] = append(t.byScope[scoped.Scope()], record.(T))
		}
	}
}

// Seen returns every record that was read, sorted by key. It may not be all that exist.
func (t *Table[T]) Seen() []T { return t.rows }

// SeenIn is Seen for one namespace or VPC.
func (t *Table[T]) SeenIn(scope string) []T { return t.byScope[scope] }

// Unsorted is Seen for a table that a draft is still changing.
func (t *Table[T]) Unsorted() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, record := range t.byKey {
			if !yield(record.(T)) {
				return
			}
		}
	}
}

// Keys returns those of the records, sorted. A draft's table has them too.
func (t *store) Keys() []string { return slices.Sorted(maps.Keys(t.byKey)) }

// Any reports whether a record that was read passes the test. A draft's table can be asked too.
func (t *Table[T]) Any(test func(T) bool) bool {
	for record := range t.Unsorted() {
		if test(record) {
			return true
		}
	}
	return false
}

// Find returns the record with the key, if it was read.
func (t *Table[T]) Find(key string) (T, bool) {
	row, ok := t.byKey[key].(T)
	return row, ok
}

// In returns all records in a namespace or VPC. It is unknown unless a complete list covers the scope.
func (t *Table[T]) In(scope string) fact.Fact[[]T] {
	from, gap := t.complete(scope)
	switch {
	case gap != nil:
		return fact.Unknown[[]T](gap)
	case scope == Everywhere:
		return fact.Known(t.rows, from)
	}
	return fact.Known(t.byScope[scope], from)
}

// Get returns the record with the key, which is absent if a complete list lacks it.
func (t *Table[T]) Get(key string) fact.Fact[T] {
	if row, ok := t.Find(key); ok {
		return fact.Known(row, OriginOf(row))
	}
	from, gap := t.absence(key)
	if gap != nil {
		return fact.Unknown[T](gap)
	}
	return fact.Absent[T](from)
}

// Require returns a record that another one refers to, and that must therefore
// exist. If no read describes it, it is unknown, never absent.
func (t *Table[T]) Require(key string) fact.Fact[T] {
	if row, ok := t.Find(key); ok {
		return fact.Known(row, OriginOf(row))
	}
	return fact.Unknown[T](t.GapFor(key))
}
