package memory

import (
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// processLimit returns the lower of ulimit -d and the container's limit, in bytes, or 0 if there is neither.
func processLimit() int64 {
	limit := uint64(math.MaxInt64)
	var data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &data) == nil {
		limit = min(limit, data.Cur)
	}
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max") // outside a container there is none
	if bytes, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 63); err == nil {
		limit = min(limit, bytes)
	}
	if limit >= math.MaxInt64 {
		return 0
	}
	return int64(limit)
}
