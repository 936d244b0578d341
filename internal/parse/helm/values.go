// Package helm merges the values of a release as Helm does. They may hold secrets, so no error quotes one.
package helm

import (
	"reflect"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// Values are those that a release is given, or a part of them. The zero value is one that is not set.
type Values struct{ tree any }

// unknown stands in a tree for a value that is sensitive or not known yet, and for all that lies below it.
type unknown struct{}

// Unknown returns values of which nothing is known.
func Unknown() Values { return Values{unknown{}} }

// Parse reads a values file, and reports whether it is one.
func Parse(document string) (Values, bool) {
	var tree map[string]any
	if err := yaml.Unmarshal([]byte(document), &tree); err != nil {
		return Unknown(), false
	}
	if tree == nil {
		return Values{}, true
	}
	return Values{tree}, true
}

// With returns the values with others laid over them. Maps are merged, and all else is replaced.
func (v Values) With(later Values) Values {
	if later.tree == nil {
		return v
	}
	return Values{merge(v.tree, later.tree)}
}

func merge(earlier, later any) any {
	members, isMap := later.(map[string]any)
	if !isMap {
		return later
	}
	if earlier == (unknown{}) {
		return earlier
	}
	merged, old := map[string]any{}, Values{earlier}.members()
	for key, member := range old {
		merged[key] = member
	}
	for key, member := range members {
		merged[key] = merge(old[key], member)
	}
	return merged
}

func (v Values) members() map[string]any {
	members, _ := v.tree.(map[string]any)
	return members
}

// Member returns the value under one key, which may have dots in it.
func (v Values) Member(key string) Values {
	if v.IsUnknown() {
		return v
	}
	return Values{v.members()[key]}
}

// At returns the value under keys that are joined with dots.
func (v Values) At(path string) Values {
	for key := range strings.SplitSeq(path, ".") {
		v = v.Member(key)
	}
	return v
}

// Keys returns those of a map, in no order.
func (v Values) Keys() (keys []string) {
	for key := range v.members() {
		keys = append(keys, key)
	}
	return keys
}

// Elements returns those of a list.
func (v Values) Elements() (elements []Values) {
	list, _ := v.tree.([]any)
	for _, element := range list {
		elements = append(elements, Values{element})
	}
	return elements
}

// IsUnknown reports whether it is sensitive or not known yet.
func (v Values) IsUnknown() bool { return v.tree == unknown{} }

// IsSet is false for what is missing, null or empty. It is true for what is unknown.
func (v Values) IsSet() bool {
	switch tree := v.tree.(type) {
	case map[string]any:
		return len(tree) > 0
	case []any:
		return len(tree) > 0
	}
	return v.tree != nil && v.tree != ""
}

// Text returns a single value, or "" if it is not set. A template is not known, since many charts pass their values to tpl.
func (v Values) Text() (text string, isKnown bool) {
	text, isKnown = lenient.Text(v.tree)
	if strings.Contains(text, "{{") {
		return "", false
	}
	return text, isKnown || !v.IsSet()
}

// Equals reports whether two values are known to be the same.
func (v Values) Equals(other Values) bool {
	isPartlyUnknown := false
	eachLeaf(v.tree, func(leaf any) { isPartlyUnknown = isPartlyUnknown || leaf == unknown{} })
	return (!v.IsSet() && !other.IsSet()) || (!isPartlyUnknown && reflect.DeepEqual(v.tree, other.tree))
}

// Texts returns every single value at any depth of a decoded document.
func Texts(document any) (texts []string) {
	eachLeaf(document, func(leaf any) {
		if text, _ := lenient.Text(leaf); text != "" {
			texts = append(texts, text)
		}
	})
	return texts
}

// Texts returns every single value at any depth.
func (v Values) Texts() []string { return Texts(v.tree) }

func eachLeaf(tree any, visit func(any)) {
	switch tree := tree.(type) {
	case map[string]any:
		for _, member := range tree {
			eachLeaf(member, visit)
		}
	case []any:
		for _, element := range tree {
			eachLeaf(element, visit)
		}
	default:
		visit(tree)
	}
}
