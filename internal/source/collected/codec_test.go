package collected

import (
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// fill gives every field a value, so that one which the JSON loses shows. With empty set, lists and maps are empty and not nil.
func fill(v reflect.Value, empty bool) {
	switch value := v.Addr().Interface().(type) {
	case *time.Time:
		*value = time.Date(2026, 3, 5, 9, 0, 0, 1, time.UTC)
	case *netip.Addr:
		*value = netip.MustParseAddr("10.0.0.1")
	case *netip.Prefix:
		*value = netip.MustParsePrefix("10.0.0.0/8")
	case *intstr.IntOrString:
		*value = intstr.FromString("http")
	case **snapshot.Kind:
		*value = snapshot.Subnets
	case *[]snapshot.Piece:
		whole := snapshot.Whole{Kind: snapshot.Subnets, Record: &snapshot.Subnet{Zone: "a"}}
		*value = []snapshot.Piece{whole, snapshot.Installs(whole), snapshot.Amends{Piece: snapshot.MoreRules("a")}}
		for _, example := range pieces {
			piece := reflect.New(reflect.TypeOf(example)).Elem()
			fill(piece, empty)
			*value = append(*value, piece.Interface().(snapshot.Piece))
		}
	default:
		fillByKind(v, empty)
	}
}

func fillByKind(v reflect.Value, empty bool) {
	one := func(t reflect.Type) reflect.Value {
		value := reflect.New(t).Elem()
		fill(value, empty)
		return value
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString("text")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case kind == reflect.Pointer:
		v.Set(one(v.Type().Elem()).Addr())
	case kind == reflect.Slice:
		if v.Set(reflect.MakeSlice(v.Type(), 0, 0)); !empty {
			v.Set(reflect.Append(v, one(v.Type().Elem())))
		}
	case kind == reflect.Map:
		if v.Set(reflect.MakeMap(v.Type())); !empty {
			v.SetMapIndex(one(v.Type().Key()), one(v.Type().Elem()))
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			// The API's own types leave an empty list out, and mean the same by none.
			if field.Type.Size() > 0 {
				fill(value, empty && field.Tag == "")
			}
		}
	default:
		panic("a snapshot cannot hold a " + v.Type().String())
	}
}

func TestEveryFieldOfEveryKindComesBack(t *testing.T) {
	for _, kind := range snapshot.Kinds() {
		if kindNames[kind] == "" {
			t.Errorf("%s has no name in snapshots", kind.Name)
		}
		for _, empty := range []bool{false, true} {
			want, got := kind.NewRecord(), kind.NewRecord()
			fill(reflect.ValueOf(want).Elem(), empty)
			raw, err := json.Marshal(want, withPieces())
			if err == nil {
				err = json.Unmarshal(raw, got, withPieces())
			}
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s (empty: %t): %v\n got %+v\nwant %+v", kind.Name, empty, err, got, want)
			}
		}
	}
}
