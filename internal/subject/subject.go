// Package subject names what findings are about.
package subject

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Type is the word that a subject begins with. That of a record is declared with its kind.
type Type string

// The types of the subjects that have no record.
const (
	// Terraform is that of a resource's address, which stands without a word.
	Terraform Type = ""
	File      Type = "file"
	// Machine is that of a machine which nothing else names.
	Machine Type = "machine"
)

// A Ref names one object or resource. The zero value names none.
type Ref struct {
	Type Type
	// Namespace is "" for what has none.
	Namespace string
	Name      string
}

// Refs is any number of them.
type Refs = []Ref

// Of returns the reference to what has the key: an id, a path, NAME, or NAMESPACE/NAME.
func (t Type) Of(key string) Ref {
	namespace, name, ok := strings.Cut(key, "/")
	// A path has slashes of its own, and so may an ARN, or the index in a Terraform address.
	if !ok || t == File || t == Terraform || strings.Contains(name, "/") || strings.ContainsAny(namespace, `:"`) {
		return Ref{Type: t, Name: key}
	}
	return Ref{t, namespace, name}
}

var typeWord = regexp.MustCompile(`^[a-z0-9]+$`)

// Parse reads a subject that a user has typed, or that a report, a snapshot or a journal holds.
func Parse(text string) Ref {
	if word, key, ok := strings.Cut(text, "/"); ok && typeWord.MatchString(word) {
		return Type(word).Of(key)
	}
	return Terraform.Of(text)
}

// MarshalText implements encoding.TextMarshaler.
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Ref) UnmarshalText(text []byte) error {
	*r = Parse(string(text))
	return nil
}

// Key returns the record's key: NAME, or NAMESPACE/NAME.
func (r Ref) Key() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// String returns the subject as reports print it.
func (r Ref) String() string {
	if r.Type == Terraform {
		return r.Name
	}
	return string(r.Type) + "/" + r.Key()
}

// IsZero reports whether it names nothing.
func (r Ref) IsZero() bool { return r == Ref{} }

// IsIn reports whether -n with the namespace selects the subject. One without a namespace is always selected.
func (r Ref) IsIn(namespace string) bool {
	return namespace == "" || r.Namespace == "" || r.Namespace == namespace
}

// Compare orders references as their text sorts.
func Compare(a, b Ref) int {
	if a.Type == b.Type && a.Namespace == b.Namespace {
		return strings.Compare(a.Name, b.Name)
	}
	if a.Type != b.Type && a.Type != Terraform && b.Type != Terraform {
		return strings.Compare(string(a.Type)+"/", string(b.Type)+"/")
	}
	return strings.Compare(a.String(), b.String())
}

// Contains reports whether sorted references hold one.
func Contains(sorted []Ref, ref Ref) bool {
	_, found := slices.BinarySearchFunc(sorted, ref, Compare)
	return found
}

// List returns its arguments as a slice.
func List(refs ...Ref) []Ref { return refs }

// Of returns the reference of each item.
func Of[T interface{ Subject() Ref }](items []T) []Ref { return xslices.Map(items, T.Subject) }

// Sorted returns the references in order, each once.
func Sorted(refs []Ref) []Ref { return slices.Compact(slices.SortedFunc(slices.Values(refs), Compare)) }

// Strings returns the text of each reference.
func Strings(refs []Ref) []string { return xslices.Map(refs, Ref.String) }
