package collected

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// An empty list means something else than none, so only what is nil or zero is left out.
var plain = json.JoinOptions(
	json.OmitZeroStructFields(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true), json.Deterministic(true), jsontext.AllowInvalidUTF8(true),
	json.WithMarshalers(json.MarshalFunc(marshalKind)), json.WithUnmarshalers(json.UnmarshalFunc(unmarshalKind)),
)

func withPieces() json.Options {
	return json.JoinOptions(plain,
		json.WithMarshalers(json.JoinMarshalers(json.MarshalFunc(marshalKind), json.MarshalFunc(marshalPiece))),
		json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFunc(unmarshalKind), json.UnmarshalFunc(unmarshalPiece))))
}

func marshalKind(kind *snapshot.Kind) ([]byte, error) { return json.Marshal(kindNames[kind]) }

func unmarshalKind(raw []byte, kind **snapshot.Kind) error {
	var name string
	if err := json.Unmarshal(raw, &name); err != nil {
		return err
	}
	if *kind = kinds[name]; *kind == nil {
		return fmt.Errorf("no kind is named %q", name)
	}
	return nil
}

type taggedPiece struct {
	Piece string         `json:"piece"`
	Kind  *snapshot.Kind `json:"kind"`
	Value jsontext.Value `json:"value"`
}

func marshalPiece(piece snapshot.Piece) (_ []byte, err error) {
	// The encoder hands over a pointer where it can.
	if value := reflect.ValueOf(piece); value.Kind() == reflect.Pointer {
		piece = value.Elem().Interface().(snapshot.Piece)
	}
	var tagged taggedPiece
	switch p := piece.(type) {
	case snapshot.Whole:
		tagged.Piece, tagged.Kind = wholePiece, p.Kind
		tagged.Value, err = json.Marshal(p.Record, plain)
	case snapshot.Installs:
		tagged.Piece, tagged.Kind = installsPiece, p.Kind
		tagged.Value, err = json.Marshal(p.Record, plain)
	case snapshot.Amends:
		tagged.Piece = amendsPiece
		tagged.Value, err = marshalPiece(p.Piece)
	default:
		for name, example := range pieces {
			if reflect.TypeOf(example) == reflect.TypeOf(piece) {
				tagged.Piece = name
			}
		}
		tagged.Value, err = json.Marshal(piece, plain)
	}
	if err == nil && tagged.Piece == "" {
		err = fmt.Errorf("a %T has no name in snapshots", piece)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(tagged, plain)
}

func unmarshalPiece(raw []byte, piece *snapshot.Piece) error {
	var tagged taggedPiece
	if err := json.Unmarshal(raw, &tagged, plain); err != nil {
		return err
	}
	switch name := tagged.Piece; {
	case name == amendsPiece:
		err := unmarshalPiece(tagged.Value, piece)
		*piece = snapshot.Amends{Piece: *piece}
		return err
	case (name == wholePiece || name == installsPiece) && tagged.Kind != nil:
		whole := snapshot.Whole{Kind: tagged.Kind, Record: tagged.Kind.NewRecord()}
		if *piece = whole; name == installsPiece {
			*piece = snapshot.Installs(whole)
		}
		return json.Unmarshal(tagged.Value, whole.Record, plain)
	case pieces[name] != nil:
		value := reflect.New(reflect.TypeOf(pieces[name]))
		err := json.Unmarshal(tagged.Value, value.Interface(), plain)
		*piece = value.Elem().Interface().(snapshot.Piece)
		return err
	}
	return errors.New("no piece is named " + tagged.Piece)
}

// fieldsOf lists what a kind's records hold, as paths in their JSON. Those of plans include their pieces'.
func fieldsOf(kind *snapshot.Kind) []string { return slices.Clone(fieldsByKind()[kind]) }

var fieldsByKind = sync.OnceValue(func() map[*snapshot.Kind][]string {
	all := map[*snapshot.Kind][]string{}
	for _, kind := range snapshot.Kinds() {
		all[kind] = findFields(kind)
	}
	return all
})

func findFields(kind *snapshot.Kind) []string {
	fields := appendFields(nil, "", reflect.TypeOf(kind.NewRecord()))
	if kind == snapshot.Plans {
		for _, name := range slices.Sorted(maps.Keys(pieces)) {
			fields = appendFields(fields, name+".", reflect.TypeOf(pieces[name]))
		}
	}
	return fields
}

func appendFields(fields []string, prefix string, t reflect.Type) []string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	// The API's own types keep their JSON.
	isOwn := strings.HasPrefix(t.PkgPath(), "github.com/kubeseam/") && t != reflect.TypeFor[snapshot.Kind]()
	if t.Kind() != reflect.Struct || !isOwn || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return append(fields, strings.TrimSuffix(prefix, "."))
	}
	for field := range t.Fields() {
		if field.Anonymous {
			fields = appendFields(fields, prefix, field.Type)
		} else {
			fields = appendFields(fields, prefix+field.Name+".", field.Type)
		}
	}
	return fields
}
