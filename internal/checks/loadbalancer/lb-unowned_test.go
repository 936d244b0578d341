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
	c.Extra["aws/cluster.json"].(Object)["cluster"].(Object)["kubernetesNetworkConfig"] = Object{
		"elasticLoadBalancing": Object{"enabled": true},
	}
}

const controllerClass, autoModeClass = "service.k8s.aws/nlb", "eks.amazonaws.com/nlb"

func init() { scenarios[unowned] = unownedScenarios }

var unownedScenarios = []scenario{
	{
		Name:  "the class's controller is not installed",
		Build: With(OnKops("v1.32.1"), withClass(controllerClass), Without("k8s/bindings.json")),
		Want:  check.Failed,
		Says:  []string{controllerClass, "unfiltered"},
	},
	{
		Name:  "external without a target type",
		Build: With(OnEKS("v2.13.4"), pendingService("type", "external")),
		Want:  check.Failed,
		Says:  []string{LB + "nlb-target-type=instance"},
	},
	{
		Name: "a controller too old for classes", AlsoElsewhere: []string{"controller-version-unsupported"},
		Build: With(OnEKS("v2.3.1"), withClass(controllerClass)),
		Want:  check.Failed,
		Says:  []string{"too old"},
	},
	{
		Name:  "a controller that watches elsewhere",
		Build: With(OnEKS("v2.13.4", "--watch-namespace=blog"), withClass(controllerClass)),
		Want:  check.Failed,
		Says:  []string{"blog"},
	},
	{
		Name:          "a controller without a ready pod",
		Build:         With(OnEKS("v2.13.4"), controllerDown, withClass(controllerClass)),
		Want:          check.Failed,
		Says:          []string{"no ready pod"},
		AlsoElsewhere: []string{"system-component-down"},
	},
	{
		Name:  "no cloud controller",
		Build: With(OnKops("v1.32.1"), noCloudController, pendingService()),
		Want:  check.Failed,
		Says:  []string{"Install the cloud controller"},
	},
	{Name: "Auto Mode's class without Auto Mode", Build: With(OnEKS(""), withClass(autoModeClass)), Want: check.Failed},

	{
		Name: "the controller is still starting",
		Build: With(OnEKS("v2.13.4"), controllerDown, withClass(controllerClass), func(c *Cluster) {
			c.Deployments[1].CreationTimestamp.Time, c.Pods[len(c.Pods)-1].CreationTimestamp.Time = Now, Now
		}),
		Want: check.Passed,
	},
	{Name: "Auto Mode", Build: With(OnEKS(""), autoMode, withClass(autoModeClass)), Want: check.Passed},
	{Name: "on EKS the cloud controller runs unseen", Build: With(OnEKS(""), pendingService()), Want: check.Passed},
	{
		Name:  "a class that the controller is told to serve",
		Build: With(OnEKS("v2.13.4", "--load-balancer-class", "example.com/nlb"), withClass("example.com/nlb")),
		Want:  check.Passed,
	},
	{
		Name:  "before 1.20 the cloud controller takes external",
		Build: With(OnKops("v1.19.7"), pendingService("type", "external")),
		Want:  check.Passed,
		Also:  []*check.Check{AnnotationIgnored},
	},
	{
		Name:  "the webhook will give it a class",
		Build: With(OnEKS("v2.13.4"), (*Cluster).AddServiceWebhook, proposedService("type", "external")),
		Want:  check.Passed,
	},
	{
		Name: "a TargetGroupBinding serves it",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) {
			c.AddBoundNLB(c.AddService("web", "type", "external"), public, Public...)
		}),
		Want: check.Passed,
	},
	{
		Name: "a cluster on another cloud",
		Build: With(OnKops("v1.32.1"), noCloudController, pendingService(), Without("aws/*", "k8s/pods.json"), func(c *Cluster) {
			for _, node := range c.Nodes {
				node.Spec.ProviderID = "gce://project/zone/" + node.Name
			}
		}),
		Want: check.NotApplicable,
	},

	{
		Name:  "another vendor's class",
		Build: With(OnKops("v1.32.1"), withClass("example.com/appliance")),
		Want:  check.Undecided,
		Says:  []string{"example.com/appliance"},
	},
	{
		Name: "MetalLB may take it",
		Build: With(OnKops("v1.32.1"), noCloudController, pendingService(), func(c *Cluster) {
			c.AddPod("metallb-system", "controller", "quay.io/metallb/controller:v0.14.8", c.Nodes[0])
		}),
		Want: check.Undecided,
	},
	{
		Name:  "workloads not read",
		Build: With(OnKops("v1.32.1"), withClass(controllerClass), Without("k8s/pods.json", "k8s/deployments.json")),
		Want:  check.Undecided,
	},
	{
		Name: "workloads of one namespace only",
		Build: With(OnKops("v1.32.1"), withClass(controllerClass), Without("k8s/deployments.json"), func(c *Cluster) {
			c.Pods, c.NoProxy = c.Pods[:3], true
		}),
		Want: check.Undecided,
	},
	{
		Name:  "bindings not read",
		Build: With(OnEKS("v2.13.4"), pendingService("type", "external"), Without("k8s/bindings.json")),
		Want:  check.Undecided,
	},
}
