package overlay

import (
	"reflect"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// notePlaceholders leaves out Terraform's plans, whose values are final.
func notePlaceholders(s *snapshot.Snapshot, record snapshot.Record) {
	if plan, ok := record.(*iac.Plan); ok && plan.Spec == nil {
		return
	}
	eachText(reflect.ValueOf(record), func(text string) {
		if !placeholder.In(text) {
			return
		}
		if s.Placeholders == nil {
			s.Placeholders = map[string]bool{}
		}
		for _, found := range placeholder.FindAll(text) {
			s.Placeholders[found] = true
		}
	})
}

// A reference in kube-proxy's flags is the kubelet's to fill in, and is judged as that.
var holdsNoPlaceholder = []reflect.Type{
	reflect.TypeFor[kube.PodProxy](), reflect.TypeFor[fact.Origin](), reflect.TypeFor[fact.Gap](),
}

func eachText(value reflect.Value, use func(string)) {
	switch value.Kind() {
	case reflect.String:
		use(value.String())
	case reflect.Pointer, reflect.Interface:
		if value.Type() != reflect.TypeFor[snapshot.Kind]() {
			eachText(value.Elem(), use)
		}
	case reflect.Slice:
		for i := range value.Len() {
			eachText(value.Index(i), use)
		}
	case reflect.Map:
		for entry := value.MapRange(); entry.Next(); {
			eachText(entry.Key(), use)
			eachText(entry.Value(), use)
		}
	case reflect.Struct:
		if slices.Contains(holdsNoPlaceholder, value.Type()) {
			return
		}
		// Value.Fields would allocate for each field, which takes a very large manifest past the memory limit.
		for i := range value.NumField() {
			if field := value.Field(i); field.CanInterface() {
				eachText(field, use)
			}
		}
	}
}
