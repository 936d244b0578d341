package overlay

import (
	"reflect"
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// describe adds what the plans show of the present.
func describe(d *snapshot.Draft, plans []*iac.Plan) {
	var pieces snapshot.Pieces
	for _, plan := range plans {
		for _, resource := range plan.Resources {
			pieces = append(pieces, resource.Before...)
		}
	}
	d.Layer = snapshot.Layer{Mode: snapshot.Describes}
	putAll(d, pieces)
	for _, piece := range pieces {
		if whole, ok := piece.(snapshot.Whole); ok {
			describeListed(d, whole)
		}
	}
}

// describeListed fills in what a list leaves out of a record, such as a role's boundary.
func describeListed(d *snapshot.Draft, whole snapshot.Whole) {
	present, _ := d.Record(whole.Kind, whole.Key())
	listed, ok := present.(interface {
		snapshot.Merger
		IsDescribed() bool
	})
	if ok && !listed.IsDescribed() {
		d.Put(whole.Kind, listed.Merge(whole.Record))
	}
}

// apply takes away before it puts, as a rule whose key is renamed needs it.
func apply(d *snapshot.Draft, plan *iac.Plan) {
	d.Layer = plan.Layer()
	var pieces snapshot.Pieces
	for _, resource := range plan.Resources {
		switch {
		case resource.Action == terraform.Update:
			pieces = append(pieces, update(d, resource)...)
			continue
		case resource.Action.Removes():
			for _, piece := range resource.Before {
				piece.Take(d)
			}
		}
		pieces = append(pieces, resource.After...)
	}
	putAll(d, pieces)
	d.Rederive()
}

func putAll(d *snapshot.Draft, pieces snapshot.Pieces) {
	slices.SortStableFunc(pieces, func(a, b snapshot.Piece) int { return int(a.Stage() - b.Stage()) })
	for _, piece := range pieces {
		piece.Put(d)
	}
}

// update changes in each record only the fields that differ between the resource's two sides. An attribute that
// the provider computes, such as a route table's routes, is stale on both. It returns the pieces that are left to put.
func update(d *snapshot.Draft, resource *terraform.Managed) (rest snapshot.Pieces) {
	type identity struct {
		kind snapshot.Kind
		key  string
	}
	was := map[identity]snapshot.Record{}
	for _, piece := range resource.Before {
		if whole, ok := piece.(snapshot.Whole); ok {
			was[identity{whole.Kind, whole.Key()}] = whole.Record
		} else if piece.Stage() == snapshot.PutParts {
			piece.Take(d)
		}
	}
	for _, piece := range resource.After {
		whole, ok := piece.(snapshot.Whole)
		if ok && !snapshot.IsProposed(whole.Record) {
			before := was[identity{whole.Kind, whole.Key()}]
			if present, exists := d.Record(whole.Kind, whole.Key()); exists && before != nil {
				changed := d.Put(whole.Kind, present)
				changeFields(reflect.ValueOf(changed).Elem(), reflect.ValueOf(before).Elem(),
					reflect.ValueOf(whole.Record).Elem())
				continue
			}
		}
		rest = append(rest, piece)
	}
	return rest
}

func changeFields(present, before, after reflect.Value) {
	for i := range present.NumField() {
		field := present.Field(i)
		was := before.Field(i)
		will := after.Field(i)
		switch tags, isTags := reflect.TypeAssert[aws.Tags](field); {
		case reflect.DeepEqual(was.Interface(), will.Interface()):
		case isTags:
			field.Set(reflect.ValueOf(tags.Changed(was.Interface().(aws.Tags), will.Interface().(aws.Tags))))
		case present.Type().Field(i).Anonymous && field.Kind() == reflect.Struct:
			changeFields(field, was, will)
		default:
			field.Set(will)
		}
	}
}
