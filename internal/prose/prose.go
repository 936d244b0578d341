// Package prose words lists and counts the same way everywhere.
package prose

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// List joins items as in "a, b and c".
func List(items []string) string { return joined(items, " and ") }

// Or joins alternatives as List joins items.
func Or(items []string) string { return joined(items, " or ") }

func joined(items []string, last string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + last + items[len(items)-1]
}

// Commas joins items as in "a, b, c", and gives "none" for none.
func Commas(items []string) string { return cmp.Or(strings.Join(items, ", "), "none") }

// Some is List cut to the first few, as in "a, b and 7 more".
func Some(items []string, most int) string {
	if len(items) <= most+1 {
		return List(items)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Count returns "1 node" or "3 nodes".
func Count(n int, noun string) string {
	return fmt.Sprintf("%d %s", n, Pick(n, noun, noun+"s"))
}

// Pick returns the wording that suits a count.
func Pick(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// Distance returns the edits that turn one word into the other.
func Distance(a, b string) int { return levenshtein.ComputeDistance(a, b) }

// Nearest returns the candidate that is fewest edits from word, if that is at most limit.
func Nearest(word string, candidates []string, limit int) (string, bool) {
	nearest := ""
	for _, candidate := range candidates {
		if len(word) > len(candidate)+limit {
			continue
		}
		if distance := Distance(word, candidate); distance <= limit {
			nearest, limit = candidate, distance-1
		}
	}
	return nearest, nearest != ""
}

// Sentence makes one of a clause.
func Sentence(clause string) string {
	first, size := utf8.DecodeRuneInString(clause)
	return string(unicode.ToUpper(first)) + clause[size:] + "."
}
