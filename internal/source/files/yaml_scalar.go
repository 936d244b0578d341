package files

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// scalar converts the rest of the line, and the lines after it that are indented further than the outer collection.
func (c *blockConverter) scalar(outer int) bool {
	switch {
	case beginsPlain(c.line):
		return c.plain(outer)
	case len(c.line) == 0:
		return false
	case c.line[0] == '"' || c.line[0] == '\'':
		return c.quoted(outer)
	case string(c.line) == "|" || string(c.line) == "|-":
		return c.literal(outer)
	case string(c.line) == "{}" || string(c.line) == "[]":
		c.out = append(c.out, c.line...)
		c.advance()
		return true
	}
	return false
}

// beginsPlain reports whether the text surely begins a scalar without quotes.
func beginsPlain(text []byte) bool {
	if len(text) == 0 {
		return false
	}
	switch text[0] {
	case '<': // two are the key of a merge
		return !bytes.HasPrefix(text, []byte("<<"))
	case '-':
		return len(text) > 1 && text[1] != ' '
	case ' ', '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`':
		return false
	}
	return true
}

// isAllPlain reports whether a plain scalar would take in the whole line.
func isAllPlain(line []byte) bool {
	if len(line) == 0 || line[0] == '#' || line[len(line)-1] == ' ' || line[len(line)-1] == ':' {
		return false
	}
	return bytes.IndexByte(line, ' ') < 0 || (!bytes.Contains(line, []byte(": ")) && !bytes.Contains(line, []byte(" #")))
}

func (c *blockConverter) plain(outer int) bool {
	text := c.line
	if !isAllPlain(text) {
		return false
	}
	if c.advance(); c.indent > outer {
		for c.text = append(c.text[:0], text...); c.indent > outer; c.advance() {
			if !isAllPlain(c.line) {
				return false
			}
			c.fold()
			c.text = append(c.text, c.line...)
		}
		text = c.text
	}
	c.out = appendPlain(c.out, text)
	return true
}

// fold adds what the break before the current line stands for.
func (c *blockConverter) fold() {
	if c.blanks == 0 {
		c.text = append(c.text, ' ')
	}
	c.keepBlanks()
}

func (c *blockConverter) keepBlanks() {
	for range c.blanks {
		c.text = append(c.text, '\n')
	}
}

// appendPlain gives a scalar without quotes its type. Of all that may be a number and is no small one, it asks the parser.
func appendPlain(out, text []byte) []byte {
	switch string(text) {
	case "null", "Null", "NULL", "~":
		return append(out, "null"...)
	case "true", "True", "TRUE":
		return append(out, "true"...)
	case "false", "False", "FALSE":
		return append(out, "false"...)
	}
	if first := text[0]; first > '9' || first == '/' {
		return appendText(out, text)
	}
	digits, points := 0, 0
	for _, c := range text {
		switch {
		case '0' <= c && c <= '9':
			digits++
		case c == '.':
			points++
		case c != '-' && c != '+': // appendScalar keeps only decimal numbers as numbers
			return appendText(out, text)
		}
	}
	const mostDigitsOfInt64 = 18
	switch {
	case digits == len(text) && digits <= mostDigitsOfInt64 && (text[0] != '0' || digits == 1):
		return append(out, text...)
	case points > 1:
		return appendText(out, text)
	}
	node := yaml.Node{Kind: yaml.ScalarNode, Value: string(text)}
	node.Tag = node.ShortTag()
	return appendScalar(out, &node)
}

// appendText is appendString for bytes. Most have nothing to escape.
func appendText(out, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || c == '"' || c == '\\' || c > '~' {
			out, _ = jsontext.AppendQuote(out, text) // it is valid UTF-8
			return out
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

func (c *blockConverter) quoted(outer int) bool {
	quote, line := c.line[0], c.line[1:]
	c.text = c.text[:0]
	for {
		end, ok := c.unquoteLine(line, quote)
		if !ok {
			return false
		}
		if c.advance(); end == closingQuote {
			c.out = appendText(c.out, c.text)
			return true
		}
		if c.indent <= outer || len(c.line) == 0 {
			return false
		}
		if end == escapedBreak {
			c.keepBlanks()
		} else {
			c.fold()
		}
		line = c.line
	}
}

// A lineEnd is how one line of a quoted scalar ends.
type lineEnd int

const (
	closingQuote lineEnd = iota
	foldedBreak
	escapedBreak
)

func (c *blockConverter) unquoteLine(line []byte, quote byte) (end lineEnd, ok bool) {
	for i := 0; i < len(line); i++ {
		isLast := i == len(line)-1
		switch char := line[i]; {
		case char == '\'' && quote == '\'' && !isLast && line[i+1] == '\'':
			c.text = append(c.text, char)
			i++
		case char == quote:
			return closingQuote, isLast
		case char == '\\' && quote == '"' && isLast:
			return escapedBreak, true
		case char == '\\' && quote == '"':
			length := c.unescape(line[i:])
			if length == 0 {
				return 0, false
			}
			i += length - 1
		default:
			c.text = append(c.text, char)
		}
	}
	return foldedBreak, !bytes.HasSuffix(line, []byte(" "))
}

// unescape takes the escape with which the text begins, and returns its length, or 0 for a rare one.
func (c *blockConverter) unescape(text []byte) int {
	if i := strings.IndexByte(`nrt "\`, text[1]); i >= 0 {
		c.text = append(c.text, "\n\r\t \"\\"[i])
		return 2
	}
	const longestEscape = len(`\U0001F600`)
	escape := string(text[:min(len(text), longestEscape)])
	r, _, tail, err := strconv.UnquoteChar(escape, '"')
	if err != nil || (text[1] != 'u' && text[1] != 'U') {
		return 0
	}
	c.text = append(c.text, string(r)...)
	return len(escape) - len(tail)
}

// literal converts a block after | or |-, whose first line gives its indentation.
func (c *blockConverter) literal(outer int) bool {
	keepsBreak := len(c.line) == 1
	c.text = c.text[:0]
	c.advance()
	indent := c.indent
	if indent <= outer {
		return false
	}
	for ; c.indent >= indent; c.advance() {
		if len(c.line) == 0 {
			return false
		}
		c.keepBlanks()
		for range c.indent - indent {
			c.text = append(c.text, ' ')
		}
		c.text = append(append(c.text, c.line...), '\n')
	}
	if !keepsBreak {
		c.text = c.text[:len(c.text)-1]
	}
	c.out = appendText(c.out, c.text)
	return true
}
