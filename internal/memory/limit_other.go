//go:build !linux

package memory

// processLimit is 0, since these systems page out where Linux would end the process.
func processLimit() int64 { return 0 }
