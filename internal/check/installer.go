package check

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// adviseInstaller puts a remedy in the terms of the kops or eksctl file, where the finding is about what that has yet to make.
func adviseInstaller(s *snapshot.Snapshot, c *Check, f *Finding) {
	filled := iac.FilledIn(s)
	if filled.Spec == nil {
		return
	}
	place, isPlanned := filled.Spec.From.Source, isAboutPlanned(s, f)
	for _, group := range slices.Backward(filled.Groups) {
		if f.HasSubject(aws.NodeGroups.Ref(group.ID)) && f.Change == Introduced {
			place, isPlanned = group.From.Source+", for "+group.Field, true
		}
	}
	advice := c.Eksctl
	if filled.Spec.Tool == kube.Kops {
		advice = c.Kops
	}
	var steps Remedy
	hasAdvice := isPlanned && advice != ""
	if hasAdvice {
		steps = Do("In " + place + ": " + advice)
	}
	for _, step := range f.Remedy {
		switch cannotRun := needsPlanned(s, step); {
		case hasAdvice && (cannotRun || slices.ContainsFunc(step.Refs, isStandIn)):
		case cannotRun:
			steps = steps.Do(strings.TrimSuffix(step.Text, ":") + ". What is not made yet is changed in " + place + ".")
		default:
			steps = append(steps, step)
		}
	}
	f.Remedy = steps
}

func isStandIn(ref subject.Ref) bool { return aws.IsStandIn(ref.Name) }

// isAboutPlanned reports whether a finding refers to something that the file has yet to make.
func isAboutPlanned(s *snapshot.Snapshot, f *Finding) bool {
	filled := iac.FilledIn(s)
	showsPlanned := func(e Evidence) bool {
		isFromFile := e.From.Source == filled.Spec.From.Source && e.From.Line > 0
		return slices.ContainsFunc(e.Refs, isStandIn) || (filled.IsNew && isFromFile)
	}
	return (filled.IsNew && f.HasSubject(aws.EKSClusters.Ref(s.Name.Or("")))) ||
		slices.ContainsFunc(f.Subjects, isStandIn) || slices.ContainsFunc(f.Evidence, showsPlanned)
}

// needsPlanned reports whether one of a step's commands works on something that the file has yet to make.
func needsPlanned(s *snapshot.Snapshot, step Step) bool {
	filled := iac.FilledIn(s)
	isPlanned := func(word string) bool {
		return aws.IsStandIn(word) ||
			slices.ContainsFunc(filled.Groups, func(g iac.FilledGroup) bool { return g.IsNew && g.ID == word })
	}
	callsEKS := func(command shell.Command) bool {
		return slices.Equal(xslices.Head(command.Words(), 2), []string{"aws", "eks"})
	}
	return slices.ContainsFunc(step.names(), isPlanned) || (filled.IsNew && slices.ContainsFunc(step.Commands, callsEKS))
}
