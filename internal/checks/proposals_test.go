package checks

import (
	"fmt"
	"slices"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// A proposal is one change in two forms: as a plan or a manifest asks for it, and as it is made.
type proposal struct {
	name          string
	propose, make func(*shop)
}

// proposals holds, for each thing that can change, the ways in which it can.
var proposals = [][]proposal{
	{upgrade()},
	{upgradeBatch(serverMinor), deleteBatch()},
	{
		untag(discoveryTag, Private...),
		untag(discoveryTag, "private-c"),
		untag(InternalRole, Private...),
		untag(InternalRole, "private-c"),
	},
	{untag(PublicRole, Public...), untag(PublicRole, "public-b")},
	{deleteRule(0), deleteRule(1), deleteRule(2)},
	{
		deleteDefaultRoute(
			"private",
			"nat_gateway_id",
			ID("nat", "prod"),
		),
		deleteDefaultRoute("public", "gateway_id", ID("igw", "prod")),
		deleteNAT(),
	},
	{newService("internal"), newService("internet-facing")},
	{deleteCNI()},
	{denyInACL(PodPort), denyInACL(443)},
	{
		editDeployment("web", "a port that the rules admit", listenOn(8081)),
		editDeployment("web", "another port", listenOn(3000)),
		editDeployment(
			"web",
			"another label",
			func(d *appsv1.Deployment) { d.Spec.Template.Labels = map[string]string{"app": "web2"} },
		),
		editDeployment("web", "another image", func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image += "1" }),
		editDeployment("web", "another probe", func(d *appsv1.Deployment) {
			d.Spec.Template.Spec.Containers[0].ReadinessProbe.HTTPGet.Path = "/ready"
		}),
		editDeployment("web", "no pods", scaleToZero),
	},
	{
		editDeployment(controllerName, "another class", withFlag("--ingress-class=other")),
		editDeployment(controllerName, "no rules of its own", withFlag("--enable-backend-security-group=false")),
		editDeployment(controllerName, "no pods", scaleToZero),
		deleteRelease(),
	},
	{editService("web", "another selector", selects("web2")), editService("web", "another port", targets(3000))},
	{editService("api", "another selector", selects("web2")), editService("api", "a port that the rules admit", targets(8081))},
	{editService("hook", "another selector", selects("web2")), editService("hook", "another port", targets(9443))},
}

func planned(name string, change func(*shop) Change, apply func(*shop)) proposal {
	return proposal{name, func(c *shop) { c.plan = append(c.plan, change(c)) }, apply}
}

func upgrade() proposal {
	next := fmt.Sprintf("1.%d", serverMinor+1)
	return planned("upgrade",
		func(*shop) Change {
			return Updates("aws_eks_cluster.main", ClusterInState(nil), Object{"version": next})
		},
		func(c *shop) { c.Described()["version"] = next })
}

func (c *shop) batchInState() Object {
	return Object{
		"resources": []Object{{"autoscaling_groups": []Object{{"name": c.ScalingGroups[0].AWSName()}}}},
		"id":        "prod:batch", "cluster_name": "prod", "node_group_name": "batch", "version": "1.29",
		"ami_type": "AL2023_x86_64_STANDARD", "subnet_ids": []string{ID("subnet", "private-a")},
	}
}

func upgradeBatch(minor int) proposal {
	version := Object{"version": fmt.Sprintf("1.%d", minor)}
	return planned("upgrade the group",
		func(c *shop) Change { return Updates("aws_eks_node_group.batch", c.batchInState(), version) },
		func(c *shop) { c.runBatchAt(minor) })
}

func deleteBatch() proposal {
	return planned("delete the group", func(c *shop) Change { return Deletes("aws_eks_node_group.batch", c.batchInState()) },
		func(c *shop) {
			c.RemoveNode("batch-a")
			c.ScalingGroups = nil
		})
}

func untag(key string, subnets ...string) proposal {
	inState := func(subnet *ec2.Subnet) Object {
		tags := Object{}
		for _, tag := range subnet.Tags {
			tags[*tag.Key] = *tag.Value
		}
		return Object{
			"id": *subnet.SubnetId, "vpc_id": *subnet.VpcId, "cidr_block": *subnet.CidrBlock,
			"availability_zone": *subnet.AvailabilityZone, "tags": tags, "tags_all": tags,
		}
	}
	propose := func(c *shop) {
		for _, name := range subnets {
			after := *c.Subnet(name)
			after.Tags = slices.Clone(after.Tags)
			Untag(&after.Tags, key)
			c.plan = append(c.plan, Updates("aws_subnet."+name, inState(c.Subnet(name)), inState(&after)))
		}
	}
	return proposal{fmt.Sprint("untag ", key, subnets), propose, func(c *shop) {
		for _, name := range subnets {
			Untag(&c.Subnet(name).Tags, key)
		}
	}}
}

// deleteRule deletes one of the nodes' inbound rules, all of which name a group.
func deleteRule(i int) proposal {
	change := func(c *shop) Change {
		rule := c.Groups[0].IpPermissions[i]
		return Deletes("aws_security_group_rule.nodes", Object{
			"id": "sgrule-1", "type": "ingress", "security_group_id": ID("sg", "nodes"), "protocol": *rule.IpProtocol,
			"from_port": *rule.FromPort, "to_port": *rule.ToPort, "source_security_group_id": *rule.UserIdGroupPairs[0].GroupId,
		})
	}
	return planned(fmt.Sprint("delete rule ", i), change,
		func(c *shop) { c.Groups[0].IpPermissions = slices.Delete(c.Groups[0].IpPermissions, i, i+1) })
}

func (c *shop) routeTable(name string) *ec2.RouteTable {
	return c.RouteTables[slices.IndexFunc(c.RouteTables, func(t *ec2.RouteTable) bool { return *t.RouteTableId == ID("rtb", name) })]
}

func deleteDefaultRoute(table, attribute, target string) proposal {
	route := Object{"id": "r-1", "route_table_id": ID("rtb", table), "destination_cidr_block": "0.0.0.0/0", attribute: target}
	return planned("delete the route of "+table, func(*shop) Change { return Deletes("aws_route.out", route) },
		func(c *shop) { c.routeTable(table).Routes = c.routeTable(table).Routes[:1] })
}

func deleteNAT() proposal {
	gateway := Object{"id": ID("nat", "prod"), "subnet_id": ID("subnet", "public-a")}
	return planned("delete the NAT gateway", func(*shop) Change { return Deletes("aws_nat_gateway.main", gateway) },
		func(c *shop) {
			c.Extra["aws/nat-gateways.json"] = Object{"NatGateways": []Object{}}
			c.routeTable("private").Routes[1].State = ec2.RouteStateBlackhole
		})
}

func denyInACL(port int32) proposal {
	rule := Object{
		"network_acl_id": ID("acl", "private"), "rule_number": 50, "egress": false, "protocol": "tcp", "rule_action": "deny",
		"cidr_block": "0.0.0.0/0", "from_port": port, "to_port": port,
	}
	return planned(fmt.Sprint("deny port ", port), func(*shop) Change { return Creates("aws_network_acl_rule.deny", rule) },
		func(c *shop) {
			c.SetACL([]ec2.NetworkAclEntry{ACLEntry(50, "deny", "6", port, port), ACLEntry(100, "allow", "-1", 0, 0)}, nil)
		})
}

func deleteCNI() proposal {
	addOn := Object{"id": "prod:vpc-cni", "cluster_name": "prod", "addon_name": "vpc-cni"}
	return planned("delete the VPC CNI", func(*shop) Change { return Deletes("aws_eks_addon.cni", addOn) }, func(c *shop) {
		c.DaemonSets = nil
		next := &c.Nodes[2].Status.Conditions[0] // the next node to start
		next.Status, next.Message = corev1.ConditionFalse, "NetworkPluginNotReady: cni plugin not initialized"
	})
}

func deleteRelease() proposal {
	release := Object{"id": controllerName, "name": controllerName, "namespace": "kube-system"}
	return planned("delete the controller's release", func(*shop) Change { return Deletes("helm_release.lb", release) },
		func(c *shop) {
			d := c.deployment(controllerName)
			scaleToZero(d)
			c.rollOut(d)
			c.Deployments, c.Classes = slices.DeleteFunc(
				c.Deployments,
				func(other *appsv1.Deployment) bool { return other == d },
			), nil
		})
}

func newService(scheme string) proposal {
	add := func(c *shop) *corev1.Service {
		return c.AddService("new", "type", "external", "nlb-target-type", "ip", "scheme", scheme)
	}
	return proposal{"a new Service, " + scheme, func(c *shop) { c.Propose(add(c)) }, func(c *shop) { add(c) }}
}

func editDeployment(name, how string, edit func(*appsv1.Deployment)) proposal {
	return proposal{"Deployment " + name + " with " + how, func(c *shop) {
		manifest := c.deployment(name).DeepCopy()
		manifest.TypeMeta, manifest.Status = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, appsv1.DeploymentStatus{}
		edit(manifest)
		c.Propose(manifest)
	}, func(c *shop) { edit(c.deployment(name)) }}
}

func listenOn(port int32) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Ports[0].ContainerPort = port }
}

func withFlag(flag string) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) {
		container := &d.Spec.Template.Spec.Containers[0]
		container.Args = append(container.Args, flag)
	}
}

func scaleToZero(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) }

func editService(name, how string, edit func(*corev1.Service)) proposal {
	return proposal{"Service " + name + " with " + how, func(c *shop) {
		manifest := named(c.Services, name).DeepCopy()
		manifest.Status, manifest.Finalizers = corev1.ServiceStatus{}, nil
		edit(manifest)
		c.Propose(manifest)
	}, func(c *shop) { edit(named(c.Services, name)) }}
}

func selects(app string) func(*corev1.Service) {
	return func(service *corev1.Service) { service.Spec.Selector = map[string]string{"app": app} }
}

func targets(port int32) func(*corev1.Service) {
	return func(service *corev1.Service) { service.Spec.Ports[0].TargetPort = intstr.FromInt32(port) }
}
