package report

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// sarifReader returns a function that validates a report against OASIS's schema, and reads it back with another's library.
// That library holds the schema in a constant, and would apply it only to what it has decoded and encoded again.
func sarifReader(t *testing.T) func(*Report) *sarif.Run {
	folder, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif").
		Output()
	must(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(folder)), "schema.go"))
	must(t, err)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(strings.Split(string(source), "`")[1]))
	must(t, err)
	if id := document.(map[string]any)["id"]; id != sarifSchema {
		t.Fatalf("the schema is %v", id)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	must(t, compiler.AddResource(sarifSchema, document))
	schema, err := compiler.Compile(sarifSchema)
	must(t, err)

	return func(r *Report) *sarif.Run {
		t.Helper()
		text := written(t, r.WriteSARIF)
		log, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		must(t, err)
		must(t, schema.Validate(log))
		read, err := sarif.FromString(text)
		must(t, err)
		return read.Runs[0]
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func placeOf(result *sarif.Result) string {
	place := result.Locations[0].PhysicalLocation
	return fmt.Sprintf("%s:%d", *place.ArtifactLocation.URI, *place.Region.StartLine)
}

func TestSARIFOfEachIncidentHasWhatGitHubRequires(t *testing.T) {
	const longestDescription = 1024
	read := sarifReader(t)
	for _, r := range incidentReports(t) {
		run, rules := read(r), map[string]bool{}
		for _, rule := range run.Tool.Driver.Rules {
			rules[*rule.ID] = true
			if full := *rule.FullDescription.Text; full == "" || full[0] == '#' || len(full) > longestDescription ||
				*rule.ShortDescription.Text == "" ||
				*rule.Help.Text == "" {
				t.Errorf("%s is described as %q", *rule.ID, full)
			}
		}
		if len(run.Results) != len(r.Findings)+1 || !*run.Invocations[0].ExecutionSuccessful {
			t.Fatalf("%d results for %d findings and the undecided checks", len(run.Results), len(r.Findings))
		}
		for i, f := range r.Findings {
			result := run.Results[i]
			// What a plan says comes before what is there, since that is the file under review.
			first, _ := xslices.Find(f.Evidence, func(e check.Evidence) bool { return strings.HasPrefix(e.Source, "plan.json") })
			if !rules[*result.RuleID] || result.PartialFingerprints["primaryLocationLineHash"] != f.ID+":1" ||
				!strings.HasPrefix(cmp.Or(first.Source, f.Evidence[0].Source), strings.TrimSuffix(placeOf(result), ":1")) {
				t.Errorf("%s, first seen at %s, is at %s with %v", f.Check, f.Evidence[0].Source, placeOf(result),
					result.PartialFingerprints)
			}
		}
	}
}

func TestSARIFMarksChangesAndAcceptances(t *testing.T) {
	run := sarifReader(t)(markedReport())
	var got []string
	for _, result := range run.Results {
		got = append(got, fmt.Sprint(*result.BaselineState, " ", result.Level, " ", len(result.Suppressions)))
	}
	if want := []string{"new error 0", "unchanged warning 0", "unchanged error 1", "absent none 0"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if got := *run.Results[2].Suppressions[0].Justification; got != "it moves in May (.kubeseam.yaml:2, until 2027-05-31)" {
		t.Error(got)
	}
	if got := *run.Invocations[0].ToolExecutionNotifications[0].Message.Text; got != ".kubeseam.yaml:9: matches nothing" {
		t.Error(got)
	}
}

func TestSARIFShowsNoCommandThatItWouldHaveToEscape(t *testing.T) {
	f := plainFinding("a", check.Error)
	f.Remedy.Add(check.Do("Then:", shell.Printed(`kubectl patch node a -p '{"spec":{}}'`)))
	result := sarifReader(t)(reportOn(f)).Results[0]
	if want := "Fix: Mend it:\n  kubectl delete node a\nThen:\n  # -o json lists the commands"; !strings.HasSuffix(
		*result.Message.Text, want) {
		t.Error(*result.Message.Text)
	}
}

func TestSARIFPlaces(t *testing.T) {
	member, live, collected, manifest := yieldingRead("logs.tgz/etc/args"), yieldingRead(
		"list nodes"), yieldingRead("aws/elb.json"), yieldingRead("web.yaml")
	member.Archive, live.Live, collected.Collection = "logs.tgz", true, &snapshot.Collection{Path: "prod.tar.gz"}
	manifest.Add(kube.Services, &kube.Service{Meta: kube.Meta{Proposed: true}})
	reads := []*snapshot.Read{member, live, collected, manifest}
	for _, name := range []string{"stdin", "a: b/plan.json", "my dir/#1?.json", `saved\nodes.json`, `C:\Users\a b\nodes.json`, `\\?\D:\x.json`, `\\server\share\x.json`, "/srv/x.json"} {
		reads = append(reads, yieldingRead(name))
	}
	at := func(source string, line int) fact.Origin { return fact.Origin{Source: source, Line: line} }
	read := sarifReader(t)
	for want, origins := range map[string][]fact.Origin{
		"stdin:4":                             {at("stdin", 4)},
		"logs.tgz:1":                          {at(member.Source, 4)},
		"prod.tar.gz:1":                       {at(collected.Source, 4)},
		"cluster/prod:1":                      {{Source: live.Source, Line: 4, Live: true}, at("--cluster-name", 0)},
		"web.yaml:9":                          {{Source: live.Source, Live: true}, at("stdin", 4), at("web.yaml", 9)},
		"a%3A%20b/plan.json:1":                {at(`a: b/plan.json: aws_subnet.this["x: y"], before`, 0)},
		"my%20dir/%231%3F.json:2":             {at("stdin", 0), at("my dir/#1?.json", 2)},
		"saved/nodes.json:2":                  {at(`saved\nodes.json`, 2)},
		"file:///C:/Users/a%20b/nodes.json:2": {at(`C:\Users\a b\nodes.json`, 2)},
		"file:///D:/x.json:2":                 {at(`\\?\D:\x.json`, 2)},
		"file:////server/share/x.json:2":      {at(`\\server\share\x.json`, 2)},
		"file:///srv/x.json:2":                {at("/srv/x.json", 2)},
	} {
		f := plainFinding("a", check.Error)
		f.Evidence = nil
		for _, from := range origins {
			f.Evidence = append(f.Evidence, check.Evidence{Fact: "fact", Value: "value", Source: from.String(), From: from})
		}
		if got := placeOf(read(New(check.Result{Findings: []check.Finding{f}}, reads)).Results[0]); got != want {
			t.Errorf("%v is at %s, want %s", origins, got, want)
		}
	}
}

func TestHostileTextStaysTextInSARIF(t *testing.T) {
	escape, read := regexp.MustCompile(`\\.|\{\{|\}\}`), sarifReader(t)
	for _, r := range hostileReports(300) {
		run := read(r)
		for _, result := range run.Results {
			if rest := escape.ReplaceAllString(*result.Message.Text, ""); strings.ContainsAny(rest, "[]{}") {
				t.Fatalf("a link or a placeholder in %q", *result.Message.Text)
			}
			if uri, err := url.Parse(
				*result.Locations[0].PhysicalLocation.ArtifactLocation.URI,
			); err != nil || uri.Host+uri.RawQuery+uri.Fragment != "" ||
				(uri.Scheme != "" && uri.Scheme != "file") {
				t.Fatalf("%v is no file: %v", uri, err)
			}
		}
		title, _, _ := strings.Cut(*run.Results[1].Message.Text, "\n")
		if got := escape.ReplaceAllStringFunc(title, func(pair string) string {
			return pair[1:]
		}); got != Plain(r.Findings[0].Summary) {
			t.Fatalf("%q became %q", r.Findings[0].Summary, got)
		}
	}
}
