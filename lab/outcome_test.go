package lab

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
)

// An outcome is one run of a program.
type outcome struct {
	code           int
	stdout, stderr string
}

// kubeseam runs the binary. Arguments of the form NAME=VALUE before the first other one set variables.
func kubeseam(t testing.TB, args ...string) outcome {
	t.Helper()
	variables := slices.IndexFunc(args, func(arg string) bool { return !strings.Contains(arg, "=") })
	cmd := exec.CommandContext(t.Context(), "kubeseam", args[variables:]...)
	cmd.Env = append(os.Environ(), args[:variables]...)
	return run(t, cmd)
}

func run(t testing.TB, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (o outcome) expect(t testing.TB, code int, words ...string) outcome {
	t.Helper()
	said := strings.Join(strings.Fields(o.stdout+o.stderr), " ")
	if o.code != code {
		t.Fatalf("exit %d, want %d:\n%s%s", o.code, code, o.stdout, o.stderr)
	}
	for _, word := range words {
		if !strings.Contains(said, word) {
			t.Fatalf("the output lacks %q:\n%s%s", word, o.stdout, o.stderr)
		}
	}
	return o
}

func (o outcome) report(t testing.TB) (r report.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &r); err != nil {
		t.Fatalf("%v:\n%s%s", err, o.stdout, o.stderr)
	}
	return r
}

// finding returns the check's only finding.
func (o outcome) finding(t testing.TB, name string) check.Finding {
	t.Helper()
	found := slices.DeleteFunc(o.report(t).Findings, func(f check.Finding) bool { return f.Check != name })
	if len(found) != 1 {
		t.Fatalf("%d findings of %s, want one:\n%s%s", len(found), name, o.stdout, o.stderr)
	}
	return found[0]
}

// expectSilence requires that nothing was found, and that the checks passed: an undecided one is silent too.
func (o outcome) expectSilence(t testing.TB, passed ...string) {
	t.Helper()
	r := o.expect(t, 0).report(t)
	if len(r.Findings) > 0 {
		t.Fatalf("want no findings, got %+v", r.Findings)
	}
	for _, name := range passed {
		if !slices.ContainsFunc(r.Checks, func(c check.Outcome) bool { return c.Check == name && c.Status == check.Passed }) {
			t.Fatalf("%s did not pass: %+v\n%+v", name, r.Checks, r.Unknown)
		}
	}
}

// expectSound is expectSilence for a part of a cluster. The checks cannot pass on the rest, but each has judged all that it was given.
func (o outcome) expectSound(t testing.TB, judged ...string) {
	t.Helper()
	r := o.report(t)
	if check.DecidesNothing(r.Checks) {
		o.expect(t, 3)
	} else {
		o.expect(t, 0)
	}
	if len(r.Findings) > 0 {
		t.Fatalf("want no findings, got %+v", r.Findings)
	}
	for _, name := range judged {
		hasJudged := slices.ContainsFunc(r.Checks, func(c check.Outcome) bool { return c.Check == name && c.Judged > 0 })
		if !hasJudged ||
			slices.ContainsFunc(r.Unknown, func(u check.Missing) bool { return u.Check == name && len(u.Subjects) > 0 }) {
			t.Fatalf("%s did not judge its subjects: %+v\n%+v", name, r.Checks, r.Unknown)
		}
	}
}

var commandStart = regexp.MustCompile(`^(?:aws |kubectl |data=|echo )`)

// printedCommands returns the commands in a text report.
func (o outcome) printedCommands() (commands []string) {
	findings, _, _ := strings.Cut(o.stdout, "checks passed")
	for line := range strings.Lines(findings) {
		if command := strings.TrimPrefix(line, "       "+check.CommandIndent); commandStart.MatchString(command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// expectNo requires that a secret is in neither stream.
func (o outcome) expectNo(t testing.TB, secret string) {
	t.Helper()
	if strings.Contains(o.stdout+o.stderr, secret) {
		t.Errorf("the output has %q:\n%s%s", secret, o.stdout, o.stderr)
	}
}

// shows reports whether each value is in the finding's evidence.
func shows(f check.Finding, values ...string) bool {
	return !slices.ContainsFunc(values, func(value string) bool {
		return !slices.ContainsFunc(f.Evidence, func(e check.Evidence) bool { return e.Value == value })
	})
}
