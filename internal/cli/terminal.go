package cli

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/kubeseam/kubeseam/internal/report"
)

// terminalOf returns the width of the terminal that w writes to, which may be 0, and whether there is one.
func terminalOf(w io.Writer) (width int, ok bool) {
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	width, _, _ = term.GetSize(int(file.Fd()))
	return width, true
}

func styleOf(w io.Writer) report.Style {
	width, isTerminal := terminalOf(w)
	return report.Style{Color: isTerminal && os.Getenv("NO_COLOR") == "", Width: width}
}

// canAsk reports whether a person is at standard input.
func (s Streams) canAsk() bool {
	file, isFile := s.In.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
