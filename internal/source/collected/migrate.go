package collected

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/kube"
)

// addedInVersion2 holds the ends of the fields that version 1 lacks, and whose zero value is right for what it holds.
// It has no launch configuration, and a group that uses one has no template in it, which models take as unknown.
var addedInVersion2 = []string{
	"IsConfiguration", "Template.Configuration", "Templates.Configuration",
	"Gap.Kind", "Gap.Key", "Gap.Kubectl", "Gap.SaveAs",
}

// migrateVersion1 also drops the annotations that version 1 kept and no model reads, so that collecting
// the snapshot again leaves them out. Its tags are trimmed later, with those of all other input.
func (m *manifest) migrateVersion1(reads []*snapshot.Read) {
	for name, kind := range kinds {
		for _, field := range fieldsOf(kind) {
			// An interface's zone only tells a saved reply of another region.
			isZone := (kind == snapshot.Interfaces && field == "Zone") || strings.HasSuffix(field, "Interfaces.Zone") || strings.HasSuffix(field, "Interface.Zone")
			if (isZone || slices.ContainsFunc(addedInVersion2, func(end string) bool { return strings.HasSuffix(field, end) })) && m.Fields != nil {
				m.Fields[name] = append(m.Fields[name], field)
			}
		}
	}
	trimSolver := func(solver *snapshot.Solver) {
		solver.Annotations = kube.KeptAnnotations(snapshot.Ingresses, solver.Annotations)
	}
	for _, read := range reads {
		read.EachRecord(func(kind *snapshot.Kind, record snapshot.Record) {
			if object, ok := record.(snapshot.Object); ok {
				meta := object.Metadata()
				meta.Annotations = kube.KeptAnnotations(kind, meta.Annotations)
				meta.Misplaced = kube.KeptAnnotations(kind, meta.Misplaced)
			}
			switch r := record.(type) {
			case *snapshot.Issuer:
				for i := range r.Solvers {
					trimSolver(&r.Solvers[i])
				}
			case *snapshot.Challenge:
				trimSolver(&r.Solver)
			case *snapshot.Balancer:
				r.HealthCheck.Path, _, _ = strings.Cut(r.HealthCheck.Path, "?")
			}
		})
	}
}
