package collected

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// addedInVersion2 holds the ends of the fields that version 1 lacks, and whose zero value is right for what it holds.
// It has no launch configuration, and a group that uses one has no template in it, which models take as unknown.
var addedInVersion2 = []string{
	"IsConfiguration", "Template.Configuration", "Templates.Configuration",
	"Gap.Kind", "Gap.Key", "Gap.Kubectl", "Gap.SaveAs",
	// Its only policies are trust policies, which name no resource.
	"Trust.HasVariables", "Statements.Sid", "Statements.Resources", "Statements.Fault",
	"Statements.NotAction", "Statements.NotResource", "Statements.NotPrincipal",
}

// migrateVersion1 also drops the annotations that version 1 kept and no model reads, so that collecting
// the snapshot again leaves them out. Its tags are trimmed later, with those of all other input.
func (m *manifest) migrateVersion1(reads snapshot.Reads) {
	for name, kind := range kinds {
		kept := slices.Clip(m.Fields[name])
		for _, field := range fieldsOf(kind) {
			if slices.ContainsFunc(addedInVersion2, func(end string) bool { return strings.HasSuffix(field, end) }) &&
				m.Fields != nil && !isOfLaterPiece(field, kept) {
				m.Fields[name] = append(m.Fields[name], field)
			}
		}
	}
	trimSolver := func(solver *kube.Solver) {
		solver.Annotations = kube.KeptAnnotations(kube.Ingresses, solver.Annotations)
	}
	for _, read := range reads {
		read.EachRecord(func(kind snapshot.Kind, record snapshot.Record) {
			if object, ok := record.(kube.Object); ok {
				meta := object.Metadata()
				meta.Annotations = kube.KeptAnnotations(kind, meta.Annotations)
				meta.Misplaced = kube.KeptAnnotations(kind, meta.Misplaced)
			}
			switch r := record.(type) {
			case *kube.Issuer:
				for i := range r.Solvers {
					trimSolver(&r.Solvers[i])
				}
			case *kube.Challenge:
				trimSolver(&r.Solver)
			case *aws.PrefixList:
				if r.ID == "unnamed" {
					r.ID = ""
				}
			case *aws.Balancer:
				r.HealthCheck.Path, _, _ = strings.Cut(r.HealthCheck.Path, "?")
			}
		})
	}
}
