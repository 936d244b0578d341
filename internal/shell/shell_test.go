package shell

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestAShellReadsBackTheSameWords(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("needs bash")
	}
	words := []string{
		"plain-1.2/a=b",
		"",
		"two words",
		`it's "x"`,
		"$(echo x) `echo x` $HOME",
		"*",
		"~",
		"#",
		"a;b|c&d",
		"line\nbreak'\\",
		"\x1b[2J!",
		"größe",
		"\xff",
		"=x",
	}
	command := Join(words...)
	if strings.ContainsAny(command, "\n\x1b") {
		t.Errorf("the command holds a control character: %q", command)
	}
	out, err := exec.CommandContext(t.Context(), bash, "-c", `printf '%s\0' `+command).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("got %q (%v), want %q", got, err, words)
	}
}

func TestPlainWordsStayBare(t *testing.T) {
	const word = "Key=kubernetes.io/role/elb,Value=1"
	if got := Quote(word); got != word {
		t.Errorf("got %s", got)
	}
}

// zsh expands =word to the path of a command.
func TestALeadingEqualsSignIsQuoted(t *testing.T) {
	if got := Quote("=ls"); got != "'=ls'" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyTheSameCommandsShareAKey(t *testing.T) {
	list := New("kubectl", "get", "nodes")
	if list.Key() != New("kubectl", "get", "nodes").Key() {
		t.Errorf("%s has two keys", list)
	}
	for _, other := range []Command{New("kubectl", "get nodes"), list.Into("nodes.json"), Format("%s | sort", list)} {
		if other.Key() == list.Key() {
			t.Errorf("%s has the key of %s", other, list)
		}
	}
}
