package trace

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Collect returns the commands that save what the line's checks start from.
// Those that take an id are left out: a run on the rest asks for the ones that it needs.
func (q Question) Collect() (commands []string) {
	var resources, others []string
	for _, kind := range check.Needs(q.Checks()) {
		ofKubernetes, ofAWS := kube.TypeOf(kind), aws.TypeOf(kind)
		switch {
		case ofKubernetes != nil && ofKubernetes.Optional: // a run on the rest tells whether it is needed
		case ofKubernetes != nil && ofKubernetes.Plural != "" && ofKubernetes.Keys == nil:
			resources = append(resources, ofKubernetes.KubectlName())
		case kind.Spec().Source == snapshot.FromKubernetes || (ofAWS != nil && ofAWS.IsSavedWhole()):
			others = append(others, kind.Spec().Save(snapshot.Cluster{}, nil))
		}
	}
	slices.Sort(resources)
	lists := "for r in " + shell.Join(slices.Compact(resources)...) +
		"; do kubectl get $r -A -o json > $r.json || rm $r.json; done"
	return append([]string{lists}, others...)
}
