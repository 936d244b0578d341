package loadbalancer

import (
	"fmt"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func plainIngress(c *Cluster) { c.AddIngress("web") }

func onOverlay(c *Cluster) {
	for i, pod := range c.Pods {
		pod.Status.PodIP = fmt.Sprintf("192.168.%d.7", i)
	}
}

func onFargate(c *Cluster) {
	for _, node := range c.Nodes {
		node.Labels["eks.amazonaws.com/compute-type"] = "fargate"
	}
}

var targetTypeMismatchScenarios = []scenario{
	{name: "instance targets for a ClusterIP Service", build: with(eks("v2.13.4"), plainIngress), want: check.Failed, says: []string{"type ClusterIP", "the controller's default", ALB + "target-type=ip"}},
	{
		name: "the Service overrides the Ingress",
		build: with(eks("v2.13.4"), func(c *Cluster) {
			_, service := c.AddIngress("web", "target-type", "ip")
			service.Annotations[ALB+"target-type"] = "instance"
		}),
		want: check.Failed,
		says: []string{"annotate --overwrite service web"},
	},
	{
		name: "a backend in an action",
		build: with(eks("v2.13.4"), func(c *Cluster) {
			ingress, _ := c.AddIngress("web", "actions.split", `{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web","servicePort":"80"}]}}`)
			backend := ingress.Spec.DefaultBackend.Service
			backend.Name, backend.Port.Name, backend.Port.Number = "split", "use-annotation", 0
		}),
		want: check.Failed,
		says: []string{"Service shop/web"},
	},
	{name: "only Fargate nodes", build: with(eks("v2.13.4"), onFargate, pendingService("type", "external", "nlb-target-type", "instance")), want: check.Failed, says: []string{"all on Fargate"}},
	{name: "IP targets on an overlay", build: with(eks("v2.13.4"), onOverlay, pendingNLB(internal)), want: check.Failed, says: []string{"192.168.0.7", "10.0.0.0/16", "nlb-target-type=instance"}},
	{
		name: "a new app on an overlay",
		build: with(eks("v2.13.4"), onOverlay, func(c *Cluster) {
			service := c.AddService("new", "type", "nlb-ip")
			service.Spec.Selector["app"] = "new"
			c.Propose(service)
		}),
		want: check.Failed,
		says: []string{"192.168.4.7"},
	},

	{name: "the controller defaults to ip", build: with(eks("v2.13.4", "--default-target-type=ip"), plainIngress), want: check.Passed},
	{name: "the class defaults to ip", build: with(eks("v2.13.4"), plainIngress, classParams(Object{"targetType": "ip"})), want: check.Passed},
	{name: "a NodePort Service", build: with(eks("v2.13.4"), plainIngress, func(c *Cluster) { c.Services[2].Spec.Type = corev1.ServiceTypeNodePort }), want: check.Passed},
	{name: "IP targets on Fargate", build: with(eks("v2.13.4"), onFargate, pendingNLB(internal)), want: check.Passed},
	{
		name: "pod ranges that the VPC routes to instances",
		build: with(eks("v2.13.4"), onOverlay, pendingNLB(internal), func(c *Cluster) {
			c.RouteTables[2].Routes = append(c.RouteTables[2].Routes, ec2.Route{DestinationCidrBlock: new("192.168.0.0/16"), InstanceId: c.Instances[0].InstanceId})
		}),
		want: check.Passed,
	},
	{
		name: "a load balancer in a peered VPC",
		build: with(eks("v2.13.4"), func(c *Cluster) {
			c.AddBoundNLB(c.AddService("web", "type", "external"), internal).VpcId = new("vpc-0hub")
			c.Extra["aws/hub.json"] = Object{
				"Vpcs":        []Object{{"VpcId": "vpc-0hub", "CidrBlock": "10.9.0.0/16"}},
				"RouteTables": []Object{{"RouteTableId": "rtb-0hub", "VpcId": "vpc-0hub", "Routes": []Object{{"DestinationCidrBlock": "10.0.0.0/16", "VpcPeeringConnectionId": "pcx-01"}}}},
			}
		}),
		want: check.Passed,
	},
	{name: "another controller's Ingress", build: with(eks("v2.13.4"), plainIngress, func(c *Cluster) { c.Classes[0].Spec.Controller = "k8s.io/ingress-nginx" }), want: check.NotApplicable},
	{name: "the controller's flags were not read", build: with(eks("v2.13.4"), plainIngress, without("k8s/pods.json", "k8s/deployments.json")), want: check.Undecided},
	{name: "the VPC's ranges were not read", build: with(eks("v2.13.4"), onOverlay, pendingNLB(internal), without("aws/vpcs.json")), want: check.Undecided},
}
