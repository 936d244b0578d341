package check

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Fields says where in each installer's file a check's fault is mended. Either may be "".
type Fields struct{ Kops, Eksctl string }

// adviseInstaller puts a remedy in the terms of the kops or eksctl file, where the finding is about what that has yet to make.
func adviseInstaller(s *snapshot.Snapshot, c *Check, f *Finding) {
	spec := iac.FilledIn(s).Spec
	if spec == nil {
		return
	}
	place, isPlanned := spec.From.Source, iac.FilledIn(s).IsNew && slices.Contains(f.Subjects, "cluster/"+s.Cluster.Name.Or(""))
	var unborn []string
	for _, group := range slices.Backward(iac.FilledIn(s).Groups) {
		if slices.Contains(f.Subjects, "nodegroup/"+group.ID) && f.Change == Introduced {
			place, isPlanned = group.From.Source+", for "+group.Field, true
		}
		if group.IsNew {
			unborn = append(unborn, group.ID)
		}
	}
	isPlanned = isPlanned || slices.ContainsFunc(f.Subjects, aws.IsStandIn) || slices.ContainsFunc(f.Evidence, func(e Evidence) bool {
		return aws.IsStandIn(e.Fact+" "+e.Value) || (iac.FilledIn(s).IsNew && strings.HasPrefix(e.Source, spec.From.Source+":"))
	})
	var steps Remedy
	if advice := map[string]string{kube.Kops: c.Installers.Kops, kube.Eksctl: c.Installers.Eksctl}[spec.Tool]; isPlanned && advice != "" {
		steps = Remedy{Do("In " + place + ": " + advice)}
	}
	cannotRun := func(command string) bool {
		namesGroup := slices.ContainsFunc(strings.Fields(command), func(word string) bool {
			return slices.ContainsFunc(unborn, func(id string) bool { return word == id || strings.HasPrefix(word, "ResourceId="+id+",") })
		})
		return aws.IsStandIn(command) || namesGroup || (iac.FilledIn(s).IsNew && strings.HasPrefix(command, "aws eks "))
	}
	hasAdvice := len(steps) > 0
	for _, step := range f.Remedy {
		switch {
		case hasAdvice && (aws.IsStandIn(step.Text) || slices.ContainsFunc(step.Commands, cannotRun)):
		case slices.ContainsFunc(step.Commands, cannotRun):
			steps = append(steps, Do(strings.TrimSuffix(step.Text, ":")+". What is not made yet is changed in "+place+"."))
		default:
			steps = append(steps, step)
		}
	}
	f.Remedy = steps
}
