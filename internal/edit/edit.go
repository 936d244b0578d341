// Package edit describes single changes as data. Checks propose them, and the printed
// commands, the trial, fix --apply, the journal and undo all work from the same ones.
package edit

import (
	"encoding/json"
	"strings"

	"github.com/kubeseam/kubeseam/internal/inet"
)

// An Edit sets one value. Its JSON is in journals and in the output of fix.
type Edit struct {
	Kind Kind `json:"kind"`
	// Target is written like a finding's subject.
	Target string `json:"target"`
	// Field says which of the target's values it is, such as a tag's key.
	Field string `json:"field"`
	Old   Value  `json:"old"`
	New   Value  `json:"new"`
	// Base is what the change starts from, for the kinds that say so.
	Base string `json:"base,omitempty"`
}

// A Value is a text, or none, which differs from an empty one. The zero value is none.
type Value struct {
	Text  string
	IsSet bool
}

// None is the value of what is not there.
var None Value

// To returns the value that is the text.
func To(text string) Value { return Value{text, true} }

// In returns a key's value in a map.
func In(values map[string]string, key string) Value {
	text, isSet := values[key]
	return Value{text, isSet}
}

func (v Value) String() string {
	switch {
	case !v.IsSet:
		return "not set"
	case v.Text == "":
		return `""`
	}
	return v.Text
}

// MarshalJSON gives null for none.
func (v Value) MarshalJSON() ([]byte, error) {
	if !v.IsSet {
		return []byte("null"), nil
	}
	return json.Marshal(v.Text)
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(raw []byte) error {
	*v = Value{IsSet: string(raw) != "null"}
	return json.Unmarshal(raw, &v.Text)
}

// Type returns the first part of the target, such as subnet.
func (e Edit) Type() string {
	kind, _, _ := strings.Cut(e.Target, "/")
	return kind
}

// Key returns the rest of the target: an id, a path, NAME or NAMESPACE/NAME.
func (e Edit) Key() string {
	_, key, _ := strings.Cut(e.Target, "/")
	return key
}

// Object splits the key of a Kubernetes target.
func (e Edit) Object() (namespace, name string) {
	if namespace, name, ok := strings.Cut(e.Key(), "/"); ok {
		return namespace, name
	}
	return "", e.Key()
}

// Same reports whether two values of the edit's field mean the same.
func (e Edit) Same(a, b Value) bool {
	if e.Kind == Server && a.IsSet && b.IsSet {
		return inet.ParseAddress(a.Text, "").Is(inet.ParseAddress(b.Text, ""))
	}
	return a == b
}

// Other returns Old for New, and New for Old.
func (e Edit) Other(v Value) Value {
	if v == e.New {
		return e.Old
	}
	return e.New
}

// What names the value within the target.
func (e Edit) What() string { return strings.TrimSpace(kinds[e.Kind].noun + " " + e.Field) }

func (e Edit) String() string { return e.What() + " of " + e.Target }

// IsDeletedByUndo reports whether the edit makes a thing of its own, so that taking it back deletes that.
func (e Edit) IsDeletedByUndo() bool {
	return e.Kind == ClassCopy || e.Kind == AccessEntry || e.Kind == Rule || e.Kind == AuthLine
}

// Made names that thing.
func (e Edit) Made() string {
	switch {
	case e.Kind == ClassCopy:
		return e.Target
	case e.Kind == AuthLine && e.Base == NoMap:
		return "the " + e.String() + ", with the ConfigMap if it holds nothing else"
	}
	return "the " + e.String()
}
