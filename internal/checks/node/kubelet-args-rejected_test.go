package node

import (
	corev1 "k8s.io/api/core/v1"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func extraArgs(flags string) string { return script("--kubelet-extra-args '" + flags + "'") }

var refusal = OnFirstNode("kubelet/kubelet.log",
	"Mar 05 09:00:00 a kubelet[9]: E0305 run.go:72] failed to parse kubelet flag: unknown flag: --max-pod\n")

func firstNotReady(c *Cluster) { c.Nodes[0].Status.Conditions[0].Status = corev1.ConditionUnknown }

func init() { scenarios[argsRejected] = slices.Concat(argumentScenarios, argumentsAfterUpgrade) }

var argumentScenarios = []scenario{
	{
		Name: "Deployments of kube-system alone do not rule Karpenter out",
		Build: With(
			OnEKS("v2.13.4"),
			Without(
				"k8s/pods.json",
				"k8s/services.json",
				"k8s/endpointslices.json",
				"k8s/ingresses.json",
				"k8s/daemonsets.json",
			),
		),
		Want: check.Undecided,
		Says: []string{"kubectl get pods -A"},
	},
	{
		Name:  "a role label",
		Build: With(OnManagedEKS, SelfManaged(AL2, extraArgs("--node-labels=node-role.kubernetes.io/worker="))),
		Want:  check.Failed,
		Says:  []string{"node-role.kubernetes.io/worker"},
	},
	{
		Name: "a removed flag",
		Build: With(OnManagedEKS,
			SelfManaged(AL2023, nodeConfig(ServiceRange, "  kubelet: {flags: [--container-runtime=remote]}\n")), Launched(3),
			NeverJoined),
		Want: check.Failed,
		Says: []string{"since 1.27", "instance/i-"},
	},
	{
		Name:  "an option of the script",
		Build: With(OnManagedEKS, SelfManaged(Ubuntu, extraArgs("--dns-cluster-ip 10.0.0.10"))),
		Want:  check.Failed,
		Says:  []string{"option of bootstrap.sh"},
	},
	{
		Name: "kubeadm",
		Build: With(
			OnKubeadm,
			File(
				"join.yaml",
				"apiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs: {network-plugin: cni}\n",
			),
		),
		Want: check.Failed,
		Says: []string{"since 1.24"},
	},
	{
		Name:  "a misspelt flag that the log refuses",
		Build: With(OnKubeadm, kubeletRuns("--max-pod=5"), refusal, firstNotReady),
		Want:  check.Failed,
		Says:  []string{"--max-pod"},
	},
	{
		Name: "allowed labels",
		Build: With(OnManagedEKS,
			SelfManaged(AL2, extraArgs("--node-labels=node.kubernetes.io/lifecycle=spot,example.com/team=a"))),
		Want: check.Passed,
	},
	{
		Name:  "a flag that this version still has",
		Build: With(OnManagedEKS, SelfManaged(AL2, extraArgs("--pod-infra-container-image=pause"))),
		Want:  check.Passed,
	},
	{
		Name:  "kops sets its labels through the API",
		Build: With(OnKops("v1.32.1"), label("node-role.kubernetes.io/node", "")),
		Want:  check.Passed,
	},
	{
		Name:  "flags worked out at boot",
		Build: With(OnManagedEKS, SelfManaged(AL2, script(`--kubelet-extra-args "$(cat /opt/flags)"`))),
		Want:  check.Undecided,
	},
}
