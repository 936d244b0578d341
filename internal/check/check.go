// Package check defines checks and findings, and runs the one to get the other.
package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Check compares facts that must agree.
type Check struct {
	// Name is public, and never changes.
	Name  string
	Topic string
	// Title says in one line what it flags.
	Title string
	// Severity is that of its findings, unless a Fault says otherwise.
	Severity Severity
	// Needs lists the kinds that it reads, besides snapshot.Identity.
	Needs []snapshot.Kind
	// Lines are the error messages that its fault gives, by which why finds it.
	Lines []Line
	// Terraform says where its fault is mended in code, the likeliest place first.
	Terraform []Setting
	// Installers says the same for the files of kops and eksctl.
	Installers Fields
	// OnDestroyed is set if it also runs where a plan leaves no cluster.
	OnDestroyed bool
	// Overlooks is set if its subjects depend on who runs it. A baseline's finding on a subject that it overlooks is not resolved.
	Overlooks func(s *snapshot.Snapshot, subject string) bool
	// Page is its manual, in Markdown.
	Page string
	Run  func(*Pass)
}

// A Line is an error message that people paste.
type Line struct {
	// Example is one that Words matches, as a user would see it.
	Example string
	Words   *regexp.Regexp
}

// Explains returns the line that the pattern matches in any case. Without a pattern the example is matched as it is.
func Explains(example string, pattern ...string) Line {
	return Line{example, regexp.MustCompile("(?i)" + cmp.Or(strings.Join(pattern, "|"), regexp.QuoteMeta(example)))}
}

// Severity says how soon a finding hurts.
type Severity int

// The severities, in rising order.
const (
	Note    Severity = iota + 1 // advice
	Warning                     // works now, but is unsafe or breaks at an ordinary event
	Error                       // broken now, or as soon as the change is applied
)

var severityNames = []string{Note: "note", Warning: "warning", Error: "error"}

func (s Severity) String() string { return severityNames[s] }

// MarshalText implements encoding.TextMarshaler.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(severityNames, string(text))
	if i <= 0 {
		return fmt.Errorf("%q is not error, warning or note", text)
	}
	*s = Severity(i)
	return nil
}

// Select returns the checks that only names, or all if it is empty, less those
// that skip names. Both hold the names of checks or topics.
func Select(all []*Check, only, skip []string) ([]*Check, error) {
	var names []string
	for _, c := range all {
		names = append(names, c.Name, c.Topic)
	}
	for _, name := range slices.Concat(only, skip) {
		if !slices.Contains(names, name) {
			return nil, NoSuchCheck(name, names)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(c *Check) bool {
		named := func(list []string) bool { return slices.Contains(list, c.Name) || slices.Contains(list, c.Topic) }
		return named(skip) || (len(only) > 0 && !named(only))
	}), nil
}

// NoSuchCheck returns the error for a wrong name, with the nearest right one.
func NoSuchCheck(name string, names []string) error {
	const mostTypos = 4
	nearest, ok := prose.Nearest(name, names, mostTypos)
	if i := slices.IndexFunc(names, func(n string) bool { return name != "" && strings.Contains(n, name) }); !ok && i >= 0 {
		nearest, ok = names[i], true
	}
	if ok {
		return fmt.Errorf("no check is named %q; did you mean %s?", name, nearest)
	}
	return fmt.Errorf("no check is named %q; kubeseam explain lists them", name)
}

// Needs returns every kind that the checks read.
func Needs(checks []*Check) []snapshot.Kind {
	kinds := slices.Clone(cluster.Kinds)
	for _, c := range checks {
		kinds = append(kinds, c.Needs...)
	}
	return snapshot.WithRelated(kinds)
}
