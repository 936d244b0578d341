package check

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Step is one part of a remedy: what to do, and the commands that do it.
// Alternatives are only described, so that pasting every command is always right.
type Step struct {
	Text     string
	Commands []shell.Command
	// Refs holds the resources that the text names.
	Refs subject.Refs
	// Edits are the same as data, for a step that fix can make.
	Edits []edit.Edit
	// ByHand says why fix must leave those to a person, or is "".
	ByHand string
	// Caveat is what to know before making them, where fix shows them without the text.
	Caveat string
	// isExample is set if the commands for one subject stand for those of all.
	isExample bool
}

// names returns the words of the step's commands, and the targets of its edits, which a command may have within a word.
func (s Step) names() []string {
	names := xslices.Map(s.Edits, edit.Edit.Key)
	for _, command := range s.Commands {
		names = append(names, command.Words()...)
	}
	return names
}

// A Remedy is its steps in order.
type Remedy []Step

// Do returns a remedy of one step.
func Do(text string, commands ...shell.Command) Remedy {
	return Remedy{{Text: text, Commands: commands}}
}

// DoForFirst is Do for a command that only looks. A finding with many subjects keeps only its first few.
func DoForFirst(text string, command shell.Command) Remedy {
	return Remedy{{Text: text, Commands: []shell.Command{command}, isExample: true}}
}

// Edit returns a remedy of one step that fix can make, with the commands that do the same.
func Edit(s *snapshot.Snapshot, text string, edits ...edit.Edit) Remedy {
	return Remedy{{Text: text, Commands: edit.Commands(s.Cluster, edits), Edits: edits}}
}

// Do returns the remedy with a further step.
func (r Remedy) Do(text string, commands ...shell.Command) Remedy {
	return r.Then(Do(text, commands...))
}

// Then returns the remedy followed by another.
func (r Remedy) Then(next Remedy) Remedy { return slices.Concat(r, next) }

// Add appends other remedies in place.
func (r *Remedy) Add(more ...Remedy) { *r = r.Then(slices.Concat(more...)) }

// Merged returns the remedy with one step for each text, and each command once.
func (r Remedy) Merged() Remedy { return mergeSteps(r) }

// About names the resources in the text of the last step.
func (r Remedy) About(refs ...subject.Ref) Remedy { return r.withLast(func(s *Step) { s.Refs = refs }) }

// ManualIf leaves the last step to a person, for a reason, if the condition holds.
func (r Remedy) ManualIf(condition bool, reason string) Remedy {
	if !condition {
		return r
	}
	return r.withLast(func(s *Step) { s.ByHand = reason })
}

// Beware sets the last step's caveat.
func (r Remedy) Beware(caveat string) Remedy { return r.withLast(func(s *Step) { s.Caveat = caveat }) }

func (r Remedy) withLast(change func(*Step)) Remedy {
	r = slices.Clone(r)
	change(&r[len(r)-1])
	return r
}

// CommandIndent sets a command off from the text in a remedy's plain form.
const CommandIndent = "  "

func (r Remedy) String() string {
	var lines []string
	for _, step := range r {
		lines = append(lines, strings.Join(strings.Fields(step.Text), " "))
		for _, command := range step.Commands {
			lines = append(lines, CommandIndent+command.String())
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
		if text, ok := strings.CutPrefix(line, CommandIndent); ok && len(*r) > 0 {
			last := &(*r)[len(*r)-1]
			last.Commands = append(last.Commands, shell.Printed(text))
		} else {
			*r = append(*r, Step{Text: line})
		}
	}
	return nil
}

// Commands returns the commands of all steps.
func (r Remedy) Commands() (commands []shell.Command) {
	for _, step := range r {
		commands = append(commands, step.Commands...)
	}
	return commands
}

// Edits returns the edits of all steps.
func (r Remedy) Edits() (edits []edit.Edit) {
	for _, step := range r {
		edits = append(edits, step.Edits...)
	}
	return edits
}
