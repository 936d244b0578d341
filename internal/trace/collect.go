package trace

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Collect returns the commands that save what the line's checks start from.
// Those that take an id are left out: a run on the rest asks for the ones that it needs.
func (q Question) Collect() (commands []string) {
	var resources, others []string
	for _, kind := range check.Needs(q.explaining) {
		switch {
		case kind.Resource != "" && kind.Keys == nil:
			resources = append(resources, kind.KubectlName())
		case kind.FromKubernetes() || kind.IsSavedWhole():
			others = append(others, snapshot.Cluster{}.Save(kind))
		}
	}
	slices.Sort(resources)
	lists := "for r in " + shell.Join(slices.Compact(resources)...) + "; do kubectl get $r -A -o json > $r.json || rm $r.json; done"
	return append([]string{lists}, others...)
}
