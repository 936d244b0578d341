package controller

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func karpenterKindsIn(version string) func(*Cluster) {
	return Definitions("nodepools.karpenter.sh/"+version, "nodeclaims.karpenter.sh/"+version,
		"ec2nodeclasses.karpenter.k8s.aws/"+version)
}

var (
	ofBalancers = []string{"targetgroupbindings.elbv2.k8s.aws/v1beta1", "ingressclassparams.elbv2.k8s.aws/v1beta1"}
	// ofGateways is what release 3.5 needs for ALBs. The first is that of GRPCRoutes.
	ofGateways = slices.Concat([]string{
		"grpcroutes.gateway.networking.k8s.io/v1", "httproutes.gateway.networking.k8s.io/v1",
		"gatewayclasses.gateway.networking.k8s.io/v1", "gateways.gateway.networking.k8s.io/v1",
		"referencegrants.gateway.networking.k8s.io/v1beta1", "loadbalancerconfigurations.gateway.k8s.aws/v1",
		"targetgroupconfigurations.gateway.k8s.aws/v1", "listenerruleconfigurations.gateway.k8s.aws/v1",
	}, ofBalancers)
)

func init() { Scenarios[definitionMissing] = definitionScenarios }

var definitionScenarios = []scenario{
	{
		Name:  "Karpenter has its definitions",
		Build: withImage(karpenterAt+"1.8.0", nil, karpenterKindsIn("v1")),
		Want:  check.Passed,
	},
	{
		Name: "Helm has left them at the old version", Build: withImage(karpenterAt+"1.8.0", nil, karpenterKindsIn("v1beta1")),
		Want: check.Failed, Says: []string{"serves only v1beta1", "helm show crds", "--version 1.8.0", "rollout restart"},
	},
	{
		Name: "they are those of a later release", Build: withImage(karpenterAt+"0.37.7", nil, karpenterKindsIn("v1")),
		Want: check.Failed, Says: []string{"to release 1.0.0 or later"}, Also: []*check.Check{versionUnsupported},
	},
	{
		Name:  "a feature needs one more",
		Build: withImage(karpenterAt+"1.8.0", []string{"--feature-gates=NodeOverlay=true"}, karpenterKindsIn("v1")),
		Want:  check.Failed, Says: []string{"NodeOverlay v1alpha1"},
	},
	{
		Name:  "the Load Balancer Controller lacks one",
		Build: withImage(balancerAt+"v2.13.4", ofProd, Definitions(ofBalancers[0])),
		Want:  check.Failed,
		Says:  []string{"IngressClassParams v1beta1", "/v2.13.4/helm/"},
	},
	{Name: "it has both", Build: withImage(balancerAt+"v2.13.4", ofProd, Definitions(ofBalancers...)), Want: check.Passed},
	{
		Name: "it does without the Gateway API where nobody uses that", Want: check.Passed,
		Build: withImage(balancerAt+"v3.5.0", ofProd, Definitions(ofBalancers...)),
	},
	{
		Name:  "it turns off what a Gateway needs",
		Build: With(WithGateways(), ServedGateway, Definitions(ofGateways[1:]...), Without(ListFile("GRPCRoute"))),
		Want:  check.Failed, Says: []string{"leaves these Gateways alone", "GRPCRoute v1", "gateway/shop/edge"},
	},
	{Name: "it keeps that on", Build: With(WithGateways(), ServedGateway, Definitions(ofGateways...)), Want: check.Passed},
	{
		Name: "definitions are unread", Build: withImage(karpenterAt+"1.8.0", nil), Want: check.Undecided,
		Says: []string{"customresourcedefinitions"},
	},
	{Name: "no controller needs any", Build: OnManagedEKS, Want: check.NotApplicable},
}
