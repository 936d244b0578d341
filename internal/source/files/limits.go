package files

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// measure returns the limit that a JSON value passes, or nil.
func measure(value []byte, mostValues int) error {
	opened := bytes.Count(value, []byte("{")) + bytes.Count(value, []byte("["))
	if opened <= maxDepth && len(value) <= mostValues {
		return nil
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), lenient.Syntax)
	for values := 0; values <= mostValues; {
		token, err := dec.ReadToken()
		switch {
		case err != nil:
			return nil //nolint:nilerr // It is the end, or a fault that the decoder reports.
		case dec.StackDepth() > maxDepth:
			return errTooDeep
		case token.Kind() != '}' && token.Kind() != ']':
			values++
		}
	}
	return errTooManyValues
}

// mostValuesIn returns how many values a line of YAML can begin at most, give or take its keys.
func mostValuesIn(line []byte) (values int) {
	for i, c := range line {
		if c == ',' || c == '[' || c == '{' || (c == ' ' && i > 0 && line[i-1] == '-') {
			values++
		}
	}
	return values + 1
}

// atLimit gives the error of a limit its line.
func atLimit(line int, err error) error {
	if errors.As(err, new(limitError)) {
		return atLine(line, err)
	}
	return err
}

// largeObject is far above the usual, and what one object of this size takes still fits many times.
const largeObject = 1 << 20

// expectSize has files with large objects take turns, so that the limits on one object bound the memory on any number of cores.
func (f *file) expectSize(size int) {
	if size > largeObject && !f.hasTurn && f.opts.turn != nil {
		f.opts.turn.Lock()
		f.hasTurn = true
	}
}

func (f *file) endTurn() {
	if f.hasTurn {
		f.opts.turn.Unlock()
		f.hasTurn = false
	}
}
