package collected

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An empty list means something else than none, so only what is nil or zero is left out.
var plain = json.JoinOptions(json.OmitZeroStructFields(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true),
	json.Deterministic(true), jsontext.AllowInvalidUTF8(true), json.WithMarshalers(json.MarshalFunc(marshalKind)),
	json.WithUnmarshalers(json.UnmarshalFunc(unmarshalKind)))

func withPieces() json.Options {
	return json.JoinOptions(plain,
		json.WithMarshalers(json.JoinMarshalers(json.MarshalFunc(marshalKind), json.MarshalFunc(marshalPiece))),
		json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFunc(unmarshalKind), json.UnmarshalFunc(unmarshalPiece))))
}

func marshalKind(kind snapshot.Kind) ([]byte, error) { return json.Marshal(kind.Spec().ID) }

func unmarshalKind(raw []byte, kind *snapshot.Kind) error {
	var name string
	if err := json.Unmarshal(raw, &name); err != nil {
		return err
	}
	*kind = kinds[name]
	if *kind == nil {
		return fmt.Errorf("no kind is named %q", name)
	}
	return nil
}

type taggedPiece struct {
	Piece string         `json:"piece"`
	Kind  snapshot.Kind  `json:"kind"`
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
	case snapshot.IfMissing:
		tagged.Piece, tagged.Kind = ifMissingPiece, p.Kind
		tagged.Value, err = json.Marshal(p.Record, plain)
	case snapshot.Override:
		tagged.Piece = overridePiece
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
	case name == overridePiece:
		err := unmarshalPiece(tagged.Value, piece)
		*piece = snapshot.Override{Piece: *piece}
		return err
	case (name == wholePiece || name == ifMissingPiece) && tagged.Kind != nil:
		whole := snapshot.Whole{Kind: tagged.Kind, Record: tagged.Kind.NewRecord()}
		*piece = whole
		if name == ifMissingPiece {
			*piece = snapshot.IfMissing(whole)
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

// optionalField is what every snapshot.Added implements.
var optionalField = reflect.TypeFor[interface{ IsOptional() }]()

// fieldsOf lists what a kind's records must hold, as paths in their JSON. Those of plans include their pieces'.
func fieldsOf(kind snapshot.Kind) []string { return slices.Clone(fieldsByKind()[kind]) }

var fieldsByKind = sync.OnceValue(func() map[snapshot.Kind][]string {
	all := map[snapshot.Kind][]string{}
	for _, kind := range snapshot.Kinds() {
		all[kind] = findFields(kind)
	}
	return all
})

func findFields(kind snapshot.Kind) []string {
	fields := appendFields(nil, "", reflect.TypeOf(kind.NewRecord()))
	if kind == iac.Plans {
		for name, piece := range xslices.InKeyOrder(pieces) {
			fields = appendFields(fields, name+".", reflect.TypeOf(piece))
		}
	}
	return fields
}

func appendFields(fields []string, prefix string, t reflect.Type) []string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	// The API's own types keep their JSON.
	isOwn := strings.HasPrefix(t.PkgPath(), "github.com/kubeseam/") && t != reflect.TypeFor[snapshot.Kind]()
	if t.Kind() != reflect.Struct || !isOwn || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return append(fields, strings.TrimSuffix(prefix, "."))
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous:
			fields = appendFields(fields, prefix, field.Type)
		case !field.Type.Implements(optionalField):
			fields = appendFields(fields, prefix+name+".", field.Type)
		}
	}
	return fields
}
