package node

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func kubeletAt(version string) func(*Cluster) {
	return workerB(func(n *corev1.Node) { n.Status.NodeInfo.KubeletVersion = version })
}

func proxySet(image string, ready int32) func(*Cluster) {
	return func(c *Cluster) {
		set := &appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kube-proxy", ResourceVersion: "1"},
			Status:     appsv1.DaemonSetStatus{ObservedGeneration: 1, DesiredNumberScheduled: ready, NumberReady: ready},
		}
		set.Spec.Template.Spec.Containers = []corev1.Container{{Name: "kube-proxy", Image: "registry.k8s.io/kube-proxy" + image}}
		c.DaemonSets = append(c.DaemonSets, set)
	}
}

func proxyPod(version string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddPod("kube-system", "kube-proxy-b", "registry.k8s.io/kube-proxy:"+version, c.Nodes[1])
	}
}

// upgradedControlPlane adds a control-plane node that is a minor version ahead of the cluster's first.
func upgradedControlPlane(c *Cluster) {
	node := c.AddNode("master-b", "b")
	node.Labels["node-role.kubernetes.io/control-plane"], node.Status.NodeInfo.KubeletVersion = "", "v1.33.2"
	c.AddPod("kube-system", "kube-apiserver-master-b", "registry.k8s.io/kube-apiserver:v1.33.2", node)
}

func init() { scenarios[versionSkew] = slices.Concat(skewScenarios, skewAfterUpgrade) }

var skewScenarios = []scenario{
	{
		Name:  "a kubelet is four behind",
		Build: With(OnEKS(""), kubeletAt("v1.29.15-eks-113cf36"), label("eks.amazonaws.com/nodegroup", "batch")),
		Want:  check.Failed,
		Says:  []string{"kubelet 1.29 is 4 minor versions behind the API server's 1.33", "node/worker-b", "batch"},
	},
	{
		Name:  "three behind was too many before 1.25",
		Build: With(OnKops("v1.27.4"), kubeletAt("v1.24.17")),
		Want:  check.Failed,
		Says:  []string{"at most 2"},
	},
	{
		Name:  "a kubelet is ahead",
		Build: With(OnKops("v1.32.1"), kubeletAt("v1.33.0")),
		Want:  check.Failed,
		Says:  []string{"newer than the API server's 1.32"},
	},
	{
		Name:    "a worker is ahead of one API server of two",
		Build:   With(OnKops("v1.32.1"), upgradedControlPlane, kubeletAt("v1.33.2")),
		Want:    check.Failed,
		SaysNot: []string{"node/master-b"},
	},
	{
		Name:    "a DaemonSet stands for its pods",
		Build:   With(OnEKS(""), proxySet(":v1.28.2-eksbuild.2", 3), proxyPod("v1.28.2-eksbuild.2")),
		Want:    check.Failed,
		Says:    []string{"daemonset/kube-system/kube-proxy", "--addon-name kube-proxy --kubernetes-version 1.33"},
		SaysNot: []string{"node/worker-b"},
	},
	{
		Name:  "a pod missed the rollout",
		Build: With(OnKops("v1.32.1"), proxySet(":v1.32.1", 3), proxyPod("v1.27.1")),
		Want:  check.Failed,
		Says:  []string{"kube-proxy of node/worker-b"},
	},
	{
		Name: "the log of a kubelet without a Node",
		Build: With(
			OnKops("v1.32.1"),
			File("lost/kubelet/kubelet.log",
				`I0305 09:00:00.000000 9 server.go:1] "Kubelet version" kubeletVersion="v1.27.3"`+"\n"),
		),
		Want: check.Failed,
		Says: []string{"file/lost"},
	},
	{
		Name:  "a kops spec stands in",
		Build: With(OnKops("v1.32.1"), kopsSpec("1.32.1"), kubeletAt("v1.28.0"), Without("k8s/pods.json")),
		Want:  check.Failed,
	},
	{
		Name:  "a kops spec that is not rolled out",
		Build: With(OnKops("v1.32.1"), kopsSpec("1.36.0"), Without("k8s/pods.json")),
		Want:  check.Undecided,
	},
	{Name: "three behind", Build: With(OnKops("v1.28.4"), kubeletAt("v1.25.0")), Want: check.Passed},
	{Name: "a newer patch", Build: With(OnKops("v1.32.1"), kubeletAt("v1.32.9")), Want: check.Passed},
	{Name: "a control plane in mid-upgrade", Build: With(OnKops("v1.32.1"), upgradedControlPlane), Want: check.Passed},
	{Name: "a DaemonSet that runs nowhere", Build: With(OnEKS(""), proxySet(":v1.24.1", 0)), Want: check.Passed},
	{
		Name: "a hosted cluster's API server",
		Build: With(OnKops("v1.32.1"), func(c *Cluster) {
			c.AddPod("tenant", "kube-apiserver", "registry.k8s.io/kube-apiserver:v1.27.1", c.Nodes[0])
		}),
		Want: check.Passed,
	},
	{
		Name:  "an image by digest",
		Build: With(OnEKS(""), proxySet("@sha256:0123", 3)),
		Want:  check.Undecided,
		Says:  []string{"image's tag"},
	},
	{
		Name:  "no API server's version",
		Build: With(OnKops("v1.32.1"), Without("k8s/pods.json")),
		Want:  check.Undecided,
		Says:  []string{"kubectl version"},
	},
	{
		Name:  "a group's next node is too old",
		Build: With(OnManagedEKS, SelfManaged("amazon-eks-node-1.28-v20250519", script(""))),
		Want:  check.Failed,
		Says:  []string{"before it launches another node"},
	},
	{
		Name: "a plan jumps four versions", AlsoElsewhere: []string{"plan-rejected"},
		Build:    With(OnEKS(""), Wire, Plans(Updates("aws_eks_cluster.main", ClusterInState(nil), Object{"version": "1.37"}))),
		Want:     check.Failed,
		Says:     []string{"kubelet 1.33", "kube-proxy 1.33", "1.37", `"introduced"`},
		Findings: 2,
	},
}
