// Package shell writes commands that can be pasted into a POSIX shell,
// whatever the names and tags in them hold.
package shell

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Command is one line for a shell, or a part of one. Names from the input enter it only as words, which are quoted.
type Command struct {
	// text is "" where the command is just its words. They are quoted only when it is shown, which few commands are.
	text  string
	words []string
}

// New returns the command that consists of the words.
func New(words ...string) Command { return Command{words: words} }

// Format puts commands in place of the %s in a layout, as in "%s | %s". The layout is shell syntax, and holds no input.
func Format(layout string, parts ...Command) Command {
	var texts []any
	var words []string
	for _, part := range parts {
		texts = append(texts, part)
		words = append(words, part.words...)
	}
	return Command{fmt.Sprintf(layout, texts...), words}
}

// Into returns the command with its output sent to a file, unless that is "".
func (c Command) Into(file string) Command {
	if file == "" {
		return c
	}
	return Format("%s > %s", c, New(file))
}

// Words returns the programs and arguments, as they were before quoting.
func (c Command) Words() []string { return c.words }

// Key is the same for commands that are the same, and cheaper than String.
func (c Command) Key() string { return c.text + strings.Join(c.words, "\x00") }

func (c Command) String() string {
	if c.text == "" {
		return Join(c.words...)
	}
	return c.text
}

// MarshalText implements encoding.TextMarshaler.
func (c Command) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Printed returns text that is shown as it is, such as a command from an earlier report. It has no words.
func Printed(text string) Command { return Command{text: text} }

// JSON returns a value as an argument, such as the patch for kubectl. The value is plain data, which always encodes.
func JSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// Join quotes each word and joins them with spaces.
func Join(words ...string) string { return strings.Join(xslices.Map(words, Quote), " ") }

// Quote returns word as one shell word on one line.
func Quote(word string) string {
	if !strings.ContainsFunc(word, isUnprintable) {
		quoted := shellescape.Quote(word)
		if quoted[0] == '=' { // zsh would take it for a command's path
			return "'" + quoted + "'"
		}
		return quoted
	}
	// Reports may not hold control characters, and $'...' spells them out. It fails only on NUL, which no argument can hold.
	quoted, _ := syntax.Quote(strings.ReplaceAll(word, "\x00", "\x01"), syntax.LangBash)
	return quoted
}

func isUnprintable(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }
