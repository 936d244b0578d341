package testcluster

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The prefixes of load balancer annotations.
const (
	LB  = "service.beta.kubernetes.io/aws-load-balancer-"
	ALB = "alb.ingress.kubernetes.io/"
)

// PodPort is where every pod listens.
const PodPort = 8080

func (c *Cluster) nextAddress(subnet *ec2.Subnet) string {
	address := netip.MustParsePrefix(*subnet.CidrBlock).Addr()
	for range 10 + len(c.Nodes) + len(c.Pods) {
		address = address.Next()
	}
	return address.String()
}

// AddNode adds a Ready node with its instance, in a zone's private subnet.
func (c *Cluster) AddNode(name, zone string) *corev1.Node {
	subnet, id := c.Subnet("private-"+zone), ID("i", c.Name+name)
	address := c.nextAddress(subnet)
	instance := &ec2.Instance{
		InstanceId:     &id,
		VpcId:          &c.VPC,
		SubnetId:       subnet.SubnetId,
		Placement:      &ec2.Placement{AvailabilityZone: subnet.AvailabilityZone},
		State:          &ec2.InstanceState{Name: ec2.InstanceStateNameRunning},
		SecurityGroups: identifiers("nodes"),
		NetworkInterfaces: []ec2.InstanceNetworkInterface{{
			NetworkInterfaceId: new(ID("eni", id)), PrivateIpAddress: &address, Groups: identifiers("nodes"),
			Attachment: &ec2.InstanceNetworkInterfaceAttachment{DeviceIndex: new(int32(0))},
		}},
	}
	Tag(&instance.Tags, c.Key(), "owned")
	node := &corev1.Node{
		ObjectMeta: c.meta("", name),
		Spec:       corev1.NodeSpec{ProviderID: "aws:///" + Region + zone + "/" + id},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.NewTime(Now)},
			},
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}},
			NodeInfo:  corev1.NodeSystemInfo{KubeletVersion: c.Version},
		},
	}
	node.Labels = map[string]string{corev1.LabelTopologyZone: Region + zone}
	c.Nodes, c.Instances = append(c.Nodes, node), append(c.Instances, instance)
	return node
}

// AddPod adds a Ready pod with an address of its node's interface, and a readiness probe on /healthz.
func (c *Cluster) AddPod(namespace, name, image string, node *corev1.Node) *corev1.Pod {
	instance := c.Instances[slices.Index(c.Nodes, node)]
	address := c.nextAddress(
		c.Subnets[slices.IndexFunc(c.Subnets, func(s *ec2.Subnet) bool { return s.SubnetId == instance.SubnetId })])
	eni := &instance.NetworkInterfaces[0]
	eni.PrivateIpAddresses = append(eni.PrivateIpAddresses, ec2.InstancePrivateIpAddress{PrivateIpAddress: &address})
	probe := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString("http")}}
	pod := &corev1.Pod{
		ObjectMeta: c.meta(namespace, name),
		Spec: corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{
			Name: "main", Image: image, Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: PodPort}},
			ReadinessProbe: &corev1.Probe{ProbeHandler: probe},
		}}},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, PodIP: address,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
	c.Pods = append(c.Pods, pod)
	return pod
}

// AddDeployment adds a Deployment to kube-system.
func (c *Cluster) AddDeployment(name, image string, args ...string) *appsv1.Deployment {
	deployment := &appsv1.Deployment{
		ObjectMeta: c.meta("kube-system", name),
		Status:     appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1},
	}
	deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: image, Args: args}}
	c.Deployments = append(c.Deployments, deployment)
	return deployment
}

func pairs(prefix string, list []string) map[string]string {
	annotations := map[string]string{}
	for pair := range slices.Chunk(list, 2) {
		annotations[prefix+pair[0]] = pair[1]
	}
	return annotations
}

// AddService adds a LoadBalancer Service for the app, without an address.
// Its annotations are given as names without their prefix, and values, in turn.
func (c *Cluster) AddService(name string, annotations ...string) *corev1.Service {
	service := &corev1.Service{ObjectMeta: c.meta(Namespace, name), Spec: corev1.ServiceSpec{
		Type:     corev1.ServiceTypeLoadBalancer,
		Selector: map[string]string{"app": "web"},
		Ports: []corev1.ServicePort{
			//nolint:gosec // A few Services.
			{Name: "http", Port: 80, TargetPort: intstr.FromString("http"), NodePort: int32(30000 + len(c.Services))},
		},
	}}
	service.Annotations = pairs(LB, annotations)
	c.Services = append(c.Services, service)
	return service
}

// AddIngress adds an Ingress of class alb without an address, and a ClusterIP Service of the same name behind it.
func (c *Cluster) AddIngress(name string, annotations ...string) (*networkingv1.Ingress, *corev1.Service) {
	service := c.AddService(name)
	service.Spec.Type, service.Spec.Ports[0].NodePort = corev1.ServiceTypeClusterIP, 0
	ingress := &networkingv1.Ingress{ObjectMeta: c.meta(Namespace, name), Spec: networkingv1.IngressSpec{
		IngressClassName: new("alb"),
		DefaultBackend: &networkingv1.IngressBackend{
			Service: &networkingv1.IngressServiceBackend{Name: name, Port: networkingv1.ServiceBackendPort{Number: 80}},
		},
	}}
	ingress.Annotations = pairs(ALB, annotations)
	c.Ingresses = append(c.Ingresses, ingress)
	return ingress, service
}

// RenewWaiting makes the Ingresses and LoadBalancer Services that have no address new, so that they lack nothing yet.
func (c *Cluster) RenewWaiting() {
	for _, service := range c.Services {
		if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
			MakeNew(service)
		}
	}
	for _, ingress := range c.Ingresses {
		if len(ingress.Status.LoadBalancer.Ingress) == 0 {
			MakeNew(ingress)
		}
	}
}

// AddServiceWebhook adds the webhook that gives new Services the AWS Load Balancer Controller's class.
func (c *Cluster) AddServiceWebhook() {
	c.Webhooks = append(c.Webhooks, Object{
		"metadata": c.meta("", "aws-load-balancer-webhook"), "webhooks": []Object{{"name": "mservice.elbv2.k8s.aws"}},
	})
}

// AddInnerService is AddService for one of the type ClusterIP.
func (c *Cluster) AddInnerService(name string) *corev1.Service {
	service := c.AddService(name)
	service.Spec.Type, service.Spec.Ports[0].NodePort = corev1.ServiceTypeClusterIP, 0
	return service
}

// Propose turns a Service or an Ingress into a manifest that is not applied yet.
func (c *Cluster) Propose(object metav1.Object) {
	c.Services = slices.DeleteFunc(c.Services, func(s *corev1.Service) bool { return metav1.Object(s) == object })
	c.Ingresses = slices.DeleteFunc(c.Ingresses, func(in *networkingv1.Ingress) bool { return metav1.Object(in) == object })
	object.SetUID("")
	object.SetResourceVersion("")
	switch typed := object.(type) {
	case *corev1.Service:
		typed.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}
	case *networkingv1.Ingress:
		typed.TypeMeta = metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "Ingress"}
	}
	c.Manifests = append(c.Manifests, object)
}

func (c *Cluster) podsOf(service *corev1.Service) []*corev1.Pod {
	return xslices.Without(c.Pods, func(pod *corev1.Pod) bool {
		return len(service.Spec.Selector) == 0 || !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))
	})
}

// endpointSlices does the work of the EndpointSlice controller.
func (c *Cluster) endpointSlices() []*discoveryv1.EndpointSlice {
	var all []*discoveryv1.EndpointSlice
	for _, service := range c.Services {
		slice := &discoveryv1.EndpointSlice{
			ObjectMeta: c.meta(service.Namespace, fmt.Sprintf("%s-%.5s", service.Name, service.UID)),
		}
		slice.Labels = map[string]string{discoveryv1.LabelServiceName: service.Name}
		for _, pod := range c.podsOf(service) {
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
				Addresses: []string{pod.Status.PodIP}, NodeName: &pod.Spec.NodeName,
				Conditions: discoveryv1.EndpointConditions{Ready: new(pod.Status.Conditions[0].Status == corev1.ConditionTrue)},
				TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name},
			})
		}
		all = append(all, slice)
	}
	return all
}

// ProxyImage is that of kube-proxy in the version that EKS has.
const ProxyImage = "registry.k8s.io/kube-proxy:v1.33.5"

// proxyPods gives the nodes the cluster's version of kube-proxy, unless the test has a pod or a DaemonSet of its own.
func (c *Cluster) proxyPods() (pods []*corev1.Pod) {
	isProxy := func(spec corev1.PodSpec) bool { return strings.Contains(spec.Containers[0].Image, "kube-proxy") }
	if c.NoProxy || slices.ContainsFunc(c.Pods, func(pod *corev1.Pod) bool { return isProxy(pod.Spec) }) ||
		slices.ContainsFunc(c.DaemonSets, func(set *appsv1.DaemonSet) bool { return isProxy(set.Spec.Template.Spec) }) {
		return nil
	}
	return xslices.Map(xslices.Filter(c.Nodes, runsAgents), func(node *corev1.Node) *corev1.Pod {
		return c.agentOn(node, "kube-proxy", "registry.k8s.io/kube-proxy:"+c.Version)
	})
}

// runsAgents is false for the nodes of Windows, Fargate and Auto Mode.
func runsAgents(node *corev1.Node) bool {
	return node.Labels[corev1.LabelOSStable] != "windows" &&
		!slices.Contains([]string{"fargate", "auto"}, node.Labels["eks.amazonaws.com/compute-type"])
}

// agentOn returns a Ready pod of kube-system on the node's own network.
func (c *Cluster) agentOn(node *corev1.Node, name, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: c.meta("kube-system", name+"-"+digest(node.Name)[:5]),
		Spec: corev1.PodSpec{
			NodeName:    node.Name,
			HostNetwork: true,
			Containers:  []corev1.Container{{Name: name, Image: image}},
		},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
}
