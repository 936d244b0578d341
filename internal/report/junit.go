package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
)

// JUnit has no standard. These are the elements that both Jenkins and GitLab read. There is no
// system-out, in which both take [[ATTACHMENT|path]] for a file to publish.

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

// Both systems take cases with one class and name to be the same test.
type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Failure *junitVerdict `xml:"failure"`
	Error   *junitVerdict `xml:"error"`
	Skipped *junitVerdict `xml:"skipped"`
}

// GitLab shows a verdict's text and drops its message, so the text always tells the whole.
type junitVerdict struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func newJUnitVerdict(message string, details ...string) *junitVerdict {
	return &junitVerdict{Message: Plain(message), Text: strings.Join(append([]string{Plain(message)}, details...), "\n\n")}
}

func (n *junitCounts) add(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

// A junitBuilder keeps one suite for each cluster, and one for the run itself.
type junitBuilder struct {
	junitSuites
	byName map[string]*junitSuite
	topics map[string]string
}

func (b *junitBuilder) add(suiteName, group string, c junitCase) {
	suite := b.byName[suiteName]
	if suite == nil {
		suite = &junitSuite{Name: Plain(suiteName)}
		b.byName[suiteName], b.Suites = suite, append(b.Suites, suite)
	}
	c.Class = suite.Name + "." + group
	c.Name = Plain(c.Name)
	c.File = Plain(c.File)
	suite.Cases = append(suite.Cases, c)
	suite.add(c)
	b.junitCounts.add(c)
}

func (b *junitBuilder) addCheck(run CheckRun, c junitCase) {
	b.add(cmp.Or(run.cluster, "cluster"), cmp.Or(b.topics[run.check], "other"), c)
}

// WriteJUnit prints the report as JUnit XML, which has a failure or an error exactly if the run does not exit 0.
func (r *Report) WriteJUnit(w io.Writer) error {
	r = r.labelled()
	b := junitBuilder{junitSuites: junitSuites{Name: "kubeseam"}, byName: map[string]*junitSuite{}, topics: map[string]string{}}
	for _, c := range r.Catalogue {
		b.topics[c.Name] = c.Topic
	}
	for _, failure := range r.failures() {
		text := failure.String()
		b.add("kubeseam", "input", junitCase{Name: text, Error: newJUnitVerdict(text)})
	}
	for _, caveat := range r.caveats() {
		text := caveat.String()
		b.add("kubeseam", "notice", junitCase{Name: text, Skipped: newJUnitVerdict(text)})
	}

	places, hasFinding := newLocator(r.reads), map[CheckRun]bool{}
	for _, f := range r.Findings {
		run := CheckRun{f.Cluster, f.Check}
		hasFinding[run] = true
		b.addCheck(run, r.junitFinding(f, places))
	}
	runs, lacks := r.Undecided()
	for _, run := range runs {
		b.addCheck(run, r.junitUndecided(run, lacks[run]))
	}
	for _, outcome := range r.Checks {
		if run := (CheckRun{outcome.Cluster, outcome.Check}); !hasFinding[run] && lacks[run] == nil {
			b.addCheck(run, junitOutcome(outcome))
		}
	}

	out, err := xml.MarshalIndent(b.junitSuites, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(out)+"\n")
	}
	return err
}

func (r *Report) junitFinding(f check.Finding, places locator) junitCase {
	place, _ := places.primary(f)
	c := junitCase{Name: f.Check + ": " + describeSubjects(f.Subjects) + " (" + f.ID + ")", File: place.path}
	p := &printer{}
	p.finding(f)
	switch details := p.out.String(); {
	case f.Change == check.Resolved:
		c.Name += " is resolved"
	case f.Accepted != nil:
		c.Skipped = newJUnitVerdict("accepted: "+describeAcceptance(f.Accepted), details)
	case f.Severity < r.FailOn:
		c.Skipped = newJUnitVerdict(f.Severity.String()+", below --fail-on "+r.FailOn.String()+": "+f.Summary, details)
	default:
		c.Failure = &junitVerdict{Message: Plain(f.Summary), Text: details}
	}
	return c
}

func (r *Report) junitUndecided(run CheckRun, lacks []check.Missing) junitCase {
	details := []string{"The check: " + r.withJudged()(lacks[0])}
	for _, unknown := range lacks {
		details = append(details, "It needs "+Plain(unknown.Needs)+":\n  "+Plain(unknown.Get))
	}
	verdict := newJUnitVerdict("could not be decided without "+lacks[0].Needs, details...)
	if r.failsUndecided() {
		return junitCase{Name: run.check, Error: verdict}
	}
	return junitCase{Name: run.check, Skipped: verdict}
}

func junitOutcome(outcome check.Outcome) junitCase {
	c := junitCase{Name: outcome.Check}
	switch outcome.Status {
	case check.NotApplicable:
		c.Skipped = newJUnitVerdict("does not apply")
	case check.Failed:
		c.Skipped = newJUnitVerdict("has older findings, which --new-only leaves out")
	}
	return c
}
