// Package placeholder recognises text in a manifest that another tool has yet to fill in.
package placeholder

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/redact"
)

// pattern matches what a tool or a person is to fill in before a file is applied.
// A variable in lower case counts only as a whole value, since nginx's own stand inside longer ones.
var pattern = regexp.MustCompile(strings.Join([]string{
	`\$\{[^{}]+\}`, `\$\(?[A-Z_][A-Z0-9_]+\b\)?`, `^\$[a-z_]\w+$`, // envsubst, Flux, Terraform, kustomize
	`\{\{.*?\}\}`, `<%.*?%>`, // Go's templates, Jinja, ERB
	`<[A-Za-z][\w .-]*>`, `__[A-Z][A-Z0-9_]*__`, `(?i:\b(?:replace|change)[_-]?me\b)`, // sed, or a person
}, "|"))

// The IAM authenticator fills these in at each sign-in, so they are values as they stand.
var signInVariables = []string{
	"{{EC2PrivateDNSName}}",
	"{{SessionName}}",
	"{{SessionNameRaw}}",
	"{{AccountID}}",
	"{{AccessKeyID}}",
}

// Unfilled stands for a value that has a placeholder, where the value itself is not kept.
const Unfilled = "${" + redact.Cut + "}"

// Gap is that of a value which has a placeholder.
var Gap = &fact.Gap{
	Needs: "the values that a manifest has placeholders for",
	Get:   "check it with the values filled in, as it is applied", Tried: true,
}

// FindAll returns the placeholders in a text.
func FindAll(text string) []string {
	return slices.DeleteFunc(pattern.FindAllString(text, -1), func(found string) bool {
		return slices.Contains(signInVariables, found)
	})
}

// In reports whether text has the form of one. In an object that was read from a cluster, it is only a wrong value.
func In(text string) bool {
	// The test for the marks spares the expression on nearly every key.
	hasMark := strings.ContainsAny(text, "${<_E") || strings.Contains(text, "hange") || strings.Contains(text, "eplace")
	return hasMark && len(FindAll(text)) > 0
}

// MayBecome reports whether filling in a text's placeholders could give the value.
func MayBecome(text, value string) bool {
	fixed := pattern.Split(text, -1)
	return strings.HasPrefix(value, fixed[0]) && strings.HasSuffix(value, fixed[len(fixed)-1])
}
