package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const progressInterval = 200 * time.Millisecond

// A console is standard error during a read. The count of objects and the questions of sign-ins take turns on it.
type console struct {
	w    io.Writer
	turn *semaphore.Weighted
	// shown is the width of the count on the screen. It belongs to whoever has the turn.
	shown int
}

func newConsole(w io.Writer) *console { return &console{w: w, turn: semaphore.NewWeighted(1)} }

// Take clears the line, and keeps the count and other questions away until it is released.
func (c *console) Take(ctx context.Context) (release func(), err error) {
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	c.erase()
	return func() { c.turn.Release(1) }, nil
}

func (c *console) erase() {
	if c.shown > 0 {
		_, _ = fmt.Fprintf(c.w, "\r%*s\r", c.shown, "")
	}
	c.shown = 0
}

func (c *console) ifFree(draw func()) {
	if c.turn.TryAcquire(1) {
		defer c.turn.Release(1)
		draw()
	}
}

// showProgress keeps a count on one line, if the console is a terminal. Stopping erases the line.
func (c *console) showProgress() (add func(objects int), stop func()) {
	var count atomic.Int64
	add = func(objects int) { count.Add(int64(objects)) }
	if _, isTerminal := terminalOf(c.w); !isTerminal {
		return add, func() {}
	}
	began, done := time.Now(), make(chan struct{})
	draw := func() {
		c.shown, _ = fmt.Fprintf(c.w, "\rReading: %d objects, %ds", count.Load(), int(time.Since(began).Seconds()))
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				c.ifFree(draw)
			case <-done:
				c.ifFree(c.erase)
				return
			}
		}
	})
	return add, func() {
		close(done)
		wg.Wait()
	}
}
