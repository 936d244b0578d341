package files

import (
	"bytes"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decoderFor returns what turns a file with this start into UTF-8, or nil if it is that.
func decoderFor(head []byte) transform.Transformer {
	order := unicode.LittleEndian
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")), isWideASCII(head, 1):
	case isWideASCII(head, 0):
		order = unicode.BigEndian
	default:
		return nil
	}
	return unicode.UTF16(order, unicode.UseBOM).NewDecoder()
}

const wideSample = 16

// isWideASCII tells UTF-16 without a byte order mark, as iconv writes it, by a zero beside each of its first characters.
func isWideASCII(head []byte, zeroAt int) bool {
	for pair := range slices.Chunk(head, 2) {
		if len(pair) < 2 || pair[zeroAt] != 0 || pair[1-zeroAt] < '\t' || pair[1-zeroAt] > '~' {
			return false
		}
	}
	return len(head) == wideSample
}

var colourCode = regexp.MustCompile(`^\x1b\[[0-9;?]{0,32}[A-Za-z]`)

// colourless drops the codes that a terminal, jq -C or a pipeline's log leaves in saved text.
type colourless struct{ transform.NopResetter }

func (colourless) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const longestCode = 35
	for read < len(src) {
		rest := src[read:]
		if code := colourCode.Find(rest[:min(len(rest), longestCode)]); code != nil {
			read += len(code)
			continue
		}
		if rest[0] == '\x1b' && len(rest) < longestCode && !atEOF {
			return written, read, transform.ErrShortSrc
		}
		if next := bytes.IndexByte(rest[1:], '\x1b'); next >= 0 {
			rest = rest[:next+1]
		}
		n := copy(dst[written:], rest)
		if written, read = written+n, read+n; n < len(rest) {
			return written, read, transform.ErrShortDst
		}
	}
	return written, read, nil
}
