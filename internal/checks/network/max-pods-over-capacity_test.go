package network

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func podLimits(limit string) change {
	return func(c *Cluster) {
		for _, node := range c.Nodes {
			node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse(limit)
		}
	}
}

func labelNodes(key, value string) change {
	return func(c *Cluster) {
		for _, node := range c.Nodes {
			node.Labels[key] = value
		}
	}
}

func init() { scenarios[maxPodsOverCapacity] = maxPodsScenarios }

var maxPodsScenarios = []scenario{
	{
		Name:  "110 on m5.large",
		Build: wired(podLimits("110")),
		Want:  check.Failed,
		Says:  []string{`"value":"110"`, `"value":"29"`, "maxPods to 29"},
	},
	{
		Name:  "custom networking",
		Build: wired(vpcCNI("v1.19.2", "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "true")),
		Want:  check.Failed,
		Says:  []string{"first 20"},
	},
	{Name: "at capacity", Build: wired(), Want: check.Passed},
	{Name: "a lower cap", Build: wired(podLimits("17")), Want: check.Passed},
	{Name: "prefix delegation", Build: wired(podLimits("110"), prefixes), Want: check.Passed},
	{Name: "an overlay", Build: wired(podLimits("110"), overlay), Want: check.Passed},
	{Name: "IPv6", Build: wired(podLimits("110"), vpcCNI("v1.19.2", "ENABLE_IPv6", "true")), Want: check.Passed},
	{Name: "Windows", Build: wired(podLimits("110"), labelNodes("kubernetes.io/os", "windows")), Want: check.NotApplicable},
	{
		Name:          "Fargate",
		Build:         wired(podLimits("110"), labelNodes("eks.amazonaws.com/compute-type", "fargate")),
		Want:          check.NotApplicable,
		AlsoElsewhere: []string{"metadata-unreachable"},
	},
	{Name: "the type was not read", Build: wired(podLimits("110"), Without("aws/instance-types.json")), Want: check.Undecided},
	{
		Name: "the settings come from a ConfigMap",
		Build: wired(podLimits("110"), func(c *Cluster) {
			c.DaemonSets[0].Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
				{ConfigMapRef: &corev1.ConfigMapEnvSource{}},
			}
		}),
		Want: check.Undecided,
	},
}
