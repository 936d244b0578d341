package snapshot

import (
	"iter"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Everywhere is the scope of all namespaces or VPCs, and of kinds that have neither.
const Everywhere = ""

// A typedTable holds the records of one kind, and knows where it is complete.
type typedTable[T Record] struct {
	store
	rows    []T
	byScope map[string][]T
}

// table is what a snapshot needs of a typedTable, whatever its type.
type table interface {
	base() *store

	freeze()
	clone() table
	hasIn(scope string) bool
}

func (k *KindOf[T]) newTable() table { return &typedTable[T]{store: newStore(k)} }

func (t *typedTable[T]) clone() table { return &typedTable[T]{store: t.copied()} }

func (t *typedTable[T]) hasIn(scope string) bool { return len(t.byScope[scope]) > 0 }

func (t *typedTable[T]) freeze() {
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

func (k *KindOf[T]) of(s *Snapshot) *typedTable[T] { return s.tables[k].(*typedTable[T]) }

// frozen refuses a table that a draft has changed, which would otherwise look empty.
func (k *KindOf[T]) frozen(s *Snapshot) *typedTable[T] {
	t := k.of(s)
	if t.rows == nil {
		panic("the " + k.Name() + " of a draft are asked for in order")
	}
	return t
}

// Seen returns every record that was read, sorted by key. It may not be all that exist.
// Like all that a kind returns, they are shared between checks and must not be changed.
func (k *KindOf[T]) Seen(s *Snapshot) []T { return k.frozen(s).rows }

// SeenIn is Seen for one namespace or VPC.
func (k *KindOf[T]) SeenIn(s *Snapshot, scope string) []T { return k.frozen(s).byScope[scope] }

// Unsorted is Seen for a snapshot that a draft is still changing.
func (k *KindOf[T]) Unsorted(s *Snapshot) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, record := range k.of(s).byKey {
			if !yield(record.(T)) {
				return
			}
		}
	}
}

// Keys returns those of the records, sorted. A draft can be asked too.
func (k *KindOf[T]) Keys(s *Snapshot) []string { return xslices.SortedKeys(k.of(s).byKey) }

// Any reports whether a record that was read passes the test. A draft can be asked too.
func (k *KindOf[T]) Any(s *Snapshot, test func(T) bool) bool {
	if rows := k.of(s).rows; rows != nil { // a slice is quicker to search
		return slices.ContainsFunc(rows, test)
	}
	for record := range k.Unsorted(s) {
		if test(record) {
			return true
		}
	}
	return false
}

// Find returns the record with the key, if it was read.
func (k *KindOf[T]) Find(s *Snapshot, key string) (T, bool) {
	row, ok := k.of(s).byKey[key].(T)
	return row, ok
}

// All returns all records. It is unknown unless a complete list was read.
func (k *KindOf[T]) All(s *Snapshot) fact.Fact[[]T] { return k.In(s, Everywhere) }

// Incomplete returns the gap unless a complete list was read, and then nil.
func (k *KindOf[T]) Incomplete(s *Snapshot) *fact.Gap { return k.of(s).gapIn(Everywhere) }

// In returns all records in a namespace or VPC. It is unknown unless a complete list covers the scope.
func (k *KindOf[T]) In(s *Snapshot, scope string) fact.Fact[[]T] {
	from, _ := k.of(s).listOf(scope)
	switch gap := k.of(s).gapIn(scope); {
	case gap != nil:
		return fact.Unknown[[]T](gap)
	case scope == Everywhere:
		return fact.Known(k.Seen(s), from)
	}
	return fact.Known(k.SeenIn(s, scope), from)
}

// Get returns the record with the key, which is absent if a complete list lacks it.
func (k *KindOf[T]) Get(s *Snapshot, key string) fact.Fact[T] {
	if row, ok := k.Find(s, key); ok {
		return fact.Known(row, OriginOf(row))
	}
	from, gap := k.of(s).absence(key)
	if gap != nil {
		return fact.Unknown[T](gap)
	}
	return fact.Absent[T](from)
}

// Require returns a record that another one refers to, and that must therefore
// exist. If no read describes it, it is unknown, never absent.
func (k *KindOf[T]) Require(s *Snapshot, key string) fact.Fact[T] {
	if row, ok := k.Find(s, key); ok {
		return fact.Known(row, OriginOf(row))
	}
	return fact.Unknown[T](k.GapFor(s, key))
}

// Follow is Require for a key that may itself be absent or unknown.
func (k *KindOf[T]) Follow(s *Snapshot, key fact.Fact[string]) fact.Fact[T] {
	return fact.Then(key, func(key string) fact.Fact[T] { return k.Require(s, key) })
}

// GapForMore returns what would supply more of the kind than the snapshot holds.
func (k *KindOf[T]) GapForMore(s *Snapshot) *fact.Gap { return k.of(s).gap }

// GapFor returns what would supply the record with the key.
func (k *KindOf[T]) GapFor(s *Snapshot, key string) *fact.Gap { return k.of(s).gapFor(key) }

// Unlisted is nil if some list was read and none failed. Unlike Incomplete, it accepts a list of one namespace or VPC.
func (k *KindOf[T]) Unlisted(s *Snapshot) *fact.Gap { return k.of(s).unlisted() }

// HasList reports whether a complete list covers any scope.
func (k *KindOf[T]) HasList(s *Snapshot) bool { return k.of(s).hasList() }

// Unresolved returns the gap if a plan may add records that are not known, and otherwise nil.
func (k *KindOf[T]) Unresolved(s *Snapshot) *fact.Gap { return k.of(s).unresolved }

// Withheld returns the gaps of the objects that exist or are proposed, and could not be used, by key.
func (k *KindOf[T]) Withheld(s *Snapshot) map[string]*fact.Gap { return k.of(s).withheld }
