package snapshot

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// placeholder matches what a tool or a person is to fill in before a file is applied.
// A variable in lower case counts only as a whole value, since nginx's own stand inside longer ones.
var placeholder = regexp.MustCompile(strings.Join([]string{
	`\$\{[^{}]+\}`, `\$\(?[A-Z_][A-Z0-9_]+\b\)?`, `^\$[a-z_]\w+$`, // envsubst, Flux, Terraform, kustomize
	`\{\{.*?\}\}`, `<%.*?%>`, // Go's templates, Jinja, ERB
	`<[A-Za-z][\w .-]*>`, `__[A-Z][A-Z0-9_]*__`, `(?i:\b(?:replace|change)[_-]?me\b)`, // sed, or a person
}, "|"))

// The IAM authenticator fills these in at each sign-in, so they are values as they stand.
var signInVariables = []string{"{{EC2PrivateDNSName}}", "{{SessionName}}", "{{SessionNameRaw}}", "{{AccountID}}", "{{AccessKeyID}}"}

// Unfilled stands for a value that has a placeholder, where the value itself is not kept.
const Unfilled = "${" + Cut + "}"

// PlaceholderGap is that of a value which has a placeholder.
var PlaceholderGap = &fact.Gap{
	Needs: "the values that a manifest has placeholders for",
	Get:   "check it with the values filled in, as it is applied", Tried: true,
}

func placeholdersIn(text string) []string {
	return slices.DeleteFunc(placeholder.FindAllString(text, -1), func(found string) bool { return slices.Contains(signInVariables, found) })
}

// HasPlaceholder reports whether text has the form of one. In an object that was read from a cluster, it is only a wrong value.
func HasPlaceholder(text string) bool {
	// The test for the marks spares the expression on nearly every key.
	hasMark := strings.ContainsAny(text, "${<_E") || strings.Contains(text, "hange") || strings.Contains(text, "eplace")
	return hasMark && len(placeholdersIn(text)) > 0
}

// mayBecome reports whether filling in a text's placeholders could give the value.
func mayBecome(text, value string) bool {
	fixed := placeholder.Split(text, -1)
	return strings.HasPrefix(value, fixed[0]) && strings.HasSuffix(value, fixed[len(fixed)-1])
}

// IsUnfilled reports whether a value holds a placeholder of one of the proposed files.
func (s *Snapshot) IsUnfilled(value string) bool {
	if len(s.placeholders) == 0 {
		return false
	}
	// Evidence quotes values and lists them, so each word is tried alone too.
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(` ",=`, r) })
	return slices.ContainsFunc(append(words, value), func(text string) bool {
		return slices.ContainsFunc(placeholdersIn(text), func(found string) bool { return s.placeholders[found] })
	})
}

// Unfilled returns PlaceholderGap if the object is a manifest and one of its values has a placeholder, and otherwise nil.
func (m *Meta) Unfilled(values ...string) *fact.Gap {
	if m.Proposed && slices.ContainsFunc(values, HasPlaceholder) {
		return PlaceholderGap
	}
	return nil
}

// notePlaceholders leaves out Terraform's plans, whose values are final.
func (s *Snapshot) notePlaceholders(record Record) {
	if plan, ok := record.(*Plan); ok && plan.Spec == nil {
		return
	}
	eachText(reflect.ValueOf(record), func(text string) {
		if !HasPlaceholder(text) {
			return
		}
		if s.placeholders == nil {
			s.placeholders = map[string]bool{}
		}
		for _, found := range placeholdersIn(text) {
			s.placeholders[found] = true
		}
	})
}

// A reference in kube-proxy's flags is the kubelet's to fill in, and is judged as that.
var holdsNoPlaceholder = []reflect.Type{
	reflect.TypeFor[PodProxy](), reflect.TypeFor[Kind](), reflect.TypeFor[fact.Origin](), reflect.TypeFor[fact.Gap](),
}

func eachText(value reflect.Value, use func(string)) {
	switch value.Kind() {
	case reflect.String:
		use(value.String())
	case reflect.Pointer, reflect.Interface:
		eachText(value.Elem(), use)
	case reflect.Slice:
		for i := range value.Len() {
			eachText(value.Index(i), use)
		}
	case reflect.Map:
		for key, element := range value.Seq2() {
			eachText(key, use)
			eachText(element, use)
		}
	case reflect.Struct:
		if slices.Contains(holdsNoPlaceholder, value.Type()) {
			return
		}
		for field, element := range value.Fields() {
			if field.IsExported() {
				eachText(element, use)
			}
		}
	}
}
