package snapshot

import (
	"reflect"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// A Piece is a record, or a part of one, that infrastructure code puts in place and takes away.
type Piece interface {
	stage() stage
	put(*draft)
	take(*draft)
}

// A stage orders the pieces, so that each finds what it belongs to.
type stage int

const (
	records stage = iota
	made          // what AWS adds to a new resource
	placed        // what belongs in that
	parts
	doubts
)

// A draft is a snapshot that is not frozen yet.
type draft struct {
	*Snapshot
	// own holds the records that this draft has made or copied, and may change. Others are shared with the reads.
	own map[Record]bool
	// fills is set while only what was not observed may be touched.
	fills bool
	// plan is the one being applied, and nil while the present is described.
	plan *Plan
	// gone holds the ids that were deleted.
	gone map[string]bool
	// tableOf and aclOf hold the id of what each subnet is associated with.
	tableOf, aclOf map[string]string
}

func newDraft(s *Snapshot) *draft {
	return &draft{Snapshot: s, own: map[Record]bool{}, gone: map[string]bool{}}
}

// describe adds what the plans show of the present.
func (d *draft) describe(plans []*Plan) {
	var pieces []Piece
	for _, plan := range plans {
		for _, resource := range plan.Resources {
			pieces = append(pieces, resource.Before...)
		}
	}
	d.fills = true
	d.putAll(pieces)
}

// apply takes away before it puts, as a rule whose key is renamed needs it.
func (d *draft) apply(plan *Plan) {
	d.fills, d.plan = plan.Stance == Fills, plan
	var pieces []Piece
	for _, resource := range plan.Resources {
		switch {
		case resource.Action == Update:
			pieces = append(pieces, d.update(resource)...)
			continue
		case resource.Action.Removes():
			for _, piece := range resource.Before {
				piece.take(d)
			}
		}
		pieces = append(pieces, resource.After...)
	}
	d.putAll(pieces)
	d.breakRoutes()
}

func (d *draft) putAll(pieces []Piece) {
	slices.SortStableFunc(pieces, func(a, b Piece) int { return int(a.stage() - b.stage()) })
	for _, piece := range pieces {
		piece.put(d)
	}
}

// update changes in each record only the fields that differ between the resource's two sides. An attribute that
// the provider computes, such as a route table's routes, is stale on both. It returns the pieces that are left to put.
func (d *draft) update(resource *Managed) (rest []Piece) {
	type identity struct {
		kind *Kind
		key  string
	}
	was := map[identity]Record{}
	for _, piece := range resource.Before {
		if whole, ok := piece.(Whole); ok {
			was[identity{whole.Kind, whole.Key()}] = whole.Record
		} else if piece.stage() == parts {
			piece.take(d)
		}
	}
	for _, piece := range resource.After {
		whole, ok := piece.(Whole)
		if ok && !IsProposed(whole.Record) {
			before := was[identity{whole.Kind, whole.Key()}]
			if present, exists := d.tables[whole.Kind].find(whole.Key()); exists && before != nil {
				changed := d.copyOf(present)
				changeFields(reflect.ValueOf(changed).Elem(), reflect.ValueOf(before).Elem(), reflect.ValueOf(whole.Record).Elem())
				d.tables[whole.Kind].set(changed)
				d.tableOf, d.aclOf = nil, nil
				continue
			}
		}
		rest = append(rest, piece)
	}
	return rest
}

func changeFields(present, before, after reflect.Value) {
	for i := range present.NumField() {
		field, was, will := present.Field(i), before.Field(i), after.Field(i)
		switch tags, isTags := reflect.TypeAssert[Tags](field); {
		case reflect.DeepEqual(was.Interface(), will.Interface()):
		case isTags:
			field.Set(reflect.ValueOf(tags.changed(was.Interface().(Tags), will.Interface().(Tags))))
		case present.Type().Field(i).Anonymous && field.Kind() == reflect.Struct:
			changeFields(field, was, will)
		default:
			field.Set(will)
		}
	}
}

// copyOf gives the copy its own slices and maps, so that they can be changed in place.
func (d *draft) copyOf(record Record) Record {
	if d.own[record] {
		return record
	}
	fresh := reflect.New(reflect.TypeOf(record).Elem())
	fresh.Elem().Set(reflect.ValueOf(record).Elem())
	for _, field := range reflect.VisibleFields(fresh.Elem().Type()) {
		value, err := fresh.Elem().FieldByIndexErr(field.Index)
		if err != nil || !value.CanSet() {
			continue
		}
		if tags, ok := reflect.TypeAssert[Tags](value); ok {
			value.Set(reflect.ValueOf(tags.changed(nil, nil)))
		} else if value.Kind() == reflect.Slice && !value.IsNil() {
			value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		}
	}
	copied := fresh.Interface().(Record)
	d.own[copied] = true
	return copied
}

// edit returns a record that may be changed. There is none if it was not read, or was observed while the draft only fills.
func edit[T Record](d *draft, table *Table[T], key string) (record T, ok bool) {
	present, ok := table.byKey[key]
	if !ok || (d.fills && !d.own[present]) {
		return record, false
	}
	record = d.copyOf(present).(T)
	if r, ok := Record(record).(interface{ move(fact.Origin) }); ok && !d.own[present] {
		r.move(d.plan.From)
	}
	table.byKey[key] = record
	return record, true
}

// A Whole is a record.
type Whole struct {
	Kind *Kind
	Record
}

func (Whole) stage() stage { return records }

func (w Whole) put(d *draft) {
	table := d.tables[w.Kind]
	if _, isHeld := table.find(w.Key()); d.fills && isHeld {
		return
	}
	// A state may be outdated, and does not hold a Kubernetes object's status.
	if d.plan == nil && (table.wouldList(w.Record) || IsProposed(w.Record)) {
		return
	}
	record := d.copyOf(w.Record)
	if IsProposed(record) {
		table.add(record)
	} else {
		table.set(record)
	}
	delete(d.gone, w.Key())
	d.tableOf, d.aclOf = nil, nil
}

func (w Whole) take(d *draft) { Leaves{w.Kind, w.Key()}.take(d) }

// An Identifier is a resource that has no record, and that routes can lead to.
type Identifier string

func (Identifier) stage() stage     { return records }
func (Identifier) put(*draft)       {}
func (id Identifier) take(d *draft) { d.gone[string(id)] = true }

// Leaves is a record that goes away, and of which nothing else is said.
type Leaves struct {
	Kind *Kind
	Key  string
}

func (Leaves) stage() stage { return records }
func (Leaves) put(*draft)   {}

func (l Leaves) take(d *draft) {
	d.tables[l.Kind].remove(l.Key)
	d.gone[l.Key] = true
}

// A Doubt withdraws what a plan puts out of reach: the records with the keys, and the claim that there are no others.
type Doubt struct {
	Kind *Kind
	Keys []string
	Gap  *fact.Gap
}

func (Doubt) stage() stage { return doubts }

func (doubt Doubt) put(d *draft) {
	if d.plan == nil && len(doubt.Keys) == 0 {
		return // what is there today is as it was read
	}
	for _, key := range doubt.Keys {
		if present, ok := d.tables[doubt.Kind].find(key); ok && d.fills && !d.own[present] {
			return
		}
	}
	for _, key := range doubt.Keys {
		d.tables[doubt.Kind].remove(key)
	}
	d.tables[doubt.Kind].uncover(doubt.Gap)
}

// What goes away unread is in doubt too.
func (doubt Doubt) take(d *draft) { doubt.put(d) }
