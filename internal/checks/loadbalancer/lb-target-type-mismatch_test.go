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

func init() { scenarios[TargetTypeMismatch] = targetTypeMismatchScenarios }

var targetTypeMismatchScenarios = []scenario{
	{
		Name:  "instance targets for a ClusterIP Service",
		Build: With(OnEKS("v2.13.4"), plainIngress),
		Want:  check.Failed,
		Says:  []string{"type ClusterIP", "the controller's default", ALB + "target-type=ip"},
	},
	{
		Name: "the Service overrides the Ingress",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) {
			_, service := c.AddIngress("web", "target-type", "ip")
			service.Annotations[ALB+"target-type"] = "instance"
		}),
		Want: check.Failed,
		Says: []string{"annotate --overwrite service web"},
	},
	{
		Name: "a backend in an action",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) {
			ingress, _ := c.AddIngress("web", "actions.split",
				`{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web","servicePort":"80"}]}}`)
			backend := ingress.Spec.DefaultBackend.Service
			backend.Name, backend.Port.Name, backend.Port.Number = "split", "use-annotation", 0
		}),
		Want: check.Failed,
		Says: []string{"Service shop/web"},
	},
	{
		Name:          "only Fargate nodes",
		Build:         With(OnEKS("v2.13.4"), onFargate, pendingService("type", "external", "nlb-target-type", "instance")),
		Want:          check.Failed,
		Says:          []string{"all on Fargate"},
		AlsoElsewhere: []string{"metadata-unreachable"},
	},
	{
		Name:  "IP targets on an overlay",
		Build: With(OnEKS("v2.13.4"), onOverlay, pendingNLB(internal)),
		Want:  check.Failed,
		Says:  []string{"192.168.0.7", "10.0.0.0/16", "nlb-target-type=instance"},
	},
	{
		Name: "a new app on an overlay",
		Build: With(OnEKS("v2.13.4"), onOverlay, func(c *Cluster) {
			service := c.AddService("new", "type", "nlb-ip")
			service.Spec.Selector["app"] = "new"
			c.Propose(service)
		}),
		Want: check.Failed,
		Says: []string{"192.168.4.7"},
	},

	{
		Name:  "the controller defaults to ip",
		Build: With(OnEKS("v2.13.4", "--default-target-type=ip"), plainIngress),
		Want:  check.Passed,
	},
	{
		Name:  "the class defaults to ip",
		Build: With(OnEKS("v2.13.4"), plainIngress, classParams(Object{"targetType": "ip"})),
		Want:  check.Passed,
	},
	{
		Name:  "a NodePort Service",
		Build: With(OnEKS("v2.13.4"), plainIngress, func(c *Cluster) { c.Services[2].Spec.Type = corev1.ServiceTypeNodePort }),
		Want:  check.Passed,
	},
	{
		Name:          "IP targets on Fargate",
		Build:         With(OnEKS("v2.13.4"), onFargate, pendingNLB(internal)),
		Want:          check.Passed,
		AlsoElsewhere: []string{"metadata-unreachable"},
	},
	{
		Name: "pod ranges that the VPC routes to instances",
		Build: With(OnEKS("v2.13.4"), onOverlay, pendingNLB(internal), func(c *Cluster) {
			c.RouteTables[2].Routes = append(c.RouteTables[2].Routes, ec2.Route{
				DestinationCidrBlock: new("192.168.0.0/16"), InstanceId: c.Instances[0].InstanceId,
			})
		}),
		Want: check.Passed,
	},
	{
		Name: "a load balancer in a peered VPC",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) {
			c.AddBoundNLB(c.AddService("web", "type", "external"), internal).VpcId = new("vpc-0hub")
			c.Extra["aws/hub.json"] = Object{
				"Vpcs": []Object{{"VpcId": "vpc-0hub", "CidrBlock": "10.9.0.0/16"}},
				"RouteTables": []Object{
					{
						"RouteTableId": "rtb-0hub",
						"VpcId":        "vpc-0hub",
						"Routes":       []Object{{"DestinationCidrBlock": "10.0.0.0/16", "VpcPeeringConnectionId": "pcx-01"}},
					},
				},
			}
		}),
		Want: check.Passed,
	},
	{
		Name: "another controller's Ingress",
		Build: With(
			OnEKS("v2.13.4"),
			plainIngress,
			func(c *Cluster) { c.Classes[0].Spec.Controller = "k8s.io/ingress-nginx" },
		),
		Want:          check.NotApplicable,
		AlsoElsewhere: []string{"ingress-class-unserved"},
	},
	{
		Name:  "the controller's flags were not read",
		Build: With(OnEKS("v2.13.4"), plainIngress, Without("k8s/pods.json", "k8s/deployments.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "the VPC's ranges were not read",
		Build: With(OnEKS("v2.13.4"), onOverlay, pendingNLB(internal), Without("aws/vpcs.json")),
		Want:  check.Undecided,
	},
}
