package iam

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A text is characters and wildcards. The policy's wildcards and the request's are told apart by the side that they are on.
type text []rune

const (
	anyRun rune = -1 - iota
	anyOne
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
	at, star, resume := 0, -1, 0
	for i := 0; i < len(value); {
		switch {
		case at < len(t) && t[at] == anyRun:
			star, resume = at, i
			at++
		case at < len(t) && (t[at] == value[i] || (t[at] == anyOne && value[i] != anyRun)):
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
	// next[j] says whether t[i+1:] and value[j:] have a match in common, and row[j] the same for t[i:].
	next := make([]bool, len(value)+1)
	for i := len(t); i >= 0; i-- {
		row := make([]bool, len(value)+1)
		for j := len(value); j >= 0; j-- {
			hasLeft, hasRight := i < len(t), j < len(value)
			switch {
			case (hasLeft && t[i] == anyRun) || (hasRight && value[j] == anyRun):
				row[j] = (hasLeft && next[j]) || (hasRight && row[j+1])
			case hasLeft && hasRight:
				row[j] = next[j+1] && (t[i] == value[j] || t[i] == anyOne || value[j] == anyOne)
			default:
				row[j] = !hasLeft && !hasRight
			}
		}
		next = row
	}
	return next[0]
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
	case len(patterns) != arnFields && slices.Equal(t, text{anyRun}):
		return whole
	case len(values) != arnFields && !value.isLiteral():
		return min(t.match(value), part)
	case len(patterns) != arnFields || len(values) != arnFields:
		return none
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
