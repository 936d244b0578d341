package testcluster

import (
	"fmt"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

const arnPrefix = "arn:aws:elasticloadbalancing:" + Region + ":" + Account + ":"

// The usual sets of subnets.
var (
	Public  = []string{"public-a", "public-b", "public-c"}
	Private = []string{"private-a", "private-b", "private-c"}
)

// workers returns the instance ids of the nodes that are not the control plane.
func (c *Cluster) workers() []string {
	var ids []string
	for i, node := range c.Nodes {
		if strings.HasPrefix(node.Name, "worker") {
			ids = append(ids, *c.Instances[i].InstanceId)
		}
	}
	return ids
}

func (c *Cluster) takeAsCloud(service *corev1.Service) (name string, tags map[string]string) {
	service.Finalizers = []string{"service.kubernetes.io/load-balancer-cleanup"}
	return ("a" + strings.ReplaceAll(string(service.UID), "-", ""))[:32],
		map[string]string{c.Key(): "owned", "kubernetes.io/service-name": service.Namespace + "/" + service.Name}
}

// AddClassic gives a Service the cloud controller's classic load balancer, with every worker in service.
func (c *Cluster) AddClassic(service *corev1.Service, scheme string, subnets ...string) *elb.LoadBalancerDescription {
	name, tags := c.takeAsCloud(service)
	host := name + "-1234567890." + Region + ".elb.amazonaws.com"
	if scheme == "internal" {
		host = "internal-" + host
	}
	balancer := &elb.LoadBalancerDescription{
		LoadBalancerName: &name, DNSName: &host, Scheme: &scheme, VPCId: &c.VPC, CreatedTime: new(Created),
		HealthCheck: &elb.HealthCheck{Target: new(fmt.Sprintf("TCP:%d", service.Spec.Ports[0].NodePort))},
	}
	for _, subnet := range subnets {
		balancer.Subnets = append(balancer.Subnets, ID("subnet", subnet))
		balancer.AvailabilityZones = append(balancer.AvailabilityZones, *c.Subnet(subnet).AvailabilityZone)
	}
	for _, id := range c.workers() {
		balancer.Instances = append(balancer.Instances, elb.Instance{InstanceId: &id})
		c.InstanceHealth[name] = append(c.InstanceHealth[name], elb.InstanceState{InstanceId: &id, State: new("InService")})
	}
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: host}}
	c.Classics, c.BalancerTags[name] = append(c.Classics, balancer), tags
	return balancer
}

// A Balancer is a network or application load balancer with its one target group.
type Balancer struct {
	*elbv2.LoadBalancer
	Group *elbv2.TargetGroup
	// Spec is that of its TargetGroupBinding, if it has one.
	Spec Object
}

func (c *Cluster) addBalancer(name, kind, scheme, targets string, service *corev1.Service, subnets []string) *Balancer {
	hash := digest(name)[:16]
	arn, host := arnPrefix+"loadbalancer/"+kind[:3]+"/"+name+"/"+hash, name+"-"+hash+".elb."+Region+".amazonaws.com"
	if kind == "application" {
		host = name + "-1234567890." + Region + ".elb.amazonaws.com"
	}
	groupName := "k8s-" + service.Namespace + "-" + service.Name + "-" + hash[:10]
	b := &Balancer{
		LoadBalancer: &elbv2.LoadBalancer{
			LoadBalancerArn: &arn, LoadBalancerName: &name, DNSName: &host, VpcId: &c.VPC, CreatedTime: new(Created),
			Type: elbv2.LoadBalancerTypeEnum(kind), Scheme: elbv2.LoadBalancerSchemeEnum(scheme),
		},
		Group: &elbv2.TargetGroup{
			TargetGroupArn: new(arnPrefix + "targetgroup/" + groupName + "/" + hash), TargetGroupName: &groupName, VpcId: &c.VPC,
			TargetType: elbv2.TargetTypeEnum(targets), LoadBalancerArns: []string{arn}, Port: new(int32(PodPort)),
			HealthCheckProtocol: elbv2.ProtocolEnumTcp, HealthCheckPort: new("traffic-port"),
		},
	}
	for _, subnet := range subnets {
		b.AvailabilityZones = append(b.AvailabilityZones, elbv2.AvailabilityZone{
			ZoneName: c.Subnet(subnet).AvailabilityZone, SubnetId: c.Subnet(subnet).SubnetId,
		})
	}
	ids := xslices.Map(c.podsOf(service), func(pod *corev1.Pod) string { return pod.Status.PodIP })
	if targets == "instance" {
		ids, b.Group.Port = c.workers(), &service.Spec.Ports[0].NodePort
	}
	c.TargetHealth[groupName] = nil
	for _, id := range ids {
		c.TargetHealth[groupName] = append(c.TargetHealth[groupName], elbv2.TargetHealthDescription{
			Target: &elbv2.TargetDescription{
				Id:   &id,
				Port: b.Group.Port,
			},
			TargetHealth: &elbv2.TargetHealth{State: elbv2.TargetHealthStateEnumHealthy},
		})
	}
	c.Balancers, c.TargetGroups = append(c.Balancers, b.LoadBalancer), append(c.TargetGroups, b.Group)
	c.BalancerTags[arn] = map[string]string{}
	return b
}

func (c *Cluster) bind(b *Balancer, service *corev1.Service, stackLabel, stack string) {
	meta := c.meta(service.Namespace, *b.Group.TargetGroupName)
	if stackLabel != "" {
		meta.Labels = map[string]string{stackLabel + "-name": stack}
		c.BalancerTags[*b.LoadBalancerArn] = map[string]string{
			"elbv2.k8s.aws/cluster": c.Name,
			stackLabel:              service.Namespace + "/" + stack,
		}
	}
	b.Spec = Object{
		"targetGroupARN": b.Group.TargetGroupArn, "targetType": b.Group.TargetType, "networking": Object{},
		"serviceRef": Object{"name": service.Name, "port": service.Spec.Ports[0].Port},
	}
	c.Bindings = append(c.Bindings, Object{"metadata": meta, "spec": b.Spec})
}

// AddCloudNLB gives a Service the cloud controller's network load balancer.
func (c *Cluster) AddCloudNLB(service *corev1.Service, scheme string, subnets ...string) *Balancer {
	name, tags := c.takeAsCloud(service)
	b := c.addBalancer(name, "network", scheme, "instance", service, subnets)
	c.BalancerTags[*b.LoadBalancerArn] = tags
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: *b.DNSName}}
	return b
}

// AddNLB adds a Service with the AWS Load Balancer Controller's network load balancer.
func (c *Cluster) AddNLB(name, scheme, targets string, subnets ...string) (*corev1.Service, *Balancer) {
	service := c.AddService(name, "type", "external", "nlb-target-type", targets, "scheme", scheme)
	b := c.addBalancer("k8s-shop-"+name+"-"+digest(name)[:10], "network", scheme, targets, service, subnets)
	c.bind(b, service, "service.k8s.aws/stack", name)
	service.Finalizers = []string{"service.k8s.aws/resources"}
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: *b.DNSName}}
	return service, b
}

// AddALB adds an Ingress with an application load balancer, which checks its IP targets on /healthz.
func (c *Cluster) AddALB(name, scheme string, subnets ...string) (*networkingv1.Ingress, *Balancer) {
	ingress, service := c.AddIngress(name, "scheme", scheme, "target-type", "ip")
	b := c.addBalancer("k8s-shop-"+name+"-"+digest(name)[:10], "application", scheme, "ip", service, subnets)
	b.Group.HealthCheckProtocol = elbv2.ProtocolEnumHttp
	b.Group.HealthCheckPath = new("/healthz")
	b.Group.Matcher = &elbv2.Matcher{HttpCode: new("200")}
	c.bind(b, service, "ingress.k8s.aws/stack", name)
	ingress.Finalizers = []string{"ingress.k8s.aws/resources"}
	ingress.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{Hostname: *b.DNSName}}
	return ingress, b
}

// AddBoundNLB adds a network load balancer that was made elsewhere, and that a TargetGroupBinding feeds from the Service.
func (c *Cluster) AddBoundNLB(service *corev1.Service, scheme string, subnets ...string) *Balancer {
	b := c.addBalancer("edge", "network", scheme, "ip", service, subnets)
	c.bind(b, service, "", "")
	return b
}

// SetHealth gives every target of a load balancer one state.
func (c *Cluster) SetHealth(b *Balancer, state, reason, description string) {
	for _, target := range c.TargetHealth[*b.Group.TargetGroupName] {
		*target.TargetHealth = elbv2.TargetHealth{
			State:       elbv2.TargetHealthStateEnum(state),
			Reason:      elbv2.TargetHealthReasonEnum(reason),
			Description: &description,
		}
	}
}

// Empty deregisters every target of a load balancer.
func (c *Cluster) Empty(b *Balancer) { c.TargetHealth[*b.Group.TargetGroupName] = nil }
