package files

import (
	"bytes"
	"unicode/utf8"
)

// A blockConverter rewrites the block YAML that kubectl prints as JSON, many times faster than by the parser's tree.
// It gives the same bytes as toJSON, or declines: comments, anchors, tags, flow style, tabs and every fault are the parser's.
type blockConverter struct {
	out  []byte
	text []byte // a scalar that is being put together

	// The current line is indent spaces and then line. Past the end, indent is -1.
	indent int
	line   []byte
	// blanks is how many empty lines came before it.
	blanks int
	rest   []byte
}

// entry converts one entry of a list, from its dash to its last line ending. The result is valid until the next call.
func (c *blockConverter) entry(source []byte) ([]byte, bool) {
	if !isPrintable(source) || !bytes.HasSuffix(source, []byte("\n")) {
		return nil, false
	}
	c.out, c.rest = c.out[:0], source
	c.advance()
	ok := c.blanks == 0 && c.isAtDash() && c.element(0) && c.indent < 0 && len(c.out) <= maxObjectSize
	return c.out, ok
}

// isPrintable reports whether the text has no tab, no character that YAML forbids, and no line break but the usual one.
func isPrintable(text []byte) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c-' ' <= '~'-' ' || c == '\n' {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if r < 0xA0 || r == 0x2028 || r == 0x2029 || r == 0xFEFF || (r >= utf8.RuneError && r <= 0xFFFF) {
			return false
		}
		i += size - 1
	}
	return true
}

// advance goes to the next line that is not empty. One that has only spaces is left for the caller to decline.
func (c *blockConverter) advance() {
	for c.blanks = 0; len(c.rest) > 0 && c.rest[0] == '\n'; c.blanks++ {
		c.rest = c.rest[1:]
	}
	end := bytes.IndexByte(c.rest, '\n')
	if end < 0 {
		c.indent, c.line = -1, nil
		return
	}
	indent := len(c.rest) - len(unindented(c.rest))
	c.indent, c.line, c.rest = indent, c.rest[indent:end], c.rest[end+1:]
}

func (c *blockConverter) isAtDash() bool {
	return len(c.line) > 2 && c.line[0] == '-' && c.line[1] == ' '
}

// element converts what follows a dash.
func (c *blockConverter) element(depth int) bool {
	outer := c.indent
	c.indent, c.line = outer+2, c.line[2:]
	switch {
	case c.isAtDash():
		return c.sequence(depth)
	case keyLength(c.line) > 0:
		return c.mapping(depth)
	}
	return c.scalar(outer)
}

func (c *blockConverter) sequence(depth int) bool {
	c.out = append(c.out, '[')
	for indent := c.indent; c.indent == indent && c.isAtDash(); {
		if depth >= maxDepth || !c.element(depth+1) || c.indent > indent {
			return false
		}
		c.out = append(c.out, ',')
	}
	c.out[len(c.out)-1] = ']'
	return true
}

func (c *blockConverter) mapping(depth int) bool {
	c.out = append(c.out, '{')
	for indent := c.indent; c.indent == indent; {
		if depth >= maxDepth || !c.key() || !c.value(indent, depth+1) || c.indent > indent {
			return false
		}
		c.out = append(c.out, ',')
	}
	c.out[len(c.out)-1] = '}'
	return true
}

// key converts a key, and leaves of the line what follows its colon.
func (c *blockConverter) key() bool {
	// The parser looks no further than 1,024 characters for a colon.
	const longestKey = 1000
	length := keyLength(c.line)
	if length == 0 || length > longestKey {
		return false
	}
	name := c.line[:length]
	if name[0] == '"' {
		name = name[1 : length-1]
	}
	c.out, c.line = append(appendText(c.out, name), ':'), c.line[length+1:]
	return true
}

// keyLength returns that of the key with which a line begins, or 0. The key is plain, or in double quotes without an escape.
func keyLength(line []byte) int {
	if len(line) > 0 && line[0] == '"' {
		end := bytes.IndexAny(line[1:], `"\`) + 1
		if end > 0 && line[end] == '"' && isColonAt(line, end+1) {
			return end + 1
		}
		return 0
	}
	if !beginsPlain(line) {
		return 0
	}
	for i, c := range line {
		if c == ' ' {
			return 0
		}
		if c == ':' && isColonAt(line, i) {
			return i
		}
	}
	return 0
}

// isColonAt reports whether the line has a colon there that ends a key.
func isColonAt(line []byte, i int) bool {
	return i < len(line) && line[i] == ':' && (i+1 == len(line) || line[i+1] == ' ')
}

// value converts what follows the colon of a key at some indentation.
func (c *blockConverter) value(outer, depth int) bool {
	if len(c.line) > 0 {
		c.line = c.line[1:]
		return c.scalar(outer)
	}
	c.advance()
	switch {
	case c.indent >= outer && c.isAtDash():
		return c.sequence(depth)
	case c.indent > outer:
		return c.mapping(depth)
	}
	c.out = append(c.out, "null"...)
	return true
}
