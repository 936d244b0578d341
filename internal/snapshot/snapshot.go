// Package snapshot holds one cluster's facts in tables that know where they are complete. It knows no record: the
// packages below kinds declare those. It imports no client and does no I/O.
package snapshot

import (
	"slices"
	"strings"
	"sync"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Snapshot is everything that was read about one cluster. Once checks have it, nothing changes it.
type Snapshot struct {
	// Cluster gives it the fields Name, VPC and Region, and the commands for remedies.
	Cluster
	Clock Clock
	// Before is the same cluster without what was proposed, or nil if nothing was.
	Before *Snapshot
	// Placeholders holds those that manifests and installers' files have in the fields that are kept.
	Placeholders map[string]bool
	// SelectedTags holds Read.SelectedTags of each read that left tags out.
	SelectedTags [][]string

	tables  map[Kind]table
	derived sync.Map
}

// Build returns what the reads observed. What they propose is left to package overlay.
func Build(reads []*Read) *Snapshot {
	s := &Snapshot{tables: map[Kind]table{}}
	for _, kind := range kinds {
		s.tables[kind] = kind.newTable()
	}
	for _, read := range reads {
		for kind, records := range read.Records {
			for _, record := range records {
				if !IsProposed(record) {
					s.store(kind).add(record)
					s.Clock.observe(record)
				}
			}
		}
		for _, list := range read.Lists {
			s.store(list.Kind).cover(list, fact.Origin{Source: read.Source, Live: read.Live})
		}
		isKnown := slices.ContainsFunc(s.SelectedTags, func(keys []string) bool { return slices.Equal(keys, read.SelectedTags) })
		if read.SelectedTags != nil && !isKnown {
			s.SelectedTags = append(s.SelectedTags, read.SelectedTags)
		}
	}
	for _, t := range s.tables {
		t.freeze()
	}
	return s
}

// Has reports whether a record or a list of the kind was read.
func (s *Snapshot) Has(kind Kind) bool {
	return len(s.store(kind).byKey) > 0 || s.store(kind).hasList()
}

func (s *Snapshot) store(kind Kind) *store { return s.tables[kind].base() }

// Records returns KindOf.Seen for a kind whose type the caller does not know.
func (s *Snapshot) Records(kind Kind) []Record { return s.store(kind).records() }

// Record returns KindOf.Find for such a kind.
func (s *Snapshot) Record(kind Kind, key string) (Record, bool) {
	record, ok := s.store(kind).byKey[key]
	return record, ok
}

// Incomplete returns KindOf.Incomplete for such a kind.
func (s *Snapshot) Incomplete(kind Kind) *fact.Gap { return s.store(kind).gapIn(Everywhere) }

// Origin returns where the record with the key was read, or the list that lacks it. It is zero if neither is known.
func (s *Snapshot) Origin(kind Kind, key string) fact.Origin {
	if record, ok := s.Record(kind, key); ok {
		return OriginOf(record)
	}
	from, _ := s.store(kind).absence(key)
	return from
}

// ListsAsSaved reports whether a saved list speaks for the key. In a VPC, that is one which shows some of its records.
func (s *Snapshot) ListsAsSaved(kind Kind, key, vpc string) bool {
	if vpc != "" {
		from, isListed := s.store(kind).listOf(vpc)
		return isListed && !from.Live && s.tables[kind].hasIn(vpc)
	}
	from, gap := s.store(kind).absence(key)
	return gap == nil && !from.Live
}

// KindsOf returns the kinds whose records a type of subject names.
func KindsOf(t subject.Type) []Kind {
	return xslices.Filter(kinds, func(k Kind) bool { return t != "" && (k.Spec().Subject == t || k.Spec().OtherSubject == t) })
}

// Lookup returns the record that a subject names, and its kind, if it was read.
func (s *Snapshot) Lookup(ref subject.Ref) (Kind, Record, bool) {
	for _, kind := range KindsOf(ref.Type) {
		if record, ok := s.Record(kind, ref.Key()); ok {
			return kind, record, true
		}
	}
	return nil, nil, false
}

// Misses reports whether a subject names a record that was neither read nor seen to be absent.
func (s *Snapshot) Misses(ref subject.Ref) bool {
	_, _, isRead := s.Lookup(ref)
	return !isRead && slices.ContainsFunc(KindsOf(ref.Type), func(k Kind) bool {
		_, gap := s.store(k).absence(ref.Key())
		return gap != nil
	})
}

// IsUnfilled reports whether a value holds a placeholder of one of the proposed files.
func (s *Snapshot) IsUnfilled(value string) bool {
	if len(s.Placeholders) == 0 {
		return false
	}
	// A value may be a list, or stand in quotes, so each word is tried alone too.
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(` ",=`, r) })
	return slices.ContainsFunc(append(words, value), func(text string) bool {
		return slices.ContainsFunc(placeholder.FindAll(text), func(found string) bool { return s.Placeholders[found] })
	})
}
