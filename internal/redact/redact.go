package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Cut stands where the rest of a value was not kept.
const Cut = "…"

// IsCut reports whether a part of a value was not kept. It then cannot be written back.
func IsCut(value string) bool { return strings.Contains(value, Cut) }

// What stands in the place of a value that is not kept, or not known.
const (
	IsSet = "set"
	// SetElsewhere is for a value from a Secret, a ConfigMap or the pod's own fields, and PerhapsSet for an optional one.
	SetElsewhere = "set elsewhere"
	PerhapsSet   = "perhaps set"
	// MayRestrict is for a snippet of nginx's configuration that has a directive which can refuse a request.
	MayRestrict = "may refuse requests"
)

var redaction = regexp.MustCompile(`(?i)[<>*…{\[]|\.\.\.|redact|omitted|xxx|(?:^|[.:/-])x+(?:$|[.:/-])`)

// Suspected reports whether a value was blanked by hand or is a placeholder.
// A real name can look so too, so ask only once the value has failed a comparison.
func Suspected(value string) bool { return redaction.MatchString(value) }

// Gap returns the gap for the first of values that looks redacted, or nil.
func Gap(name string, values ...string) *fact.Gap {
	if !slices.ContainsFunc(values, Suspected) {
		return nil
	}
	return fact.Need(name+", which was redacted or is a placeholder", "the same input with the value in it")
}
