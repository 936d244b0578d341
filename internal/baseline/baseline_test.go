package baseline

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

func TestEverySchemaOpensWhole(t *testing.T) {
	for schema := 1; schema <= report.SchemaVersion; schema++ {
		text, err := os.ReadFile(fmt.Sprintf("testdata/schema-%d.json", schema))
		if err != nil {
			t.Fatal(err)
		}
		b, err := Parse("f", text)
		if err != nil {
			t.Fatal(err)
		}
		f := b.earlier.Findings[0]
		if f.Check != "lb-zone-missing" || f.Severity != check.Error || f.Subjects[0].String() != "service/shop/orders" ||
			len(f.Evidence) == 0 ||
			len(f.Remedy.Commands()) != 2 {
			t.Errorf("schema %d gives %+v", schema, f)
		}
		// Kinds are stored by name, so a new name needs a migration.
		read, kinds := b.earlier.Outcomes[0].Read, check.Needs(checks.All())
		isGone := func(name string) bool {
			return !slices.ContainsFunc(kinds, func(kind snapshot.Kind) bool { return kind.Name() == name })
		}
		if len(read) == 0 || slices.ContainsFunc(read, isGone) {
			t.Errorf("schema %d gives the kinds %q", schema, read)
		}
	}
}

func TestNothingLessThanAReportIsABaseline(t *testing.T) {
	const head = "{\"schema\": 1,\n\"findings\": [\n"
	for text, want := range map[string]string{
		"":                                "f:1: it ends too early",
		"error  lb-zone-missing":          "f:1: it is not valid JSON",
		"null":                            "f:1: it lacks schema or findings",
		`{"schema": 1, "fixes": []}`:      "f:1: it lacks schema or findings",
		`{"schema": 1, "findings": null}`: "f:1: it lacks schema or findings",
		`{"schema": 2, "findings": 1}`:    "f:1: the report has schema 2",
		head:                              "f:3: it ends too early",
		head + "{}]}":                     "f:3: a finding lacks its id",
		head + "null]}":                   "f:3: a finding lacks its id",
		head + `{"subjects": 1}]}`:        `f:3: the value at "/findings/0/subjects" has the wrong type`,
		head + `{"severity": "fatal"}]}`:  `f:3: "fatal" is not error, warning or note`,
		head + "]}\n{}":                   "f:4: it is not valid JSON",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestMarks(t *testing.T) {
	b, err := Parse("f", []byte(`{"schema": 1, "checks": [{"check": "c", "cluster": "prod"}], "findings": [
		{"id": "1", "cluster": "prod", "check": "c", "severity": "warning", "subjects": ["service/shop/b", "service/shop/a"], "change": "introduced"},
		{"id": "2", "cluster": "prod", "check": "c", "severity": "error", "subjects": ["service/shop/c"], "change": "resolved"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	ran := []check.Outcome{{Check: "c", Cluster: "prod"}}
	found := func(id string, severity check.Severity, subjects ...string) check.Result {
		return check.Result{
			Outcomes: ran,
			Findings: []check.Finding{
				{ID: id, Cluster: "prod", Check: "c", Severity: severity, Subjects: testenv.Subjects(subjects...)},
			},
		}
	}
	for name, test := range map[string]struct {
		result          check.Result
		namespace, want string
	}{
		"fewer subjects":         {found("1", check.Warning, "service/shop/a"), "", "1 existing"},
		"a new subject":          {found("1", check.Warning, "service/shop/a", "service/shop/z"), "", "1 introduced"},
		"graver":                 {found("1", check.Error, "service/shop/a"), "", "1 introduced"},
		"back again":             {found("2", check.Error, "service/shop/c"), "", "2 introduced 1 resolved"},
		"another cause":          {found("3", check.Error, "service/shop/a"), "", "3 introduced"},
		"gone":                   {check.Result{Outcomes: ran}, "shop", "1 resolved"},
		"another namespace":      {check.Result{Outcomes: ran}, "web", ""},
		"the check did not run":  {check.Result{Outcomes: []check.Outcome{{Check: "d", Cluster: "prod"}}}, "", ""},
		"unknown":                {check.Result{Outcomes: ran, Unknown: []check.Missing{{Check: "c", Subjects: testenv.Subjects("service/shop/b")}}}, "", ""},
		"unknown for another":    {check.Result{Outcomes: ran, Unknown: []check.Missing{{Check: "c", Subjects: testenv.Subjects("service/shop/z")}}}, "", "1 resolved"},
		"unknown by other names": {check.Result{Outcomes: ran, Unknown: []check.Missing{{Check: "c", Subjects: testenv.Subjects("node/n")}}}, "", ""},
		"less input":             {check.Result{Outcomes: ran, Unchecked: []check.Unchecked{{Cluster: "prod", Needs: "Services"}}}, "", ""},
	} {
		s := snapshot.Build(nil)
		b.Mark(&test.result, check.ViewOf(nil, s, nil, test.namespace), snapshot.Change{After: s}, nil)
		var got []string
		for _, f := range test.result.Findings {
			got = append(got, f.ID, string(f.Change))
		}
		if strings.Join(got, " ") != test.want || b.Notices(test.result) != nil {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
	if b.Notices(check.Result{Outcomes: []check.Outcome{{Check: "c", Cluster: "staging"}}}) == nil {
		t.Error("a baseline of another cluster gets no notice")
	}
}

func markOf(before, now []string, status check.Status, sight check.View) check.Change {
	found := func(subjects []string) (findings []check.Finding) {
		if subjects != nil {
			findings = []check.Finding{{ID: "1", Check: "c", Severity: check.Error, Subjects: testenv.Subjects(subjects...)}}
		}
		return findings
	}
	result := check.Result{Findings: found(now), Outcomes: []check.Outcome{{Check: "c", Status: status}}}
	b := &Baseline{earlier: check.Result{Findings: found(before)}}
	if b.Mark(&result, sight, snapshot.Change{After: snapshot.Build(nil)}, nil); len(result.Findings) == 0 {
		return ""
	}
	return result.Findings[0].Change
}

func TestWhatIsOutOfSightIsNotResolved(t *testing.T) {
	reads := []*snapshot.Read{
		{Source: "config", Status: snapshot.StatusRead}, {Source: "bundle/kubelet.log", Status: snapshot.StatusRead},
		{Lists: []snapshot.List{{Kind: kube.Services}}},
	}
	reads[2].Withhold(kube.Services, "shop/unread", &fact.Gap{})
	sight := check.ViewOf(nil, snapshot.Build(reads), reads, "")
	for subject, want := range map[string]check.Change{
		"file/config": check.Resolved, "file/bundle": check.Resolved, "file/bun": "", "service/shop/deleted": check.Resolved, "service/shop/unread": "",
	} {
		if got := markOf([]string{subject}, nil, check.NotApplicable, sight); got != want {
			t.Errorf("%s is %q, want %q", subject, got, want)
		}
	}
}

func TestARolloutIntroducesNothing(t *testing.T) {
	for _, test := range []struct {
		before, now string
		want        check.Change
	}{
		{"pod/shop/a serviceaccount/shop/s", "pod/shop/b serviceaccount/shop/s", check.Existing},
		{"pod/shop/a serviceaccount/shop/s", "pod/web/b serviceaccount/shop/s", check.Introduced},
		{"pod/shop/a", "pod/shop/b", check.Introduced},
		{"node/a nodegroup/g", "node/b node/c nodegroup/g", check.Existing},
		{"node/a nodegroup/g", "node/b nodegroup/h", check.Introduced},
	} {
		if got := markOf(strings.Fields(test.before), strings.Fields(test.now), check.Failed, check.View{}); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
