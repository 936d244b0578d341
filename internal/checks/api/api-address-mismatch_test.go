package api

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	balancer    = "api.example.com:6443"
	kubeletConf = "etc/kubernetes/kubelet.conf"
)

func workersUse(address string) func(*Cluster) {
	return func(c *Cluster) {
		for _, zone := range Zones {
			c.Extra["worker-"+zone+"/"+kubeletConf] = Kubeconfig(address, "")
		}
	}
}

func init() { scenarios[addressMismatch] = addressScenarios }

var addressScenarios = []scenario{
	{
		Name:  "a join is sent where it cannot go",
		Build: With(OnKubeadm, Publishes("10.0.1.99:6443"), JoinFails(balancer, "10.0.1.99:6443")),
		Want:  check.Failed,
		Says:  []string{`"severity":"error"`, "cluster-info"},
	},
	{
		Name:    "a forwarded port is not for the whole cluster",
		Build:   With(OnKubeadm, Publishes("10.0.1.99:6443"), JoinFails("localhost:6443", "10.0.1.99:6443")),
		Want:    check.Failed,
		Says:    []string{"--discovery-file", "kubeseam node join localhost:6443"},
		SaysNot: []string{"kubectl"},
	},
	{
		Name: "one worker has another address",
		Build: With(OnKubeadm, Publishes(balancer), workersUse(balancer),
			OnFirstNode(kubeletConf, Kubeconfig("old.example.com:6443", ""))),
		Want: check.Failed,
		Says: []string{`"subjects":["node/worker-a"]`, `"severity":"warning"`},
	},
	{
		Name: "two workers disagree, and nothing else tells",
		Build: With(OnKubeadm, OnFirstNode(kubeletConf, Kubeconfig("old.example.com:6443", "")),
			File("worker-b/"+kubeletConf, Kubeconfig(balancer, ""))),
		Want: check.Failed,
		Says: []string{`"subjects":["node/worker-a","node/worker-b"]`},
	},
	{
		Name: "one control-plane node of two",
		Build: With(OnKubeadm, Publishes("control-plane:6443"), func(c *Cluster) {
			c.AddNode("second", "b").Labels["node-role.kubernetes.io/control-plane"] = ""
		}),
		Want: check.Failed,
		Says: []string{"one control-plane node"},
	},
	{
		Name:  "one control plane and one address",
		Build: With(OnKubeadm, Publishes("control-plane:6443"), workersUse("control-plane:6443")),
		Want:  check.Passed,
	},
	{Name: "a proxy on localhost", Build: With(OnKubeadm, Publishes(balancer), workersUse("127.0.0.1:6443")), Want: check.Passed},
	{
		Name: "a control plane uses its own server",
		Build: With(OnKubeadm, Publishes(balancer), workersUse(balancer),
			File("control-plane/"+kubeletConf, Kubeconfig("control-plane:6443", ""))),
		Want: check.Passed,
	},
	{
		Name:  "no worker's files",
		Build: With(OnKubeadm, Publishes(balancer)),
		Want:  check.Undecided,
		Says:  []string{"kubelet.conf"},
	},
}
