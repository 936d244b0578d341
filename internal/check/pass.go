package check

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Pass is what one run of a check works on.
type Pass struct {
	Snapshot *snapshot.Snapshot

	namespace string
}

// Selects reports whether any of the subjects is in the namespace asked for, or in none.
func (p *Pass) Selects(subjects ...subject.Ref) bool {
	return slices.ContainsFunc(subjects, func(ref subject.Ref) bool { return ref.IsIn(p.namespace) })
}

// AWS returns an AWS CLI command for the cluster's region and profile.
func (p *Pass) AWS(words ...string) shell.Command { return p.Snapshot.Cluster.AWS(words...) }

// Kubectl returns a kubectl command for the cluster, in a namespace unless that is "".
func (p *Pass) Kubectl(namespace string, words ...string) shell.Command {
	return p.Snapshot.Cluster.Kubectl(namespace, words...)
}

// Edit returns a step that fix can make, with the commands that do the same.
func (p *Pass) Edit(text string, edits ...edit.Edit) Remedy {
	return Remedy{{Text: text, Commands: edit.Commands(p.Snapshot.Cluster, edits), Edits: edits}}
}
