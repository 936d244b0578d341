package kube

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/parse/mask"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Version is one shape in which a kind's objects come.
type Version struct {
	*Type
	// APIs are the group versions that have this shape, the preferred one first.
	APIs []string
	// FromProtobuf is nil for a custom resource.
	FromProtobuf Decoder

	in       reflect.Type
	fromJSON Decoder
}

// versionOf lets the compiler see that each version converts to its kind's record.
type versionOf[T snapshot.Record] struct{ *Version }

// version ties an API type to its conversion, which returns nil for an object of no interest.
func version[In any, P object[In], T snapshot.Record](convert func(P, Meta) T, apis ...string) func(*Type) versionOf[T] {
	toRecord := func(in metav1.ObjectMetaAccessor, meta Meta) snapshot.Record {
		var none T
		if record := convert(in.(P), meta); snapshot.Record(record) != snapshot.Record(none) {
			return record
		}
		return nil
	}
	return func(t *Type) versionOf[T] { return versionOf[T]{newVersion(t, apis, reflect.TypeFor[In](), toRecord)} }
}

func newVersion(t *Type, apis []string, in reflect.Type, convert func(metav1.ObjectMetaAccessor, Meta) snapshot.Record) *Version {
	finish := func(object any, dropped []lenient.Dropped, at Place) (snapshot.Record, error) {
		accessor := object.(metav1.ObjectMetaAccessor)
		meta := convertMeta(accessor.GetObjectMeta(), t, dropped, at)
		if meta.Name == "" {
			return nil, namelessError(t.Object, dropped)
		}
		return convert(accessor, meta), nil
	}
	v := &Version{Type: t, APIs: apis, in: in}
	v.fromJSON = t.masked((*mask.Mask).JSON, func(raw []byte, at Place) (snapshot.Record, error) {
		// Only what does not decode as it is takes the slower way, which tells which field is wrong.
		if at.list != nil {
			if object, err := at.list.fromJSON(in, raw); err == nil {
				return finish(object, nil, at)
			}
		}
		object := reflect.New(in).Interface()
		dropped, err := lenient.Unmarshal(raw, object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.Object, err)
		}
		return finish(object, dropped, at)
	})
	// A custom resource is declared in this package, and has no protobuf decoder but that of its metadata.
	if strings.HasPrefix(in.PkgPath(), "k8s.io/") {
		v.FromProtobuf = t.masked((*mask.Mask).Protobuf, func(raw []byte, at Place) (snapshot.Record, error) {
			object, err := at.list.fromProtobuf(in, raw)
			if err != nil {
				return nil, err
			}
			return finish(object, nil, at)
		})
	}
	return v
}

// Decode converts one object's JSON. The record is nil if the object holds nothing that a check uses.
func (r *Version) Decode(raw []byte, at Place) (snapshot.Record, error) {
	if len(raw) == 0 || raw[0] != '{' {
		return nil, errors.New("an item of the list is not an object")
	}
	return r.fromJSON(raw, at)
}

// A Decoder converts one object. The record is nil if the object holds nothing that a check uses.
type Decoder func(raw []byte, at Place) (snapshot.Record, error)

// A Place is where an object was found.
type Place struct {
	fact.Origin
	// API is the group and version in which it was given.
	API string
	// Namespace is given to namespaced objects that name none, as kubectl apply does.
	Namespace string
	// Override, unless it is "", replaces the namespace that they name, as a kustomization does.
	Override string

	// list is the decoder of the object's batch, or nil.
	list *listDecoder
}

type object[T any] interface {
	*T
	metav1.ObjectMetaAccessor
}

// ErrNameless is within the error for an object without a name.
var ErrNameless = errors.New("has no metadata.name")

func namelessError(kind string, dropped []lenient.Dropped) error {
	for _, field := range dropped {
		// PowerShell prints what lies deeper than its default as @{name=...}, or as the name of a type.
		if text, ok := field.Value.(string); ok && (strings.HasPrefix(text, "@{") || strings.HasPrefix(text, "System.")) {
			return fmt.Errorf(
				"PowerShell has flattened this %s; save the output of kubectl as it is, or use ConvertTo-Json -Depth 100", kind)
		}
	}
	return fmt.Errorf("a %s %w", kind, ErrNameless)
}
