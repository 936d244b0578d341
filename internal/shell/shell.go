// Package shell writes commands that can be pasted into a POSIX shell,
// whatever the names and tags in them hold.
package shell

import (
	"fmt"
	"strings"
	"unicode"
)

// Join quotes each word and joins them with spaces.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Quote returns word as one shell word on one line.
func Quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, isSpecial) && word[0] != '=' {
		return word
	}
	if !strings.ContainsFunc(word, isUnprintable) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// Reports may not hold control characters, and $'...' spells them out.
	var b strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' || c == '!' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "$'" + b.String() + "'"
}

func isSpecial(r rune) bool {
	isAlphanumeric := r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	return !isAlphanumeric && !strings.ContainsRune("-_./:=,@+", r)
}

func isUnprintable(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }

// Into returns a command with its output sent to a file, unless that is "".
func Into(command, file string) string {
	if file == "" {
		return command
	}
	return command + " > " + Quote(file)
}
