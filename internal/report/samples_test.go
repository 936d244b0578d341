package report

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/demo"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/files"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

// written returns a report in one format, which must be the same each time.
func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var first, second strings.Builder
	for _, out := range []io.Writer{&first, &second} {
		if err := write(out); err != nil {
			t.Fatal(err)
		}
	}
	if first.String() != second.String() {
		t.Fatalf("two runs differ:\n%s\n%s", &first, &second)
	}
	if i := strings.IndexFunc(first.String(), func(r rune) bool { return r != '\n' && isActive(r) }); i >= 0 {
		t.Fatalf("a terminal would act on %.20q", first.String()[i:])
	}
	return first.String()
}

func incidentReports(t *testing.T) (all []*Report) {
	for _, incident := range demo.Incidents {
		saved, err := files.FindIn(incident.Files())
		must(t, err)
		opts := source.Options{Files: saved}
		if incident.UpgradeTo != "" {
			opts.UpgradeTo = &incident.UpgradeTo
		}
		input, err := source.Gather(t.Context(), opts)
		must(t, err)
		r := New(check.Run(checks.All(), input.Clusters[0], ""), input.Reads)
		r.Catalogue, r.FailOn, r.Clusters = checks.All(), check.Error, input.Clusters
		r.AddUpgrades(nil)
		all = append(all, r)
	}
	return all
}

func yieldingRead(name string) *snapshot.Read {
	return &snapshot.Read{Source: name, Status: snapshot.StatusRead, Lists: []snapshot.List{{Kind: kube.Nodes}}}
}

func plainFinding(id string, severity check.Severity) check.Finding {
	return check.Finding{
		ID:       id,
		Cluster:  "prod",
		Check:    "some-check",
		Severity: severity,
		Subjects: testenv.Subjects("node/" + id),
		Summary:  "It is broken.",
		Why:      "They disagree.",
		Evidence: []check.Evidence{
			{Fact: "name", Value: id, Source: "nodes.json:7", From: fact.Origin{Source: "nodes.json", Line: 7}},
		},
		Remedy: check.Do("Mend it:", shell.Printed("kubectl delete node "+id)),
	}
}

func reportOn(findings ...check.Finding) *Report {
	r := New(
		check.Result{Findings: findings, Outcomes: []check.Outcome{{Check: "some-check", Cluster: "prod", Status: check.Failed}}},
		[]*snapshot.Read{yieldingRead("nodes.json")},
	)
	r.FailOn = check.Error
	return r
}

// markedReport has a finding of each standing, and a notice.
func markedReport() *Report {
	r := reportOn(plainFinding("new", check.Error), plainFinding("old", check.Warning), plainFinding("accepted", check.Error),
		plainFinding("gone", check.Error))
	for i, change := range []check.Change{check.Introduced, check.Existing, check.Existing, check.Resolved} {
		r.Findings[i].Change = change
	}
	r.Findings[2].Accepted = &check.Acceptance{Reason: "it moves in May", Expires: "2027-05-31", Source: ".kubeseam.yaml:2"}
	r.Notices = []check.Notice{{Source: ".kubeseam.yaml:9", Message: "matches nothing"}}
	return r
}

var hostilePieces = []string{
	"<script>alert(1)</script>",
	"<img src=x onerror=y>",
	"</details>",
	"<!--",
	"-->",
	"]]>",
	"<![CDATA[",
	"</failure>",
	"&amp;",
	"&#64;x",
	`"`,
	"'",
	"[a](https://example.com)",
	"![a](b)",
	"[a]: b",
	"[^1]",
	"[ ]",
	"[[ATTACHMENT|secret]]",
	"{0}",
	"https://example.com",
	"www.example.com",
	"a@example.com",
	"www",
	"@team",
	"@org/team",
	"#12",
	"GH-12",
	"!12",
	":smile:",
	"$x$",
	"/close",
	"*",
	"**",
	"_",
	"~~",
	"`",
	"``",
	"```",
	"~~~",
	"|",
	`\`,
	`\|`,
	"# ",
	"> ",
	"- ",
	"+",
	"1",
	".",
	")",
	"(",
	":",
	"---",
	"===",
	"\n",
	"\n\n",
	"\r",
	"\t",
	" ",
	" ",
	" ",
	"    ",
	"\x1b[31m",
	"\x00",
	"\u202e",
	"\u2028",
	"\u00a0",
	"\uffff",
	"\xff",
	"é",
	"word",
	"%",
	"C:",
}

// hostileReports returns seeded reports with such text in every field that input can reach.
func hostileReports(count int) (all []*Report) {
	random := rand.New(rand.NewPCG(2011, 0))
	text := func() string {
		var b strings.Builder
		for range 1 + random.IntN(6) {
			b.WriteString(hostilePieces[random.IntN(len(hostilePieces))])
		}
		return b.String()
	}
	for range count {
		cluster, file := text(), text()
		result := check.Result{
			Outcomes: []check.Outcome{{Check: "some-check", Cluster: cluster, Status: check.Failed}},
			Unknown:  []check.Missing{{Check: "other-check", Cluster: cluster, Needs: text(), Get: text()}},
		}
		if random.IntN(2) == 0 {
			result.Outcomes = append(result.Outcomes, check.Outcome{
				Check: "some-check", Cluster: cluster + "2", Status: check.Passed,
			})
		}
		for i := range 3 {
			result.Findings = append(result.Findings, check.Finding{
				ID:       fmt.Sprint(i),
				Cluster:  cluster,
				Check:    "some-check",
				Severity: check.Error,
				Subjects: testenv.Subjects(text()),
				Summary:  text(),
				Why:      text(),
				Evidence: []check.Evidence{{Fact: text(), Value: text(), Source: file, From: fact.Origin{Source: file, Line: 3}}},
				Remedy:   check.Do(text(), shell.Printed("aws "+text())).Do("Then", shell.Printed(text()+"!")),
			})
		}
		result.Findings[1].Accepted, result.Findings[2].Change = &check.Acceptance{Reason: text(), Source: text()}, check.Resolved
		failed := &snapshot.Read{Source: text()}
		failed.Fail(text())
		r := New(result, []*snapshot.Read{yieldingRead(file), failed})
		r.Notices, r.FailOn = []check.Notice{{Source: text(), Message: text()}}, check.Error
		r.LeftOut = []Omission{OtherNamespaces(text(), nil)}
		all = append(all, r)
	}
	return all
}

func BenchmarkFormatsForPipelines(b *testing.B) {
	for _, count := range []int{1_000, 10_000} {
		r := reportOn()
		for i := range count {
			r.Findings = append(r.Findings, plainFinding(fmt.Sprint(i), check.Error))
		}
		for name, write := range map[string]func(io.Writer) error{"sarif": r.WriteSARIF, "junit": r.WriteJUnit, "markdown": r.WriteMarkdown} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					if err := write(io.Discard); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
