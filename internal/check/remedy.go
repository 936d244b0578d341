package check

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
)

// A Step is one part of a remedy: what to do, and the commands that do it.
// Alternatives are only described, so that pasting every command is always right.
type Step struct {
	Text     string
	Commands []string
	// Edits are the same as data, for a step that fix can make.
	Edits []edit.Edit
	// ByHand says why fix must leave those to a person, or is "".
	ByHand string
	// Caveat is what to know before making them, where fix shows them without the text.
	Caveat string
}

// Do returns a step.
func Do(text string, commands ...string) Step { return Step{Text: text, Commands: commands} }

// Edit returns a step that fix can make, with the commands that do the same.
func (p *Pass) Edit(text string, edits ...edit.Edit) Step {
	return Step{Text: text, Commands: p.shell().Commands(edits), Edits: edits}
}

// ManualIf leaves the step to a person, for a reason, if the condition holds.
func (s Step) ManualIf(condition bool, reason string) Step {
	if condition {
		s.ByHand = reason
	}
	return s
}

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

// Edits returns the edits of all steps.
func (r Remedy) Edits() []edit.Edit {
	var edits []edit.Edit
	for _, step := range r {
		edits = append(edits, step.Edits...)
	}
	return edits
}

func (p *Pass) shell() edit.Shell { return edit.Shell{Cluster: p.Snapshot.Cluster} }

// AWS returns an AWS CLI command for the cluster's region and profile.
func (p *Pass) AWS(words ...string) string { return p.shell().AWS(words...) }

// Kubectl returns a kubectl command for the cluster, in a namespace unless that is "".
func (p *Pass) Kubectl(namespace string, words ...string) string {
	return p.shell().Kubectl(namespace, words...)
}
