// Package edit describes single changes as data. Checks propose them, and the printed
// commands, the trial, fix --apply, the journal and undo all work from the same ones.
package edit

import (
	"encoding/json"
	"strings"

	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// An Edit sets one value. Its JSON is in journals and in the output of fix.
type Edit struct {
	Kind   Kind        `json:"kind"`
	Target subject.Ref `json:"target"`
	// Field says which of the target's values it is, such as a tag's key.
	Field string `json:"field"`
	Old   Value  `json:"old"`
	New   Value  `json:"new"`
	// Base is what the change starts from, for the kinds that say so.
	Base string `json:"base,omitempty"`
	// Payload is what Field spells out, as a comparable value of a type that the kind knows. Most kinds have none.
	Payload any `json:"-"`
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

// setIn returns a map with the key set to the value, or without the key. It changes the map that it is given.
func (v Value) setIn(values map[string]string, key string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[key] = v.Text
	if !v.IsSet {
		delete(values, key)
	}
	return values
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

// Key returns that of the target: an id, a path, NAME or NAMESPACE/NAME.
func (e Edit) Key() string { return e.Target.Key() }

// TargetKind returns the kind of the target's record. It is nil for a target on a machine.
func (e Edit) TargetKind() snapshot.Kind { return e.Kind.targetKind(e.Target) }

// Commands returns what makes the edits by hand. Neighbours that set one value alike share a command where their kind allows.
func Commands(c snapshot.Cluster, edits []Edit) (commands []shell.Command) {
	var keys []string
	for i, e := range edits {
		if e.Kind.Batch == nil {
			if e.Kind.Prepare != nil {
				commands = append(commands, e.Kind.Prepare(c, e))
			}
			commands = append(commands, e.Kind.Command(c, e))
			continue
		}
		keys = append(keys, e.Key())
		if next := i + 1; next == len(edits) || edits[next].Kind != e.Kind || edits[next].Field != e.Field ||
			edits[next].New != e.New {
			commands = append(commands, e.Kind.Batch(c, e, keys))
			keys = nil
		}
	}
	return commands
}

// Same reports whether two values of the edit's field mean the same.
func (e Edit) Same(a, b Value) bool {
	return a == b || (e.Kind.Same != nil && a.IsSet && b.IsSet && e.Kind.Same(a.Text, b.Text))
}

// Other returns Old for New, and New for Old.
func (e Edit) Other(v Value) Value {
	if v == e.New {
		return e.Old
	}
	return e.New
}

// What names the value within the target.
func (e Edit) What() string { return strings.TrimSpace(e.Kind.Noun + " " + e.Field) }

func (e Edit) String() string { return e.What() + " of " + e.Target.String() }

// Made names what an edit has made, if its kind creates anything.
func (e Edit) Made() string {
	if e.Kind.Made != nil {
		return e.Kind.Made(e)
	}
	return "the " + e.String()
}
