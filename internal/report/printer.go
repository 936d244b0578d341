package report

import (
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"
)

// Style says how text may look.
type Style struct {
	Color bool
	// Width is the terminal's, or 0 if the output is not one.
	Width int
}

// Prose is hard to read in longer lines, however wide the terminal is.
const proseWidth = 100

// A printer builds terminal text. Users' text reaches it only through Plain.
type printer struct {
	Style
	out strings.Builder
}

func (p *printer) paint(text string, attributes ...color.Attribute) string {
	if !p.Color {
		return text
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(text)
}

func (p *printer) line(parts ...string) {
	p.out.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// wrap prints text in lines that begin with first, and then with indent, which are equally wide.
func (p *printer) wrap(first, indent, text string) {
	room := proseWidth
	if p.Width > 0 {
		room = min(room, p.Width)
	}
	for _, line := range breakLines(Plain(text), room-width(indent)) {
		p.line(first, line)
		first = indent
	}
}

// breakLines breaks text between words. It returns at least one line.
func breakLines(text string, room int) []string {
	if width(text) <= room {
		return []string{text}
	}
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		if last := &lines[len(lines)-1]; *last == "" || width(*last)+1+width(word) <= room {
			*last = strings.TrimPrefix(*last+" "+word, " ")
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func width(text string) int { return utf8.RuneCountInString(text) }

func pad(text string, to int) string { return text + strings.Repeat(" ", max(0, to-width(text))) }
