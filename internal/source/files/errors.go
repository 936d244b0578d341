package files

import (
	"errors"
	"fmt"
)

// The limits that the manual states.
const (
	maxFileSize = 8 << 30
	// etcd takes objects up to 1.5 MiB. A decoded value can be a hundred times its text, so their number has a limit too.
	maxObjectSize   = 16 << 20
	maxObjectValues = 500_000
	// A plan's configuration is one value, and so is a plan within a snapshot.
	maxSectionSize   = 64 << 20
	maxSectionValues = 2_000_000
	maxDepth         = 200
	maxFaults        = 1000

	maxUnpackedSize = 16 << 30
	maxEntries      = 1_000_000
	maxArchiveDepth = 6 // a .tar.gz counts twice
)

var (
	errFileTooLarge    = limitError("the file is larger than the limit of 8 GiB")
	errObjectTooLarge  = limitError("one object is larger than the limit of 16 MiB")
	errTooManyValues   = limitError("one object has more than the limit of 500,000 values")
	errSectionTooLarge = limitError("one part of the plan or snapshot is larger than the limit of 64 MiB, or of 2 million values")
	errTooDeep         = limitError("the nesting is deeper than the limit of 200")
	errTooManyFaults   = limitError("more than the limit of 1,000 objects are malformed")
	errUntypedTooLarge = limitError("the items that name no kind and come before the list's are larger than the limit of 64 MiB")

	errArchiveTooLarge   = limitError("unpacked, the archive is larger than the limit of 16 GiB")
	errTooManyEntries    = limitError("the archive has more than the limit of a million entries")
	errArchiveTooDeep    = limitError("archives are nested deeper than the limit of 6")
	errZipStreamTooLarge = limitError(
		"a zip archive in a pipe or another archive is larger than the limit of 64 MiB; name it as a file")

	errLinkLoop        = errors.New("a loop of symbolic links")
	errArchiveCutShort = errors.New("the archive is cut short")
	errCutShort        = errors.New("the file is cut short: it ends in the middle of a document")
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
