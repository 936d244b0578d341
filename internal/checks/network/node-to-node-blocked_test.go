package network

import (
	"slices"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fix"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

var (
	dnsOnly = admit("nodes", fromControlPlane, Permit("udp", 53, 53, "nodes"))
	tcpOnly = admit("nodes", fromControlPlane, Permit("tcp", 0, 65535, "nodes"))
)

func nginx(c *Cluster) {
	c.AddPod("kube-system", "nginx", "registry.k8s.io/ingress-nginx/controller:v1.13.0", c.Nodes[0])
	class := c.Classes[0].DeepCopy()
	class.Name, class.Spec.Controller = "nginx", "k8s.io/ingress-nginx"
	c.Classes = append(c.Classes, class)
	in, _ := c.AddIngress("web")
	in.Spec.IngressClassName, in.Annotations = &class.Name, nil
}

func clusterIP(c *Cluster) { c.AddService("web").Spec.Type = corev1.ServiceTypeClusterIP }

func nodePorts(policy corev1.ServiceExternalTrafficPolicy) change {
	return func(c *Cluster) {
		service, _ := c.AddNLB("web", "internet-facing", "instance", Public...)
		service.Spec.ExternalTrafficPolicy = policy
		c.SetRules("nodes", fromControlPlane, Permit("udp", 53, 53, "nodes"), Permit("tcp", 30000, 32767, "0.0.0.0/0"))
	}
}

func init() { scenarios[nodeToNodeBlocked] = nodeToNodeScenarios }

var nodeToNodeScenarios = []scenario{
	{
		Name:  "DNS over UDP",
		Build: wired(tcpOnly, noOtherCallees),
		Want:  check.Failed,
		Grade: fix.Disruptive,
		Says:  []string{"DNS queries time out", "IpProtocol=udp,FromPort=53"},
	},
	{
		Name: "one node has a group of its own",
		Build: wired(
			admit("batch", fromControlPlane),
			admit(controlPlane, Permit("tcp", 443, 443, "10.0.0.0/16")),
			func(c *Cluster) {
				c.AddNode("worker-d", "b")
				groups := []ec2.GroupIdentifier{{GroupId: new(ID("sg", "batch"))}}
				c.Instances[3].SecurityGroups, c.Instances[3].NetworkInterfaces[0].Groups = groups, groups
			},
		),
		Want: check.Failed,
		Says: []string{"GroupId=" + ID("sg", "batch")},
	},
	{
		Name:  "an ingress controller's backend",
		Build: wired(dnsOnly, nginx),
		Want:  check.Failed,
		Says:  []string{"ingress/shop/web", "504", "TCP 8080"},
	},
	{
		Name:  "a node port's endpoints",
		Build: wired(nodePorts(corev1.ServiceExternalTrafficPolicyCluster)),
		Want:  check.Failed,
		Says:  []string{"node port"},
	},
	{
		Name:  "IP-in-IP",
		Build: wired(overlay, tcpOnly),
		Want:  check.Failed,
		Grade: fix.Manual,
		Says:  []string{"IP-in-IP of Calico", "IpProtocol=4"},
	},
	{Name: "all open", Build: wired(nginx), Want: check.Passed},
	{
		Name:     "no known caller",
		Build:    wired(dnsOnly, clusterIP),
		Want:     check.Passed,
		Findings: 1,
		Says:     []string{`"severity":"note"`},
	},
	{
		Name:     "the policy Local",
		Build:    wired(nodePorts(corev1.ServiceExternalTrafficPolicyLocal)),
		Want:     check.Passed,
		Findings: 1,
		Says:     []string{`"severity":"note"`},
	},
	{
		Name: "VXLAN needs neither BGP nor reply ports",
		Build: wired(calico("VXLAN", "192.168.0.0/16"), admit("nodes", fromControlPlane, Permit("udp", 4789, 4789, "nodes")),
			outboundACL(ACLEntry(100, "allow", "6", 0, 65535), ACLEntry(110, "allow", "17", 4789, 4789))),
		Want: check.Passed,
	},
	{
		Name: "one node",
		Build: wired(tcpOnly, func(c *Cluster) {
			c.Nodes, c.Instances = c.Nodes[:1], c.Instances[:1]
			c.Pods = slices.DeleteFunc(c.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != c.Nodes[0].Name })
		}),
		Want: check.NotApplicable,
	},
	{Name: "the groups were not read", Build: wired(tcpOnly, Without("aws/security-groups.json")), Want: check.Undecided},
	{Name: "the controller's pods were not read", Build: wired(dnsOnly, nginx, Without("k8s/pods.json")), Want: check.Undecided},
	{
		Name:     "the Ingresses were not read",
		Build:    wired(dnsOnly, nginx, Without("k8s/ingresses.json")),
		Want:     check.Undecided,
		Findings: 1,
	},
}
