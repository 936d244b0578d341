package lab

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/model/calls"
	"github.com/kubeseam/kubeseam/internal/source"
)

// requireCallsListed requires that the model has each call that Karpenter made, with the same keys of tags.
func (k *karpenter) requireCallsListed(t *testing.T) {
	s := must(source.Gather(t.Context(), source.Options{Live: true, Kinds: check.Needs([]*check.Check{{Needs: calls.Needs}})}))(t).Clusters[0].After
	made := k.calls.take()
	t.Logf("Karpenter made these calls:\n%s", strings.Join(made, "\n"))
	if !slices.ContainsFunc(made, func(call string) bool { return strings.HasPrefix(call, "ec2:CreateFleet ") }) {
		t.Error("it did not try a launch")
	}
	requireListed(t, made, listedCalls(s, "Karpenter"))
}
