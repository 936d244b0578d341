package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Everywhere is the scope of all namespaces or VPCs, and of kinds that have neither.
const Everywhere = ""

// A Table holds the records of one kind, and knows where it is complete.
// What it returns is shared between checks and must not be changed.
type Table[T Record] struct {
	kind    *Kind
	byKey   map[string]T
	rows    []T
	byScope map[string][]T

	covered map[string]fact.Origin
	pages   map[string]fact.Origin // scopes of pages that wait for a last one
	gap     *fact.Gap
	doubt   *fact.Gap
	// withheld holds the keys of records that exist and could not be used, and withheldIn their namespaces.
	withheld, withheldIn map[string]*fact.Gap
	// patterns holds the keys of manifests whose names have a placeholder.
	patterns []string
}

// scoped is a record that lives in a namespace or a VPC.
type scoped interface{ scope() string }

// merger is a record that knows which of two copies to keep, or how to combine them.
type merger[T any] interface{ merge(earlier T) T }

// Seen returns every record that was read, sorted by key. It may not be all that exist.
func (t *Table[T]) Seen() []T { return t.rows }

// SeenIn is Seen for one namespace or VPC.
func (t *Table[T]) SeenIn(scope string) []T { return t.byScope[scope] }

// Find returns the record with the key, if it was read.
func (t *Table[T]) Find(key string) (T, bool) {
	row, ok := t.byKey[key]
	return row, ok
}

// In returns all records in a namespace or VPC. It is unknown unless a complete list covers the scope.
func (t *Table[T]) In(scope string) fact.Fact[[]T] {
	if gap := t.withheldIn[scope]; gap != nil {
		return fact.Unknown[[]T](gap)
	}
	return t.listed(scope)
}

func (t *Table[T]) listed(scope string) fact.Fact[[]T] {
	from, ok := t.covered[scope]
	if !ok {
		from, ok = t.covered[Everywhere]
	}
	switch {
	case !ok:
		return fact.Unknown[[]T](t.gap)
	case scope == Everywhere:
		return fact.Known(t.rows, from)
	}
	return fact.Known(t.byScope[scope], from)
}

// Get returns the record with the key, which is absent if a complete list lacks it.
func (t *Table[T]) Get(key string) fact.Fact[T] {
	if row, ok := t.byKey[key]; ok {
		return fact.Known(row, originOf(row))
	}
	if gap := t.withheld[key]; gap != nil && key != unnamed {
		return fact.Unknown[T](gap)
	}
	if HasPlaceholder(key) || slices.ContainsFunc(t.patterns, func(pattern string) bool { return mayBecome(pattern, key) }) {
		return fact.Unknown[T](PlaceholderGap)
	}
	if from, asked := t.covered[key]; asked && key != Everywhere {
		return fact.Absent[T](from)
	}
	scope := Everywhere
	if t.kind.Namespaced {
		scope, _, _ = strings.Cut(key, "/")
	}
	if list := t.listed(scope); list.IsKnown() {
		return fact.Absent[T](list.From())
	}
	return fact.Unknown[T](t.GapFor(key))
}

// Require returns a record that another one refers to, and that must therefore
// exist. If no read describes it, it is unknown, never absent.
func (t *Table[T]) Require(key string) fact.Fact[T] {
	if row, ok := t.byKey[key]; ok {
		return fact.Known(row, originOf(row))
	}
	return fact.Unknown[T](t.GapFor(key))
}

// GapFor returns what would supply the record with the key.
func (t *Table[T]) GapFor(key string) *fact.Gap {
	if t.gap.Tried || !t.kind.FromAWS() {
		return t.gap
	}
	gap := *t.gap
	gap.Key = key
	return &gap
}

// Gap returns what would supply more of the table's kind.
func (t *Table[T]) Gap() *fact.Gap { return t.gap }

// Doubt returns the gap if a plan may add records that are not known, and otherwise nil.
func (t *Table[T]) Doubt() *fact.Gap { return t.doubt }

func (t *Table[T]) isGiven() bool { return len(t.byKey)+len(t.covered) > 0 }

// Unlisted returns the table's gap if a list failed or none was given, and otherwise nil.
func (t *Table[T]) Unlisted() *fact.Gap {
	if gap := cmp.Or(t.withheldIn[Everywhere], t.withheld[unnamed]); gap != nil {
		return gap
	}
	if _, all := t.covered[Everywhere]; all || (len(t.covered) > 0 && !t.gap.Tried) {
		return nil
	}
	return t.gap
}

func originOf(record Record) fact.Origin {
	if r, ok := record.(interface{ origin() fact.Origin }); ok {
		return r.origin()
	}
	return fact.Origin{}
}

// filler is the side of a table that only this package sees.
type filler interface {
	add(Record)
	cover(List, fact.Origin)
	freeze()
	isGiven() bool

	find(key string) (Record, bool)
	set(Record)
	remove(key string)
	clear()
	clone() filler
	uncover(*fact.Gap)
	// wouldList reports whether a complete list covers the record's place.
	wouldList(Record) bool
}

func newTable[T Record](kind *Kind) *Table[T] {
	return &Table[T]{
		kind:       kind,
		byKey:      map[string]T{},
		covered:    map[string]fact.Origin{},
		withheld:   map[string]*fact.Gap{},
		withheldIn: map[string]*fact.Gap{},
		pages:      map[string]fact.Origin{},
		gap:        kind.Gap(),
	}
}

func (t *Table[T]) add(record Record) {
	row, key := record.(T), record.Key()
	if earlier, ok := t.byKey[key]; ok {
		if m, ok := record.(merger[T]); ok {
			row = m.merge(earlier)
		} else if isStale(record, earlier) {
			return
		} else if object, ok := record.(Object); ok && object.Metadata().Proposed {
			row = layOver(row, earlier)
		}
	}
	t.byKey[key] = row
	if IsProposed(record) && HasPlaceholder(key) {
		t.patterns = append(t.patterns, key)
	}
}

func (t *Table[T]) find(key string) (Record, bool) {
	row, ok := t.byKey[key]
	return row, ok
}

func (t *Table[T]) set(record Record) { t.byKey[record.Key()] = record.(T) }
func (t *Table[T]) remove(key string) { delete(t.byKey, key) }

func (t *Table[T]) clear() {
	clear(t.byKey)
	clear(t.withheld)
	clear(t.withheldIn)
	clear(t.covered)
	clear(t.pages)
}

func (t *Table[T]) clone() filler {
	copied := *t
	copied.byKey, copied.pages = maps.Clone(t.byKey), nil
	return &copied
}

func (t *Table[T]) uncover(gap *fact.Gap) {
	if t.doubt = cmp.Or(t.doubt, gap); len(t.covered) > 0 || !t.gap.Tried {
		t.gap = gap
	}
	clear(t.covered)
	clear(t.pages)
}

func (t *Table[T]) wouldList(record Record) bool {
	s, isScoped := record.(scoped)
	return t.In(Everywhere).IsKnown() || (isScoped && t.In(s.scope()).IsKnown())
}

func (t *Table[T]) cover(list List, from fact.Origin) {
	for _, key := range list.Withheld {
		namespace, _, _ := strings.Cut(key, "/")
		if t.withheld[key] = list.Failure; key == unnamed {
			continue
		}
		t.withheldIn[namespace] = cmp.Or(t.withheldIn[namespace], list.Failure)
		t.withheldIn[Everywhere] = cmp.Or(t.withheldIn[Everywhere], list.Failure)
	}
	if len(list.Withheld) > 0 {
		return
	}
	if list.Failure != nil {
		t.gap = list.Failure
		return
	}
	into := t.covered
	if list.Continues {
		into = t.pages
	}
	if list.Scopes == nil {
		into[Everywhere] = from
	}
	for _, scope := range list.Scopes {
		into[scope] = from
	}
}

func (t *Table[T]) freeze() {
	if len(t.covered) > 0 {
		maps.Copy(t.covered, t.pages)
	} else if len(t.pages) > 0 {
		t.gap = &fact.Gap{Needs: "the rest of the " + t.kind.Name + " (the saved list stops at a continuation token)", Kind: t.kind.Name, Tried: true}
	}
	t.rows = make([]T, 0, len(t.byKey))
	t.byScope = map[string][]T{}
	for _, key := range slices.Sorted(maps.Keys(t.byKey)) {
		row := t.byKey[key]
		t.rows = append(t.rows, row)
		if s, ok := Record(row).(scoped); ok {
			t.byScope[s.scope()] = append(t.byScope[s.scope()], row)
		}
	}
}
