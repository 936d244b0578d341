// Package check defines checks and findings, and runs the one to get the other.
package check

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Check compares facts that must agree.
type Check struct {
	// Name is public, and never changes.
	Name string
	// Topic and Page, its manual in Markdown, are set by the function Topic.
	Topic, Page string
	// Title says in one line what it flags.
	Title string
	// Severity is that of its findings, unless a Fault says otherwise.
	Severity Severity
	// Needs lists the models that it asks, each of which brings its own kinds, and the further kinds that it reads.
	// Those that tell one cluster from another, cluster.Kinds, are always read.
	Needs snapshot.Inputs
	// Policies returns the ARNs of the roles, keys, repositories and buckets whose policies it asks about. A live read fetches no
	// others. It gets a snapshot that holds all else, and is nil for a check that asks about none.
	Policies func(*snapshot.Snapshot) []string
	// FarEnds returns the host names, addresses, instance ids and file system ids to which it follows a path. A live read fetches
	// databases, listeners and other VPCs only for those. The same goes for the ARNs of certificates.
	// It gets a snapshot of the cluster's own VPC, and may be nil.
	FarEnds func(*snapshot.Snapshot) []string
	// Hops are the links of why's paths that its findings break.
	Hops hop.Set
	// AffectedBy lists the kinds of edit that can change its verdicts. While it is unknown, fix leaves those to a person.
	AffectedBy []edit.Kind
	// ByHand completes "manual, because" for a finding whose remedy has no edit. It may be "".
	ByHand string
	// Lines are the error messages that its fault gives, by which why finds it.
	Lines Lines
	// Terraform says where its fault is mended in code.
	Terraform Settings
	// Kops and Eksctl say the same for the files of those installers. Either may be "".
	Kops, Eksctl string
	// JudgesPlan is set for a check on a Terraform plan itself. Its findings are new against any baseline:
	// that one plan was allowed to replace a cluster says nothing of the next.
	JudgesPlan bool
	// IsResidual is set for the check that reports what no other explains. It runs after them. Each of its faults that has a
	// finding among its Suspects is left out, and that finding quotes it.
	IsResidual bool
	// ReadsState is set for a check that reports whatever does not work, of any component. why asks its models itself,
	// and takes only those of its findings for a line that bear on that line.
	ReadsState bool
	// OnDestroyed is set if it also runs where a plan leaves no cluster.
	OnDestroyed bool
	// OutOfView is for a check whose subjects depend on who runs it. It reports whether this run cannot see a subject,
	// on which a baseline's finding then does not count as resolved.
	OutOfView func(*snapshot.Snapshot, subject.Ref) bool

	// Applies, unless it is nil, rules out the clusters that cannot have the fault. It has to be true where that is not known.
	Applies func(*snapshot.Snapshot) bool
	// Run returns the verdict on all its subjects. Most are made by Each.
	Run func(*Pass) Verdict
}

// Topic puts the checks under a topic, and gives each the page with its name. It is for a package's variables.
func Topic(name string, pages embed.FS, checks ...*Check) []*Check {
	for _, c := range checks {
		page, err := pages.ReadFile(c.Name + ".md")
		if err != nil {
			panic(err)
		}
		c.Topic, c.Page = name, string(page)
	}
	return checks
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
	return xslices.Without(all, func(c *Check) bool {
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
		kinds = append(kinds, c.Needs.Kinds()...)
	}
	return snapshot.WithRelated(kinds)
}
