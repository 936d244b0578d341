package network

import (
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() { scenarios[kubeletUnreachable] = kubeletScenarios }

func admitOnly(port int32) change {
	return admit("nodes", fromNodes, Permit("tcp", port, port, controlPlane))
}

func kubeletsOn(port int32) change {
	return func(c *Cluster) {
		for _, node := range c.Nodes {
			node.Status.DaemonEndpoints.KubeletEndpoint.Port = port
		}
	}
}

func metricsServer(flags ...string) change {
	return func(c *Cluster) {
		c.AddController("metrics-server", "registry.k8s.io/metrics-server/metrics-server:v0.8.0", flags...)
	}
}

// metricsPolicy has the VPC CNI enforce policies, of which one lets metrics-server out on one port.
func metricsPolicy(port int) change {
	return func(c *Cluster) {
		cni := &c.DaemonSets[0].Spec.Template.Spec
		cni.Containers = append(cni.Containers, corev1.Container{
			Name: "aws-eks-nodeagent", Image: "public.ecr.aws/eks/aws-network-policy-agent:v1.2.7",
			Args: []string{"--enable-network-policy=true"},
		})
		ConfigMap("kube-system/amazon-vpc-cni", "enable-network-policy-controller", "true")(c)
		OwnedBy(c.Pod("metrics-server-0"), "StatefulSet", "metrics-server")
		c.Extra["k8s/networkpolicies.json"] = Object{"apiVersion": "v1", "kind": "List", "items": []Object{{
			"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy",
			"metadata": Object{"namespace": "metrics-server", "name": "narrow", "resourceVersion": "1"},
			"spec":     Object{"policyTypes": []string{"Egress"}, "egress": []Object{{"ports": []Object{{"port": port}}}}},
		}}}
	}
}

// ownControlPlane is one machine in the group "masters", which the workers admit on a port.
func ownControlPlane(port int32, changes ...change) func() *Cluster {
	return With(With(OnKubeadm, func(c *Cluster) {
		c.SetACL(nil, nil)
		c.SetRules("nodes", fromNodes, Permit("tcp", port, port, "masters"))
		masters := c.SetRules("masters", fromNodes)
		instance := c.Instances[len(c.Instances)-1]
		instance.SecurityGroups = []ec2.GroupIdentifier{{GroupId: masters.GroupId}}
		instance.NetworkInterfaces[0].Groups = instance.SecurityGroups
	}), changes...)
}

func egressSelector(c *Cluster) {
	c.Pod("kube-apiserver").Spec.Containers[0].Args = []string{"--egress-selector-config-file=/etc/kubernetes/egress.yaml"}
}

func konnectivity(c *Cluster) {
	c.AddAgent("konnectivity-agent", "registry.k8s.io/kas-network-proxy/proxy-agent:v0.32.0")
}

// describesNodes replaces the list of Nodes with what kubectl describe prints.
func describesNodes(c *Cluster) {
	c.Withhold("k8s/nodes.json")
	node := c.Nodes[0]
	c.Extra["nodes.txt"] = "Name:   " + node.Name + "\nRoles:  <none>\nProviderID:  " + node.Spec.ProviderID + "\n"
}

var (
	onlyWebhooks = admitOnly(9443)
	lowPortsOnly = admit("nodes", Permit("tcp", 0, 9999, "nodes"), Permit("udp", 53, 53, "nodes"), fromControlPlane)
)

var kubeletScenarios = []scenario{
	{Name: "open", Build: wired(admitOnly(10250)), Want: check.Passed},
	{
		Name:  "only the webhooks' port is open",
		Build: wired(onlyWebhooks, noOtherCallees),
		Want:  check.Failed,
		Grade: fix.Disruptive,
		Says:  []string{"FromPort=10250", "GroupId=" + ID("sg", controlPlane)},
	},
	{
		Name:  "admitted by range",
		Build: wired(admit("nodes", fromNodes, Permit("tcp", 1025, 65535, "10.0.0.0/16"))),
		Want:  check.Passed,
	},
	{Name: "another port, open", Build: wired(kubeletsOn(10350), admitOnly(10350)), Want: check.Passed},
	{
		Name: "another port, closed", Build: wired(kubeletsOn(10350), admitOnly(10250)),
		Want: check.Failed, Says: []string{"FromPort=10350"},
	},
	{Name: "on Fargate", Build: wired(onlyWebhooks, OnFargate), Want: check.Failed, Says: []string{"node/worker-c"}},
	{Name: "on Auto Mode", Build: wired(onlyWebhooks, OnAutoMode), Want: check.Failed, Says: []string{"node/worker-c"}},
	{
		Name: "a hybrid node", Want: check.Undecided, Says: []string{"hybrid"},
		Build: wired(func(c *Cluster) { c.Nodes[2].Labels["eks.amazonaws.com/compute-type"] = "hybrid" }),
	},
	{
		Name: "a group's next node", Want: check.Failed, Says: []string{"nodegroup/batch"}, SaysNot: []string{"node/worker-a"},
		Build: wired(admit("batch", fromNodes), func(c *Cluster) {
			c.SetRules(controlPlane, Permit("tcp", 443, 443, "10.0.0.0/16"))
			c.AddNodeGroup("batch", "batch")
			c.Extra["aws/nodegroup-batch.json"].(Object)["nodegroup"].(Object)["subnets"] = []string{ID("subnet", "private-a")}
		}),
	},
	{
		Name:  "a description has no port",
		Build: wired(onlyWebhooks, describesNodes),
		Want:  check.Undecided,
		Says:  []string{"kubectl describe"},
	},
	{
		Name:  "a prefix list",
		Build: wired(admit("nodes", fromNodes, Permit("tcp", 10250, 10250, "pl-0123abcd"))),
		Want:  check.Undecided,
	},

	{Name: "one API server, which needs no rule for itself", Build: ownControlPlane(10250), Want: check.Passed},
	{Name: "kubeadm, closed", Build: ownControlPlane(443), Want: check.Failed, SaysNot: []string{"node/control-plane"}},
	{Name: "a tunnel", Build: ownControlPlane(443, egressSelector, konnectivity), Want: check.Passed},
	{Name: "agents that nothing uses", Build: ownControlPlane(443, konnectivity), Want: check.Failed},
	{Name: "a selector without agents", Build: ownControlPlane(443, egressSelector), Want: check.Failed},
	{Name: "a tunnel cannot be ruled out", Build: ownControlPlane(443, Without("k8s/pods.json")), Want: check.Undecided},

	{Name: "metrics-server", Build: wired(metricsServer()), Want: check.Passed},
	{
		Name: "metrics-server reaches only its own node", Build: wired(metricsServer(), lowPortsOnly), Want: check.Failed,
		Says: []string{"metrics-server", "FromPort=10250", "node/worker-b"}, SaysNot: []string{"node/worker-a"},
	},
	{
		Name:  "metrics-server with a port of its own",
		Build: wired(metricsServer("--kubelet-port=9250"), lowPortsOnly),
		Want:  check.Passed,
	},
	{
		Name: "metrics-server with the nodes' port", Want: check.Passed,
		Build: wired(metricsServer("--kubelet-use-node-status-port"), kubeletsOn(9250), lowPortsOnly),
	},
	{
		Name:  "metrics-server for some nodes",
		Build: wired(metricsServer("--node-selector=a=b"), lowPortsOnly),
		Want:  check.Undecided,
	},
	{
		Name: "metrics-server on the host network", Want: check.Failed,
		Build: wired(metricsServer(), lowPortsOnly, func(c *Cluster) { c.Pod("metrics-server-0").Spec.HostNetwork = true }),
	},
	{
		Name: "metrics-server on an overlay takes its node's address", Build: wired(metricsServer(), lowPortsOnly, overlay),
		Want: check.Failed, Says: []string{"FromPort=10250"}, Also: []*check.Check{nodeToNodeBlocked},
	},
	{
		Name: "metrics-server's egress policy allows only DNS", Build: wired(metricsServer(), metricsPolicy(53)),
		Want: check.Failed, Says: []string{"NetworkPolicy", "10250"},
	},
	{
		Name:  "metrics-server's egress policy allows the port",
		Build: wired(metricsServer(), metricsPolicy(10250)),
		Want:  check.Passed,
	},
	{
		Name: "metrics-server is proposed", Want: check.Failed, Says: []string{"deployment/shop/metrics-server", "introduced"},
		Build: wired(lowPortsOnly, func(c *Cluster) {
			c.ProposeDeployment("metrics-server").Spec.Containers[0].Image = "registry.k8s.io/metrics-server/metrics-server:v0.8.0"
		}),
	},
}
