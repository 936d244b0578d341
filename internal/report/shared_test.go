package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/testenv"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func foundIn(cluster, name, cause string, subjects ...string) check.Finding {
	f := check.Finding{
		ID:       cluster + name,
		Cluster:  cluster,
		Check:    name,
		Severity: check.Error,
		Subjects: testenv.Subjects(subjects...),
	}
	if cause != "" {
		f.CausedBy = cluster + cause
	}
	return f
}

func folded(findings ...check.Finding) []check.Finding {
	return (&Report{Fleet: []Cluster{{Label: "a"}, {Label: "b"}, {Label: "c"}}, Findings: findings}).Folded().Findings
}

func TestWhatClustersShareStandsOnceAndFirst(t *testing.T) {
	milder := foundIn("c", "shared", "", "service/shop/web")
	milder.Severity = check.Warning
	again := foundIn("a", "shared", "", "service/shop/web")
	again.ID = "again"
	got := xslices.Map(folded(
		foundIn("a", "own", "", "node/n"),
		foundIn("a", "shared", "", "service/shop/web"),
		again,
		foundIn("a", "replicas", "", "deployment/shop/web", "pod/shop/web-1"),
		foundIn("b", "shared", "", "service/shop/web"),
		foundIn("b", "symptom", "shared", "pod/shop/web-0"),
		foundIn("b", "own", "", "node/other"),
		foundIn("b", "replicas", "", "deployment/shop/web", "pod/shop/web-2"),
		foundIn("c", "replicas", "", "deployment/shop/web", "pod/shop/web-3"),
		foundIn("c", "symptom", "", "pod/shop/web-0"),
		milder,
	), func(f check.Finding) string {
		return fmt.Sprint(f.Check, " ", f.Subjects, " in ", f.Cluster, " ", f.CausedBy)
	})
	want := []string{
		"replicas [deployment/shop/web] in a, b and c ",
		"shared [service/shop/web] in a and b ",
		"symptom [pod/shop/web-0] in b ashared",
		"own [node/n] in a ",
		"shared [service/shop/web] in a ",
		"own [node/other] in b ",
		"symptom [pod/shop/web-0] in c ",
		"shared [service/shop/web] in c ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestASharedFindingLosesNoFactAndNoCommand(t *testing.T) {
	with := func(cluster, version string) check.Finding {
		f := foundIn(cluster, "shared", "", "service/shop/web")
		f.Evidence = []check.Evidence{
			{Fact: "type", Value: "nlb", Source: "list"},
			{Fact: "version", Value: version, Source: "get"},
		}
		f.Remedy = check.Do("Once:", shell.New("tag")).Do("In each:", shell.New("read", cluster), shell.New("write"))
		return f
	}
	f := folded(with("a", "1"), with("b", "2"), with("c", "1"))[0]
	facts := xslices.Map(f.Evidence, func(e check.Evidence) string { return e.Fact + " " + e.Value + " " + e.Source })
	if !slices.Equal(facts, []string{"type nlb list", "version 1 get, in a and c", "version 2 get, in b"}) {
		t.Errorf("got %q", facts)
	}
	if got := fmt.Sprint(f.Remedy.Commands()); got != "[tag read a write read b write read c write]" {
		t.Errorf("got %s", got)
	}
}
