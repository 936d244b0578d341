// Package fix turns findings into graded changes, each tried on the snapshot first. It changes nothing:
// the packages below it make the changes, and keep the journal.
package fix

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Grade says what it takes to apply a fix.
type Grade string

// The values of Grade.
const (
	Safe       Grade = "safe"
	Disruptive Grade = "disruptive"
	Manual     Grade = "manual"
)

// A Fix is what mends one finding. Its JSON is a public contract: fields may be added, and never removed or retyped.
type Fix struct {
	Finding string `json:"finding"`
	Cluster string `json:"cluster,omitempty"`
	// Context is "" outside a fleet.
	Context string `json:"context,omitempty"`
	Check   string `json:"check"`
	Grade   Grade  `json:"grade"`
	// Target, Old and New sum up Changes. Without any, they are the finding's subjects, its first evidence and its first step.
	Target   string          `json:"target"`
	Old      string          `json:"old"`
	New      string          `json:"new"`
	Commands []shell.Command `json:"commands"`
	// Note holds Reasons and Steps as one text.
	Note    string      `json:"note"`
	Changes []edit.Edit `json:"changes"`
	// Touches holds the Services, Ingresses and nodes that will feel it.
	Touches subject.Refs `json:"touches,omitempty"`
	// Owner is the tool that would undo it, or "".
	Owner string `json:"owner,omitempty"`
	// Accepted is set if the user has accepted the finding, or some of its subjects. It is then not applied.
	Accepted bool `json:"accepted,omitempty"`
	// MendedBy is the finding whose fix this one repeats, since it is that one's symptom.
	MendedBy string `json:"mendedBy,omitempty"`

	// Of is the finding itself.
	Of check.Finding `json:"-"`
	// Reasons explain the grade, in sentences.
	Reasons []string `json:"-"`
	// Steps are what is left to a person: all of a manual fix, and otherwise what comes with the changes.
	Steps check.Remedy `json:"-"`
	// IsLive is set if all its targets were read from the APIs or this machine.
	IsLive bool `json:"-"`
}

// finish fills in what follows from the rest.
func (f *Fix) finish() {
	notes := slices.Clone(f.Reasons)
	if len(f.Steps) > 0 {
		notes = append(notes, f.Steps.String())
	}
	f.Note = strings.Join(notes, "\n")
	f.Target, f.Old, f.New = sumUp(f.Changes)
	if f.Target != "" {
		return
	}
	f.Target = strings.Join(subject.Strings(f.Of.Subjects), ", ")
	if len(f.Of.Evidence) > 0 {
		f.Old = f.Of.Evidence[0].Fact + ": " + f.Of.Evidence[0].Value
	}
	if len(f.Steps) > 0 {
		f.New = strings.TrimSuffix(f.Steps[0].Text, ":")
	}
}

// sumUp leaves out the nudges, unless there is nothing else.
func sumUp(edits []edit.Edit) (target, before, after string) {
	if main := withoutNudges(edits); len(main) > 0 {
		edits = main
	}
	var targets, olds, news []string
	for _, e := range edits {
		targets = append(targets, e.Target.String())
		olds = append(olds, e.What()+": "+e.Old.String())
		news = append(news, e.What()+": "+e.New.String())
	}
	return strings.Join(xslices.Distinct(targets), ", "), strings.Join(xslices.Distinct(olds),
		"; "), strings.Join(xslices.Distinct(news), "; ")
}

func withoutNudges(edits []edit.Edit) []edit.Edit {
	return xslices.Without(edits, func(e edit.Edit) bool { return e.Kind.IsNudge })
}
