package report

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

var sample = &Report{Findings: []check.Finding{
	{
		Check:    "some-check",
		Severity: check.Error,
		Subjects: testenv.Subjects("node/a", "node/b", "service/shop/web"),
		Summary:  strings.Repeat("word ", 40),
		Why:      "because",
		Evidence: []check.Evidence{
			{Fact: "a fact with a rather long name", Value: strings.Repeat("value ", 12), Source: "some/folder/file.json:12"},
		},
		Remedy: check.Do("Run:", shell.Printed("kubectl "+strings.Repeat("argument ", 20)+"end")),
	},
}}

func render(t *testing.T, style Style) string {
	t.Helper()
	var out strings.Builder
	if err := sample.WriteText(&out, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestColourChangesNothingElse(t *testing.T) {
	coloured, plain := render(t, Style{Color: true}), render(t, Style{})
	if coloured == plain || regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "") != plain {
		t.Errorf("coloured:\n%q\nplain:\n%q", coloured, plain)
	}
}

func TestOnlyCommandsAreWiderThanTheTerminal(t *testing.T) {
	for _, columns := range []int{64, 80, 120} {
		text := render(t, Style{Width: columns})
		if !strings.Contains(text, sample.Findings[0].Remedy.Commands()[0].String()+"\n") {
			t.Errorf("the command is broken up:\n%s", text)
		}
		for line := range strings.Lines(text) {
			if len(line)-1 > columns && !strings.Contains(line, "kubectl") {
				t.Errorf("wider than %d: %q", columns, line)
			}
		}
	}
}

func TestSubjectsAreCounted(t *testing.T) {
	if got := describeSubjects(sample.Findings[0].Subjects); got != "node/a and 1 more, service/shop/web" {
		t.Error(got)
	}
}
