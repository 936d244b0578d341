package files

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/placeholder"
)

var (
	yamlErrorLine = regexp.MustCompile(`^line (\d+): `)
	missingSpace  = regexp.MustCompile(`^\s*(?:- )?([A-Za-z]\w*):[^\s/]`)
)

// parseYAML parses a piece that begins at firstLine of its file.
func parseYAML(source []byte, firstLine int) (*yaml.Node, error) {
	var doc yaml.Node
	err := yaml.Unmarshal(source, &doc)
	if err == nil && len(doc.Content) > 0 {
		return doc.Content[0], nil
	}
	if err == nil {
		return &doc, nil
	}
	line, cause := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := yamlErrorLine.FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = cause[len(match[0]):]
	}
	if strings.Contains(cause, "max depth") {
		return nil, atLine(firstLine+line-1, errTooDeep)
	}
	if strings.HasPrefix(cause, "unknown anchor") { // its words quote the value, which may be a password
		cause = "a value that begins with * names no anchor, and may need quotes"
	}
	// The parser stumbles up to a line after a key that lacks its space, and its words do not name that.
	lines := bytes.Split(source, []byte("\n"))
	for n := min(line, len(lines)); n >= max(line-1, 1); n-- {
		if match := missingSpace.FindSubmatch(lines[n-1]); match != nil {
			return nil, atLine(firstLine+n-1, fmt.Errorf("invalid YAML: a space is missing after %q", string(match[1])+":"))
		}
	}

	if bytes.Contains(source, []byte("{{")) {
		cause += " (if this is a Helm template, give the output of helm template)"
	}
	return nil, atLine(firstLine+line-1, errors.New("invalid YAML: "+cause))
}

// joinedPair finds a pair that lacks its space and stands alone under its key, where YAML takes it for a word.
func joinedPair(node *yaml.Node) error {
	for i, child := range node.Content {
		isBelowKey := node.Kind == yaml.MappingNode && i%2 == 1 && child.Line > node.Content[i-1].Line
		if match := missingSpace.FindStringSubmatch(child.Value); match != nil && isBelowKey && child.Style == 0 {
			return atLine(child.Line, fmt.Errorf("invalid YAML: a space is missing after %q", match[1]+":"))
		}
		if err := joinedPair(child); err != nil {
			return err
		}
	}
	return nil
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

// toJSON rewrites a node, so that one decoder serves both syntaxes. Aliases are
// expanded within the limits on size and depth.
func toJSON(node *yaml.Node) ([]byte, error) { return appendJSON(nil, node, 0) }

func appendJSON(out []byte, node *yaml.Node, depth int) (_ []byte, err error) {
	switch {
	case depth > maxDepth:
		return nil, errTooDeep
	case len(out) > maxObjectSize:
		return nil, errObjectTooLarge
	case node.Kind == yaml.AliasNode:
		return appendJSON(out, node.Alias, depth+1)
	case isTemplateAction(node):
		return appendString(out, placeholder.Unfilled), nil
	case node.Kind == yaml.MappingNode:
		if out, err = appendMembers(append(out, '{'), node, depth); err != nil {
			return nil, err
		}
		return append(bytes.TrimRight(out, ", "), '}'), nil
	case node.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for _, child := range node.Content {
			if out, err = appendJSON(out, child, depth+1); err != nil {
				return nil, err
			}
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']'), nil
	}
	return appendScalar(out, node), nil
}

// isTemplateAction reports whether a node was written as {{ name }}, which YAML takes for a mapping whose key is a mapping.
func isTemplateAction(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && node.Style == yaml.FlowStyle && len(node.Content) == 2 &&
		node.Content[0].Kind == yaml.MappingNode
}

// appendMembers writes merged members first: of two with one name, the decoder takes the later.
func appendMembers(out []byte, node *yaml.Node, depth int) (_ []byte, err error) {
	switch {
	case depth > maxDepth:
		return nil, errTooDeep
	case len(out) > maxObjectSize:
		return nil, errObjectTooLarge
	case node.Kind == yaml.AliasNode:
		// The space makes each expansion count towards the size limit, even of an empty mapping.
		return appendMembers(append(out, ' '), node.Alias, depth+1)
	case node.Kind == yaml.SequenceNode:
		for i := len(node.Content) - 1; i >= 0 && err == nil; i-- {
			out, err = appendMembers(out, node.Content[i], depth+1)
		}
		return out, err
	}
	for i := 0; i+1 < len(node.Content) && err == nil; i += 2 {
		if node.Content[i].Tag == "!!merge" {
			out, err = appendMembers(out, node.Content[i+1], depth+1)
		}
	}
	for i := 0; i+1 < len(node.Content) && err == nil; i += 2 {
		if key := node.Content[i]; key.Tag != "!!merge" {
			out, err = appendJSON(append(appendString(out, key.Value), ':'), node.Content[i+1], depth+1)
			out = append(out, ',')
		}
	}
	return out, err
}

func appendScalar(out []byte, node *yaml.Node) []byte {
	switch node.Tag {
	case "!!null":
		return append(out, "null"...)
	case "!!bool":
		return strconv.AppendBool(out, strings.EqualFold(node.Value, "true"))
	case "!!int":
		// An account id with a leading zero is not an octal number.
		if n, err := strconv.ParseInt(node.Value, 10, 64); err == nil && (node.Value[0] != '0' || n == 0) {
			return strconv.AppendInt(out, n, 10)
		}
	case "!!float":
		// An unquoted version such as 1.30 has to keep its zero.
		if f, err := strconv.ParseFloat(node.Value, 64); err == nil && !math.IsInf(f, 0) &&
			strconv.FormatFloat(f, 'f', -1, 64) == node.Value {
			return append(out, node.Value...)
		}
	}
	return appendString(out, node.Value)
}

func appendString(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // invalid UTF-8 is replaced, and the error says only that
	return out
}
