package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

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

const progressInterval = 200 * time.Millisecond

// showProgress keeps a count on one line of w, if that is a terminal. Stopping erases the line.
func showProgress(w io.Writer) (add func(objects int), stop func()) {
	var count atomic.Int64
	add = func(objects int) { count.Add(int64(objects)) }
	if _, isTerminal := terminalOf(w); !isTerminal {
		return add, func() {}
	}
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		ticker := time.NewTicker(progressInterval)
		began := time.Now()
		shown := 0
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				shown, _ = fmt.Fprintf(w, "\rReading: %d objects, %ds", count.Load(), int(time.Since(began).Seconds()))
			case <-done:
				if shown > 0 {
					_, _ = fmt.Fprintf(w, "\r%*s\r", shown, "")
				}
				return
			}
		}
	})
	return add, sync.OnceFunc(func() {
		close(done)
		wg.Wait()
	})
}
