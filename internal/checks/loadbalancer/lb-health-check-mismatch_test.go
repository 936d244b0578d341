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

var healthCheckMismatchScenarios = []scenario{
	{
		name:  "the default path",
		build: with(eks("v2.13.4"), failingALB("/", wrongCode, "Health checks failed with these codes: [404]")),
		want:  check.Failed,
		says:  []string{"HTTP :8080/healthz", "[404]", "ingress web " + ALB + "healthcheck-path=/healthz"},
	},
	{
		name:  "a redirect that the kubelet accepts",
		build: with(eks("v2.13.4"), failingALB("/healthz", wrongCode, "Health checks failed with these codes: [302]")),
		want:  check.Failed,
		says:  []string{"success codes"},
	},
	{
		name: "HTTP to a port that speaks HTTPS",
		build: with(eks("v2.13.4"), failingALB("/healthz", "Target.FailedHealthChecks", ""), func(c *Cluster) {
			c.Pods[0].Spec.Containers[0].ReadinessProbe.HTTPGet.Scheme = corev1.URISchemeHTTPS
		}),
		want: check.Failed,
		says: []string{"healthcheck-protocol=HTTPS"},
	},
	{name: "a port that the pods lack", build: with(eks("v2.13.4"), failingNLB("ip", "8008")), want: check.Failed, says: []string{"port 8008", LB + "healthcheck-port=8080"}},
	{name: "the pod's port on instance targets", build: with(eks("v2.13.4"), failingNLB("instance", "8080")), want: check.Failed, says: []string{"healthcheck-port=30002"}},
	{
		name: "a classic load balancer checks the wrong port",
		build: with(kops("v1.32.1"), func(c *Cluster) {
			b := c.AddClassic(c.AddService("web"), public, Public...)
			b.HealthCheck.Target = new("HTTP:80/healthz")
			for _, state := range c.InstanceHealth[*b.LoadBalancerName] {
				*state.State = "OutOfService"
			}
			for i := range c.InstanceHealth[*b.LoadBalancerName] {
				c.InstanceHealth[*b.LoadBalancerName][i].Description = new(failedChecks)
			}
		}),
		want: check.Failed,
		says: []string{"HTTP :80/healthz"},
	},

	{
		name: "the first target only times out",
		build: with(eks("v2.13.4"), failingALB("/", wrongCode, "[404]"), func(c *Cluster) {
			c.TargetHealth[*c.TargetGroups[0].TargetGroupName][0].TargetHealth.Reason = "Target.Timeout"
		}),
		want: check.Failed,
	},
	{name: "a readiness gate waits for the check", build: with(eks("v2.13.4"), failingALB("/", wrongCode, "[404]"), gated), want: check.Failed},
	{
		name: "the Service leads to the wrong port",
		build: with(eks("v2.13.4"), failingNLB("instance", "traffic-port"), func(c *Cluster) {
			c.Services[2].Spec.Ports[0].TargetPort = intstr.FromInt32(80)
		}),
		want: check.Failed,
		says: []string{"leads to port 80", "targetPort"},
	},
	{
		name: "HTTPS to kube-proxy",
		build: with(eks("v2.13.4"), failingNLB("instance", "32000"), func(c *Cluster) {
			c.Services[2].Spec.ExternalTrafficPolicy, c.Services[2].Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyLocal, 32000
			c.TargetGroups[0].HealthCheckProtocol = "HTTPS"
		}),
		want: check.Failed,
	},
	{name: "another path behind open groups", build: with(eks("v2.13.4"), failingNLB("ip", "traffic-port"), checksRoot), want: check.Failed, says: []string{"healthcheck-path=/healthz"}},
	{
		name:  "another path behind groups that may be closed",
		build: with(eks("v2.13.4"), failingNLB("ip", "traffic-port"), checksRoot, func(c *Cluster) { delete(c.Bindings[0]["spec"].(Object), "networking") }),
		want:  check.Undecided,
	},

	{name: "healthy", build: with(eks("v2.13.4"), albIn(public, Public...)), want: check.Passed},
	{
		name: "first health checks",
		build: with(eks("v2.13.4"), func(c *Cluster) {
			_, b := c.AddALB("web", public, Public...)
			c.SetHealth(b, "initial", "Elb.InitialHealthChecking", "")
		}),
		want: check.Passed,
	},
	{
		name: "the pods are not Ready either",
		build: with(eks("v2.13.4"), failingALB("/", wrongCode, "[503]"), func(c *Cluster) {
			for _, pod := range c.Pods[:3] {
				pod.Status.Conditions[0].Status = corev1.ConditionFalse
			}
		}),
		want: check.Passed,
	},
	{
		name: "one pod of three is having a bad moment",
		build: with(eks("v2.13.4"), func(c *Cluster) {
			_, b := c.AddALB("web", public, Public...)
			health := c.TargetHealth[*b.Group.TargetGroupName][0].TargetHealth
			health.State, health.Reason = "unhealthy", wrongCode
		}),
		want: check.Passed,
	},
	{
		name: "the Local policy on a node without a pod",
		build: with(eks("v2.13.4"), func(c *Cluster) {
			c.Pods[2].Labels = nil
			service, b := c.AddNLB("web", public, "instance", Public...)
			service.Spec.ExternalTrafficPolicy, service.Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyLocal, 32000
			b.Group.HealthCheckPort = new("32000")
			health := c.TargetHealth[*b.Group.TargetGroupName][2].TargetHealth
			health.State, health.Reason = "unhealthy", "Target.FailedHealthChecks"
		}),
		want: check.Passed,
	},
	{name: "a right check that times out", build: with(eks("v2.13.4"), failingALB("/", "Target.Timeout", "Request timed out")), want: check.Undecided, says: []string{"security groups"}},
	{name: "pods not read", build: with(eks("v2.13.4"), failingNLB("ip", "8008"), without("k8s/pods.json")), want: check.Undecided},
}
