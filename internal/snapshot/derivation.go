package snapshot

import (
	"maps"
	"reflect"
	"slices"
)

// A Derivation says that a controller works a kind's records out from those of another kind.
// What was observed of them no longer holds once that kind has changed.
type Derivation struct {
	Source Kind
	update func(d *Draft, own Kind, deleted map[string]bool)
}

// DerivedFrom declares one. After a draft has changed the source, update gets the derived kind and the keys that were
// deleted. With a nil source it runs whenever any resource was deleted.
// It may be called again for the same change.
func DerivedFrom[T Record](source Kind, update func(d *Draft, own *KindOf[T], deleted map[string]bool)) Derivation {
	return Derivation{source, func(d *Draft, own Kind, deleted map[string]bool) { update(d, own.(*KindOf[T]), deleted) }}
}

// DeriveFrom adds a derivation whose source the kind's own package cannot name. It is for an init function.
func (k *KindOf[T]) DeriveFrom(source Kind, update func(d *Draft, own *KindOf[T], deleted map[string]bool)) {
	k.spec.Derived = append(k.spec.Derived, DerivedFrom(source, update))
}

// Changes reports whether what is proposed adds, alters or removes a record of any of the kinds, or may.
// What was observed of the cluster proves nothing about those.
func (s *Snapshot) Changes(kinds ...Kind) bool {
	return s.Before != nil && slices.ContainsFunc(kinds, func(kind Kind) bool { return isChanged(s, kind) })
}

var isChanged = DeriveBy(func(s *Snapshot, kind Kind) bool {
	own, was := s.store(kind), s.Before.store(kind)
	isSame := func(a, b Record) bool { return a == b || reflect.DeepEqual(a, b) }
	return own != was && ((own.unresolved == nil) != (was.unresolved == nil) || !maps.EqualFunc(own.byKey, was.byKey, isSame))
})

// Rederive brings up to date what is derived from the records that the draft has changed. A state changes nothing.
func (d *Draft) Rederive() {
	if d.Layer.Mode == Describes {
		return
	}
	for _, kind := range kinds {
		for _, derivation := range kind.Spec().Derived {
			if deleted := d.deleted[derivation.Source]; len(deleted) > 0 || d.ownTables[derivation.Source] {
				derivation.update(d, kind, deleted)
			}
		}
	}
}
