package files

import (
	"errors"
	"fmt"
)

// The limits that the manual states.
const (
	maxFileSize   = 8 << 30
	maxObjectSize = 64 << 20
	maxDepth      = 200
)

var (
	errFileTooLarge   = limitError("the file is larger than the limit of 8 GiB")
	errObjectTooLarge = limitError("one object is larger than the limit of 64 MiB")
	errTooDeep        = limitError("the nesting is deeper than the limit of 200")

	errCutShort = errors.New("the file is cut short: it ends in the middle of a document")
)

type limitError string

func (e limitError) Error() string { return string(e) }

// skip is the reason why a file is none of the kinds that kubeseam reads.
type skip string

func (s skip) Error() string { return string(s) }

// A lineError is a fault at a known line of a file.
type lineError struct {
	line  int
	cause error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.cause) }
func (e *lineError) Unwrap() error { return e.cause }

func atLine(line int, cause error) error {
	var placed *lineError
	if cause == nil || errors.As(cause, &placed) {
		return cause
	}
	return &lineError{line, cause}
}
