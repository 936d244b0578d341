package report

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
)

// An xmlElement takes whatever there is, so that an element that input has smuggled in is seen.
type xmlElement struct {
	XMLName  xml.Name
	Class    string       `xml:"classname,attr"`
	Name     string       `xml:"name,attr"`
	Message  string       `xml:"message,attr"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Skipped  int          `xml:"skipped,attr"`
	Text     string       `xml:",chardata"`
	Children []xmlElement `xml:",any"`
}

// readJUnit returns each case with its verdict, once the counts agree and no two cases are the same test.
func readJUnit(t *testing.T, r *Report) (verdicts []string, cases []xmlElement) {
	t.Helper()
	var root xmlElement
	must(t, xml.Unmarshal([]byte(written(t, r.WriteJUnit)), &root))
	requireCounts := func(e xmlElement, verdicts []string) {
		all := strings.Join(verdicts, " ")
		if e.Tests != len(verdicts) || e.Failures != strings.Count(all, "failure") || e.Errors != strings.Count(all, "error") ||
			e.Skipped != strings.Count(all, "skipped") {
			t.Errorf("%s miscounts %s", e.Name, all)
		}
	}
	seen := map[[2]string]bool{}
	for _, suite := range root.Children {
		before := len(verdicts)
		for _, c := range suite.Children {
			verdict, key := "passed", [2]string{c.Class, c.Name}
			if len(c.Children) > 0 {
				verdict = c.Children[0].XMLName.Local
			}
			if c.XMLName.Local != "testcase" || seen[key] || len(c.Children) > 1 ||
				(verdict != "passed" && (len(c.Children[0].Children) > 0 || c.Children[0].Text == "")) {
				t.Fatalf("a malformed or repeated case: %+v", c)
			}
			seen[key], verdicts, cases = true, append(verdicts, verdict), append(cases, c)
		}
		requireCounts(suite, verdicts[before:])
	}
	requireCounts(root, verdicts)
	return verdicts, cases
}

func TestJUnitOfEachIncidentHasEveryCheck(t *testing.T) {
	for _, r := range incidentReports(t) {
		verdicts, cases := readJUnit(t, r)
		for _, outcome := range r.Checks {
			i := slices.IndexFunc(cases, func(c xmlElement) bool { return strings.HasPrefix(c.Name+":", outcome.Check+":") })
			if i < 0 || (verdicts[i] == "passed") != (outcome.Status == check.Passed) {
				t.Errorf("%s is %s, and its case is number %d of %v", outcome.Check, outcome.Status, i, verdicts)
			}
		}
		if !slices.Contains(verdicts, "failure") {
			t.Errorf("no failure for %s", r.Findings[0].Check)
		}
	}
}

func TestJUnitFollowsTheGate(t *testing.T) {
	r := markedReport()
	r.Unknown = []check.Missing{{Check: "other-check", Cluster: "prod", Needs: "pods", Get: "kubectl get pods"}}
	verdicts, cases := readJUnit(t, r)
	if got := strings.Join(verdicts, " "); got != "skipped failure skipped skipped passed skipped" {
		t.Fatal(got)
	}
	for i, want := range map[int]string{0: "matches nothing", 1: "kubectl delete node new", 2: "below --fail-on error", 3: "accepted: it moves in May", 5: "kubectl get pods"} {
		if got := cases[i].Children[0].Text; !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
	r.FailOn, r.Strict = check.Warning, true
	if verdicts, _ = readJUnit(t, r); strings.Join(verdicts, " ") != "skipped failure failure skipped passed error" {
		t.Error(verdicts)
	}
}

func TestHostileTextStaysTextInJUnit(t *testing.T) {
	for _, r := range hostileReports(1000) {
		verdicts, cases := readJUnit(t, r)
		if got := strings.Join(verdicts[:7], " "); got != "error skipped skipped failure skipped passed skipped" {
			t.Fatal(got)
		}
		want := strings.ReplaceAll(Plain(r.Findings[0].Summary), "\uffff", "\ufffd") // XML cannot hold it
		if got := cases[3].Children[0].Message; got != want {
			t.Fatalf("%q became %q", want, got)
		}
	}
}
