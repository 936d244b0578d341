package node

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

var (
	windowsNode  = label("kubernetes.io/os", "windows")
	windowsEntry = NodeEntry("EC2_WINDOWS", "{{EC2PrivateDNSName}}")
)

func ipam(value string) func(*Cluster) {
	return ConfigMap("kube-system/amazon-vpc-cni", "enable-windows-ipam", value)
}

func init() { scenarios[windowsUnprepared] = windowsScenarios }

var windowsScenarios = []scenario{
	{
		Name:  "an entry for Linux",
		Build: With(OnManagedEKS, windowsNode, ipam("true")),
		Want:  check.Failed,
		Says:  []string{"EC2_WINDOWS"},
	},
	{
		Name:          "aws-auth lacks the group",
		Build:         With(OnManagedEKS, windowsNode, ipam("true"), byConfigMap, AWSAuth(nodeLine(NodeRole, ""))),
		Want:          check.Failed,
		Says:          []string{"eks:kube-proxy-windows"},
		AlsoElsewhere: []string{"admin-lockout"},
	},
	{
		Name:  "address management is off for an empty group",
		Build: With(OnManagedEKS, Managed("WINDOWS_CORE_2022_x86_64", "", ""), windowsEntry, ipam("false")),
		Want:  check.Failed,
		Says:  []string{"enable-windows-ipam"},
	},
	{Name: "all is prepared", Build: With(OnManagedEKS, windowsNode, windowsEntry, ipam("true")), Want: check.Passed},
	{Name: "no Windows", Build: With(OnManagedEKS, ipam("false")), Want: check.NotApplicable},
	{Name: "no ConfigMaps", Build: With(OnManagedEKS, windowsNode, windowsEntry), Want: check.Undecided},
}
