package report

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
)

// Steps returns each step as a paragraph with its commands.
func Steps(steps []check.Step, style Style) string {
	p := &printer{Style: style}
	for i, step := range steps {
		if i > 0 {
			p.line()
		}
		p.wrap("", "", step.Text)
		for _, command := range step.Commands {
			indent := check.CommandIndent
			if strings.Contains(command.String(), "\n") {
				indent = "" // a here-document ends only at the margin
			}
			for line := range strings.SplitSeq(command.String(), "\n") {
				p.line(indent, Plain(line))
			}
		}
	}
	return p.out.String()
}
