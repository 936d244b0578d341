// Package lenient decodes JSON that people have written or edited. One field
// of the wrong type is a fact about that object, not a reason to lose the rest.
package lenient

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Syntax accepts what kubectl's and the AWS CLI's own parsers accept.
var Syntax = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Each repair decodes the object again, so their number is bounded.
const maxRepairs = 64

// A Dropped field is one whose value could not be given the field's type.
type Dropped struct {
	Pointer string
	Value   any
}

// Unmarshal decodes raw into what a pointer points at. A scalar of the wrong type is converted
// where that loses nothing, and any other misfit is left out and returned.
func Unmarshal(raw []byte, into any, opts ...json.Options) ([]Dropped, error) {
	options := json.JoinOptions(append(opts, Syntax)...)
	var tree any
	var dropped []Dropped
	for range maxRepairs {
		err := json.Unmarshal(raw, into, options)
		var misfit *json.SemanticError
		if !errors.As(err, &misfit) {
			return dropped, err
		}
		if misfit.JSONPointer == "" {
			return nil, errors.New("expected an object")
		}
		reflect.ValueOf(into).Elem().SetZero()
		if tree == nil {
			if err := json.Unmarshal(raw, &tree, Syntax); err != nil {
				return nil, err
			}
		}
		tree = edit(tree, slices.Collect(misfit.JSONPointer.Tokens()), func(old any) any {
			converted := convert(old, misfit.GoType)
			if converted == nil {
				dropped = append(dropped, Dropped{string(misfit.JSONPointer), old})
			}
			return converted
		})
		if raw, err = json.Marshal(tree, Syntax, json.Deterministic(true)); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("more than %d fields have the wrong type", maxRepairs)
}

// Text returns a scalar as the string that its author meant.
func Text(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case bool:
		return strconv.FormatBool(v), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	}
	return "", false
}

func convert(value any, to reflect.Type) any {
	if to == nil {
		return nil
	}
	text, wasString := value.(string)
	switch kind := to.Kind(); {
	case kind == reflect.String && !wasString:
		if text, ok := Text(value); ok {
			return text
		}
	case kind == reflect.Bool && wasString:
		if b, err := strconv.ParseBool(text); err == nil {
			return b
		}
	case (kind == reflect.Int32 || kind == reflect.Int64) && wasString:
		if n, err := strconv.ParseInt(text, 10, 32); err == nil {
			return float64(n)
		}
	}
	return nil
}

// edit replaces the value at path. A member that becomes nil is removed.
func edit(node any, path []string, replace func(any) any) any {
	if len(path) == 0 {
		return replace(node)
	}
	switch container := node.(type) {
	case map[string]any:
		container[path[0]] = edit(container[path[0]], path[1:], replace)
		if container[path[0]] == nil {
			delete(container, path[0])
		}
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i < len(container) {
			container[i] = edit(container[i], path[1:], replace)
		}
	}
	return node
}
