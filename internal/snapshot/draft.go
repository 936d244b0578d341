package snapshot

import (
	"cmp"
	"maps"
	"reflect"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/placeholder"
)

// A Mode is how a change relates to what was observed. Its numbers stand in snapshot files.
type Mode int

// The values of Mode.
const (
	// Describes is for a Terraform state, which counts as observed where nothing else shows the resource.
	Describes Mode = iota
	// Changes is for a plan, a manifest or a fix.
	Changes
	// Fills is for a kops or eksctl file, which may already have been applied, and so adds only what was not observed.
	Fills
)

// A Layer is one file or fix that is being laid over a draft.
type Layer struct {
	Mode Mode
	// Cluster is the name that it gives the cluster, or "".
	Cluster string
	// Partial is set if it leaves out some of what the code declares.
	Partial bool
	// From, unless it is zero, becomes the origin of the observed records that it edits.
	From fact.Origin
}

// A Draft is a copy of a snapshot that is being changed. It shares the tables and records that it leaves alone.
// Until Done, ask a kind that it may have changed only with Find, Get, Keys, Any and Unsorted. Seen, In and All panic.
type Draft struct {
	*Snapshot
	// Base is the cluster without the change: the snapshot that it began as, or that with what states describe.
	Base  *Snapshot
	Layer Layer

	ownTables  map[Kind]bool
	ownRecords map[Record]bool
	deleted    map[Kind]map[string]bool
	indexes    map[Kind]map[string]string
}

// Draft begins a change. The snapshot stays as it is.
func (s *Snapshot) Draft() *Draft {
	return &Draft{
		Snapshot: &Snapshot{
			Cluster: s.Cluster, Clock: s.Clock, Before: s.Before,
			Placeholders: maps.Clone(s.Placeholders), SelectedTags: s.SelectedTags, tables: maps.Clone(s.tables),
		},
		Base: s, Layer: Layer{Mode: Changes},
		ownTables: map[Kind]bool{}, ownRecords: map[Record]bool{},
		deleted: map[Kind]map[string]bool{}, indexes: map[Kind]map[string]string{},
	}
}

// Done works out again what is derived from the changed records, and returns the result. The draft may not be used again.
func (d *Draft) Done() *Snapshot {
	d.Rederive()
	d.derived.Clear()
	for kind := range d.ownTables {
		d.tables[kind].freeze()
	}
	return d.Snapshot
}

// Shares reports whether two snapshots have one table of the kind, as they do if no draft between them has written to it.
func (s *Snapshot) Shares(other *Snapshot, kind Kind) bool {
	return s.tables[kind] == other.tables[kind]
}

// writable returns the draft's own copy of a table.
func (d *Draft) writable(kind Kind) *store {
	if !d.ownTables[kind] {
		d.tables[kind] = d.tables[kind].clone()
		d.ownTables[kind] = true
	}
	return d.store(kind)
}

// Owns reports whether the draft has made or changed the record.
func (d *Draft) Owns(record Record) bool { return d.ownRecords[record] }

// MayEdit is false for an observed record, while the layer adds only what was not observed.
func (d *Draft) MayEdit(record Record) bool { return d.Layer.Mode == Changes || d.Owns(record) }

// Put adds a copy of a record, in place of any with its key. It returns that copy, which may be changed further.
func (d *Draft) Put(kind Kind, record Record) Record {
	record = d.copyOf(record)
	d.writable(kind).byKey[record.Key()] = record
	delete(d.deleted[kind], record.Key())
	delete(d.deleted[nil], record.Key())
	delete(d.indexes, kind)
	return record
}

// Apply lays a manifest over the record with its key, as kubectl apply would.
func (d *Draft) Apply(kind Kind, manifest Record) {
	present, exists := d.Record(kind, manifest.Key())
	if own, ok := d.Put(kind, manifest).(Inheritor); ok && exists {
		own.Inherit(present)
	}
	if placeholder.In(manifest.Key()) {
		d.writable(kind).patterns = append(d.writable(kind).patterns, manifest.Key())
	}
}

// Edit returns a copy of a record. Its fields, and the elements of its own slices and maps, may be changed.
// What lies behind a pointer or in a nested slice is still shared, and has to be replaced.
// There is none if it was not read, or if the layer may not edit it.
func (k *KindOf[T]) Edit(d *Draft, key string) (T, bool) {
	record, ok := d.Edit(k, key).(T)
	return record, ok
}

// Edit is KindOf.Edit for a kind whose type the caller does not know. It returns nil where there is no record.
func (d *Draft) Edit(kind Kind, key string) Record {
	present, ok := d.Record(kind, key)
	if !ok || !d.MayEdit(present) {
		return nil
	}
	record := d.copyOf(present)
	if r, ok := record.(interface{ SetOrigin(fact.Origin) }); ok && record != present && d.Layer.From != (fact.Origin{}) {
		r.SetOrigin(d.Layer.From)
	}
	d.writable(kind).byKey[key] = record
	return record
}

// Delete takes a resource away, whether it was read or not. The kind is nil for one that has no record.
func (d *Draft) Delete(kind Kind, key string) {
	for _, k := range []Kind{kind, nil} {
		if d.deleted[k] == nil {
			d.deleted[k] = map[string]bool{}
		}
		d.deleted[k][key] = true
	}
	if kind != nil {
		d.Forget(kind, key)
	}
}

// Forget drops a record without saying that its resource is gone.
func (d *Draft) Forget(kind Kind, key string) { delete(d.writable(kind).byKey, key) }

// Clear drops all records of a kind, and its lists.
func (d *Draft) Clear(kind Kind) {
	t := d.writable(kind)
	clear(t.byKey)
	clear(t.covered)
	clear(t.withheld)
	clear(t.withheldIn)
}

// Cover adds a list's claim.
func (d *Draft) Cover(list List, from fact.Origin) { d.writable(list.Kind).cover(list, from) }

// Withhold says that a record exists, in a VPC unless that is "", and that what it holds is unknown.
func (d *Draft) Withhold(kind Kind, key, vpc string, gap *fact.Gap) {
	d.Forget(kind, key)
	d.Cover(List{Kind: kind, Failure: gap, Withheld: []string{key}, Scopes: []string{vpc}}, fact.Origin{})
}

// PassOver is Read.PassOver for a draft.
func (d *Draft) PassOver(kind Kind, gap *fact.Gap) { d.Withhold(kind, unnamed, "", gap) }

// Uncover withdraws the claims that a kind has no further records.
func (d *Draft) Uncover(kind Kind, gap *fact.Gap) {
	t := d.writable(kind)
	t.unresolved = cmp.Or(t.unresolved, gap)
	if t.hasList() || !t.gap.Tried {
		t.gap = gap
	}
	clear(t.covered)
}

// Expect says that a change may put records into a scope which it does not show, so that no key there is absent.
// Unlike Uncover, it leaves the lists to speak for the records that they have.
func (d *Draft) Expect(kind Kind, scope string, gap *fact.Gap) {
	t := d.writable(kind)
	t.expected[scope] = cmp.Or(t.expected[scope], gap)
}

// Index returns a map that pieces keep over the records of a kind. It is built again after each Put.
func (d *Draft) Index(kind Kind, build func(into map[string]string)) map[string]string {
	if d.indexes[kind] == nil {
		d.indexes[kind] = map[string]string{}
		build(d.indexes[kind])
	}
	return d.indexes[kind]
}

// copyOf gives the copy its own slices and maps.
func (d *Draft) copyOf(record Record) Record {
	if d.Owns(record) {
		return record
	}
	fresh := reflect.New(reflect.TypeOf(record).Elem())
	fresh.Elem().Set(reflect.ValueOf(record).Elem())
	cloneFields(fresh.Elem())
	d.ownRecords[fresh.Interface().(Record)] = true
	return fresh.Interface().(Record)
}

func cloneFields(record reflect.Value) {
	for _, field := range record.Fields() {
		switch {
		case !field.CanSet():
		case field.Kind() == reflect.Struct:
			cloneFields(field)
		case field.Kind() == reflect.Slice && !field.IsNil():
			field.Set(reflect.AppendSlice(reflect.MakeSlice(field.Type(), 0, field.Len()), field))
		case field.Kind() == reflect.Map && !field.IsNil():
			own := reflect.MakeMapWithSize(field.Type(), field.Len())
			for key, value := range field.Seq2() {
				own.SetMapIndex(key, value)
			}
			field.Set(own)
		}
	}
}
