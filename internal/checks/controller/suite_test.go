package controller_test

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/checks/controller"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func TestChecks(t *testing.T) {
	testcheck.Suite{Checks: controller.Checks, Scenarios: controller.Scenarios, All: checks.All()}.Run(t)
}

func TestWhatAWrongNameBringsAboutIsFoldedUnderIt(t *testing.T) {
	scoped := If(Allow("*", "*"), "StringEquals", "aws:RequestTag/eks:eks-cluster-name", "prod")
	c := With(OnManagedEKS, ReadsIAM, Role("karpenter", scoped))()
	const image = "public.ecr.aws/karpenter/controller:1.8.0"
	c.AddDeployment("karpenter", image, "--cluster-name=staging")
	RunDeployments(c)
	c.GiveRole("karpenter", c.Pods[len(c.Pods)-1])
	findings := check.Run(checks.All(), Read(t, c.Files()).Clusters[0], "").Findings
	byCheck := xslices.GroupBy(findings, func(f check.Finding) string { return f.Check })
	causes, symptoms := byCheck[controller.SettingMismatch.Name], byCheck["role-permission-missing"]
	if len(causes) != 1 || len(symptoms) != 1 || symptoms[0].CausedBy != causes[0].ID {
		t.Errorf("got %+v", findings)
	}
}
