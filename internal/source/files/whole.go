package files

import (
	"errors"
	"fmt"
	"golang.org/x/text/encoding/unicode"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/transform"
)

// ReadReport is ReadText for a report of kubeseam's own. That on the largest cluster is a fraction of the limits.
func ReadReport(path string) ([]byte, error) {
	text, err := ReadText(path, maxSectionSize>>20)
	if err == nil && errors.Is(measure(text, maxSectionValues), errTooManyValues) {
		return nil, fmt.Errorf("%s: it has more than the limit of 2 million values", path)
	}
	return text, err
}

// ReadText returns a whole file as UTF-8, however a shell or an editor encoded it.
func ReadText(path string, mostTextMiB int) (text []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(file, int64(mostTextMiB)<<20+1))
		err = errors.Join(err, file.Close())
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if len(text) > mostTextMiB<<20 {
		err = fmt.Errorf("it is larger than the limit of %d MiB", mostTextMiB)
	}
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
