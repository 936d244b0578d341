package files

import "encoding/binary"

const (
	sieveWindow = 4 // bytes, and so the length of the shortest keyword
	sieveBits   = 14
)

// A sieve looks for many keywords in one pass over a line. Nearly every line of
// a log has none, and a search for each in turn is most of the cost of reading it.
type sieve struct {
	// used repeats which hashes have keywords, in a table that fits the processor's cache.
	used     [1 << sieveBits]bool
	keywords map[uint32][]string
}

func newSieve(keywords []string) *sieve {
	s := &sieve{keywords: map[uint32][]string{}}
	for _, keyword := range keywords {
		hash := hashOfStart([]byte(keyword))
		s.used[hash], s.keywords[hash] = true, append(s.keywords[hash], keyword)
	}
	return s
}

// hashOfStart is Knuth's multiplicative hash of the first window.
func hashOfStart(text []byte) uint32 {
	return binary.LittleEndian.Uint32(text) * 2654435761 >> (32 - sieveBits)
}

func (s *sieve) holdsAny(line []byte) bool {
	for ; len(line) >= sieveWindow; line = line[1:] {
		hash := hashOfStart(line)
		if !s.used[hash] {
			continue
		}
		for _, keyword := range s.keywords[hash] {
			if len(line) >= len(keyword) && string(line[:len(keyword)]) == keyword {
				return true
			}
		}
	}
	return false
}
