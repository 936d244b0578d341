package check

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Pass is what one run of a check works on.
type Pass struct {
	*snapshot.Snapshot

	namespace string
}

// Selects reports whether any of the subjects is in the namespace asked for, or in none.
func (p *Pass) Selects(subjects ...subject.Ref) bool {
	return slices.ContainsFunc(subjects, func(ref subject.Ref) bool { return ref.IsIn(p.namespace) })
}
