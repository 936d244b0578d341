// Package testcheck holds the tests that every check has to pass. A topic gives it scenarios.
package testcheck

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Scenario is a cluster, and the verdict that one check must reach on it.
type Scenario struct {
	Name  string
	Build func() *testcluster.Cluster
	// UpgradeTo, unless it is "", is the version that the cluster is taken to.
	UpgradeTo string
	Want      check.Status
	// Says holds strings that the check's findings or unknowns contain, and SaysNot those that they must not.
	Says, SaysNot []string
	// Grade, if set, is that of the fix for the check's first finding.
	Grade fix.Grade
	// Findings is their number, if that is not one for a failing scenario and none for another.
	Findings int
	// Also names the other checks that rightly fail. Any further one is a false alarm.
	Also []*check.Check
	// AlsoElsewhere does the same for the checks of other topics, which a topic's tests cannot import.
	AlsoElsewhere []string
	// OutdatedLog marks a log that tells of a past state. With the present one withheld, it is all that is known.
	OutdatedLog bool
}

func (s Scenario) options() snapshot.Options {
	if s.UpgradeTo == "" {
		return snapshot.Options{}
	}
	return snapshot.Options{UpgradeTo: &s.UpgradeTo}
}

func (s Scenario) read(t *testing.T, files fstest.MapFS) source.Input {
	t.Helper()
	return testcluster.ReadWith(t, files, source.Options{UpgradeTo: s.options().UpgradeTo})
}

// A Suite is a topic's checks and their scenarios.
type Suite struct {
	Checks    []*check.Check
	Scenarios map[*check.Check][]Scenario
	// All holds the checks of every topic. Each scenario is put to them too.
	All []*check.Check
}

// Run runs every test.
func (suite Suite) Run(t *testing.T) {
	t.Run("verdicts", suite.verdicts)
	t.Run("each check fails, passes and is unknown", suite.coverage)
	t.Run("withholding", suite.withholding)
	t.Run("needs", suite.needs)
	t.Run("fixes", suite.fixes)
	t.Run("shortcuts of trials", suite.shortcuts)
	t.Run("snapshots", suite.snapshots)
}

func (suite Suite) coverage(t *testing.T) {
	for _, c := range suite.Checks {
		for _, status := range []check.Status{check.Failed, check.Passed, check.Undecided} {
			if !slices.ContainsFunc(suite.Scenarios[c], func(s Scenario) bool { return s.Want == status }) {
				t.Errorf("%s has no scenario that is %s", c.Name, status)
			}
		}
	}
}

func statusOf(result check.Result, c *check.Check) check.Status {
	return result.Outcomes[slices.IndexFunc(result.Outcomes, func(o check.Outcome) bool { return o.Check == c.Name })].Status
}

// Standing returns a check's findings, less the resolved ones.
func Standing(result check.Result, c *check.Check) []check.Finding {
	return xslices.Without(result.Findings, func(f check.Finding) bool { return f.Check != c.Name || f.Change == check.Resolved })
}

func asText(t *testing.T, values ...any) string {
	t.Helper()
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(values); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func (suite Suite) verdicts(t *testing.T) {
	for _, c := range suite.Checks {
		for _, s := range suite.Scenarios[c] {
			t.Run(c.Name+"/"+s.Name, func(t *testing.T) {
				t.Parallel()
				built := s.Build()
				// No controller runs here to give a sound Service its address. A faulty one stays old, since the finding has
				// to explain its failure.
				if s.Want != check.Failed && !c.IsResidual {
					built.RenewWaiting()
				}
				result := check.Run(suite.All, s.read(t, built.Files()).Clusters[0], "")
				findings := Standing(result, c)
				unknown := xslices.Filter(result.Unknown, func(u check.Missing) bool { return u.Check == c.Name })
				text := asText(t, findings, unknown)

				count := s.Findings
				if count == 0 && s.Want == check.Failed {
					count = 1
				}
				if got := statusOf(result, c); got != s.Want || len(findings) != count || len(result.Crashes) > 0 {
					t.Fatalf("%s with %d findings, want %s with %d: %s %v", got, len(findings), s.Want, count, text,
						result.Crashes)
				}
				for _, words := range s.Says {
					if !strings.Contains(text, words) {
						t.Errorf("lacks %q: %s", words, text)
					}
				}
				for _, words := range s.SaysNot {
					if strings.Contains(text, words) {
						t.Errorf("says %q: %s", words, text)
					}
				}
				for _, other := range suite.All {
					isExpected := slices.Contains(s.Also, other) || slices.Contains(s.AlsoElsewhere, other.Name)
					if failed := statusOf(result, other) == check.Failed; other != c && failed != isExpected {
						t.Errorf("%s failed: %t: %s", other.Name, failed, asText(t, Standing(result, other)))
					}
				}
				for _, f := range result.Findings {
					requireComplete(t, f)
					requireBearing(t, suite.All, f)
				}
			})
		}
	}
}

func requireComplete(t *testing.T, f check.Finding) {
	t.Helper()
	if len(f.Subjects) == 0 || f.Summary == "" || f.Why == "" || len(f.Evidence) == 0 || len(f.Remedy) == 0 {
		t.Errorf("incomplete finding: %s", asText(t, f))
	}
	requireReferences(t, f)
	for _, e := range f.Evidence {
		if e.Fact == "" || e.Value == "" || e.Source == "" {
			t.Errorf("incomplete evidence in %s: %+v", f.Check, e)
		}
	}
	for _, printed := range f.Remedy.Commands() {
		command := printed.String()
		if strings.Contains(command, "create-tags") &&
			(strings.Contains(command, "Value=owned") || strings.Contains(command, "Key=KubernetesCluster")) {
			t.Errorf("proposes a tag that gets things deleted: %s", command)
		}
		if strings.Contains(command, "delete-tags") && strings.Contains(command, testcluster.ID("sg", "eks-cluster-sg-prod")) {
			t.Errorf("untags EKS's own group, which does not last: %s", command)
		}
	}
}

var resourceID = regexp.MustCompile(
	`\b(?:subnet|sg|rtb|acl|nat|igw|vpce|vpc|dopt|i|vol)-[0-9a-f]{8,}|arn:aws:iam::\d+:(?:role|oidc-provider)/[\w./-]+`)

// requireReferences fails on an id that evidence shows and does not refer to. Terraform's advice and the picture would miss it.
func requireReferences(t *testing.T, f check.Finding) {
	t.Helper()
	if f.Subjects[0].Type == subject.Terraform {
		return // it quotes the plan, and gives its own advice
	}
	hasRef := func(name string) bool { return f.Shows(name) || f.Shows(aws.NameInARN(name)) }
	for _, e := range f.Evidence {
		if e.Fact == "its reader" || e.IsQuote {
			continue // it quotes a controller's error
		}
		for _, id := range resourceID.FindAllString(e.Fact+" "+e.Value, -1) {
			if !hasRef(id) && !slices.ContainsFunc(f.Subjects, func(ref subject.Ref) bool { return ref.Name == id }) {
				t.Errorf("%s shows %s in %q, and has no reference to it", f.Check, id, e.Fact)
			}
		}
	}
}

// requireBearing fails if a live run of why on one of the finding's subjects would leave out its check.
func requireBearing(t *testing.T, all []*check.Check, f check.Finding) {
	t.Helper()
	c, _ := xslices.Find(all, func(c *check.Check) bool { return c.Name == f.Check })
	for _, ref := range f.Subjects {
		if !c.Hops.BearsOn(ref.Type) {
			t.Errorf("%s has a finding on %s, and why takes it to have no say on such a subject", f.Check, ref)
		}
	}
}
