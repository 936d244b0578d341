package api

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func serves(names ...string) func(*Cluster) {
	return File("control-plane/etc/kubernetes/pki/apiserver.crt", ServingCertificate(names...))
}

func init() { scenarios[certNameMissing] = certificateScenarios }

var certificateScenarios = []scenario{
	{
		Name:  "a load balancer's name",
		Build: With(OnKubeadm, Publishes(balancer), serves("control-plane")),
		Want:  check.Failed,
		Says:  []string{"api.example.com", "certSANs"},
	},
	{
		Name:  "the address of a join",
		Build: With(OnKubeadm, serves("control-plane"), JoinFails(balancer, "10.0.1.99:6443")),
		Want:  check.Failed,
		Says:  []string{"kubeseam node join", "--tls-server-name kubernetes"},
		Also:  []*check.Check{addressMismatch},
	},
	{
		Name:  "a wildcard covers one label",
		Build: With(OnKubeadm, Publishes("a.b.example.com:6443"), serves("*.example.com")),
		Want:  check.Failed,
		Says:  []string{"a.b.example.com"},
	},
	{
		Name: "a wrong tls-server-name",
		Build: With(OnKubeadm, serves("api.example.com"),
			OnFirstNode(kubeletConf, Kubeconfig(balancer, ", tls-server-name: other"))),
		Want: check.Failed,
		Says: []string{"Set tls-server-name"},
	},
	{Name: "a wildcard", Build: With(OnKubeadm, Publishes(balancer), serves("*.example.com")), Want: check.Passed},
	{
		Name: "a right tls-server-name",
		Build: With(
			OnKubeadm,
			serves(),
			ConfigMap("kube-system/coredns", "Corefile", ""),
			ConfigMap("kube-public/other", "note", ""),
			OnFirstNode(kubeletConf, Kubeconfig(balancer, ", tls-server-name: kubernetes")),
		),
		Want: check.Passed,
	},
	{Name: "no certificate", Build: With(OnKubeadm, Publishes(balancer)), Want: check.Undecided, Says: []string{"--probe"}},
	{
		Name: "a second control-plane node's was not read",
		Build: With(OnKubeadm, Publishes(balancer), serves("*.example.com"), func(c *Cluster) {
			c.AddNode("control-plane-b", "b").Labels["node-role.kubernetes.io/control-plane"] = ""
		}),
		Want: check.Undecided,
	},
	{
		Name:  "a private address may be another node's own",
		Build: With(OnKubeadm, Publishes("10.0.3.99:6443"), serves("control-plane"), Without("k8s/nodes.json")),
		Want:  check.Undecided,
	},
}
