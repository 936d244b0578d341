package identity

import (
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func metadata(hops int32, tokens ec2.HttpTokensState) func(*Cluster) {
	return func(c *Cluster) {
		for _, instance := range c.Instances {
			instance.MetadataOptions = &ec2.InstanceMetadataOptionsResponse{HttpPutResponseHopLimit: &hops, HttpTokens: tokens}
		}
	}
}

var oneHop = metadata(1, "required")

func controllerPod(c *Cluster) *corev1.Pod { return c.Pods[len(c.Pods)-1] }

func ownRole(c *Cluster) {
	setEnv(controllerPod(c), "AWS_REGION", Region, "AWS_ROLE_ARN", roleARN, "AWS_WEB_IDENTITY_TOKEN_FILE", "/token")
}

func ebsPod(name string) func(*Cluster) {
	return func(c *Cluster) {
		setEnv(c.AddPod("kube-system", name, "eks/aws-ebs-csi-driver:v1.44.0", c.Nodes[0]), "CSI_NODE_NAME", "worker-a")
	}
}

var bareController = OnEKS("v2.13.4")

func onHostNetwork(c *Cluster) {
	controllerPod(c).Spec.HostNetwork, c.Deployments[1].Spec.Template.Spec.HostNetwork = true, true
}

func toldVPC(id string) func(*Cluster) {
	return func(c *Cluster) {
		container := &controllerPod(c).Spec.Containers[0]
		container.Args = append(container.Args, "--aws-vpc-id="+id)
		c.Deployments[1].Spec.Template.Spec.Containers[0] = *container
	}
}

func init() { scenarios[MetadataUnreachable] = metadataScenarios }

var metadataScenarios = []scenario{
	{
		Name:  "it is told nothing",
		Build: With(bareController, oneHop),
		Want:  check.Failed,
		Says:  []string{"region, VPC and credentials"},
	},
	{
		Name:  "it lacks only the VPC",
		Build: With(bareController, oneHop, ownRole),
		Want:  check.Failed,
		Says:  []string{"for its VPC,", "patch deployment/aws-load-balancer-controller", "--aws-vpc-id=vpc-"},
	},
	{
		Name:  "a CSI controller has no role",
		Build: With(OnEKS(""), oneHop, ebsPod("ebs-csi-controller-0")),
		Want:  check.Failed,
		Says:  []string{"for its credentials,"},
	},
	{
		Name:  "flags and a role",
		Build: With(OnEKS("v2.13.4", "--aws-vpc-id="+ID("vpc", "prod")), oneHop, ownRole),
		Want:  check.Passed,
	},
	{Name: "two hops", Build: With(bareController, metadata(2, "required")), Want: check.Passed},
	{Name: "tokens are optional", Build: With(bareController, metadata(1, "optional")), Want: check.Passed},
	{Name: "the host network", Build: With(bareController, oneHop, onHostNetwork), Want: check.Passed},
	{Name: "only a CSI node plugin", Build: With(OnEKS(""), oneHop, ebsPod("ebs-csi-node-0")), Want: check.NotApplicable},
	{Name: "the options were left out", Build: bareController, Want: check.Undecided, Says: []string{"MetadataOptions"}},
	{
		Name:  "on Auto Mode",
		Build: With(bareController, computeType("auto")),
		Want:  check.Failed,
		Says:  []string{"every Auto Mode node"},
	},
	{Name: "on Fargate", Build: With(bareController, computeType("fargate")), Want: check.Failed, Says: []string{"through IRSA"}},
	{
		Name:  "on Fargate, and told all",
		Build: With(bareController, computeType("fargate"), ownRole, toldVPC(ID("vpc", "prod"))),
		Want:  check.Passed,
	},
	{Name: "on a hybrid node", Build: With(bareController, computeType("hybrid")), Want: check.Undecided},
	{
		Name: "a variable may hold the flag",
		Build: With(bareController, oneHop, ownRole, func(c *Cluster) {
			container := &controllerPod(c).Spec.Containers[0]
			container.Args = append(container.Args, "$(MORE)")
			container.Env = append(container.Env, corev1.EnvVar{Name: "MORE", ValueFrom: &corev1.EnvVarSource{
				ConfigMapKeyRef: &corev1.ConfigMapKeySelector{Key: "flags"},
			}})
			c.Deployments[1].Spec.Template.Spec.Containers[0] = *container
		}),
		Want: check.Undecided,
	},
}
