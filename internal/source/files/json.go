package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// jsonFragment is a line from inside a document.
var jsonFragment = regexp.MustCompile(`^\s*(?:"[^"]*"\s*:|[}\]],?\s*$)`)

// readJSON reads any number of documents. Lines between them are prompts, warnings or logs.
func (f *file) readJSON() error {
	const longestLogPrefix = 256
	for {
		if f.shape.syntax == jsonSyntax && startsJSON(f.text.peek(longestLogPrefix)) {
			if err := f.readJSONDocument(); err != nil {
				return err
			}
			continue
		}
		number := f.text.line
		line, ok := f.text.nextLine()
		if !ok {
			return f.text.failure()
		}
		if f.readPodLog(line) {
			continue
		}
		if f.shape.familiar && !f.log.Logged && jsonFragment.Match(line) {
			return atLine(number,
				errors.New("this is JSON from inside a document: its beginning is missing, or a brace closes it too early"))
		}
		f.anyLine(line, number)
		f.readError(line, number)
	}
}

type jsonReader struct {
	*file
	dec *jsontext.Decoder
}

func (f *file) readJSONDocument() error {
	f.text.allowance = maxObjectSize
	r := jsonReader{f, jsontext.NewDecoder(f.text, lenient.Syntax)}
	var err error
	if r.dec.PeekKind() == '[' {
		f.note("a bare JSON list; save the whole reply, without --query or jq")
		err = r.elements(func(value []byte, line int) error { return f.looseObject(value, line) })
	} else {
		err = r.object()
	}
	if err != nil {
		return r.explain(err)
	}
	f.text.unread(r.dec.UnreadBuffer())
	return nil
}

// line returns the line that the decoder has reached.
func (r jsonReader) line() int { return r.text.line - countLines(r.dec.UnreadBuffer()) }

func (r jsonReader) value(use func(value []byte, line int) error) error {
	value, err := r.dec.ReadValue()
	if err != nil {
		return err
	}
	r.text.allowance = maxObjectSize
	r.expectSize(len(value))
	line := r.line() - countLines(value)
	return atLimit(line, use(value, line))
}

func (r jsonReader) elements(use func(value []byte, line int) error) error {
	if _, err := r.dec.ReadToken(); err != nil {
		return err
	}
	for r.dec.PeekKind() != ']' {
		if err := r.value(use); err != nil {
			return err
		}
	}
	_, err := r.dec.ReadToken()
	return err
}

func (r jsonReader) object() error {
	if _, err := r.dec.ReadToken(); err != nil {
		return err
	}
	doc := r.newDocument(r.line())
	err := r.members(doc)
	if err != nil {
		doc.abandon()
		return err
	}
	doc.finish()
	return nil
}

func (r jsonReader) members(doc *document) error {
	for {
		token, err := r.dec.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		if key := token.String(); doc.isTerraform(key) {
			err = doc.plan.Read(key, boundedStream{r})
		} else if isList(key) && r.dec.PeekKind() == '[' {
			doc.beginList(key)
			err = r.elements(func(value []byte, line int) error {
				return doc.element(key, value, line)
			})
		} else {
			err = r.value(func(value []byte, line int) error { return doc.member(key, value, line) })
		}
		if err != nil {
			return err
		}
	}
}

// explain gives a decoder's error its line, and words that do not need the decoder's manual.
func (r jsonReader) explain(err error) error {
	var syntax *jsontext.SyntacticError
	var limit limitError
	switch {
	case errors.As(err, new(*lineError)):
		return err
	case errors.As(err, &limit):
		return atLine(r.line(), limit)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		unread := r.dec.UnreadBuffer()
		return atLine(r.line()+countLines(bytes.TrimRight(unread, " \t\r\n")), errCutShort)
	case r.text.failure() != nil && errors.Is(err, r.text.failure()):
		return atLine(r.line(), r.text.failure())
	case errors.As(err, &syntax):
		unread := r.dec.UnreadBuffer()
		line := r.line() + countLines(unread[:min(max(syntax.ByteOffset-r.dec.InputOffset(), 0), int64(len(unread)))])
		if bytes.Contains([]byte(syntax.Err.Error()), []byte("max depth")) {
			return atLine(line, errTooDeep)
		}
		return atLine(line, fmt.Errorf("invalid JSON: %w", syntax.Err))
	}
	return atLine(r.line(), err)
}

// A boundedStream renews the allowance for one object at each value.
type boundedStream struct{ jsonReader }

func (s boundedStream) PeekKind() jsontext.Kind { return s.dec.PeekKind() }

func (s boundedStream) ReadToken() (jsontext.Token, error) {
	s.text.allowance = maxSectionSize
	if s.dec.StackDepth() > maxDepth {
		return jsontext.Token{}, errTooDeep
	}
	return s.dec.ReadToken()
}

func (s boundedStream) ReadValue() (value jsontext.Value, err error) {
	s.text.allowance = maxSectionSize
	err = s.value(func(raw []byte, _ int) error {
		value = raw
		return measure(raw, maxSectionValues)
	})
	if errors.Is(err, errObjectTooLarge) || errors.Is(err, errTooManyValues) {
		return nil, errSectionTooLarge
	}
	return value, err
}
