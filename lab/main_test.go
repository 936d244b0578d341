package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	interfaces, err := net.Interfaces()
	reachesOut := slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	})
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

// cleanUp runs a line after the test has ended.
func cleanUp(t testing.TB, line string) {
	t.Helper()
	run(t, exec.CommandContext(context.WithoutCancel(t.Context()), "bash", "-euc", line)).expect(t, 0)
}

func writeFile(t testing.TB, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func lastLines(log []byte) string {
	lines := strings.Split(string(log), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}
