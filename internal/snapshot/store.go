package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A store is the part of a table that is the same for every type of record: the records, and where they are complete.
type store struct {
	kind  Kind
	byKey map[string]Record
	// covered holds the scopes and keys that a complete list speaks for. Those in pages wait for their last page.
	covered, pages map[string]fact.Origin
	// gap says what would supply more records. unresolved is nil unless a change may add some that are not known.
	gap, unresolved *fact.Gap
	// withheld holds the keys of records that exist and could not be used, and withheldIn their namespaces.
	withheld, withheldIn map[string]*fact.Gap
	// expected holds the scopes into which a change may put records that it does not show.
	expected map[string]*fact.Gap
	// patterns holds the keys of manifests whose names have a placeholder.
	patterns []string
}

func newStore(kind Kind) store {
	return store{
		kind: kind, gap: kind.Gap(), byKey: map[string]Record{},
		covered: map[string]fact.Origin{}, pages: map[string]fact.Origin{},
		withheld: map[string]*fact.Gap{}, withheldIn: map[string]*fact.Gap{}, expected: map[string]*fact.Gap{},
	}
}

func (t *store) copied() store {
	c := *t
	c.byKey = maps.Clone(t.byKey)
	c.covered = maps.Clone(t.covered)
	c.pages = maps.Clone(t.pages)
	c.withheld = maps.Clone(t.withheld)
	c.withheldIn = maps.Clone(t.withheldIn)
	c.expected = maps.Clone(t.expected)
	c.patterns = slices.Clone(t.patterns)
	return c
}

func (t *store) base() *store { return t }

func (t *store) records() []Record {
	records := make([]Record, 0, len(t.byKey))
	for _, record := range xslices.InKeyOrder(t.byKey) {
		records = append(records, record)
	}
	return records
}

func (t *store) add(record Record) {
	key := record.Key()
	earlier := t.byKey[key]
	if held, ok := earlier.(Versioned); ok && record.(Versioned).Version() < held.Version() {
		return
	}
	if merger, ok := record.(Merger); ok && earlier != nil {
		record = merger.Merge(earlier)
	}
	t.byKey[key] = record
}

// gapFor returns what would supply the record with the key. Only AWS's records are saved one by one.
func (t *store) gapFor(key string) *fact.Gap {
	if own := t.withheld[key]; own != nil && key != unnamed && own.Key == key {
		return own
	}
	if t.gap.Tried || t.kind.Spec().Source != FromAWS {
		return t.gap
	}
	gap := *t.gap
	gap.Key = key
	return &gap
}

// hasList reports whether a complete list covers any scope.
func (t *store) hasList() bool { return len(t.covered) > 0 }

// unlisted returns the table's gap if a list failed or none was given, and otherwise nil.
func (t *store) unlisted() *fact.Gap {
	if gap := cmp.Or(t.withheldIn[Everywhere], t.withheld[unnamed]); gap != nil {
		return gap
	}
	if _, all := t.covered[Everywhere]; all || (t.hasList() && !t.gap.Tried) {
		return nil
	}
	return t.gap
}

// listOf returns the list that covers a scope.
func (t *store) listOf(scope string) (from fact.Origin, ok bool) {
	from, ok = t.covered[scope]
	if !ok {
		from, ok = t.covered[Everywhere]
	}
	return from, ok
}

// gapIn returns nil if a list shows all records of a scope.
func (t *store) gapIn(scope string) *fact.Gap {
	if _, ok := t.listOf(scope); !ok || t.withheldIn[scope] != nil {
		return cmp.Or(t.withheldIn[scope], t.gap)
	}
	return nil
}

// absence returns the read that would have shown a record with the key, or else the gap.
func (t *store) absence(key string) (fact.Origin, *fact.Gap) {
	if gap := t.withheld[key]; gap != nil && key != unnamed {
		return fact.Origin{}, gap
	}
	mayBeIt := func(pattern string) bool { return placeholder.MayBecome(pattern, key) }
	if placeholder.In(key) || slices.ContainsFunc(t.patterns, mayBeIt) {
		return fact.Origin{}, placeholder.Gap
	}
	scope := Everywhere
	if t.kind.Spec().Scope == InNamespace {
		scope, _, _ = strings.Cut(key, "/")
	}
	if gap := cmp.Or(t.expected[scope], t.expected[Everywhere]); gap != nil {
		return fact.Origin{}, gap
	}
	if from, wasAsked := t.covered[key]; wasAsked && key != Everywhere {
		return from, nil
	}
	if from, ok := t.listOf(scope); ok {
		return from, nil
	}
	return fact.Origin{}, t.gapFor(key)
}

func (t *store) cover(list List, from fact.Origin) {
	switch {
	case len(list.Withheld) > 0:
		t.withhold(list)
		return
	case list.Failure != nil:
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

func (t *store) withhold(list List) {
	for _, key := range list.Withheld {
		t.withheld[key] = list.Failure
		if key == unnamed {
			continue
		}
		namespace, _, _ := strings.Cut(key, "/")
		for _, scope := range append([]string{namespace, Everywhere}, list.Scopes...) {
			t.withheldIn[scope] = cmp.Or(t.withheldIn[scope], list.Failure)
		}
	}
}

// settlePages counts the pages of a list if its last page was given too.
func (t *store) settlePages() {
	if t.hasList() {
		maps.Copy(t.covered, t.pages)
	} else if len(t.pages) > 0 {
		name := t.kind.Name()
		t.gap = &fact.Gap{
			Needs: "the rest of the " + strings.TrimPrefix(name, "the ") + " (the saved list stops at a continuation token)",
			Kind:  name,
			Tried: true,
		}
	}
	clear(t.pages)
}
