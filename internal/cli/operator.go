package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/report"
)

// An operator is the person at the terminal during fix --apply.
type operator struct {
	streams Streams
	consent consent
	// prose is where that person reads, which beside JSON is standard error.
	prose io.Writer
}

func (o *fixOptions) operator(streams Streams) operator {
	if o.output == "json" {
		return operator{streams, o.consent, streams.Err}
	}
	return operator{streams, o.consent, streams.Out}
}

func (o operator) Say(parts ...any) { say(o.prose, parts...) }

func (o operator) ShowChanges(heading string, edits []edit.Edit) {
	sayChanges(o.prose, heading, edits, false)
}

func (o operator) Warn(message string) { o.streams.complain(message) }

func (o operator) Confirm(ctx context.Context, what string) error {
	return o.consent.ask(ctx, o.streams, what)
}

// say goes on if the output is closed: a fix must not stop halfway for that.
func say(w io.Writer, parts ...any) { _, _ = fmt.Fprintln(w, report.Plain(fmt.Sprint(parts...))) }

func sayChanges(w io.Writer, heading string, edits []edit.Edit, isUndo bool) {
	_, _ = io.WriteString(w, report.Changes(heading, edits, isUndo, styleOf(w)))
}
