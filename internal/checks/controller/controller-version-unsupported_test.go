package controller

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	karpenterAt  = "public.ecr.aws/karpenter/controller:"
	autoscalerAt = "registry.k8s.io/autoscaling/cluster-autoscaler:"
	balancerAt   = "public.ecr.aws/eks/aws-load-balancer-controller:"
)

// withImage returns a cluster at 1.33, without add-ons, that runs an image as the Deployment "controller".
func withImage(image string, flags []string, changes ...func(*Cluster)) func() *Cluster {
	return With(With(OnManagedEKS, func(c *Cluster) {
		c.Extra["aws/addons.json"] = Object{"addons": []string{}}
		c.Extra["aws/associations.json"] = Object{"associations": []Object{}}
		c.AddDeployment("controller", image, flags...)
		RunDeployments(c)
	}), changes...)
}

func withAddOn(version string, changes ...func(*Cluster)) func() *Cluster {
	offers := Offers("coredns", "v1.13.1-eksbuild.1 1.35", "v1.12.4-eksbuild.1 1.34 1.33", "v1.11.4-eksbuild.14 1.33 1.32")
	return With(With(OnManagedEKS, AddOnAt("coredns", version), offers), changes...)
}

func onlyPodIdentity(c *Cluster) {
	c.Pod("controller-5d9f-a").Spec.Containers[0].Env = []corev1.EnvVar{
		{Name: "AWS_CONTAINER_CREDENTIALS_FULL_URI", Value: "http://169.254.170.23/v1/credentials"},
	}
}

var (
	ofProd         = []string{"--cluster-name=prod"}
	withTargetType = []string{"--cluster-name=prod", "--default-target-type=ip"}
)

func init() { Scenarios[versionUnsupported] = versionScenarios }

var versionScenarios = []scenario{
	{
		Name: "Karpenter is too old today", Build: withImage(karpenterAt+"1.2.1", nil), Want: check.Failed,
		Says: []string{"does not support Kubernetes 1.33", "The nearest is 1.5.0", `"warning"`},
	},
	{Name: "the first release that is not", Build: withImage(karpenterAt+"1.5.0", nil), Want: check.Passed},
	{
		Name:      "it is too old for the next version",
		Build:     withImage(karpenterAt+"1.5.0", nil),
		UpgradeTo: "1.34",
		Want:      check.Failed,
		Says:      []string{"supports 1.33 to 1.34. The nearest is 1.6.0", `"introduced"`},
	},
	{
		Name:  "a release that panics",
		Build: withImage(karpenterAt+"1.1.0", nil),
		Want:  check.Failed,
		Says:  []string{"panics", `"error"`},
	},
	{Name: "a release newer than the table", Build: withImage(karpenterAt+"1.40.0", nil), Want: check.Passed},
	{
		Name:      "an upgrade says that it is",
		Build:     withImage(karpenterAt+"1.40.0", nil),
		UpgradeTo: "1.34",
		Want:      check.Passed,
		Findings:  1,
		Says:      []string{"was not judged", `"note"`},
	},
	{Name: "a tag that tells no release", Build: withImage(karpenterAt+"latest", nil), Want: check.Undecided},
	{
		Name: "the autoscaler follows the control plane", Build: withImage(autoscalerAt+"v1.33.0", nil), UpgradeTo: "1.34",
		Want: check.Failed, Says: []string{"an image of release 1.34"},
	},
	{Name: "the autoscaler of the cluster's version", Build: withImage(autoscalerAt+"v1.33.0", nil), Want: check.Passed},
	{
		Name: "a flag of a later release", Build: withImage(balancerAt+"v2.4.7", withTargetType),
		Want: check.Failed, Says: []string{"does not know --default-target-type", "2.5.0 or later"},
	},
	{Name: "the release that brought it", Build: withImage(balancerAt+"v2.5.0", withTargetType), Want: check.Passed},
	{
		Name: "too old for Pod Identity", Build: withImage(balancerAt+"v2.6.2", ofProd, onlyPodIdentity), Want: check.Failed,
		Says: []string{"Upgrade it to 2.7.0"},
	},
	{Name: "new enough for it", Build: withImage(balancerAt+"v2.7.0", ofProd, onlyPodIdentity), Want: check.Passed},
	{
		Name:  "a project that has ended",
		Build: withImage("registry.k8s.io/ingress-nginx/controller:v1.13.0", nil),
		Want:  check.Passed, Findings: 1,
		Says: []string{"retired", `"note"`},
	},
	{Name: "an add-on that is offered", Build: withAddOn("v1.11.4-eksbuild.14"), Want: check.Passed},
	{
		Name: "an add-on can move before the step",
		Build: withAddOn(
			"v1.11.4-eksbuild.14",
			Insight("EKS add-on version compatibility", "1.34", "1 add-on is not compatible."),
		),
		UpgradeTo: "1.34",
		Want:      check.Failed,
		Says:      []string{"before that step", "--addon-version v1.12.4-eksbuild.1", "EKS insight"},
	},
	{
		Name: "or only after it", Build: withAddOn("v1.12.4-eksbuild.1"), UpgradeTo: "1.35", Want: check.Failed,
		Says: []string{"right after the control plane has moved"},
	},
	{
		Name: "the offers are unread", Build: withAddOn("v1.11.4-eksbuild.14", Without("aws/offers-*")), Want: check.Undecided,
		Says: []string{"describe-addon-versions"},
	},
	{
		Name: "the offers were saved for another version", Want: check.Undecided,
		Build: withAddOn("v1.11.4-eksbuild.14", Offers("coredns", "v1.12.4-eksbuild.1 1.34")),
	},
}
