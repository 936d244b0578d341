package snapshot

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// A Piece is a record, or a part of one, that infrastructure code puts in place and takes away.
type Piece interface {
	Stage() Stage
	Put(*Draft)
	Take(*Draft)
}

// Pieces is any number of them.
type Pieces = []Piece

// PieceNames holds an example of some types of piece, each under the name that it has in snapshot files.
type PieceNames map[string]Piece

// A Stage orders the pieces of one change, so that each finds what it belongs to.
type Stage int

// The values of Stage, in order.
const (
	PutRecords    Stage = iota
	PutCreated          // what AWS adds to a new resource
	PutPlaced           // what belongs in that
	PutParts            // rules, routes, tags and associations
	PutUnresolved       // what is known only after apply
)

// Part is embedded in the pieces that change a part of another resource's record.
type Part struct{}

// Stage returns PutParts.
func (Part) Stage() Stage { return PutParts }

// Take does nothing, for a piece that only ever replaces what was there.
func (Part) Take(*Draft) {}

// A Whole is a record.
type Whole struct {
	Kind Kind
	Record
}

// Whole returns a record of the kind as a piece.
func (k *KindOf[T]) Whole(record T) Whole { return Whole{k, record} }

// Stage returns PutRecords.
func (Whole) Stage() Stage { return PutRecords }

// Put adds the record.
func (w Whole) Put(d *Draft) {
	_, isHeld := d.Record(w.Kind, w.Key())
	switch {
	case isHeld && d.Layer.Mode != Changes:
	// A state may be outdated, so a list that lacks the resource wins. Nor does it hold a Kubernetes object's status.
	case d.Layer.Mode == Describes && (d.wouldList(w) || IsProposed(w.Record)):
	case IsProposed(w.Record):
		d.Apply(w.Kind, w.Record)
	default:
		d.Put(w.Kind, w.Record)
	}
}

// wouldList reports whether a complete list covers the record's place.
func (d *Draft) wouldList(w Whole) bool {
	t := d.store(w.Kind)
	scoped, isScoped := w.Record.(Scoped)
	return t.gapIn(Everywhere) == nil || (isScoped && t.gapIn(scoped.Scope()) == nil)
}

// Take deletes the record.
func (w Whole) Take(d *Draft) { d.Delete(w.Kind, w.Key()) }

// WholeIn returns the first record of a type among pieces.
func WholeIn[T Record](pieces []Piece) (record T, ok bool) {
	for _, piece := range pieces {
		whole, _ := piece.(Whole)
		record, ok = whole.Record.(T)
		if ok {
			break
		}
	}
	return record, ok
}

// PieceIn returns the first piece of a type.
func PieceIn[T Piece](pieces []Piece) (found T, ok bool) {
	for _, piece := range pieces {
		if found, ok = piece.(T); ok {
			break
		}
	}
	return found, ok
}

// IfMissing is a record that is added unless the cluster has it, as an add-on adopts what it finds.
type IfMissing Whole

// Stage returns PutPlaced.
func (IfMissing) Stage() Stage { return PutPlaced }

// Take does nothing.
func (IfMissing) Take(*Draft) {}

// Put adds the record, or leaves the one that is there.
func (p IfMissing) Put(d *Draft) {
	if _, has := d.Record(p.Kind, p.Key()); !has {
		Whole(p).Put(d)
	}
}

// An Identifier is the id of a resource that has no record, and that routes can lead to.
type Identifier string

// Stage returns PutRecords.
func (Identifier) Stage() Stage { return PutRecords }

// Put does nothing.
func (Identifier) Put(*Draft) {}

// Take notes that the resource is gone.
func (id Identifier) Take(d *Draft) { d.Delete(nil, string(id)) }

// Target returns the id.
func (id Identifier) Target() string { return string(id) }

// A Deletion is a record that goes away, and of which nothing else is said.
type Deletion struct {
	Kind Kind   `json:"Kind"`
	Key  string `json:"Key"`
}

// Stage returns PutRecords.
func (Deletion) Stage() Stage { return PutRecords }

// Target returns the key.
func (p Deletion) Target() string { return p.Key }

// Put does nothing.
func (Deletion) Put(*Draft) {}

// Take deletes the record.
func (p Deletion) Take(d *Draft) { d.Delete(p.Kind, p.Key) }

// Unresolved withdraws what a change makes unknown: the records with the keys, and the claim that there are no others.
type Unresolved struct {
	Kind Kind      `json:"Kind"`
	Keys []string  `json:"Keys"`
	Gap  *fact.Gap `json:"Gap"`
}

// Stage returns PutUnresolved.
func (Unresolved) Stage() Stage { return PutUnresolved }

// Put makes the records unknown. A state leaves what was read as it is.
func (p Unresolved) Put(d *Draft) {
	isObserved := func(key string) bool {
		present, ok := d.Record(p.Kind, key)
		return ok && !d.MayEdit(present)
	}
	if (d.Layer.Mode == Describes && len(p.Keys) == 0) || slices.ContainsFunc(p.Keys, isObserved) {
		return
	}
	for _, key := range p.Keys {
		d.Forget(p.Kind, key)
	}
	d.Uncover(p.Kind, p.Gap)
}

// Take does the same, since what goes away unread is not known either.
func (p Unresolved) Take(d *Draft) { p.Put(d) }

// An Override is a change that an installer will make to what was observed.
type Override struct{ Piece }

// Put puts the piece as a plan would.
func (p Override) Put(d *Draft) {
	layer := d.Layer
	d.Layer.Mode = Changes
	p.Piece.Put(d)
	d.Layer = layer
}

// A CompleteList says that a file names all that there will be of a kind.
type CompleteList struct {
	Part
	Kind Kind        `json:"Kind"`
	From fact.Origin `json:"From"`
}

// Put adds the claim.
func (p CompleteList) Put(d *Draft) { d.Cover(List{Kind: p.Kind}, p.From) }
