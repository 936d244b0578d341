package memory

import (
	"context"
	"errors"
	"runtime"
	"testing"
)

func TestTheGuardNamesTheCap(t *testing.T) {
	const limit = 8 << 20
	kept := make([]byte, limit)
	runtime.GC()
	ctx, stop := guard(t.Context(), limit)
	defer stop()
	<-ctx.Done()
	if cause := context.Cause(ctx); !errors.Is(cause, ExceededError(limit)) {
		t.Errorf("got %v", cause)
	}
	runtime.KeepAlive(kept)
}
