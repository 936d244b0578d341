package collected

import (
	"encoding"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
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
	case *snapshot.Added[string]:
		*value = snapshot.Keep("text")
	case *snapshot.Added[map[string]string]:
		*value = snapshot.Keep(filled[map[string]string](empty))
	case *snapshot.Added[*kube.Workload]:
		*value = snapshot.Keep(filled[*kube.Workload](empty))
	case *snapshot.Added[kube.ClassImages]:
		*value = snapshot.Keep(filled[kube.ClassImages](empty))
	case *snapshot.Added[*kube.Hosting]:
		*value = snapshot.Keep(filled[*kube.Hosting](empty))
	case *snapshot.Added[*kube.PodState]:
		*value = snapshot.Keep(filled[*kube.PodState](empty))
	case *snapshot.Added[*kube.Condition]:
		*value = snapshot.Keep(filled[*kube.Condition](empty))
	case *snapshot.Added[kube.PodCount]:
		*value = snapshot.Keep(filled[kube.PodCount](empty))
	case *snapshot.Added[kube.Report]:
		*value = snapshot.Keep(filled[kube.Report](empty))
	case *snapshot.Added[kube.Unmet]:
		*value = snapshot.Keep(filled[kube.Unmet](empty))
	case *snapshot.Added[aws.Status]:
		*value = snapshot.Keep(filled[aws.Status](empty))
	case *snapshot.Added[machine.Boot]:
		*value = snapshot.Keep(filled[machine.Boot](empty))
	case *snapshot.Added[[]string]:
		*value = snapshot.Keep(filled[[]string](empty))
	case *snapshot.Added[int32]:
		*value = snapshot.Keep(filled[int32](empty))
	case *snapshot.Added[*aws.Policy]:
		*value = snapshot.Keep(filled[*aws.Policy](empty))
	case *snapshot.Added[*kube.PodAccess]:
		*value = snapshot.Keep(filled[*kube.PodAccess](empty))
	case *snapshot.Added[[]machine.Disk]:
		*value = snapshot.Keep(filled[[]machine.Disk](empty))
	case *snapshot.Added[kube.ClassSettings]:
		*value = snapshot.Keep(filled[kube.ClassSettings](empty))
	case *snapshot.Added[kube.Selectors]:
		*value = snapshot.Keep(filled[kube.Selectors](empty))
	case *snapshot.Added[kube.NodeIdentity]:
		*value = snapshot.Keep(filled[kube.NodeIdentity](empty))
	case *snapshot.Added[bool]:
		*value = snapshot.Keep(filled[bool](empty))
	case *snapshot.Added[*logs.Denial]:
		*value = snapshot.Keep(filled[*logs.Denial](empty))
	case *snapshot.Added[netip.Addr]:
		*value = snapshot.Keep(filled[netip.Addr](empty))
	case *snapshot.Added[[]aws.Listener]:
		*value = snapshot.Keep(filled[[]aws.Listener](empty))
	case *snapshot.Added[*kube.Settings]:
		*value = snapshot.Keep(filled[*kube.Settings](empty))
	case *snapshot.Added[kube.MapSettings]:
		*value = snapshot.Keep(filled[kube.MapSettings](empty))
	case *snapshot.Added[kube.MountSettings]:
		*value = snapshot.Keep(filled[kube.MountSettings](empty))
	case *snapshot.Added[inet.Protocol]:
		*value = snapshot.Keep(filled[inet.Protocol](empty))
	case *snapshot.Added[*kube.Listening]:
		*value = snapshot.Keep(filled[*kube.Listening](empty))
	case *snapshot.Added[kube.HeaderSettings]:
		*value = snapshot.Keep(filled[kube.HeaderSettings](empty))
	case *snapshot.Added[[]aws.Forward]:
		*value = snapshot.Keep(filled[[]aws.Forward](empty))
	case *snapshot.Added[*kube.APIUse]:
		*value = snapshot.Keep(filled[*kube.APIUse](empty))
	case *snapshot.Added[aws.InterfaceUse]:
		*value = snapshot.Keep(filled[aws.InterfaceUse](empty))
	case *snapshot.Added[[]terraform.Touched]:
		*value = snapshot.Keep(filled[[]terraform.Touched](empty))
	case *snapshot.Kind:
		*value = aws.Subnets
	case *[]snapshot.Piece:
		whole := snapshot.Whole{Kind: aws.Subnets, Record: &aws.Subnet{Zone: "a"}}
		*value = []snapshot.Piece{whole, snapshot.IfMissing(whole), snapshot.Override{Piece: aws.MoreRules("a")}}
		for _, example := range pieces {
			piece := reflect.New(reflect.TypeOf(example)).Elem()
			fill(piece, empty)
			*value = append(*value, piece.Interface().(snapshot.Piece))
		}
	default:
		fillByKind(v, empty)
	}
}

func filled[T any](empty bool) (value T) {
	fill(reflect.ValueOf(&value).Elem(), empty)
	return value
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
	case kind == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), empty)
		}
	case kind == reflect.Map:
		if v.Set(reflect.MakeMap(v.Type())); !empty {
			v.SetMapIndex(one(v.Type().Key()), one(v.Type().Elem()))
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			// The API's own types leave an empty list out, and mean the same by none.
			if field.Type.Size() > 0 {
				fill(value, empty && !strings.Contains(field.Tag.Get("json"), ",omit"))
			}
		}
	default:
		panic("a snapshot cannot hold a " + v.Type().String())
	}
}

func TestEveryFieldOfEveryKindComesBack(t *testing.T) {
	for _, kind := range snapshot.Kinds() {
		if kind == kube.Upgrades { // it is the question that is put to a snapshot, and is never stored
			continue
		}
		if kind.Spec().ID == "" && kind != iac.Fillings && kind != kube.Rollouts { // they are worked out from other kinds
			t.Errorf("%s has no name in snapshots", kind.Name())
		}
		for _, empty := range []bool{false, true} {
			want, got := kind.NewRecord(), kind.NewRecord()
			fill(reflect.ValueOf(want).Elem(), empty)
			raw, err := json.Marshal(want, withPieces())
			if err == nil {
				err = json.Unmarshal(raw, got, withPieces())
			}
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s (empty: %t): %v\n got %+v\nwant %+v", kind.Name(), empty, err, got, want)
			}
		}
	}
}

// A field's Go name is free to change only while its name in snapshots is spelt out.
func TestEveryStoredFieldHasAnExplicitName(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice || typ.Kind() == reflect.Array || typ.Kind() == reflect.Map {
			typ = typ.Elem()
		}
		isOwn := typ.PkgPath() == "" || strings.HasPrefix(typ.PkgPath(), "github.com/kubeseam/")
		if typ.Kind() != reflect.Struct || !isOwn || seen[typ] || typ.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
			return
		}
		seen[typ] = true
		for field := range typ.Fields() {
			if field.IsExported() && !field.Anonymous && field.Tag.Get("json") == "" {
				t.Errorf("%s.%s has no json tag in %s", typ, field.Name, typ.PkgPath())
			}
			visit(field.Type)
		}
	}
	for _, kind := range kinds {
		visit(reflect.TypeOf(kind.NewRecord()))
	}
	for _, piece := range pieces {
		visit(reflect.TypeOf(piece))
	}
}

func TestAnAddedFieldIsUnknownAlone(t *testing.T) {
	for raw, isKnown := range map[string]bool{`{"ID":"eni-1"}`: false, `{"ID":"eni-1","Zone":""}`: true} {
		var eni aws.Interface
		if err := json.Unmarshal([]byte(raw), &eni, plain); err != nil {
			t.Fatal(err)
		}
		if zone := eni.Zone.Fact(eni.From); eni.ID != "eni-1" || zone.IsKnown() != isKnown || zone.IsAbsent() {
			t.Errorf("%s gives %+v", raw, eni)
		}
	}
	if slices.Contains(fieldsOf(aws.Interfaces), "Zone") {
		t.Error("a snapshot without the zones would lose its interfaces")
	}
}
