package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/cli"
	"github.com/kubeseam/kubeseam/internal/demo"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

const incidents = "internal/demo/incidents"

// enterClone goes to a folder with the examples of a clone, and with the saved/ that pages speak of.
func enterClone(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, incident := range demo.Incidents {
		if err := os.CopyFS(filepath.Join(incidents, incident.Name), incident.Files()); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.CopyFS("saved", must(demo.Find("two-security-groups"))(t).Files()); err != nil {
		t.Fatal(err)
	}
}

func isThere(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// files returns those that the command reads, and whether it needs nothing else.
func (c commandLine) files() (paths []string, isEnough bool) {
	switch name, _, _ := strings.Cut(c.command, " "); name {
	case "", "demo", "explain", "completion", "help":
		return nil, !slices.ContainsFunc(c.operands, placeholder.MatchString)
	case "check", "fix":
		paths = slices.Clone(c.operands)
	case "why", "collect":
		paths = slices.Clone(c.operands[min(1, len(c.operands)):])
	}
	isEnough = len(paths) > 0 && c.flags["live"]+c.flags["node"]+c.flags["probe"]+c.flags["apply"] == ""
	for _, name := range []string{"baseline", "ignore-file"} {
		if c.flags[name] != "" {
			paths = append(paths, c.flags[name])
		}
	}
	return paths, isEnough
}

// matches reports whether the output is what a page shows, in which a line of three dots stands for any lines.
func matches(shown, output string) bool {
	pattern := ""
	for line := range strings.Lines(strings.TrimRight(shown, "\n") + "\n") {
		if strings.TrimSpace(line) == "..." {
			pattern += `(?:.*\n)+`
		} else {
			pattern += regexp.QuoteMeta(line)
		}
	}
	return regexp.MustCompile(`\A` + pattern + `\n*\z`).MatchString(output)
}

type tally struct{ parsed, run, compared int }

func (n *tally) try(t *testing.T, c call, args []string, shown string) {
	typed := strings.Join(c.words, " ")
	line, err := parse(t, args)
	if n.parsed++; err != nil {
		t.Errorf("%s: %v", typed, err)
		return
	}
	paths, isOffline := line.files()
	for _, path := range paths {
		if !isThere(path) && (strings.HasPrefix(path, "internal/") || (isOffline && shown != "")) {
			t.Errorf("%s: a reader has no %s", typed, path)
		}
		isOffline = isOffline && isThere(path)
	}
	if !isOffline {
		return
	}

	var terminal, redirected strings.Builder
	streams := cli.Streams{In: strings.NewReader(""), Out: &terminal, Err: &terminal}
	if c.output != "" {
		streams.Out = &redirected
	}
	n.run++
	if code := cli.Run(t.Context(), args, streams); code == 2 && shown == "" {
		t.Errorf("%s exits 2:\n%s", typed, &terminal)
	}
	if filepath.IsLocal(c.output) && isThere(filepath.Dir(c.output)) {
		if err := os.WriteFile(c.output, []byte(redirected.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if shown != "" {
		if n.compared++; !matches(shown, terminal.String()) {
			t.Errorf("%s prints\n%s\nand the page shows\n%s", typed, &terminal, shown)
		}
	}
}

// Each page's commands run in order, as a reader's would. Those that need a cluster, a node or the reader's own files are only
// parsed.
func TestCommands(t *testing.T) {
	testenv.Isolate(t)
	var n tally
	for _, p := range manual(t) {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			enterClone(t)
			for _, s := range p.scripts(t) {
				for _, c := range s.calls(t) {
					if args, ok := c.arguments(); ok {
						n.try(t, c, args, s.shown)
					} else if len(c.words) == 2 && c.words[0] == "cd" && filepath.IsLocal(c.words[1]) && isThere(c.words[1]) {
						t.Chdir(c.words[1])
					}
				}
			}
		})
	}
	if t.Logf("%d commands were parsed, %d run, and %d compared", n.parsed, n.run, n.compared); n.parsed == 0 {
		t.Error("no command was found")
	}
}

func TestShownOutputMustMatch(t *testing.T) {
	for shown, want := range map[string]bool{"a\nb\nc\n": true, "a\n...\n": true, "...\nc\n\n": true, "a\nb\n": false, "a\nc\n": false, "a\n.\nc\n": false, "...\na\n...\n": false} {
		if matches(shown, "a\nb\nc\n") != want {
			t.Errorf("%q: want %t", shown, want)
		}
	}
}
