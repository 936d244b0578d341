package network

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func webhook(port int32, policy string) change {
	return func(c *Cluster) {
		service := c.AddService("hook")
		service.Spec.Type, service.Spec.Ports[0].Port = corev1.ServiceTypeClusterIP, 443
		c.AddWebhookFor("hook", port, policy)
	}
}

func admitControlPlane(port int32) change {
	return admit("nodes", fromNodes, Permit("tcp", port, port, controlPlane), Permit("tcp", 10250, 10250, controlPlane))
}

func unready(age time.Duration) change {
	return func(c *Cluster) {
		for _, pod := range c.Pods {
			if pod.Namespace == Namespace {
				pod.Status.Conditions[0].Status, pod.CreationTimestamp = corev1.ConditionFalse, metav1.NewTime(Now.Add(-age))
			}
		}
	}
}

var hook = webhook(443, "Fail")

func init() { scenarios[webhookUnreachable] = webhookScenarios }

var webhookScenarios = []scenario{
	{
		Name:  "only 443 is open",
		Build: wired(hook, admitControlPlane(443)),
		Want:  check.Failed,
		Says:  []string{`"severity":"error"`, "FromPort=8080", "GroupId=" + ID("sg", controlPlane)},
	},
	{
		Name:  "ignored, on an overlay",
		Build: wired(webhook(443, "Ignore"), overlay),
		Want:  check.Failed,
		Says:  []string{`"severity":"warning"`, "192.168.0.1", "10.0.0.0/16", "hostNetwork"},
	},
	{
		Name:  "no ready endpoint",
		Build: wired(hook, unready(time.Hour)),
		Want:  check.Failed,
		Says:  []string{"No pod behind its Service is ready"},
	},
	{
		Name:  "the Service is gone",
		Build: wired(func(c *Cluster) { c.AddWebhookFor("gone", 443, "Fail") }),
		Want:  check.Failed,
		Says:  []string{"does not exist"},
	},
	{
		Name:  "it names the pod's port",
		Build: wired(webhook(PodPort, "Fail")),
		Want:  check.Failed,
		Says:  []string{"ports of Service shop/hook"},
	},
	{Name: "only the pod's port is open", Build: wired(hook, admitControlPlane(PodPort)), Want: check.Passed},
	{
		Name: "the ACL lets out Linux's reply ports",
		Build: wired(
			hook,
			outboundACL(ACLEntry(100, "allow", "17", 0, 65535), ACLEntry(110, "allow", "6", 0, PodPort),
				ACLEntry(115, "allow", "6", 10250, 10250), ACLEntry(120, "allow", "6", 32768, 65535)),
		),
		Want: check.Passed,
	},
	{
		Name: "host network beside an overlay",
		Build: wired(hook, overlay, func(c *Cluster) {
			for i, instance := range c.Instances {
				c.Pods[i].Spec.HostNetwork, c.Pods[i].Status.PodIP = true, *instance.PrivateIpAddress
			}
		}),
		Want: check.Passed,
	},
	{Name: "its pods are starting", Build: wired(hook, unready(time.Minute), noOtherCallees), Want: check.NotApplicable},
	{
		Name: "a URL",
		Build: wired(hook, admitControlPlane(443), noOtherCallees, func(c *Cluster) {
			c.Webhooks[0]["webhooks"].([]Object)[0]["clientConfig"] = Object{"url": "https://hook.example.com"}
		}),
		Want: check.NotApplicable,
	},
	{
		Name: "served by EKS itself",
		Build: wired(hook, noOtherCallees, Without("k8s/endpointslices.json"), func(c *Cluster) {
			service := c.Services[len(c.Services)-1]
			service.Spec.Selector = nil
			c.Extra["k8s/endpoints.json"] = Object{
				"apiVersion": "v1",
				"kind":       "Endpoints",
				"metadata":   service.ObjectMeta,
				"subsets": []Object{{
					"addresses": []Object{{"ip": "172.0.32.0"}}, "ports": []Object{{"name": "http", "port": 10443}},
				}},
			}
		}),
		Want: check.NotApplicable,
	},
	{
		Name:  "the cluster was not described",
		Build: wired(hook, admitControlPlane(443), Without("aws/cluster.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "the pods' age was not read",
		Build: wired(hook, unready(time.Minute), Without("k8s/pods.json")),
		Want:  check.Undecided,
	},
}

func noOtherCallees(c *Cluster) {
	c.Extra["k8s/validating.json"] = `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfigurationList", "items": []}`
	c.Extra["k8s/apiservices.json"] = `{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIServiceList", "items": []}`
}
