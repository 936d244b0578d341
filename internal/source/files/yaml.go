package files

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// A YAML parser holds a whole document as a tree many times its size, and
// kubectl prints a whole cluster as one document. So lists are cut into their
// entries by indentation, and each entry is parsed alone.

var listKey = regexp.MustCompile(`^(\w+):\s*$`)

// yamlReader gathers lines into pieces that parse by themselves.
type yamlReader struct {
	*file
	doc    *document
	broken bool // the rest of this document is passed over

	piece       []byte
	pieceLine   int
	pieceValues int
	list        string // the key whose entries are being cut, or ""
	listIndent  int    // of the entries' dashes; -1 before the first
	// whole is set once an anchor is seen: later pieces may refer to it, so cutting stops.
	whole bool
	// isPassedOver is set while the piece is an item that has been left out.
	isPassedOver bool

	converter blockConverter
}

func (f *file) readYAML() error {
	r := &yamlReader{file: f}
	inside := !f.shape.fenced
	for {
		number := f.text.line
		line, ok := f.text.nextLine()
		switch {
		case r.broken && errors.As(f.faults[len(f.faults)-1], new(limitError)): // passing over the rest could take minutes
			r.endDocument()
			return nil
		case !ok:
			r.broken = r.broken || f.text.failure() != nil
			r.endDocument()
			return f.text.failure()
		case isFence(line):
			r.endDocument()
			inside = !f.shape.fenced || !inside
		case !inside:
		case f.readPodLog(line):
			r.endDocument()
		default:
			// To YAML a lone carriage return ends a line too.
			for end := bytes.IndexByte(line, '\r'); end >= 0; end = bytes.IndexByte(line, '\r') {
				r.take(line[:end], number)
				line = line[end+1:]
			}
			r.take(line, number)
		}
	}
}

func (r *yamlReader) take(line []byte, number int) {
	if isDocumentMarker(line) || (len(line) > 0 && line[0] != ' ' && clutter.Match(line)) {
		r.endDocument()
		return
	}
	r.add(line, number)
}

func isDocumentMarker(line []byte) bool {
	marked := bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))
	return marked && (len(line) == 3 || line[3] == ' ' || line[3] == '\t')
}

func (r *yamlReader) add(line []byte, number int) {
	content := unindented(line)
	isBlank := len(content) == 0 || content[0] == '#'
	if r.broken || (isBlank && len(r.piece) == 0) {
		return
	}
	if r.doc != nil && bytes.HasPrefix(line, []byte("apiVersion:")) && r.repeatsAPIVersion() {
		r.endDocument() // one command's output was appended to another's
	}
	if r.doc == nil {
		r.doc = r.newDocument(number)
		r.doc.parsed = map[string]parsedMember{}
	}
	if !isBlank && !r.whole && r.cut(line, content) {
		return
	}
	if len(r.piece) == 0 {
		r.pieceLine, r.pieceValues = number, 0
	}
	if r.isPassedOver {
		return
	}
	r.piece = append(append(r.piece, line...), '\n')
	r.pieceValues += mostValuesIn(content)
	switch {
	case len(r.piece) > maxObjectSize:
		r.refuseEntry(errObjectTooLarge)
	case r.pieceValues > maxObjectValues:
		r.refuseEntry(errTooManyValues)
	}
}

// entryIdentity finds the fields of an item as kubectl prints it, with its metadata indented by four.
var entryIdentity = regexp.MustCompile(`(?m)^(?:(?:- |  )(apiVersion|kind)|    (name|namespace|uid)): (\S+)$`)

// refuseEntry ends the document at a limit, unless the piece is an item that can be left out by itself.
func (r *yamlReader) refuseEntry(limit error) {
	fields := map[string]string{}
	for _, match := range entryIdentity.FindAllSubmatch(r.piece, -1) {
		key := string(match[1]) + string(match[2])
		fields[key] = cmp.Or(fields[key], string(match[3]))
	}
	stub, _ := json.Marshal(map[string]any{"apiVersion": fields["apiVersion"], "kind": fields["kind"], "metadata": fields},
		lenient.Syntax) // strings always encode
	if r.list == "items" && !r.whole {
		r.doc.beginList(r.list)
		r.isPassedOver = r.doc.items.withhold(stub, r.pieceLine, limit) == nil
	}
	if !r.isPassedOver {
		r.abort(atLine(r.pieceLine, limit))
	}
}

func (r *yamlReader) repeatsAPIVersion() bool {
	return r.doc.members["apiVersion"] != nil ||
		bytes.HasPrefix(r.piece, []byte("apiVersion:")) || bytes.Contains(r.piece, []byte("\napiVersion:"))
}

// cut ends the current piece if the line begins another, and reports whether the line is used up.
func (r *yamlReader) cut(line, content []byte) bool {
	indent := len(line) - len(content)
	isEntry := content[0] == '-' && (len(content) == 1 || content[1] == ' ')
	switch {
	case r.list != "" && isEntry && (r.listIndent < 0 || indent == r.listIndent):
		r.listIndent = indent
		r.flush(false)
	case r.list != "" && r.listIndent < 0 && indent > 0: // not a list after all
		r.piece, r.list = []byte(r.list+":\n"), ""
		r.pieceLine = r.text.line - 2
	case indent == 0 && !isEntry:
		match := listKey.FindSubmatch(line)
		beginsList := match != nil && isList(string(match[1]))
		if r.list != "" || beginsList {
			r.flush(false)
		}
		if r.whole || r.broken {
			break
		}
		r.list = ""
		if beginsList {
			r.list, r.listIndent = string(match[1]), -1
			return true
		}
	}
	return r.broken
}

func (r *yamlReader) abort(err error) {
	r.fault(err)
	r.broken, r.piece = true, r.piece[:0]
}

// flush parses the current piece, unless it has to wait for the rest of the document.
func (r *yamlReader) flush(last bool) {
	if r.isPassedOver {
		r.piece, r.isPassedOver = r.piece[:0], false
	}
	if len(r.piece) == 0 || r.broken {
		return
	}
	r.expectSize(len(r.piece))
	isUsed, err := r.usePlainEntry()
	if !isUsed {
		source, firstLine := r.piece, r.pieceLine
		if r.list != "" {
			source, firstLine = append([]byte(r.list+":\n"), source...), firstLine-1
		}
		var root *yaml.Node
		root, err = parseYAML(source, firstLine)
		if err == nil && !last && hasAnchor(root) {
			r.whole = true
			return
		}
		if err == nil {
			err = r.use(root, firstLine-1)
		}
	}
	if errors.Is(err, errTooDeep) && r.list == "items" && !r.whole {
		r.refuseEntry(errTooDeep)
	} else if err != nil {
		r.abort(err)
	}
	r.piece, r.isPassedOver = r.piece[:0], false
}

// usePlainEntry takes the piece if it is an entry of a list that needs no parser.
func (r *yamlReader) usePlainEntry() (isUsed bool, err error) {
	if r.list == "" {
		return false, nil
	}
	value, ok := r.converter.entry(r.piece)
	if !ok {
		return false, nil
	}
	r.doc.beginList(r.list)
	r.expectSize(len(value))
	return true, atLine(r.pieceLine, r.doc.element(r.list, value, r.pieceLine))
}

func (r *yamlReader) use(root *yaml.Node, lineOffset int) error {
	entries := func(list *yaml.Node, use func([]byte, int) error) error {
		for _, entry := range list.Content {
			value, err := toJSON(entry)
			if r.expectSize(len(value)); err == nil {
				err = use(value, entry.Line+lineOffset)
			}
			if err != nil {
				return atLine(entry.Line+lineOffset, err)
			}
		}
		return nil
	}
	if root.Kind == yaml.SequenceNode {
		return entries(root, r.looseObject)
	}
	for i := 0; root.Kind == yaml.MappingNode && i+1 < len(root.Content); i += 2 {
		key, node := root.Content[i].Value, root.Content[i+1]
		if isList(key) && node.Kind == yaml.SequenceNode {
			r.doc.beginList(key)
			if err := entries(node, func(value []byte, line int) error { return r.doc.element(key, value, line) }); err != nil {
				return err
			}
			continue
		}
		value, err := toJSON(node)
		if err == nil {
			r.doc.parsed[key] = parsedMember{node, lineOffset}
			err = r.doc.member(key, value, root.Content[i].Line+lineOffset)
		}
		if err != nil {
			return atLine(node.Line+lineOffset, err)
		}
	}
	return nil
}

func (r *yamlReader) endDocument() {
	if r.doc == nil {
		return
	}
	// YAML cut at a line's end still parses. But kubectl prints kind after the
	// items, so a list that ends without one was cut, inside its last entry.
	if !r.broken && r.list == "items" && !r.whole && r.doc.members["apiVersion"] != nil && r.doc.members["kind"] == nil {
		r.abort(atLine(r.pieceLine+countLines(r.piece)-1, errCutShort))
	}
	r.flush(true)
	if r.broken {
		r.doc.abandon()
	} else {
		r.doc.finish()
	}
	*r = yamlReader{file: r.file, piece: r.piece[:0]}
}
