package files

import (
	"strings"
	"testing"
)

func TestNoIndentationStaysWhereAReadEnds(t *testing.T) {
	const indented, want = "{\n            \"a  b\": [\n\n                1\n    ]\n}\n", "{\n\"a  b\": [\n\n1\n]\n}\n"
	for size := 1; size <= len(indented); size++ {
		in := newText(t.Context(), strings.NewReader(indented))
		in.allowance = len(indented)
		var got []byte
		for buffer := make([]byte, size); ; {
			n, err := in.Read(buffer)
			if got = append(got, buffer[:n]...); err != nil {
				break
			}
		}
		if string(got) != want || in.line != 7 {
			t.Errorf("reads of %d bytes give %q, up to line %d", size, got, in.line)
		}
	}
}
