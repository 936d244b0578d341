package report

import (
	"io"
	"strings"

	"github.com/fatih/color"
)

// WritePage prints a check's page. Its Markdown reads well as it is, so a terminal only gets bold headings.
func WritePage(w io.Writer, page string, style Style) error {
	p := &printer{Style: style}
	for line := range strings.SplitSeq(strings.TrimSpace(page), "\n") {
		if heading := strings.TrimLeft(line, "#"); style.Color && heading != line {
			line = p.paint(strings.TrimSpace(heading), color.Bold)
		}
		p.line(line)
	}
	_, err := io.WriteString(w, p.out.String())
	return err
}
