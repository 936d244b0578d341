package trace

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func deletedAgo(name string, ago time.Duration) change {
	return func(c *Stateful) {
		pod := c.Pod(name)
		pod.DeletionTimestamp, pod.Status.Conditions[0].Status = new(Ago(ago)), corev1.ConditionFalse
	}
}

func waitingWith(name, reason, message string) change {
	return func(c *Stateful) {
		KeepWaiting(c.Pod(name), "ContainerCreating", "")
		c.AddEvent("Pod", c.Pod(name), reason, message)
	}
}

func TestStateDecidesTheMarksAndTheCause(t *testing.T) {
	const alone = "; volume warning; node warning; volume-zone-stranded" // the database's zone has one node
	changedJustNow := func(c *Stateful) { c.Nodes[0].Status.Conditions[0].LastTransitionTime = Ago(time.Minute) }
	cordoned := func(c *Stateful) { c.Nodes[0].Spec.Unschedulable = true }
	overQuota := func(c *Stateful) {
		c.RemovePod("web-b")
		status := &c.Deployments[len(c.Deployments)-1].Status
		status.ReadyReplicas = 2
		status.Conditions = []appsv1.DeploymentCondition{{Type: "ReplicaFailure", Status: "True", Reason: "FailedCreate"}}
	}
	refused := func(ago time.Duration) change {
		return func(c *Stateful) {
			set := &metav1.ObjectMeta{Namespace: Namespace, Name: "db"}
			c.AddEvent("StatefulSet", set, "FailedCreate", "exceeded quota").LastTimestamp = Ago(ago)
			c.Pod("db-0").CreationTimestamp = Ago(30 * time.Minute)
		}
	}
	mistyped := func(c *Stateful) {
		KeepWaiting(c.Pod("web-a"), "ErrImagePull", "dial tcp: lookup registry.exmaple.com: no such host")
	}
	driverDown := func(c *Stateful) {
		CrashLoop(
			c.AddPod("kube-system", "ebs-0", "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.44.0", c.Nodes[1]),
			"Error",
		)
	}
	otherPort := func(c *Stateful) {
		c.Ingresses[0].Spec.Rules[0].HTTP.Paths[0].Backend.Service.Port = networkingv1.ServiceBackendPort{Number: 8443}
	}
	for _, c := range []struct {
		name, text string
		changes    []change
		want       string
	}{
		{"DNS is stuck in deletion", "pod/web-a", []change{deletedAgo("coredns", time.Hour)}, "; DNS broken; system-component-down"},
		{"DNS is being replaced", "pod/web-a", []change{deletedAgo("coredns", time.Minute)}, ""},
		{"a flapping node", "pod/web-a", []change{changedJustNow, agentDown("kube-proxy")}, "; kube-proxy broken; system-component-down"},
		{"a node has just gone silent", "pod/web-a", []change{changedJustNow, nodeDown, crashing("web-a")}, "; node broken"},
		{"a failed pod", "pod/web-a", []change{func(c *Stateful) {
			c.Pod("web-a").Status = corev1.PodStatus{Phase: corev1.PodFailed}
		}}, "; containers broken"},
		{"an agent on a leaving node", "ds/aws-node", []change{cordoned, nodeDown, agentDown("aws-node")}, ""},
		{"a Deployment over its quota", "deploy/web", []change{deployed, overQuota}, "; replicas broken"},
		{"a StatefulSet over its quota", "sts/db", []change{withDatabase, refused(time.Minute)}, "; replicas broken" + alone},
		{"one that was", "sts/db", []change{withDatabase, refused(50 * time.Minute)}, alone},
		{"a name in cluster DNS", "web.shop.svc", []change{balanced, behindNLB, crashing("coredns")}, "; DNS broken; system-component-down"},
		{"a port that the Service lacks", "ingress/docs", []change{certified, otherPort, func(c *Stateful) {
			c.AddService("docs").Spec.Type = corev1.ServiceTypeClusterIP
		}}, "; endpoints broken; backend-missing"},
		{"a path without a rule", "shop.example.com/b", []change{balanced, behindALB, func(c *Stateful) {
			c.Ingresses[0].Spec.Rules[0].HTTP.Paths[0].Path = "/a"
		}}, "; rule broken"},
		{"host names do not resolve a registry", "pod/web-a", []change{mistyped, func(c *Stateful) { c.NoDNSHostnames = true }},
			"; containers broken; failure-unexplained"},
		{"DNS support does", "pod/web-a", []change{mistyped, func(c *Stateful) { c.NoDNSSupport = true }},
			"; containers broken; vpc-dns-disabled"},
		{"no driver mounts a host's path", "pod/db-0", []change{
			withDatabase, driverDown, waitingWith("db-0", "FailedMount", `MountVolume.SetUp failed for volume "logs" : hostPath`),
		}, "; driver broken; volume warning; node warning; containers broken; system-component-down; failure-unexplained; volume-zone-stranded"},
		{"no plugin supplies a runtime", "pod/web-a", []change{
			agentDown("aws-node"), waitingWith("web-a", "FailedCreatePodSandBox", `no runtime for "gvisor" is configured`),
		}, "; address broken; containers broken; system-component-down; failure-unexplained"},
	} {
		answer, err := ask(t, Healthy(c.changes...)(), c.text)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if got := seen(outlineOf(answer)); got != answer.Paths[0].Subject.String()+c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}
