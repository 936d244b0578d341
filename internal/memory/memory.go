// Package memory keeps a process that has a cap on its memory from being killed without a word.
package memory

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Economise paces the collector, unless GOGC says how, and has it work harder as the process nears its cap, unless GOMEMLIMIT
// says how.
func Economise() {
	if os.Getenv("GOGC") == "" {
		pace()
	}
	if limit := processLimit(); limit > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 5 * 3)
	}
}

// Guard returns a context that ends, with a cause which names the cap, once what is kept fills half of it.
// The other half is for the collector, and for the checks. Without a cap it never ends by itself.
func Guard(ctx context.Context) (context.Context, context.CancelFunc) {
	return guard(ctx, processLimit())
}

func guard(ctx context.Context, limit int64) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if limit > 0 {
		go watch(ctx, uint64(limit), cancel)
	}
	return ctx, func() { cancel(nil) }
}

// An ExceededError is the cause with which Guard ends a context. Its value is the cap.
type ExceededError uint64

func (e ExceededError) Error() string {
	return fmt.Sprintf(
		"the input holds more than fits in this process's memory limit of %d MiB; raise that, or give less at a time",
		uint64(e)>>20,
	)
}

func watch(ctx context.Context, limit uint64, cancel context.CancelCauseFunc) {
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(live)
		if live[0].Value.Uint64() > limit/2 {
			cancel(ExceededError(limit))
		}
	}
}
