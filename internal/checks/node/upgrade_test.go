package node

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func systemOfNodes(image, runtime string) func(*Cluster) {
	return func(c *Cluster) {
		for _, node := range c.Nodes {
			node.Status.NodeInfo.OSImage, node.Status.NodeInfo.ContainerRuntimeVersion = image, runtime
		}
	}
}

func onCgroupV1(configuration string) func() *Cluster {
	return With(OnKops("v1.34.1"), systemOfNodes("Amazon Linux 2", "containerd://2.1.4"),
		ConfigMap("kube-system/kubelet-config", "kubelet",
			"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"+configuration))
}

var namesPauseImage = With(OnManagedEKS, Managed("AL2023_x86_64_STANDARD", "",
	"MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n\n--B\nContent-Type: application/node.eks.aws\n\n"+
		nodeConfig(ServiceRange, "  kubelet: {flags: [--pod-infra-container-image=pause]}\n")+"\n--B--\n"))

var skewAfterUpgrade = []scenario{
	{
		Name:      "a self-managed node falls too far behind",
		Build:     With(OnManagedEKS, kubeletAt("v1.30.14-eks-113cf36")),
		UpgradeTo: "1.34", Want: check.Failed, Says: []string{"kubelet 1.30 is 4 minor versions behind", `"version":"1.34"`},
	},
	{
		Name: "a managed group keeps up, and kube-proxy does not", UpgradeTo: "1.34", Want: check.Failed,
		Build: With(OnManagedEKS, AtVersion("1.30"), InManagedGroup("AL2023_x86_64_STANDARD")),
		Says:  []string{"kube-proxy 1.30 is 4 minor versions behind"}, SaysNot: []string{"kubelet 1."},
	},
	{Name: "kubeadm moves both", Build: OnKops("v1.29.4"), UpgradeTo: "1.34", Want: check.Passed},
	{
		Name:      "containerd 1 stays on a node that is upgraded in place",
		UpgradeTo: "1.36",
		Want:      check.Passed, Findings: 1,
		Build: With(
			OnKops("v1.35.1"),
			systemOfNodes("Ubuntu 24.04.3 LTS", "containerd://1.7.28"),
		),
		Says: []string{"containerd 1"},
	},
	{
		Name: "and goes with one that is replaced", UpgradeTo: "1.36", Want: check.Passed,
		Build: With(OnManagedEKS, AtVersion("1.35"), InManagedGroup("AL2023_x86_64_STANDARD"),
			systemOfNodes("Amazon Linux 2023.9", "containerd://1.7.28")),
	},
	{Name: "an upgrade beyond the tables", Build: OnKops("v1.36.1"), UpgradeTo: "1.45", Want: check.Undecided},
}

var argumentsAfterUpgrade = []scenario{
	{
		Name:      "the next kubelet has lost a flag",
		Build:     namesPauseImage,
		UpgradeTo: "1.35",
		Want:      check.Failed,
		Says:      []string{"since 1.35"},
	},
	{Name: "one step less keeps it", Build: namesPauseImage, UpgradeTo: "1.34", Want: check.Passed},
	{
		Name: "a system with only cgroup v1", Build: onCgroupV1(""), UpgradeTo: "1.35", Want: check.Failed,
		Says: []string{"failCgroupV1: false", `"error"`},
	},
	{
		Name:      "the configuration allows it, and the flags are unread",
		Build:     onCgroupV1("failCgroupV1: false\n"),
		UpgradeTo: "1.35",
		Want:      check.Undecided,
		SaysNot:   []string{"cgroup"},
	},
}

var launchesAfterUpgrade = []scenario{
	{
		Name:      "Amazon Linux 2 ends with the upgrade",
		UpgradeTo: "1.33",
		Want:      check.Failed,
		Says:      []string{"EKS insight", `"introduced"`},
		Build: With(OnManagedEKS, AtVersion("1.32"), InManagedGroup("AL2_x86_64"),
			Insight("Amazon Linux 2 compatibility", "1.33", "Amazon Linux 2 nodes detected.")),
	},
}
