package node

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func script(options string) string {
	return "#!/bin/bash\n/etc/eks/bootstrap.sh prod " + options + "\n"
}

func nodeConfig(cidr, more string) string {
	return "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster:\n    name: prod\n    apiServerEndpoint: " +
		Endpoint + "\n    certificateAuthority: " + EncodedCA("prod") + "\n    cidr: \"" + cidr + "\"\n" + more
}

func toml(more string) string {
	return "[settings.kubernetes]\ncluster-name = \"prod\"\napi-server = \"" + Endpoint + "\"\ncluster-certificate = \"" +
		EncodedCA("prod") + "\"\n" + more
}

func powershell(options string) string {
	return "<powershell>\n& 'C:\\Program Files\\Amazon\\EKS\\Start-EKSBootstrap.ps1' -EKSClusterName prod " + options +
		"\n</powershell>\n"
}

func init() { scenarios[UserDataMismatch] = userDataScenarios }

var userDataScenarios = []scenario{
	{
		Name:  "bootstrap.sh on Amazon Linux 2023",
		Build: With(OnManagedEKS, SelfManaged(AL2023, script(""))),
		Want:  check.Failed,
		Says:  []string{"has no bootstrap.sh", "nodegroup/workers-a", "nodegroup/workers-b"},
	},
	{
		Name:  "a script on Bottlerocket",
		Build: With(OnManagedEKS, SelfManaged(Bottlerocket, "#!/bin/bash\necho hello\n")),
		Want:  check.Failed,
		Says:  []string{"does not read that format"},
	},
	{
		Name:  "a pinned AMI gets nothing merged",
		Build: With(OnManagedEKS, Managed("CUSTOM", AL2023, "")),
		Want:  check.Failed,
		Says:  []string{"Nothing is merged"},
	},
	{
		Name:  "an incomplete NodeConfig",
		Build: With(OnManagedEKS, SelfManaged(AL2023, nodeConfig("", ""))),
		Want:  check.Failed,
		Says:  []string{"spec.cluster.cidr"},
	},
	{
		Name:  "a second bootstrap",
		Build: With(OnManagedEKS, SelfManaged(AL2, script("")+"/etc/eks/bootstrap.sh prod\n")),
		Want:  check.Failed,
		Says:  []string{"2 times"},
	},
	{
		Name:  "no MIME without a pinned AMI",
		Build: With(OnManagedEKS, Managed("AL2_x86_64", "", "#!/bin/bash\necho hello\n")),
		Want:  check.Failed,
		Says:  []string{"MIME multipart"},
	},
	{
		Name: "instances with an old CA never joined",
		Build: With(
			OnManagedEKS,
			SelfManaged(AL2,
				script("--dns-cluster-ip "+DNSAddress+" --apiserver-endpoint "+Endpoint+" --b64-cluster-ca "+EncodedCA("old"))),
			Launched(3),
			NeverJoined,
		),
		Want: check.Failed,
		Says: []string{"instance/i-", "cluster CA"},
	},
	{
		Name:    "Ready nodes are older than their group's fault",
		Build:   With(OnManagedEKS, Managed("CUSTOM", AL2023, ""), label("eks.amazonaws.com/nodegroup", "workers")),
		Want:    check.Failed,
		Says:    []string{"nodegroup/workers"},
		SaysNot: []string{"node/ip-"},
	},
	{Name: "EKS merges its own", Build: With(OnManagedEKS, Managed("AL2023_x86_64_STANDARD", "", "")), Want: check.Passed},
	{Name: "Karpenter merges its own", Build: With(OnManagedEKS, Karpenter("al2023@latest", "")), Want: check.Passed},
	{Name: "Ubuntu", Build: With(OnManagedEKS, SelfManaged(Ubuntu, script(""))), Want: check.Passed},
	{Name: "Bottlerocket", Build: With(OnManagedEKS, SelfManaged(Bottlerocket, toml(""))), Want: check.Passed},
	{
		Name:  "Windows",
		Build: With(OnManagedEKS, SelfManaged(Windows, powershell("")), NodeEntry("EC2_WINDOWS", "{{EC2PrivateDNSName}}")),
		Want:  check.Passed,
	},
	{Name: "an unknown AMI", Build: With(OnManagedEKS, SelfManaged("golden-7", script(""))), Want: check.Undecided},
	{
		Name:  "a script fetched at boot",
		Build: With(OnManagedEKS, SelfManaged(AL2, "#!/bin/bash\ncurl https://example.com/join|bash\n")),
		Want:  check.Undecided,
	},
	{Name: "kops", Build: With(OnKops("v1.32.1")), Want: check.NotApplicable},
	{
		Name: "Karpenter's class selects an image of another family",
		Build: With(OnManagedEKS, RunsKarpenter, SelfManaged(AL2, script("")), File("k8s/class.yaml",
			"apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: default, resourceVersion: \"1\"}\n"+
				"spec: {role: nodes, amiFamily: AL2023, amiSelectorTerms: [{id: "+ID("ami", "workers")+"}]}\n")),
		Want:    check.Failed,
		Says:    []string{"ec2nodeclass/default", "amiFamily"},
		SaysNot: []string{"launch template"},
	},
}
