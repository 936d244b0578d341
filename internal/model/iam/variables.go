package iam

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// A key has a colon, and then a letter. So ${AWS::Region} and ${NAME:-default} are left to be taken for placeholders.
var variable = regexp.MustCompile(`\$\{\s*([*?$]|[\w./-]+:\w[^,}<>{]*?)\s*(?:,\s*'([^']*)'\s*)?\}`)

// A value is one of a statement, with its variables filled in.
type value struct {
	text text
	// isVoid is set if a variable has no value, so that it matches nothing.
	isVoid bool
	// gap is set if a variable's value is not known. A wildcard then stands in its place.
	gap *fact.Gap
}

// fill takes the way to read what is outside the variables. What comes from a variable is never a wildcard.
func (e *evaluation) fill(written string, read func(string) text) (v value) {
	if !e.document.HasVariables || !strings.Contains(written, "${") {
		return value{text: read(written)}
	}
	end := 0
	for _, at := range variable.FindAllStringSubmatchIndex(written, -1) {
		v.text, end = append(v.text, read(written[end:at[0]])...), at[1]
		name := written[at[2]:at[3]]
		if len(name) == 1 {
			v.text = append(v.text, literal(name)...)
			continue
		}
		switch values, gap := e.Key(name).Unpack(); {
		case gap != nil:
			v.text, v.gap = append(v.text, anyRun), gap
		case len(values) == 1:
			v.text = append(v.text, sent(values[0], Some)...)
			if strings.Contains(values[0], Some) {
				v.gap = NeedKey(name)
			}
		case len(values) == 0 && at[4] >= 0:
			v.text = append(v.text, literal(written[at[4]:at[5]])...)
		default:
			v.isVoid = true
		}
	}
	v.text = append(v.text, read(written[end:])...)
	return v
}

// A matching is a way to compare a value of the policy with one of the request.
type matching struct {
	read  func(string) text
	match func(pattern, got text) extent
}

// compare says whether a value of the policy matches the request's, in which the marks are wildcards.
// It takes what a partial match counts as.
func (e *evaluation) compare(m matching, written, got, marks string, partly func() fact.Fact[bool]) fact.Fact[bool] {
	filled := e.fill(written, m.read)
	if filled.isVoid {
		return no
	}
	found := m.match(filled.text, sent(got, marks))
	// As a wildcard, a row of stars would match whatever it hides.
	isHidden := strings.Contains(written, "***") && written != got
	switch {
	case (found != whole || isHidden) && mayStandFor(written, got):
		return e.unreadable("has a value that was redacted or is a placeholder")
	case found == none:
		return no
	case filled.gap != nil:
		return fact.Unknown[bool](filled.gap)
	case found == part:
		return partly()
	}
	return yes
}

// NeedKey returns the gap for a condition key whose value is not known.
func NeedKey(name string) *fact.Gap {
	return fact.Need("the value of the condition key "+name, "ask kubeseam can, and give it with --condition KEY=VALUE")
}
