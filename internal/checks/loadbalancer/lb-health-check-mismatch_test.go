package loadbalancer

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func failingALB(path, reason, description string) func(*Cluster) {
	return func(c *Cluster) {
		_, b := c.AddALB("web", public, Public...)
		b.Group.HealthCheckPath = &path
		c.SetHealth(b, "unhealthy", reason, description)
	}
}

func failingNLB(targets, port string) func(*Cluster) {
	return func(c *Cluster) {
		_, b := c.AddNLB("web", public, targets, Public...)
		b.Group.HealthCheckPort = &port
		c.SetHealth(b, "unhealthy", "Target.FailedHealthChecks", "Health checks failed")
	}
}

func checksRoot(c *Cluster) {
	c.TargetGroups[0].HealthCheckProtocol, c.TargetGroups[0].HealthCheckPath = "HTTP", new("/")
}

const wrongCode = "Target.ResponseCodeMismatch"

const failedChecks = "Instance has failed at least the UnhealthyThreshold number of health checks consecutively."

func init() { scenarios[healthCheckMismatch] = healthCheckMismatchScenarios }

// checkingPort adds a new Service whose port "web" leads to the target, and whose health check names a port.
func checkingPort(name, targets string, target intstr.IntOrString) func(*Cluster) {
	return func(c *Cluster) {
		c.AddNLB("web", public, "ip", Public...)
		service := c.AddService("api", "type", "external", "nlb-target-type", targets, "healthcheck-port", name)
		service.Spec.Ports[0].Name, service.Spec.Ports[0].TargetPort = "web", target
	}
}

var healthCheckMismatchScenarios = []scenario{
	{
		Name:  "a port name that the Service lacks",
		Build: With(OnEKS("v2.13.4"), checkingPort("metrics", "ip", intstr.FromInt32(8080))),
		Want:  check.Failed,
		Says:  []string{"service/shop/api", "metrics", "no port of that name"},
	},
	{
		Name:  "a port name that leads to a name",
		Build: With(OnEKS("v2.13.4"), checkingPort("web", "ip", intstr.FromString("http"))),
		Want:  check.Failed,
		Says:  []string{"web to http", "as a number"},
	},
	{
		Name:  "a port name that leads to a node port",
		Build: With(OnEKS("v2.13.4"), checkingPort("web", "instance", intstr.FromString("http"))),
		Want:  check.Passed,
	},
	{
		Name:  "the default path",
		Build: With(OnEKS("v2.13.4"), failingALB("/", wrongCode, "Health checks failed with these codes: [404]")),
		Want:  check.Failed,
		Says:  []string{"HTTP :8080/healthz", "[404]", "ingress web " + ALB + "healthcheck-path=/healthz"},
	},
	{
		Name:  "a redirect that the kubelet accepts",
		Build: With(OnEKS("v2.13.4"), failingALB("/healthz", wrongCode, "Health checks failed with these codes: [302]")),
		Want:  check.Failed,
		Says:  []string{"success codes"},
	},
	{
		Name: "HTTP to a port that speaks HTTPS",
		Build: With(OnEKS("v2.13.4"), failingALB("/healthz", "Target.FailedHealthChecks", ""), func(c *Cluster) {
			c.Pods[0].Spec.Containers[0].ReadinessProbe.HTTPGet.Scheme = corev1.URISchemeHTTPS
		}),
		Want: check.Failed,
		Says: []string{"healthcheck-protocol=HTTPS"},
	},
	{
		Name:  "a port that the pods lack",
		Build: With(OnEKS("v2.13.4"), failingNLB("ip", "8008")),
		Want:  check.Failed,
		Says:  []string{"port 8008", LB + "healthcheck-port=8080"},
	},
	{
		Name:  "the pod's port on instance targets",
		Build: With(OnEKS("v2.13.4"), failingNLB("instance", "8080")),
		Want:  check.Failed,
		Says:  []string{"healthcheck-port=30002"},
	},
	{
		Name: "a classic load balancer checks the wrong port",
		Build: With(OnKops("v1.32.1"), func(c *Cluster) {
			b := c.AddClassic(c.AddService("web"), public, Public...)
			b.HealthCheck.Target = new("HTTP:80/healthz")
			for _, state := range c.InstanceHealth[*b.LoadBalancerName] {
				*state.State = "OutOfService"
			}
			for i := range c.InstanceHealth[*b.LoadBalancerName] {
				c.InstanceHealth[*b.LoadBalancerName][i].Description = new(failedChecks)
			}
		}),
		Want: check.Failed,
		Says: []string{"HTTP :80/healthz"},
	},

	{
		Name: "the first target only times out",
		Build: With(OnEKS("v2.13.4"), failingALB("/", wrongCode, "[404]"), func(c *Cluster) {
			c.TargetHealth[*c.TargetGroups[0].TargetGroupName][0].TargetHealth.Reason = "Target.Timeout"
		}),
		Want: check.Failed,
	},
	{
		Name:  "a readiness gate waits for the check",
		Build: With(OnEKS("v2.13.4"), failingALB("/", wrongCode, "[404]"), gated),
		Want:  check.Failed,
	},
	{
		Name: "the Service leads to the wrong port",
		Build: With(OnEKS("v2.13.4"), failingNLB("instance", "traffic-port"), func(c *Cluster) {
			c.Services[2].Spec.Ports[0].TargetPort = intstr.FromInt32(80)
		}),
		Want: check.Failed,
		Says: []string{"leads to port 80", "targetPort"},
	},
	{
		Name: "HTTPS to kube-proxy",
		Build: With(OnEKS("v2.13.4"), failingNLB("instance", "32000"), func(c *Cluster) {
			c.Services[2].Spec.ExternalTrafficPolicy, c.Services[2].Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyLocal, 32000
			c.TargetGroups[0].HealthCheckProtocol = "HTTPS"
		}),
		Want: check.Failed,
	},
	{
		Name:  "another path behind open groups",
		Build: With(OnEKS("v2.13.4"), failingNLB("ip", "traffic-port"), checksRoot),
		Want:  check.Failed,
		Says:  []string{"healthcheck-path=/healthz"},
	},
	{
		Name: "another path behind groups that may be closed",
		Build: With(OnEKS("v2.13.4"), failingNLB("ip", "traffic-port"), checksRoot, func(c *Cluster) {
			delete(c.Bindings[0]["spec"].(Object), "networking")
		}),
		Want:          check.Undecided,
		AlsoElsewhere: []string{"failure-unexplained"},
	},

	{Name: "healthy", Build: With(OnEKS("v2.13.4"), albIn(public, Public...)), Want: check.Passed},
	{
		Name: "first health checks",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) {
			_, b := c.AddALB("web", public, Public...)
			c.SetHealth(b, "initial", "Elb.InitialHealthChecking", "")
		}),
		Want: check.Passed,
	},
	{
		Name: "the pods are not Ready either",
		Build: With(OnEKS("v2.13.4"), failingALB("/", wrongCode, "[503]"), func(c *Cluster) {
			for _, pod := range c.Pods[:3] {
				pod.Status.Conditions[0].Status = corev1.ConditionFalse
			}
		}),
		Want: check.Passed,
	},
	{
		Name: "one pod of three is having a bad moment",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) {
			_, b := c.AddALB("web", public, Public...)
			health := c.TargetHealth[*b.Group.TargetGroupName][0].TargetHealth
			health.State, health.Reason = "unhealthy", wrongCode
		}),
		Want: check.Passed,
	},
	{
		Name: "the Local policy on a node without a pod",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) {
			c.Pods[2].Labels = nil
			service, b := c.AddNLB("web", public, "instance", Public...)
			service.Spec.ExternalTrafficPolicy, service.Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyLocal, 32000
			b.Group.HealthCheckPort = new("32000")
			health := c.TargetHealth[*b.Group.TargetGroupName][2].TargetHealth
			health.State, health.Reason = "unhealthy", "Target.FailedHealthChecks"
		}),
		Want: check.Passed,
	},
	{
		Name:          "a right check that times out",
		Build:         With(OnEKS("v2.13.4"), failingALB("/", "Target.Timeout", "Request timed out")),
		Want:          check.Undecided,
		Says:          []string{"security groups"},
		AlsoElsewhere: []string{"failure-unexplained"},
	},
	{
		Name:  "pods not read",
		Build: With(OnEKS("v2.13.4"), failingNLB("ip", "8008"), Without("k8s/pods.json")),
		Want:  check.Undecided,
	},
}
