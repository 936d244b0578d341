package snapshot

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

// Rederive brings up to date what is derived from the records that the draft has changed.
func (d *Draft) Rederive() {
	for _, kind := range kinds {
		for _, derivation := range kind.Spec().Derived {
			if deleted := d.deleted[derivation.Source]; len(deleted) > 0 || d.ownTables[derivation.Source] {
				derivation.update(d, kind, deleted)
			}
		}
	}
}
