package testcluster

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// AttributesFile is the pattern of the files that SetAttributes writes.
const AttributesFile = "aws/describe-target-group-attributes-*"

// SetAttributes saves those of a load balancer's target group.
func (c *Cluster) SetAttributes(b *Balancer, sendsHeader, keepsClients bool) {
	c.Extra[strings.Replace(AttributesFile, "*", *b.Group.TargetGroupName+".json", 1)] = Object{"Attributes": []Object{
		{"Key": "proxy_protocol_v2.enabled", "Value": strconv.FormatBool(sendsHeader)},
		{"Key": "preserve_client_ip.enabled", "Value": strconv.FormatBool(keepsClients)},
	}}
}

// Observed saves the list of a kind of object in the app's namespace, as k8s/FILE.json. Each is a name and a spec in YAML, in turn.
func Observed(file, api, kind string, objects ...string) func(*Cluster) {
	return func(c *Cluster) {
		items := []Object{}
		for i := 0; i+1 < len(objects); i += 2 {
			items = append(items, Object{"metadata": c.meta(Namespace, objects[i]), "spec": YAML(objects[i+1])})
		}
		c.Extra["k8s/"+file+".json"] = list{api, kind + "List", items}
	}
}

// RunsProxy makes the app's pods those of a proxy. A word is an argument, or as KEY=VALUE a label.
func RunsProxy(image string, words ...string) func(*Cluster) {
	return func(c *Cluster) {
		for _, pod := range c.Pods {
			if pod.Labels["app"] != "web" {
				continue
			}
			ownBy(pod, "web")
			container := &pod.Spec.Containers[0]
			container.Image, container.Args = image, nil
			for _, word := range words {
				if key, value, isPair := strings.Cut(word, "="); isPair && !strings.HasPrefix(word, "-") {
					pod.Labels[key] = value
				} else {
					container.Args = append(container.Args, word)
				}
			}
		}
	}
}

// Aim points a Service's first port at a port of its pods.
func Aim(service *corev1.Service, port int32) {
	service.Spec.Ports[0].TargetPort = intstr.FromInt32(port)
}
