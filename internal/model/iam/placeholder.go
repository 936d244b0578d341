package iam

import (
	"regexp"
	"strings"
)

const blankForms = `<[^<>]*>|\*{3,}|\.{3,}|…|\$?\{\{[^}]*\}*|\$\{[^}]*\}?`

var (
	blanked = regexp.MustCompile(`(?i)x{5}|(^|[^a-z])redacted|` + blankForms)
	// Who has blanked one part of a value may have put a shorter row of x for another, as in the groups of a key's id.
	blanks = regexp.MustCompile(`(?i)x{2,}|[\[(_]*redacted[\])_]*|` + blankForms)
)

// IsPlaceholder reports whether a value was redacted by hand, or is a template's.
func IsPlaceholder(value string) bool {
	return mayBeBlanked(value) && blanked.MatchString(variable.ReplaceAllString(value, "-"))
}

var canBeginBlank = [256]bool{'<': true, '{': true, 0xe2: true, '*': true, '.': true, 'x': true, 'X': true, 'r': true, 'R': true}

// mayBeBlanked keeps the thousands of actions of a policy such as ReadOnlyAccess from the regular expressions.
func mayBeBlanked(s string) bool {
	const word, lowerCase = "redacted", 0x20
	for i := range len(s) {
		if !canBeginBlank[s[i]] {
			continue
		}
		switch rest := s[i:]; rest[0] {
		case '<', '{', 0xe2: // the first byte of …
			return true
		case '*', '.', 'x', 'X':
			if len(rest) > 2 && rest[1]|lowerCase == rest[0]|lowerCase && rest[2]|lowerCase == rest[0]|lowerCase {
				return true
			}
		case 'r', 'R':
			if len(rest) >= len(word) && rest[2]|lowerCase == 'd' && strings.EqualFold(rest[:len(word)], word) {
				return true
			}
		}
	}
	return false
}

// unblanked takes what was blanked for a wildcard.
func unblanked(s string) text { return wild(blanks.ReplaceAllString(s, "*")).lower() }

// mayStandFor reports whether a value is a placeholder, of which what is left fits the request's.
// So a bucket that is really called redacted-scans casts no doubt on a key, or on the bucket invoices.
func mayStandFor(written, got string) bool {
	return IsPlaceholder(written) && unblanked(written).overlaps(unblanked(got))
}
