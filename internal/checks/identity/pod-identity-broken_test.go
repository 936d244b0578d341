package identity

import (
	"maps"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func podsMay(actions ...string) Object {
	return Object{"Effect": "Allow", "Action": actions, "Principal": Object{"Service": "pods.eks.amazonaws.com"}}
}

func associated(c *Cluster) {
	c.Pods[0].Spec.ServiceAccountName = "web"
	setEnv(c.Pods[0], "AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://169.254.170.23/v1/credentials")
	listed := Object{"clusterName": c.Name, "namespace": Namespace, "serviceAccount": "web", "associationId": "a-1"}
	described := maps.Clone(listed)
	described["roleArn"] = roleARN
	c.Extra["aws/associations.json"] = Object{"associations": []Object{listed}}
	c.Extra["aws/association.json"] = Object{"association": described}
}

func agentOn(node int) func(*Cluster) {
	return func(c *Cluster) { c.AddPod("kube-system", "agent", "eks/eks-pod-identity-agent:0.1.26", c.Nodes[node]) }
}

func computeType(kind string) func(*Cluster) {
	return func(c *Cluster) { c.Nodes[0].Labels["eks.amazonaws.com/compute-type"] = kind }
}

var podIdentity = With(OnEKS(""), associated, trusting(podsMay("sts:AssumeRole", "sts:TagSession")))

func init() { scenarios[podIdentityBroken] = podIdentityScenarios }

var podIdentityScenarios = []scenario{
	{Name: "no agent", Build: podIdentity, Want: check.Failed, Says: []string{"create-addon --cluster-name prod"}},
	{
		Name:  "the agent is on another node",
		Build: With(podIdentity, agentOn(1)),
		Want:  check.Failed,
		Says:  []string{"node/worker-a"},
	},
	{Name: "Fargate", Build: With(podIdentity, computeType("fargate")), Want: check.Failed, Says: []string{"use IRSA"}},
	{
		Name:  "no sts:TagSession",
		Build: With(podIdentity, agentOn(0), trusting(podsMay("sts:AssumeRole"))),
		Want:  check.Failed,
		Says:  []string{`"value":"sts:TagSession"`},
	},
	{
		Name:  "a pod older than the association",
		Build: With(podIdentity, agentOn(0), withoutVariables),
		Want:  check.Failed,
		Says:  []string{"Replace the pods"},
	},
	{Name: "all in order", Build: With(podIdentity, agentOn(0)), Want: check.Passed},
	{Name: "Auto Mode", Build: With(podIdentity, computeType("auto")), Want: check.Passed},
	{Name: "no pods yet", Build: With(podIdentity, func(c *Cluster) { c.Pods = c.Pods[1:] }), Want: check.Passed},
	{
		Name:  "the role was not saved",
		Build: With(podIdentity, agentOn(0), Without("aws/role.json")),
		Want:  check.Undecided,
		Says:  []string{"aws iam list-roles"},
	},
}
