// Package content compares records by what they say.
package content

import (
	"path"
	"reflect"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Equal reports whether two records, or parts of them, differ in nothing but where they were read.
func Equal(a, b any) bool { return sameValue(reflect.ValueOf(a), reflect.ValueOf(b)) }

func sameValue(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return a.IsValid() == b.IsValid() && !a.IsValid()
	}
	if a.Type() == reflect.TypeFor[snapshot.Kind]() {
		return a.Equal(b)
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return sameValue(a.Elem(), b.Elem())
	case reflect.Slice:
		for i := range min(a.Len(), b.Len()) {
			if !sameValue(a.Index(i), b.Index(i)) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Map:
		for key, element := range a.Seq2() {
			if !sameValue(element, b.MapIndex(key)) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Struct:
		return sameFields(a, b)
	}
	return a.Equal(b)
}

// ownPackages begins the path of each of kubeseam's packages.
var ownPackages = path.Dir(reflect.TypeFor[snapshot.Spec]().PkgPath())

func sameFields(a, b reflect.Value) bool {
	if a.Type() == reflect.TypeFor[fact.Origin]() {
		return true
	}
	if !strings.HasPrefix(a.Type().PkgPath(), ownPackages) {
		return !a.CanInterface() || reflect.DeepEqual(a.Interface(), b.Interface())
	}
	for i := range a.NumField() {
		if !sameValue(a.Field(i), b.Field(i)) {
			return false
		}
	}
	return true
}
