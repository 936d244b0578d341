package check

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

func snapshotOf(name string) *snapshot.Snapshot {
	return cluster.Build(nil, snapshot.Options{Name: name}).After
}

func checkOf(name string, run func(*Pass) Verdict) *Check {
	return &Check{Name: name, Severity: Error, Run: run}
}

func run(checks ...*Check) Result { return Run(checks, snapshot.Change{After: snapshotOf("prod")}, "") }

func failing(name, cause string, subjects ...string) *Check {
	return checkOf(name, func(*Pass) Verdict { return Fail(Fault{Cause: cause, Subjects: testenv.Subjects(subjects...)}) })
}

var gap = &fact.Gap{Needs: "things", Get: "get things"}

func TestOneCauseIsOneFinding(t *testing.T) {
	result := run(checkOf("c", func(*Pass) Verdict {
		verdict := Fail(Fault{Cause: "template", Subjects: testenv.Subjects("nodegroup/a"), Severity: Warning, Summary: "later"})
		for i := range 500 {
			verdict.Add(Fail(Fault{
				Cause: "template", Subjects: testenv.Subjects(fmt.Sprint("node/", i)), Summary: "now",
				Evidence: fact.EvidenceList{fact.Shows("shared", "value", fact.Origin{Source: "f", Line: i + 1})},
				Remedy:   Do("once", shell.Printed("edit")).Do("each", shell.Printed(fmt.Sprint("replace ", i))),
			}))
		}
		return verdict
	}))
	if len(result.Findings) != 1 {
		t.Fatalf("got %d findings", len(result.Findings))
	}
	f := result.Findings[0]
	if len(f.Subjects) != 501 || !slices.IsSorted(subject.Strings(f.Subjects)) || f.Severity != Error || f.Summary != "now" {
		t.Errorf("got %d subjects, %s, %q", len(f.Subjects), f.Severity, f.Summary)
	}
	if len(f.Evidence) != 1 || f.Evidence[0].Source != "f:1" || len(f.Remedy) != 2 || len(f.Remedy.Commands()) != 501 {
		t.Errorf("got the evidence %v, and %d steps with %d commands", f.Evidence, len(f.Remedy), len(f.Remedy.Commands()))
	}
}

func TestIDsFollowTheCauseAndNotTheSubjects(t *testing.T) {
	id := func(clusterName string, c *Check) string {
		return Run([]*Check{c}, snapshot.Change{After: snapshotOf(clusterName)}, "").Findings[0].ID
	}
	base := id("prod", failing("c", "cause", "node/a"))
	if id("prod", failing("c", "cause", "node/b")) != base {
		t.Error("a new subject changes the id")
	}
	if slices.Contains(
		[]string{
			id("test", failing("c", "cause", "node/a")),
			id("prod", failing("d", "cause", "node/a")),
			id("prod", failing("c", "other", "node/a")),
		},
		base,
	) {
		t.Error("another cluster, check or cause gives the same id")
	}
}

func TestSymptomsFollowTheirCause(t *testing.T) {
	symptom := checkOf("a-symptom", func(*Pass) Verdict {
		return Fail(
			Fault{
				Subjects:  testenv.Subjects("service/x/y"),
				SymptomOf: []Link{{"unselected", subject.Parse("node/a")}, {"z-cause", subject.Parse("node/a")}},
			},
		)
	})
	findings := run(symptom, failing("m-other", "", "node/a"), failing("z-cause", "", "node/a")).Findings
	if findings[0].Check != "m-other" || findings[2].Check != "a-symptom" || findings[2].CausedBy != findings[1].ID {
		t.Errorf("got %+v", findings)
	}
	if alone := run(symptom).Findings; len(alone) != 1 || alone[0].CausedBy != "" {
		t.Errorf("without its cause, got %+v", alone)
	}
}

func TestStatuses(t *testing.T) {
	tried := &fact.Gap{Needs: "things", Tried: true}
	for name, test := range map[string]struct {
		run       func(*Pass) Verdict
		want      Status
		unchecked int
	}{
		"no subject":                         {func(*Pass) Verdict { return Skip() }, NotApplicable, 0},
		"one of two subjects is unknown":     {func(*Pass) Verdict { return All(OK(), Unknown(gap).About(subject.Parse("node/a"))) }, Undecided, 0},
		"only a note":                        {func(*Pass) Verdict { return Fail(Fault{Severity: Note}) }, Passed, 0},
		"no subject, and no list of them":    {func(*Pass) Verdict { return Unlisted(gap) }, Undecided, 0},
		"some subjects, and no list of more": {func(*Pass) Verdict { return All(Unlisted(gap), OK()) }, Undecided, 1},
		"some subjects, and a failed list":   {func(*Pass) Verdict { return All(Unlisted(tried), OK()) }, Undecided, 0},
	} {
		if got := run(checkOf("c", test.run)); got.Outcomes[0].Status != test.want || len(got.Unchecked) != test.unchecked {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestACrashCostsOnlyItsOwnCheck(t *testing.T) {
	result := run(checkOf("broken", func(*Pass) Verdict { panic("bug") }), failing("sound", "", "node/a"))
	if len(result.Crashes) != 1 || result.Outcomes[0].Status != Undecided || len(result.Findings) != 1 {
		t.Errorf("got %+v", result)
	}
}

func TestACrashOnOneSubjectLeavesTheOthersFindings(t *testing.T) {
	nodes := func(*Pass) Subjects[string] {
		return Subjects[string]{All: []string{"node/a", "node/b", "node/c"}, Refs: func(name string) subject.Refs {
			return testenv.Subjects(name)
		}}
	}
	result := run(checkOf("c", Each(nodes, func(_ *snapshot.Snapshot, name string) Verdict {
		if name == "node/b" {
			panic("bug")
		}
		return Fail(Fault{})
	})))
	if len(result.Crashes) != 1 || !slices.Equal(result.Findings[0].Subjects, testenv.Subjects("node/a", "node/c")) ||
		!slices.Equal(result.Unknown[0].Subjects, testenv.Subjects("node/b")) {
		t.Errorf("got %+v", result)
	}
}

func TestChanges(t *testing.T) {
	fails := func(cause string, subjects ...string) func(*Pass) Verdict {
		return failing("c", cause, subjects...).Run
	}
	unknown := func(subjects ...string) func(*Pass) Verdict {
		return func(*Pass) Verdict { return Unknown(gap).About(testenv.Subjects(subjects...)...) }
	}
	passes := func(*Pass) Verdict { return OK() }
	for name, test := range map[string]struct {
		before, after func(*Pass) Verdict
		want          []Change
	}{
		"new":                    {passes, fails("x", "a"), []Change{Introduced}},
		"unknown before":         {unknown("a"), fails("x", "a"), []Change{Introduced}},
		"a new subject":          {fails("x", "a"), fails("x", "a", "b"), []Change{Introduced}},
		"fewer subjects":         {fails("x", "a", "b"), fails("x", "a"), []Change{Existing}},
		"mended":                 {fails("x", "a"), passes, []Change{Resolved}},
		"unknown afterwards":     {fails("x", "a"), unknown("a"), nil},
		"all unknown afterwards": {fails("x", "a"), unknown(), nil},
		"fails another way":      {fails("x", "a"), fails("y", "a"), []Change{Introduced}},
	} {
		change := snapshot.Change{Before: snapshotOf("prod"), After: snapshotOf("prod")}
		c := checkOf("c", func(p *Pass) Verdict {
			return map[*snapshot.Snapshot]func(*Pass) Verdict{change.Before: test.before, change.After: test.after}[p.Snapshot](p)
		})
		var got []Change
		for _, f := range Run([]*Check{c}, change, "").Findings {
			got = append(got, f.Change)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestCommandsReachTheClusterThatWasRead(t *testing.T) {
	p := &Pass{
		Snapshot: &snapshot.Snapshot{
			Cluster: snapshot.Cluster{Region: "eu-west-1", Access: snapshot.Access{Context: "my prod", Profile: "ops"}},
		},
	}
	if got := p.Kubectl("shop", "get", "svc"); got.String() != "kubectl -n shop get svc --context 'my prod'" {
		t.Error(got)
	}
	if got := p.AWS("ec2", "create-tags"); got.String() != "aws ec2 create-tags --region eu-west-1 --profile ops" {
		t.Error(got)
	}
}

func TestEachSubjectGetsItsOwnVerdict(t *testing.T) {
	verdicts := map[string]Verdict{
		"pod/shop/sound": OK(), "pod/shop/broken": All(Fail(Fault{}), Unknown(gap)), "pod/shop/unread": OK().Unless(nil, gap),
		"pod/shop/exempt": Skip(), "pod/web/broken": Fail(Fault{}),
	}
	pods := func(*Pass) Subjects[string] {
		return Subjects[string]{
			All:  slices.Collect(maps.Keys(verdicts)),
			Refs: func(name string) []subject.Ref { return testenv.Subjects(name) },
		}
	}
	c := checkOf("c", Each(pods, func(_ *snapshot.Snapshot, name string) Verdict { return verdicts[name] }))
	result := Run([]*Check{c}, snapshot.Change{After: snapshotOf("prod")}, "shop")
	if len(result.Findings) != 1 || !slices.Equal(result.Findings[0].Subjects, testenv.Subjects("pod/shop/broken")) {
		t.Errorf("got the findings %+v", result.Findings)
	}
	if len(result.Unknown) != 1 ||
		!slices.Equal(result.Unknown[0].Subjects, testenv.Subjects("pod/shop/broken", "pod/shop/unread")) {
		t.Errorf("got the unknowns %+v", result.Unknown)
	}
}
