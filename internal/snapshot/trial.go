package snapshot

import "maps"

// A Trial is a copy of a snapshot in which records are being changed, as a plan changes them. It shares the tables that it leaves alone.
type Trial struct {
	base   *Snapshot
	tables map[*Kind]filler
	own    map[*Kind]bool
}

// Try begins a trial. The snapshot stays as it is.
func (s *Snapshot) Try() *Trial {
	return &Trial{base: s, tables: maps.Clone(s.tables), own: map[*Kind]bool{}}
}

func (t *Trial) table(kind *Kind) filler {
	if !t.own[kind] {
		t.tables[kind], t.own[kind] = t.tables[kind].clone(), true
	}
	return t.tables[kind]
}

// Put adds a record, or replaces the one with its key.
func (t *Trial) Put(kind *Kind, record Record) { t.table(kind).set(record) }

// Remove takes a record away.
func (t *Trial) Remove(kind *Kind, key string) { t.table(kind).remove(key) }

// Alter changes a shallow copy of a record, if there is one with the key. Its maps and slices are still the snapshot's.
func Alter[T any, P interface {
	*T
	Record
}](t *Trial, kind *Kind, key string, change func(P)) {
	if record, ok := t.tables[kind].find(key); ok {
		altered := P(new(*record.(P)))
		change(altered)
		t.Put(kind, altered)
	}
}

// Done freezes the trial.
func (t *Trial) Done() *Snapshot {
	for kind := range t.own {
		t.tables[kind].freeze()
	}
	return &Snapshot{
		Cluster: t.base.Cluster, Clock: t.base.Clock, Before: t.base.Before, Filled: t.base.Filled,
		placeholders: t.base.placeholders, selectedTags: t.base.selectedTags, tables: t.tables,
	}
}

// Record returns the one of a kind with the key, and where it was read.
func (s *Snapshot) Record(kind *Kind, key string) (record Record, isLive, ok bool) {
	if record, ok = s.tables[kind].find(key); !ok {
		return nil, false, false
	}
	return record, originOf(record).Live, true
}
