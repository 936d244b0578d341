package loadbalancer_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/loadbalancer"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	"github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func TestChecks(t *testing.T) {
	scenarios := maps.Clone(loadbalancer.Scenarios)
	for c, more := range loadbalancer.GatewayScenarios {
		scenarios[c] = slices.Concat(scenarios[c], more)
	}
	testcheck.Suite{Checks: loadbalancer.Checks, Scenarios: scenarios, All: checks.All()}.Run(t)
}

func TestAMissingSubnetIsOneFinding(t *testing.T) {
	for _, build := range loadbalancer.MissingSubnets {
		findings := check.Run(checks.All(), testcluster.Read(t, build().Files()).Clusters[0], "").Findings
		causes := xslices.Filter(findings, func(f check.Finding) bool { return f.CausedBy == "" && f.Severity > check.Note })
		if len(findings) < 2 || len(causes) != 1 || causes[0].Check != loadbalancer.ReferenceUnusable.Name {
			t.Errorf("%d findings, of which these stand alone: %+v", len(findings), causes)
		}
	}
}
