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

// Prose is hard to read in long lines, while a table is better whole.
const (
	proseWidth        = 100
	defaultTableWidth = 140
)

// A printer builds terminal text. Users' text reaches it only through Plain.
type printer struct {
	strings.Builder
	Style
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
	p.WriteString(strings.TrimRight(strings.Join(parts, ""), " "))
	p.WriteByte('\n')
}

// wrap prints text in lines that begin with first, and then with indent, which are equally wide.
func (p *printer) wrap(first, indent, text string) {
	room := proseWidth
	if p.Width > 0 {
		room = min(room, p.Width)
	}
	room -= width(indent)
	line := ""
	for word := range strings.FieldsSeq(Plain(text)) {
		if line != "" && width(line)+1+width(word) > room {
			p.line(first, line)
			first, line = indent, ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	p.line(first, line)
}

func width(text string) int { return utf8.RuneCountInString(text) }

func pad(text string, to int) string { return text + strings.Repeat(" ", max(0, to-width(text))) }
