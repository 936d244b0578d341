package installer

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/redact"
)

// A Fault is a field that cannot be read. Its text quotes no value, since one that slipped may be a secret.
type Fault struct {
	Line  int
	Cause string
}

func (f *Fault) Error() string { return f.Cause }

// A field is one place in a document. Only what is asked for by name is ever read. The first fault is kept, and reading goes on.
type field struct {
	node  *yaml.Node // nil if it is not given
	key   string
	path  string
	from  fact.Origin
	fault *Fault
}

func rootOf(node *yaml.Node, from fact.Origin) field {
	return field{node: node, from: from, fault: &Fault{}}
}

func (f field) err() error {
	if f.fault.Cause == "" {
		return nil
	}
	return f.fault
}

func (f field) refuse(format string, args ...any) {
	if f.fault.Cause == "" {
		*f.fault = Fault{f.from.Line, fmt.Sprintf(format, args...)}
	}
}

func (f field) isSet() bool { return f.node != nil }

func (f field) child(key, path string, node *yaml.Node, line int) field {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Tag == "!!null" {
		node = nil
	}
	f.node = node
	f.key = key
	f.path = strings.TrimPrefix(path, ".")
	f.from.Line = line
	return f
}

// Without its space, a pair is a plain word to YAML where it stands alone or between braces.
var joinedPair = regexp.MustCompile(`^([A-Za-z][\w./-]{0,62}:)[^\s/]`)

func (f field) isJoined(word string) bool {
	match := joinedPair.FindStringSubmatch(word)
	if match != nil {
		f.refuse("invalid YAML: a space is missing after %q", match[1])
	}
	return match != nil
}

func (f field) is(kind yaml.Kind, what string) bool {
	switch {
	case f.node == nil:
	case f.node.Kind == kind:
		return true
	case f.node.Kind == yaml.MappingNode && len(f.node.Content) > 0 && f.node.Content[0].Kind == yaml.MappingNode:
		f.refuse("%s is a template's placeholder; give the file with its values filled in", f.path)
	default:
		f.from.Line = f.node.Line
		if !f.isJoined(f.node.Value) {
			f.refuse("%s must be %s", f.path, what)
		}
	}
	return false
}

// members returns a mapping's fields, merged ones first: of two with one name, the later counts.
func (f field) members() (all []field) {
	if !f.is(yaml.MappingNode, "a mapping") {
		return nil
	}
	for pair := range slices.Chunk(f.node.Content, 2) {
		key := pair[0]
		member := f.child(key.Value, f.path+"."+key.Value, pair[1], key.Line)
		switch {
		case key.Tag != "!!merge":
			if member.isSet() || !member.isJoined(key.Value) {
				all = append(all, member)
			}
		case member.isSet() && member.node.Kind == yaml.SequenceNode:
			for _, merged := range member.items() {
				merged.path = f.path
				all = append(merged.members(), all...)
			}
		default:
			member.path = f.path
			all = append(member.members(), all...)
		}
	}
	return all
}

// get follows keys in any case, which the tools' versions differ in.
func (f field) get(keys ...string) field {
	for _, key := range keys {
		next := field{path: strings.TrimPrefix(f.path+"."+key, "."), from: f.from, fault: f.fault}
		for _, member := range f.members() {
			if strings.EqualFold(member.key, key) {
				next = member
			}
		}
		f = next
	}
	return f
}

func (f field) or(other field) field {
	if f.isSet() {
		return f
	}
	return other
}

func (f field) isMapping() bool { return f.isSet() && f.node.Kind == yaml.MappingNode }

func (f field) items() (all []field) {
	if f.is(yaml.SequenceNode, "a list") {
		for i, node := range f.node.Content {
			all = append(all, f.child("", f.path+"["+strconv.Itoa(i)+"]", node, node.Line))
		}
	}
	return all
}

func (f field) text() string {
	if !f.is(yaml.ScalarNode, "a single value") {
		return ""
	}
	return f.node.Value
}

func (f field) textAt(keys ...string) string { return f.get(keys...).text() }

func (f field) texts() (all []string) {
	for _, item := range f.items() {
		if text := item.text(); text != "" {
			all = append(all, text)
		}
	}
	return all
}

func (f field) pairs() map[string]string {
	all := map[string]string{}
	for _, member := range f.members() {
		all[member.key] = member.text()
	}
	return all
}

// isHidden reports whether a value was blanked by hand, or waits for envsubst.
func (f field) isHidden() bool {
	return redact.Suspected(f.text()) || strings.HasPrefix(f.text(), "$")
}

func (f field) flag(otherwise bool) bool {
	switch text := strings.ToLower(f.text()); {
	case text == "true" || text == "yes" || text == "on":
		return true
	case text == "false" || text == "no" || text == "off":
		return false
	case text != "" && !f.isHidden():
		f.refuse("%s must be true or false", f.path)
	}
	return otherwise
}

// mustBe refuses a value that did not parse, unless none is given or it is hidden.
func (f field) mustBe(what string) {
	if f.text() != "" && !f.isHidden() {
		f.refuse("%s must be %s", f.path, what)
	}
}

func (f field) number(otherwise int32) int32 {
	n, err := strconv.ParseInt(f.text(), 10, 32)
	if err == nil && n >= 0 {
		return int32(n)
	}
	f.mustBe("a whole number")
	return otherwise
}

// prefix is not valid if the field is not given, or is hidden.
func (f field) prefix() netip.Prefix {
	prefix, err := netip.ParsePrefix(f.text())
	if err != nil {
		f.mustBe("a range such as 10.0.0.0/16")
	}
	return prefix.Masked()
}

func (f field) address() netip.Addr {
	address, err := netip.ParseAddr(f.text())
	if err != nil {
		f.mustBe("an IP address")
	}
	return address
}

// oneOf returns the choice that the field spells in any case, or "".
func (f field) oneOf(choices ...string) string {
	for _, choice := range choices {
		if strings.EqualFold(choice, f.text()) {
			return choice
		}
	}
	if f.text() != "" && !f.isHidden() {
		f.refuse("%s must be one of %s", f.path, strings.Join(choices, ", "))
	}
	return ""
}

func (f field) required() string {
	if f.text() == "" {
		f.refuse("%s is missing", f.path)
	}
	return f.text()
}
