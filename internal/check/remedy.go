package check

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/shell"
)

// A Step is one part of a remedy: what to do, and the commands that do it.
// Alternatives are only described, so that pasting every command is always right.
type Step struct {
	Text     string
	Commands []string
}

// Do returns a step.
func Do(text string, commands ...string) Step { return Step{text, commands} }

// A Remedy is its steps in order.
type Remedy []Step

// CommandIndent sets a command off from the text in a remedy's plain form.
const CommandIndent = "  "

func (r Remedy) String() string {
	var lines []string
	for _, step := range r {
		lines = append(lines, strings.Join(strings.Fields(step.Text), " "))
		for _, command := range step.Commands {
			lines = append(lines, CommandIndent+command)
		}
	}
	return strings.Join(lines, "\n")
}

// MarshalText implements encoding.TextMarshaler.
func (r Remedy) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Remedy) UnmarshalText(text []byte) error {
	*r = nil
	for line := range strings.SplitSeq(string(text), "\n") {
		if command, ok := strings.CutPrefix(line, CommandIndent); ok && len(*r) > 0 {
			(*r)[len(*r)-1].Commands = append((*r)[len(*r)-1].Commands, command)
		} else {
			*r = append(*r, Step{Text: line})
		}
	}
	return nil
}

// Commands returns the commands of all steps.
func (r Remedy) Commands() []string {
	var commands []string
	for _, step := range r {
		commands = append(commands, step.Commands...)
	}
	return commands
}

// AWS returns an AWS CLI command for the cluster's region and profile.
func (p *Pass) AWS(words ...string) string {
	cluster := p.Snapshot.Cluster
	return shell.Join(slices.Concat([]string{"aws"}, words, flag("--region", cluster.Region), flag("--profile", cluster.Access.Profile))...)
}

// Kubectl returns a kubectl command for the cluster, in a namespace unless that is "".
func (p *Pass) Kubectl(namespace string, words ...string) string {
	access := p.Snapshot.Cluster.Access
	return shell.Join(slices.Concat([]string{"kubectl"}, flag("-n", namespace), words, flag("--kubeconfig", access.Kubeconfig), flag("--context", access.Context))...)
}

func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}
