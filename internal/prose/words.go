package prose

import "strings"

// HasWord reports whether text holds word with no letter or digit on either side.
func HasWord(text, word string) bool {
	isWordByte := func(i int) bool {
		if i < 0 || i >= len(text) {
			return false
		}
		c := text[i] | 0x20
		return 'a' <= c && c <= 'z' || '0' <= text[i] && text[i] <= '9'
	}
	for at := 0; word != ""; at++ {
		i := strings.Index(text[at:], word)
		if i < 0 {
			break
		}
		at += i
		if !isWordByte(at-1) && !isWordByte(at+len(word)) {
			return true
		}
	}
	return false
}

// Stretches returns every part of a file's name that begins and ends at a separator.
func Stretches(name string) (words []string) {
	starts, ends := []int{0}, []int{len(name)}
	for i, c := range name {
		if strings.ContainsRune("-_. :", c) {
			starts, ends = append(starts, i+1), append(ends, i)
		}
	}
	for _, start := range starts {
		for _, end := range ends {
			if start < end {
				words = append(words, name[start:end])
			}
		}
	}
	return words
}
