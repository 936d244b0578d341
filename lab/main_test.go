package lab

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
)

func TestMain(m *testing.M) {
	interfaces, err := net.Interfaces()
	reachesOut := slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 })
	if err != nil || reachesOut || os.Getenv("KUBESEAM_LAB") == "" {
		fmt.Fprintln(os.Stderr, "These tests need a network namespace that has only loopback. Run them with lab/run.")
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// must is for set-up, where an error leaves nothing to test: must(call())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// eventually waits for a controller to have acted.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// sh runs a line as a user would paste it.
func sh(t testing.TB, dir, line string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "bash", "-euc", line)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, &stderr)
	}
	return string(out)
}

// An outcome is one run of the real binary.
type outcome struct {
	code           int
	stdout, stderr string
}

// kubeseam runs the binary. Arguments of the form NAME=VALUE before the first other one set variables.
func kubeseam(t testing.TB, args ...string) outcome {
	t.Helper()
	variables := slices.IndexFunc(args, func(arg string) bool { return !strings.Contains(arg, "=") })
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "kubeseam", args[variables:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), args[:variables]...), &stdout, &stderr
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

// printedCommands returns the commands in a text report.
func (o outcome) printedCommands() (commands []string) {
	findings, _, _ := strings.Cut(o.stdout, "checks passed")
	for line := range strings.Lines(findings) {
		if command := strings.TrimPrefix(line, "       "+check.CommandIndent); strings.HasPrefix(command, "aws ") || strings.HasPrefix(command, "kubectl ") {
			commands = append(commands, command)
		}
	}
	return commands
}
