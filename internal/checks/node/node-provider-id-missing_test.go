package node

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func nlb(targetType string) func(*Cluster) {
	return func(c *Cluster) { c.AddNLB("api", "internal", targetType, Private...) }
}

func classic(c *Cluster) { c.AddClassic(c.AddService("api"), "internet-facing", Public...) }

func workerB(change func(*corev1.Node)) func(*Cluster) {
	return func(c *Cluster) { change(c.Nodes[1]) }
}

func providerID(id string) func(*Cluster) {
	return workerB(func(n *corev1.Node) { n.Spec.ProviderID = id })
}

func label(key, value string) func(*Cluster) {
	return workerB(func(n *corev1.Node) { n.Labels[key] = value })
}

var justRegistered = workerB(func(n *corev1.Node) { n.CreationTimestamp = metav1.NewTime(Now.Add(-time.Minute)) })

func init() { scenarios[ProviderIDMissing] = providerIDScenarios }

var providerIDScenarios = []scenario{
	{
		Name:  "the cloud controller skips the node",
		Build: With(OnKops("v1.32.1"), classic, providerID("")),
		Want:  check.Failed,
		Says: []string{
			"node/worker-b",
			"leave out 1 node",
			"kubectl patch node worker-b",
			"aws:///us-east-1b/" + ID("i", "k8s.example.comworker-b"),
		},
	},
	{
		Name:  "the other controller stops altogether",
		Build: With(OnEKS("v2.13.4"), classic, nlb("instance"), providerID("")),
		Want:  check.Failed,
		Says:  []string{"no longer added or removed"},
	},
	{
		Name: "many nodes are one finding",
		Build: With(OnEKS("v2.13.4"), nlb("instance"), func(c *Cluster) {
			for _, name := range []string{"d", "e", "f", "g"} {
				c.AddNode("worker-"+name, "a").Spec.ProviderID = ""
			}
		}),
		Want: check.Failed,
		Says: []string{"4 nodes", "node/worker-g", "patch node worker-g"},
	},
	{
		Name:    "no ID is guessed without the instance",
		Build:   With(OnEKS("v2.13.4"), nlb("instance"), providerID(""), Without("aws/instances.json")),
		Want:    check.Failed,
		Says:    []string{"kubectl label nodes worker-b " + corev1.LabelNodeExcludeBalancers + "=true"},
		SaysNot: []string{"patch"},
	},
	{
		Name: "the last nodes are never set aside",
		Build: With(OnEKS("v2.13.4"), nlb("instance"), Without("aws/instances.json"), func(c *Cluster) {
			for _, node := range c.Nodes {
				node.Spec.ProviderID = ""
			}
		}),
		Want:    check.Failed,
		Says:    []string{"aws ec2 describe-instances"},
		SaysNot: []string{"kubectl label"},
	},
	{
		Name:    "a wrong ID is flagged at once, and cannot be patched",
		Build:   With(OnEKS("v2.13.4"), nlb("instance"), providerID("aws:///us-east-1b/"), justRegistered),
		Want:    check.Failed,
		Says:    []string{"cannot be changed"},
		SaysNot: []string{"patch"},
	},
	{Name: "every node has its ID", Build: With(OnEKS("v2.13.4"), nlb("instance")), Want: check.Passed},
	{Name: "IP targets only", Build: With(OnEKS("v2.13.4"), nlb("ip"), providerID("")), Want: check.Passed},
	{Name: "just registered", Build: With(OnKops("v1.32.1"), classic, providerID(""), justRegistered), Want: check.Passed},
	{
		Name:  "excluded from load balancers",
		Build: With(OnKops("v1.32.1"), classic, providerID(""), label(corev1.LabelNodeExcludeBalancers, "true")),
		Want:  check.Passed,
	},
	{
		Name: "a hybrid node",
		Build: With(OnEKS("v2.13.4"), classic, providerID("eks-hybrid:///us-east-1/prod/mi-0123"),
			label("eks.amazonaws.com/compute-type", "hybrid")),
		Want: check.Passed,
	},
	{
		Name:  "no Services were read",
		Build: With(OnKops("v1.32.1"), classic, providerID(""), Without("k8s/services.json")),
		Want:  check.Undecided,
		Says:  []string{"node/worker-b"},
	},
	{Name: "no Nodes were read", Build: With(OnKops("v1.32.1"), classic, Without("k8s/nodes.json")), Want: check.Undecided},
}
