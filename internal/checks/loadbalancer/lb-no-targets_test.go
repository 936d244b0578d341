package loadbalancer

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func emptyNLB(targets string) func(*Cluster) {
	return func(c *Cluster) {
		_, b := c.AddNLB("web", public, targets, Public...)
		c.Empty(b)
	}
}

func emptyClassic(c *Cluster) {
	c.AddClassic(c.AddService("web"), public, Public...).Instances = nil
	clear(c.InstanceHealth)
}

func justMade(c *Cluster) { c.Balancers[0].CreatedTime = new(Now.Add(-2 * time.Minute)) }

// gated holds the app's pods back, as the controller's readiness gate does until they are healthy targets.
func gated(c *Cluster) {
	for _, pod := range c.Pods[:3] {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}, {Type: corev1.ContainersReady, Status: corev1.ConditionTrue}}
	}
}

var noTargetsScenarios = []scenario{
	{
		name:  "a readiness gate waits for the targets",
		build: with(eks("v2.4.6"), twoTaggedGroups, emptyNLB("ip"), gated),
		want:  check.Failed,
		says:  []string{`"causedBy"`},
		also:  []*check.Check{clusterTagAmbiguous},
	},
	{name: "another load balancer's target groups were saved", build: with(eks("v2.13.4"), emptyNLB("ip"), nlbNamed("api"), func(c *Cluster) { c.TargetGroups = c.TargetGroups[1:] }), want: check.Undecided},
	{
		name:  "two tagged groups stop controller 2.4",
		build: with(eks("v2.4.6"), twoTaggedGroups, emptyNLB("ip")),
		want:  check.Failed,
		says:  []string{`"causedBy"`},
		also:  []*check.Check{clusterTagAmbiguous},
	},
	{
		name:    "from 2.6.2 they are not why IP targets are missing",
		build:   with(eks("v2.6.2"), twoTaggedGroups, emptyNLB("ip")),
		want:    check.Failed,
		saysNot: []string{`"causedBy"`},
		also:    []*check.Check{clusterTagAmbiguous},
	},
	{
		name: "every worker is excluded",
		build: with(kops("v1.32.1"), emptyClassic, func(c *Cluster) {
			for _, node := range c.Nodes {
				node.Labels[corev1.LabelNodeExcludeBalancers] = "false"
			}
		}),
		want: check.Failed,
		says: []string{"kubectl label nodes worker-a worker-b worker-c " + corev1.LabelNodeExcludeBalancers + "-"},
	},
	{
		name:  "one node lacks its provider ID",
		build: with(eks("v2.13.4"), emptyNLB("instance"), func(c *Cluster) { c.Nodes[1].Spec.ProviderID = "" }),
		want:  check.Failed,
		says:  []string{"provider ID of worker-b"},
	},
	{
		name: "instance targets without node ports",
		build: with(eks("v2.13.4"), emptyNLB("instance"), func(c *Cluster) {
			c.Services[2].Spec.AllocateLoadBalancerNodePorts, c.Services[2].Spec.Ports[0].NodePort = new(false), 0
		}),
		want: check.Failed,
		says: []string{`"causedBy"`},
		also: []*check.Check{targetTypeMismatch},
	},
	{name: "the controller is down", build: with(eks("v2.13.4"), controllerDown, emptyNLB("ip")), want: check.Failed, says: []string{"not running"}},
	{name: "the binding is gone", build: with(eks("v2.13.4"), emptyNLB("ip"), func(c *Cluster) { c.Bindings = nil }), want: check.Failed, says: []string{"no TargetGroupBinding"}},
	{name: "no cause shows", build: with(eks("v2.13.4"), emptyNLB("ip")), want: check.Failed, says: []string{"kubectl -n kube-system logs deployment/aws-load-balancer-controller"}},
	{
		name: "only draining targets",
		build: with(eks("v2.13.4"), func(c *Cluster) {
			_, b := c.AddNLB("web", public, "ip", Public...)
			c.SetHealth(b, "draining", "Target.DeregistrationInProgress", "")
		}),
		want: check.Failed,
	},
	{
		name:  "a wrong setting is flagged at once",
		build: with(eks("v2.4.6"), twoTaggedGroups, emptyNLB("ip"), justMade),
		want:  check.Failed,
		also:  []*check.Check{clusterTagAmbiguous},
	},

	{name: "the first minutes", build: with(eks("v2.13.4"), emptyNLB("ip"), justMade), want: check.Passed},
	{name: "scaled to zero", build: with(eks("v2.13.4"), emptyNLB("ip"), func(c *Cluster) { c.Pods = c.Pods[3:] }), want: check.Passed},
	{name: "registered", build: with(kops("v1.32.1"), classicIn(public, Public...), without("aws/health-*")), want: check.Passed},
	{name: "young by a clock that may stand still", build: with(eks("v2.13.4"), emptyNLB("ip"), justMade, without("k8s/nodes.json")), want: check.Undecided},
	{
		name:  "target health not read",
		build: with(eks("v2.13.4"), emptyNLB("ip"), without("aws/health-*")),
		want:  check.Undecided,
		says:  []string{"describe-target-health --target-group-arn arn:aws:"},
	},
}

func nlbNamed(name string) func(*Cluster) {
	return func(c *Cluster) { c.AddNLB(name, public, "ip", Public...) }
}
