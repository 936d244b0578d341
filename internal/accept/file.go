// Package accept marks the findings that a user has chosen to live with, in an ignore file or on the objects themselves.
package accept

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A File is a parsed ignore file. The zero value accepts nothing.
type File struct {
	// Needs are the calls that it says have to work.
	Needs []access.Need
	// Connections holds the needs that name something to reach.
	Connections []paths.Need

	entries []*entry
	// notices are on the entries that were left out.
	notices []check.Notice
}

// An entry accepts the findings of some checks for some subjects.
type entry struct {
	check.Acceptance
	checks []string
	// cluster is "" for all.
	cluster  string
	subjects []pattern
}

type pattern struct {
	text       string
	expression *regexp.Regexp // nil without a wildcard
}

func compile(text string) pattern {
	if !strings.Contains(text, "*") {
		return pattern{text: text}
	}
	return pattern{
		text,
		regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "?")), `\*`, ".*") + "$"),
	}
}

// matching returns those of the sorted subjects that the pattern matches.
func (p pattern) matching(subjects subject.Refs) subject.Refs {
	if p.expression != nil {
		return xslices.Filter(subjects, func(ref subject.Ref) bool { return p.expression.MatchString(ref.String()) })
	}
	if ref := subject.Parse(p.text); subject.Contains(subjects, ref) {
		return subject.List(ref)
	}
	return nil
}

var entryKeys = []string{"check", "subject", "subjects", "cluster", "reason", "expires"}

type parser struct {
	File
	path   string
	checks []*check.Check
}

// Parse reads an ignore file. An entry with a misspelt key or check accepts nothing, and gets a notice.
func Parse(path string, text []byte, checks []*check.Check) (*File, error) {
	p := &parser{path: path, checks: checks}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return &p.File, nil
		} else if err != nil {
			return nil, syntaxError(path, text, err)
		}
		if err := p.document(document.Content[0]); err != nil {
			return nil, err
		}
	}
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// lineOf finds the line of an error for which the library gives none: the first with which the text so far has that error.
func lineOf(text []byte, err error) int {
	lines := bytes.SplitAfter(text, []byte("\n"))
	return 1 + sort.Search(len(lines)-1, func(last int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(slices.Concat(lines[:last+1]...)))
		for {
			if again := decoder.Decode(new(yaml.Node)); again != nil {
				return again.Error() == err.Error()
			}
		}
	})
}

func syntaxError(path string, text []byte, err error) error {
	match := yamlError.FindStringSubmatch(err.Error())
	line, cause := match[1], match[2]
	if line == "" {
		line = strconv.Itoa(lineOf(text, err))
	}
	if strings.Contains(cause, "alphabetic or numeric") || strings.Contains(cause, "unknown anchor") {
		cause += "; a value that begins with * needs quotes"
	}
	return fmt.Errorf("%s:%s: it is not valid YAML: %s", path, line, cause)
}

func (p *parser) at(node *yaml.Node) string { return fmt.Sprintf("%s:%d", p.path, node.Line) }

func (p *parser) fault(node *yaml.Node, cause string) error {
	return fmt.Errorf("%s: %s", p.at(node), cause)
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func (p *parser) document(root *yaml.Node) error {
	if !isNull(root) && root.Kind != yaml.MappingNode {
		return p.fault(root, "the file has to begin with ignore: or needs:, above the list of entries")
	}
	for pair := range slices.Chunk(root.Content, 2) {
		read := map[string]func(*yaml.Node) error{"ignore": p.entry, "needs": p.need}[pair[0].Value]
		switch key, value := pair[0], resolved(pair[1]); {
		case read == nil:
			return p.fault(key, fmt.Sprintf("the key %q is not known; entries go under ignore: or needs:", key.Value))
		case !isNull(value) && value.Kind != yaml.SequenceNode:
			return p.fault(value, key.Value+" has to be a list, with a dash before each entry")
		default:
			for _, item := range value.Content {
				if err := read(resolved(item)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *parser) leaveOut(node *yaml.Node, cause string) {
	p.notices = append(p.notices, check.Notice{Source: p.at(node), Message: "this entry accepts nothing, since " + cause})
}

func (p *parser) entry(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return p.fault(node, "an entry needs the keys check, subject and reason")
	}
	e := &entry{Acceptance: check.Acceptance{Source: p.at(node)}}
	texts := map[string]*string{"check": new(string), "cluster": &e.cluster, "reason": &e.Reason, "expires": &e.Expires}
	given := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], resolved(pair[1])
		switch {
		case !slices.Contains(entryKeys, key.Value):
			p.leaveOut(key, noSuchKey(key.Value, entryKeys))
			return nil
		case given[key.Value] != nil:
			return p.fault(key, key.Value+" is given twice; is a dash missing before the next entry?")
		case texts[key.Value] == nil:
			if err := p.subjects(e, value); err != nil {
				return err
			}
		case value.Kind != yaml.ScalarNode:
			return p.fault(value, key.Value+" has to be one value")
		case !isNull(value):
			*texts[key.Value] = strings.TrimSpace(value.Value)
		}
		given[key.Value] = value
	}
	var err error
	switch {
	case *texts["check"] == "":
		return p.fault(node, "the entry names no check")
	case len(e.subjects) == 0:
		return p.fault(node, `the entry names no subject; for all of them write subject: "*"`)
	case e.Reason == "":
		return p.fault(node, "the entry gives no reason")
	case given["expires"] != nil && !isDate(e.Expires):
		return p.fault(given["expires"], "expires has to be a date such as 2027-01-31")
	}
	if e.checks, err = namesOf(p.checks, *texts["check"]); err != nil {
		p.leaveOut(given["check"], err.Error())
	} else {
		p.entries = append(p.entries, e)
	}
	return nil
}

func (p *parser) subjects(e *entry, value *yaml.Node) error {
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		item = resolved(item)
		if item.Kind != yaml.ScalarNode || isNull(item) || item.Value == "" {
			return p.fault(item, "a subject has to be a name such as service/shop/web")
		}
		e.subjects = append(e.subjects, compile(item.Value))
	}
	return nil
}

func noSuchKey(key string, known []string) string {
	const mostTypos = 3
	if nearest, ok := prose.Nearest(key, known, mostTypos); ok {
		return fmt.Sprintf("the key %q is not known; did you mean %s?", key, nearest)
	}
	return fmt.Sprintf("the key %q is not %s", key, prose.Or(known))
}

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// namesOf returns the checks that some names of checks or topics stand for, or all for none.
func namesOf(all []*check.Check, names ...string) (checks []string, err error) {
	selected, err := check.Select(all, names, nil)
	for _, c := range selected {
		checks = append(checks, c.Name)
	}
	return checks, err
}
