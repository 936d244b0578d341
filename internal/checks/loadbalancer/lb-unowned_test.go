package loadbalancer

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func withClass(class string) func(*Cluster) {
	return func(c *Cluster) { c.AddService("web").Spec.LoadBalancerClass = &class }
}

func pendingService(annotations ...string) func(*Cluster) {
	return func(c *Cluster) { c.AddService("web", annotations...) }
}

func noCloudController(c *Cluster) {
	c.Pods = slices.DeleteFunc(c.Pods, func(pod *corev1.Pod) bool { return pod.Name == "aws-cloud-controller-manager" })
}

func controllerDown(c *Cluster) {
	c.Deployments[1].Status.ReadyReplicas = 0
	c.Pods[len(c.Pods)-1].Status.Conditions[0].Status = corev1.ConditionFalse
}

func autoMode(c *Cluster) {
	c.Extra["aws/cluster.json"].(Object)["cluster"].(Object)["kubernetesNetworkConfig"] = Object{"elasticLoadBalancing": Object{"enabled": true}}
}

const controllerClass, autoModeClass = "service.k8s.aws/nlb", "eks.amazonaws.com/nlb"

var unownedScenarios = []scenario{
	{name: "the class's controller is not installed", build: with(kops("v1.32.1"), withClass(controllerClass), without("k8s/bindings.json")), want: check.Failed, says: []string{controllerClass, "unfiltered"}},
	{name: "external without a target type", build: with(eks("v2.13.4"), pendingService("type", "external")), want: check.Failed, says: []string{LB + "nlb-target-type=instance"}},
	{name: "a controller too old for classes", build: with(eks("v2.3.1"), withClass(controllerClass)), want: check.Failed, says: []string{"too old"}},
	{name: "a controller that watches elsewhere", build: with(eks("v2.13.4", "--watch-namespace=blog"), withClass(controllerClass)), want: check.Failed, says: []string{"blog"}},
	{name: "a controller without a ready pod", build: with(eks("v2.13.4"), controllerDown, withClass(controllerClass)), want: check.Failed, says: []string{"no ready pod"}},
	{name: "no cloud controller", build: with(kops("v1.32.1"), noCloudController, pendingService()), want: check.Failed, says: []string{"Install the cloud controller"}},
	{name: "Auto Mode's class without Auto Mode", build: with(eks(""), withClass(autoModeClass)), want: check.Failed},

	{
		name: "the controller is still starting",
		build: with(eks("v2.13.4"), controllerDown, withClass(controllerClass), func(c *Cluster) {
			c.Deployments[1].CreationTimestamp.Time, c.Pods[len(c.Pods)-1].CreationTimestamp.Time = Now, Now
		}),
		want: check.Passed,
	},
	{name: "Auto Mode", build: with(eks(""), autoMode, withClass(autoModeClass)), want: check.Passed},
	{name: "on EKS the cloud controller runs unseen", build: with(eks(""), pendingService()), want: check.Passed},
	{name: "a class that the controller is told to serve", build: with(eks("v2.13.4", "--load-balancer-class", "example.com/nlb"), withClass("example.com/nlb")), want: check.Passed},
	{name: "before 1.20 the cloud controller takes external", build: with(kops("v1.19.7"), pendingService("type", "external")), want: check.Passed, also: []*check.Check{annotationIgnored}},
	{name: "the webhook will give it a class", build: with(eks("v2.13.4"), (*Cluster).AddServiceWebhook, proposedService("type", "external")), want: check.Passed},
	{
		name:  "a TargetGroupBinding serves it",
		build: with(eks("v2.13.4"), func(c *Cluster) { c.AddBoundNLB(c.AddService("web", "type", "external"), public, Public...) }),
		want:  check.Passed,
	},
	{
		name: "a cluster on another cloud",
		build: with(kops("v1.32.1"), noCloudController, pendingService(), without("aws/*", "k8s/pods.json"), func(c *Cluster) {
			for _, node := range c.Nodes {
				node.Spec.ProviderID = "gce://project/zone/" + node.Name
			}
		}),
		want: check.NotApplicable,
	},

	{name: "another vendor's class", build: with(kops("v1.32.1"), withClass("example.com/appliance")), want: check.Undecided, says: []string{"example.com/appliance"}},
	{
		name: "MetalLB may take it",
		build: with(kops("v1.32.1"), noCloudController, pendingService(), func(c *Cluster) {
			c.AddPod("metallb-system", "controller", "quay.io/metallb/controller:v0.14.8", c.Nodes[0])
		}),
		want: check.Undecided,
	},
	{name: "workloads not read", build: with(kops("v1.32.1"), withClass(controllerClass), without("k8s/pods.json", "k8s/deployments.json")), want: check.Undecided},
	{
		name: "workloads of one namespace only",
		build: with(kops("v1.32.1"), withClass(controllerClass), without("k8s/deployments.json"), func(c *Cluster) {
			c.Pods = c.Pods[:3]
		}),
		want: check.Undecided,
	},
	{name: "bindings not read", build: with(eks("v2.13.4"), pendingService("type", "external"), without("k8s/bindings.json")), want: check.Undecided},
}
