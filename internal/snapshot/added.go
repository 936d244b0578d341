package snapshot

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Added is the type of a field that a record gained after a snapshot format was released.
// An older snapshot lacks the field, which is then unknown, while the rest of the record is read as ever.
type Added[T any] struct {
	value  T
	isKept bool
}

// Keep returns the field for a value that was read.
func Keep[T any](value T) Added[T] { return Added[T]{value, true} }

// Fact returns the field's value. from is the origin of its record.
func (a Added[T]) Fact(from fact.Origin) fact.Fact[T] {
	if !a.isKept {
		return fact.Unknown[T](&fact.Gap{
			Needs: "a field that " + from.Source + " did not keep", Get: "kubeseam collect, with this release",
		})
	}
	return fact.Known(a.value, from)
}

// IsOptional marks the type for the reader of snapshots.
func (Added[T]) IsOptional() {}

// MarshalJSONTo writes the bare value.
func (a Added[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return json.MarshalEncode(encoder, a.value)
}

// UnmarshalJSONFrom reads what MarshalJSONTo wrote.
func (a *Added[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	a.isKept = true
	return json.UnmarshalDecode(decoder, &a.value)
}
