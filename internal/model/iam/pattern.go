package iam

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A text is characters and wildcards. The policy's wildcards and the request's are told apart by the side that they are on.
type text []rune

const (
	anyRun rune = -1 - iota
	anyOne
	// oneMore is an anyOne beside an anyRun.
	oneMore
)

func literal(s string) text { return text(s) }

// wild takes * and ? for wildcards.
func wild(s string) text {
	t := text(s)
	for i, r := range t {
		switch r {
		case '*':
			t[i] = anyRun
		case '?':
			t[i] = anyOne
		}
	}
	return t
}

// sent returns a request's value, in which each of the marks stands for a run of characters. Some is never empty.
func sent(s, marks string) (t text) {
	for _, r := range s {
		switch {
		case !strings.ContainsRune(marks, r):
			t = append(t, r)
		case r == '*':
			t = append(t, anyRun)
		default:
			t = append(t, anyOne, anyRun)
		}
	}
	return t
}

func (t text) isLiteral() bool { return !slices.ContainsFunc(t, func(r rune) bool { return r < 0 }) }

func (t text) lower() text {
	return xslices.Map(t, func(r rune) rune { return min(r, 0) + unicode.ToLower(max(r, 0)) })
}

// covers reports whether the pattern matches all that the value may be.
func (t text) covers(value text) bool {
	if slices.Contains(value, anyRun) {
		t = t.withCounts()
	}
	return t.consumes(value, func(wanted, got rune) bool { return wanted == got || (wanted < 0 && got != anyRun) })
}

// withCounts writes each row of wildcards that has a * as so many oneMore and one anyRun: "?*?" asks only for a length.
func (t text) withCounts() (counted text) {
	for len(t) > 0 {
		end := 1
		for t[0] < 0 && end < len(t) && t[end] < 0 {
			end++
		}
		row := t[:end]
		if t = t[end:]; !slices.Contains(row, anyRun) {
			counted = append(counted, row...)
			continue
		}
		for _, r := range row {
			if r == anyOne {
				counted = append(counted, oneMore)
			}
		}
		counted = append(counted, anyRun)
	}
	return counted
}

// consumes matches a value from end to end. It goes back only to the last *, so no pattern makes it exponential.
func (t text) consumes(value text, fits func(wanted, got rune) bool) bool {
	at, star, resume := 0, -1, 0
	for i := 0; i < len(value); {
		switch {
		case at < len(t) && t[at] == anyRun:
			star, resume = at, i
			at++
		case at < len(t) && t[at] == oneMore && value[i] == anyRun:
			i++
		case at < len(t) && fits(t[at], value[i]):
			at++
			i++
		case star >= 0:
			resume++
			at, i = star+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(t[at:], func(r rune) bool { return r != anyRun })
}

// overlaps reports whether the pattern matches anything that the value may be.
func (t text) overlaps(value text) bool {
	fits := func(a, b rune) bool { return a == b || a == anyOne || b == anyOne }
	switch {
	case !slices.Contains(value, anyRun):
		return t.consumes(value, fits)
	case !slices.Contains(t, anyRun):
		return value.consumes(t, fits)
	}
	// Each has a run to take up the other's middle, so only their ends can clash.
	for i := 0; t[i] != anyRun && value[i] != anyRun; i++ {
		if !fits(t[i], value[i]) {
			return false
		}
	}
	for i, j := len(t)-1, len(value)-1; t[i] != anyRun && value[j] != anyRun; i, j = i-1, j-1 {
		if !fits(t[i], value[j]) {
			return false
		}
	}
	return true
}

const arnFields = 6

// fields splits an ARN. The last field keeps its colons.
func (t text) fields() (fields []text) {
	for len(fields) < arnFields-1 {
		i := slices.Index(t, ':')
		if i < 0 {
			break
		}
		fields, t = append(fields, t[:i]), t[i+1:]
	}
	return append(fields, t)
}

// An extent is how much of what a value may be a pattern matches.
type extent int

const (
	none extent = iota
	part
	whole
)

func (t text) match(value text) extent {
	switch {
	case t.covers(value):
		return whole
	case !value.isLiteral() && t.overlaps(value):
		return part
	}
	return none
}

// matchFields compares ARNs field by field, as ArnLike does.
func (t text) matchFields(value text) extent {
	patterns, values := t.fields(), value.fields()
	switch {
	case slices.Equal(t, text{anyRun}):
		return whole
	case len(values) != arnFields && value.isLiteral():
		return none
	case len(patterns) != arnFields || len(values) != arnFields:
		// AWS does not say what it makes of a pattern with too few fields.
		return min(t.match(value), part)
	}
	least := whole
	for i := range patterns {
		least = min(least, patterns[i].match(values[i]))
	}
	return least
}

// matchResource lets the pattern's wildcards match colons, but not the value's: no instance's id makes its ARN a volume's.
func (t text) matchResource(value text) extent {
	found := t.match(value)
	if found == part && len(t.fields()) == arnFields && len(value.fields()) == arnFields {
		return min(t.matchFields(value), part)
	}
	return found
}

// matchesAction spares nearly all the actions of a long policy any conversion: they differ before their first wildcard.
func matchesAction(written, action string) bool {
	for i := range min(len(written), len(action)) {
		if written[i] == '*' || written[i] == '?' || written[i] >= utf8.RuneSelf {
			break
		}
		if unicode.ToLower(rune(written[i])) != unicode.ToLower(rune(action[i])) {
			return false
		}
	}
	return wild(written).lower().covers(literal(action).lower())
}
