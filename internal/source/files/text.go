package files

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// chunkSize bounds what one Read hands to a decoder, and so what it can hold unparsed.
const chunkSize = 32 << 10

// A text is a file as UTF-8. It counts lines, and takes back what a decoder read too far.
type text struct {
	ctx    context.Context
	source io.Reader
	err    error

	storage []byte
	pending []byte // the part of storage not yet handed out
	line    int    // of the first pending byte
	total   int64
	// allowance is how much Read may still hand out before the current object counts as too large.
	allowance int
	// isInIndent is set if the last Read ended before a line's first word.
	isInIndent bool
}

func newText(ctx context.Context, source io.Reader) *text {
	t := &text{ctx: ctx, source: source, line: 1}
	if !utf8.Valid(t.peek(1)) { // a file that begins with ASCII has no mark, and is spared the copying
		t = t.through(unicode.BOMOverride(transform.Nop))
	}

	// A terminal, jq -C or a pipeline's log leaves colour codes in saved text.
	if bytes.Contains(t.peek(headSize), []byte("\x1b[")) {
		t = &text{ctx: ctx, source: &colourless{lines: t}, line: 1}
	}
	head := t.peek(headSize)
	if bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) && bytes.IndexByte(head, 0) < 0 {
		return t.through(runes.Map(returnToNewline))
	}
	return t
}

// colourless reads a text without its colour codes, line by line.
type colourless struct {
	lines *text
	ready bytes.Buffer
}

func (c *colourless) Read(p []byte) (int, error) {
	if c.ready.Len() == 0 {
		line, ok := c.lines.nextLine()
		if !ok {
			return 0, c.lines.err
		}
		c.ready.WriteString(ansi.Strip(string(line)) + "\n")
	}
	return c.ready.Read(p)
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// through returns the text, of which nothing is consumed yet, as a filter changes it.
func (t *text) through(filter transform.Transformer) *text {
	rest := t.source
	if t.err != nil {
		rest = failingReader{t.err}
	}
	return &text{ctx: t.ctx, source: transform.NewReader(io.MultiReader(bytes.NewReader(t.pending), rest), filter), line: 1}
}

// fill reads more, and reports whether there may be yet more.
func (t *text) fill() bool {
	if t.err != nil {
		return false
	}
	if cap(t.pending)-len(t.pending) < chunkSize {
		if cap(t.storage) < len(t.pending)+2*chunkSize {
			t.storage = make([]byte, 2*len(t.pending)+2*chunkSize)
		}
		t.pending = t.storage[:copy(t.storage, t.pending)]
	}
	n, err := t.source.Read(t.pending[len(t.pending) : len(t.pending)+chunkSize])
	t.pending = t.pending[:len(t.pending)+n]
	t.total += int64(n)
	t.err = err
	if t.total > maxFileSize {
		t.err = errFileTooLarge
	} else if t.ctx.Err() != nil {
		t.err = context.Cause(t.ctx)
	}
	return true
}

// failure returns why reading stopped before the end of the file, or nil.
func (t *text) failure() error {
	if errors.Is(t.err, io.EOF) {
		return nil
	}
	return t.err
}

// peek returns up to n bytes without consuming them.
func (t *text) peek(n int) []byte {
	for more := true; more && len(t.pending) < n; {
		more = t.fill()
	}
	return t.pending[:min(n, len(t.pending))]
}

// nextLine consumes a line and returns it without its ending. It is valid until the next call.
func (t *text) nextLine() ([]byte, bool) {
	end := bytes.IndexByte(t.pending, '\n')
	for end < 0 {
		searched := len(t.pending)
		if searched > maxObjectSize {
			t.pending, t.err = nil, atLine(t.line, errObjectTooLarge)
		}
		if !t.fill() {
			line := t.pending
			t.pending = nil
			return line, len(line) > 0
		}
		end = bytes.IndexByte(t.pending[searched:], '\n')
		if end >= 0 {
			end += searched
		}
	}
	line := t.pending[:end]
	t.pending, t.line = t.pending[end+1:], t.line+1
	return bytes.TrimSuffix(line, []byte("\r")), true
}

// Read is for JSON alone.
func (t *text) Read(p []byte) (n int, _ error) {
	if t.allowance <= 0 {
		return 0, errObjectTooLarge
	}
	for n == 0 && len(p) > 0 {
		if len(t.peek(1)) == 0 {
			return 0, t.err
		}
		n = t.copyUnindented(p)
	}
	t.allowance -= n
	return n, nil
}

// copyUnindented leaves out the indentation, which is most of what kubectl prints, and which a decoder is slow to pass over.
// JSON has no line break inside a string. None may stay where a chunk ends, since replicas are told by their equal bytes.
func (t *text) copyUnindented(p []byte) (n int) {
	rest := t.pending[:min(len(t.pending), len(p), chunkSize)]
	t.pending = t.pending[len(rest):]
	if t.isInIndent {
		rest = unindented(rest)
	}
	for end := bytes.IndexByte(rest, '\n') + 1; end > 0; end = bytes.IndexByte(rest, '\n') + 1 {
		n += copy(p[n:], rest[:end])
		rest = unindented(rest[end:])
		t.line++
	}
	t.isInIndent = len(rest) == 0
	return n + copy(p[n:], rest)
}

// unindented passes over the spaces with which a text begins, eight at a time.
func unindented(text []byte) []byte {
	const eightSpaces = 0x2020202020202020
	for ; len(text) >= 8; text = text[8:] {
		if others := binary.LittleEndian.Uint64(text) ^ eightSpaces; others != 0 {
			return text[bits.TrailingZeros64(others)/8:]
		}
	}
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}

func (t *text) unread(p []byte) {
	t.line -= countLines(p)
	// The bytes usually fit where they came from, which spares a copy for each document of a file.
	if start := cap(t.storage) - cap(t.pending); t.pending != nil && start >= len(p) {
		t.pending = t.storage[start-len(p) : start+len(t.pending)]
		copy(t.pending, p)
		return
	}
	t.pending = slices.Concat(p, t.pending)
	t.storage = t.pending[:cap(t.pending)]
}

func countLines(p []byte) int { return bytes.Count(p, []byte("\n")) }
