// Package mask cuts an encoded object down to the fields in use before it is decoded.
// Passing over bytes costs a small part of building values that nothing reads.
package mask

import (
	"bytes"
	"iter"
	"reflect"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Mask says which of an object's fields to keep. A nil one keeps all. It holds for each element of a list.
type Mask struct {
	fields []field
}

type field struct {
	name   string
	number protowire.Number
	inner  *Mask
}

// Of returns the mask for an API type, from a list such as "metadata{name uid} status". It panics on a name that the type lacks.
func Of[T any](list string) *Mask {
	words := strings.Fields(strings.NewReplacer("{", " { ", "}", " } ").Replace(list))
	m, _ := parse(reflect.TypeFor[T](), words)
	return m
}

func parse(t reflect.Type, words []string) (m *Mask, rest []string) {
	for m = (&Mask{}); len(words) > 0 && words[0] != "}"; {
		declared := lookUp(t, words[0])
		f := field{name: words[0]}
		// The tag reads as in bytes,2,opt,name=spec.
		if parts := strings.Split(declared.Tag.Get("protobuf"), ","); len(parts) > 1 {
			number, _ := strconv.ParseInt(parts[1], 10, 32) // the generator wrote it
			f.number = protowire.Number(number)
		}
		words = words[1:]
		if len(words) > 0 && words[0] == "{" {
			f.inner, words = parse(declared.Type, words[1:])
			words = words[1:]
		}
		m.fields = append(m.fields, f)
	}
	return m, words
}

func lookUp(t reflect.Type, name string) reflect.StructField {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	for declared := range t.Fields() {
		if own, _, _ := strings.Cut(declared.Tag.Get("json"), ","); own == name {
			return declared
		}
	}
	panic(t.String() + " has no field " + name)
}

// Protobuf appends what it keeps of a message. From a fault on it keeps all, for the decoder to refuse.
func (m *Mask) Protobuf(out, message []byte) []byte {
	for m != nil && len(message) > 0 {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			break
		}
		for i := range m.fields {
			switch f := &m.fields[i]; {
			case f.number != number:
			case f.inner == nil || wireType != protowire.BytesType:
				out = append(out, message[:length]...)
			default:
				_, _, tag := protowire.ConsumeTag(message)
				inner, _ := protowire.ConsumeBytes(message[tag:])
				// The length is known only afterwards, so it gets a varint of a fixed width.
				out = append(append(out, message[:tag]...), 0, 0, 0, 0)
				start := len(out)
				out = f.inner.Protobuf(out, inner)
				size := len(out) - start
				copy(out[start-4:], []byte{
					byte(size&0x7f) | 0x80, byte(size>>7&0x7f) | 0x80, byte(size>>14&0x7f) | 0x80, byte(size >> 21 & 0x7f),
				})
			}
		}
		message = message[length:]
	}
	return append(out, message...)
}

// JSON appends what it keeps of a valid value. One of another shape than the mask expects is kept, for the decoder to report.
func (m *Mask) JSON(out, value []byte) []byte {
	out, _ = m.value(out, value, skipSpace(value, 0))
	return out
}

// value takes the value that begins at i, and returns where it ends.
func (m *Mask) value(out, in []byte, i int) ([]byte, int) {
	if m == nil || i >= len(in) || (in[i] != '{' && in[i] != '[') {
		end := skipValue(in, i)
		return append(out, in[i:end]...), end
	}
	closer := in[i] + 2 // in ASCII, for both kinds of bracket
	out = append(out, in[i])
	start := len(out)
	for i = skipSpace(in, i+1); i < len(in) && in[i] != closer; {
		var name []byte
		inner, isKept := m, true
		if closer == '}' {
			end := skipValue(in, i)
			name, i = in[i:end], skipSpace(in, skipSpace(in, end)+1)
			inner, isKept = m.find(name)
		}
		if isKept {
			if len(out) > start {
				out = append(out, ',')
			}
			if name != nil {
				out = append(append(out, name...), ':')
			}
			out, i = inner.value(out, in, i)
		} else {
			i = skipValue(in, i)
		}
		i = skipSpace(in, i)
		if i < len(in) && in[i] != closer {
			i = skipSpace(in, i+1)
		}
	}
	return append(out, closer), min(i+1, len(in))
}

// Members yields the quoted names and the values of a valid JSON object, and nothing of another value.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		i := skipSpace(object, 0)
		if i == len(object) || object[i] != '{' {
			return
		}
		for i = skipSpace(object, i+1); i < len(object) && object[i] == '"'; {
			nameEnd := skipString(object, i)
			start := skipSpace(object, skipSpace(object, nameEnd)+1)
			end := skipValue(object, start)
			if !yield(object[i:nameEnd], object[start:end]) {
				return
			}
			i = skipSpace(object, skipSpace(object, end)+1)
		}
	}
}

func (m *Mask) find(quoted []byte) (inner *Mask, isKept bool) {
	for i := range m.fields {
		if f := &m.fields[i]; len(f.name)+2 == len(quoted) && f.name == string(quoted[1:len(quoted)-1]) {
			return f.inner, true
		}
	}
	return nil, bytes.IndexByte(quoted, '\\') >= 0 // only the decoder can tell what an escaped name is
}

func skipSpace(in []byte, i int) int {
	for i < len(in) && in[i] <= ' ' {
		i++
	}
	return min(i, len(in))
}

// skipValue returns where the value that begins at i ends.
func skipValue(in []byte, i int) int {
	for depth := 0; i < len(in); {
		switch c := in[i]; {
		case c == '"':
			i = skipString(in, i)
			if depth == 0 {
				return i
			}
		case c == '{' || c == '[':
			depth, i = depth+1, i+1
		case depth == 0 && (c == ',' || c == '}' || c == ']' || c <= ' '):
			return i
		case c == '}' || c == ']':
			depth, i = depth-1, i+1
			if depth == 0 {
				return i
			}
		default:
			i++
		}
	}
	return len(in)
}

// skipString returns where the string ends whose opening quote is at i.
func skipString(in []byte, i int) int {
	for {
		length := bytes.IndexByte(in[i+1:], '"')
		if length < 0 {
			return len(in)
		}
		i += 1 + length
		backslashes := 0
		for in[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}
