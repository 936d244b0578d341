package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	controllerName = "aws-load-balancer-controller"
	discoveryTag   = "karpenter.sh/discovery"
	vpcRange       = "10.0.0.0/16"
	// serverMinor is the version of the shop's control plane.
	serverMinor = 33
)

// A shop is a healthy EKS cluster with most of what checks look at. Its methods do what the real controllers do after a change.
type shop struct {
	*Stateful
	alb, nlb *Balancer
	class    Object
	// plan holds what Terraform is about to change.
	plan []Change
}

// newShop returns one whose node group "batch" is some minor versions behind the control plane.
func newShop(batchLag int) *shop {
	c := &shop{Stateful: NewStateful()}
	c.Cluster = EKS("v2.13.4")
	c.addBatchGroup(serverMinor - batchLag)
	Wire(c.Cluster)
	c.SetRules("eks-cluster-sg-prod", Permit("tcp", 443, 443, "nodes"), Permit("-1", 0, 0, "eks-cluster-sg-prod"))
	c.SetRules("nodes", Permit("-1", 0, 0, "nodes"), ToKubelets, Permit("tcp", PodPort, PodPort, "eks-cluster-sg-prod"),
		Permit("tcp", 8000, 9000, "nlb"), Permit("tcp", PodPort, PodPort, "alb"))
	for _, instance := range c.Instances {
		instance.MetadataOptions = &ec2.InstanceMetadataOptionsResponse{
			HttpPutResponseHopLimit: new(int32(2)),
			HttpTokens:              "required",
		}
	}
	c.addWeb()
	c.own(c.deployment(controllerName), c.Pods[4])
	_, c.class = c.AddKarpenter()
	c.AddWebhookFor("hook", 80, "Fail")
	c.AddService("hook").Spec.Type = corev1.ServiceTypeClusterIP
	_, c.alb = c.AddALB("web", "internet-facing", Public...)
	_, c.nlb = c.AddNLB("api", "internal", "ip", Private...)
	for name, b := range map[string]*Balancer{"alb": c.alb, "nlb": c.nlb} {
		b.SecurityGroups = []string{ID("sg", name)}
	}
	c.SetRules("alb", Permit("tcp", 80, 80, "0.0.0.0/0"))
	c.SetRules("nlb", Permit("tcp", 80, 80, vpcRange))
	// The controller writes the rule for the one, and Terraform that for the other.
	named(c.Services, "api").Annotations[LB+"security-groups"] = ID("sg", "nlb")
	delete(c.nlb.Spec, "networking")
	c.Ingresses[0].Annotations[ALB+"healthcheck-path"] = "/healthz"
	for _, object := range []metav1.Object{c.deployment(controllerName), c.Classes[0]} {
		object.SetAnnotations(map[string]string{"meta.helm.sh/release-name": controllerName})
	}
	c.resolveClass()
	return c
}

func (c *shop) addBatchGroup(minor int) {
	c.AddWorker("batch-a", "a").Labels["eks.amazonaws.com/nodegroup"] = "batch"
	group := c.AddScalingGroup("batch", "a")
	group.Managed, group.Nodes = true, []string{"batch-a"}
	c.runBatchAt(minor)
}

func (c *shop) runBatchAt(minor int) {
	for _, node := range c.Nodes {
		if node.Name == "batch-a" {
			node.Status.NodeInfo.KubeletVersion = fmt.Sprintf("v1.%d.5-eks-113cf36", minor)
		}
	}
}

func (c *shop) addWeb() {
	web := c.AddDeployment("web", "")
	web.Namespace, web.Spec.Template.Spec.Containers = Namespace, c.Pods[0].DeepCopy().Spec.Containers
	c.own(web, c.Pods[:len(Zones)]...)
}

// own makes pods those of a Deployment.
func (c *shop) own(d *appsv1.Deployment, pods ...*corev1.Pod) {
	d.Spec.Template.Labels = map[string]string{"app": d.Name}
	for _, pod := range pods {
		pod.Labels, pod.Spec.Containers = d.Spec.Template.Labels, d.Spec.Template.Spec.Containers
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: d.Name + "-5d9f", Controller: new(true)}}
	}
}

func named[T metav1.Object](objects []T, name string) T {
	return objects[slices.IndexFunc(objects, func(object T) bool { return object.GetName() == name })]
}

func (c *shop) deployment(name string) *appsv1.Deployment { return named(c.Deployments, name) }

// rollOut gives a Deployment's pods its template, or deletes them if it wants none.
func (c *shop) rollOut(d *appsv1.Deployment) {
	isOwn := func(pod *corev1.Pod) bool {
		return len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Name == d.Name+"-5d9f"
	}
	if d.Spec.Replicas != nil && *d.Spec.Replicas == 0 {
		c.Pods, d.Status = slices.DeleteFunc(c.Pods, isOwn), appsv1.DeploymentStatus{}
	}
	for _, pod := range c.Pods {
		if isOwn(pod) {
			pod.Labels, pod.Spec.Containers = maps.Clone(d.Spec.Template.Labels), d.Spec.Template.Spec.Containers
		}
	}
}

// resolveClass writes the subnets that the EC2NodeClass selects into its status.
func (c *shop) resolveClass() {
	var found []Object
	for _, subnet := range c.Subnets {
		if slices.ContainsFunc(subnet.Tags, func(tag ec2.Tag) bool { return *tag.Key == discoveryTag }) {
			found = append(found, Object{"id": subnet.SubnetId, "zone": subnet.AvailabilityZone})
		}
	}
	isReady := map[bool]string{true: "True", false: "False"}[len(found) > 0]
	c.class["status"] = Object{
		"subnets": found, "securityGroups": []Object{{"id": ID("sg", "nodes")}},
		"conditions": []Object{{"type": "SubnetsReady", "status": isReady}},
	}
}

// register gives each load balancer its Service's pods as targets that have yet to be checked, and opens their port
// to the one whose rule the controller writes.
func (c *shop) register() {
	for name, b := range map[string]*Balancer{"web": c.alb, "api": c.nlb} {
		service, targets := named(c.Services, name), []elbv2.TargetHealthDescription{}
		for _, pod := range c.Pods {
			if !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				continue
			}
			port := service.Spec.Ports[0].TargetPort.IntVal
			if port == 0 {
				port = pod.Spec.Containers[0].Ports[0].ContainerPort
			}
			if rules := c.Groups[0].IpPermissions; b == c.alb {
				rules[len(rules)-1] = Permit("tcp", port, port, "alb")
			}
			targets = append(targets, elbv2.TargetHealthDescription{
				Target:       &elbv2.TargetDescription{Id: &pod.Status.PodIP, Port: &port},
				TargetHealth: &elbv2.TargetHealth{State: elbv2.TargetHealthStateEnumInitial},
			})
		}
		c.TargetHealth[*b.Group.TargetGroupName] = targets
	}
}

// settle does what the controllers do once a change is made.
func (c *shop) settle() {
	for _, d := range c.Deployments {
		c.rollOut(d)
	}
	c.resolveClass()
	if slices.ContainsFunc(c.Pods, func(pod *corev1.Pod) bool { return strings.HasPrefix(pod.Name, controllerName) }) {
		c.register()
	}
}

func (c *shop) done() *Cluster {
	if len(c.plan) > 0 {
		Plans(c.plan...)(c.Cluster)
	}
	types := c.Extra["aws/instance-types.json"]
	c.Done().Extra["aws/instance-types.json"] = types
	return c.Cluster
}
