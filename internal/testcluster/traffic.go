package testcluster

import (
	"maps"
	"slices"
	"strings"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NATAddress is where the internet sees the private subnets come from.
const NATAddress = "203.0.113.7"

// Wire gives a cluster on EKS all that its traffic depends on, in working order: rules for its groups,
// an open network ACL, a NAT gateway, m5.large nodes, the VPC CNI and a DNS Service.
func Wire(c *Cluster) {
	c.SetRules("nodes", Permit("-1", 0, 0, "nodes"), Permit("-1", 0, 0, "eks-cluster-sg-prod"))
	c.SetRules("eks-cluster-sg-prod", Permit("tcp", 443, 443, "nodes"))
	c.SetACL(nil, nil)
	c.SetVPCEndpoints()
	c.Extra["aws/nat-gateways.json"] = Object{"NatGateways": []Object{{
		"NatGatewayId": ID("nat", c.Name), "VpcId": c.VPC, "SubnetId": ID("subnet", "public-a"), "State": "available",
		"NatGatewayAddresses": []Object{{"PublicIp": NATAddress}},
	}}}
	c.Extra["aws/instance-types.json"] = Object{"InstanceTypes": []Object{
		{
			"InstanceType": "m5.large",
			"Hypervisor":   "nitro",
			"NetworkInfo":  Object{"MaximumNetworkInterfaces": 3, "Ipv4AddressesPerInterface": 10},
		},
	}}
	c.Extra["aws/cluster.json"].(Object)["cluster"].(Object)["kubernetesNetworkConfig"] = Object{
		"serviceIpv4Cidr": "172.20.0.0/16",
	}
	maps.Copy(c.VPCConfig(), Object{
		"subnetIds":            []string{ID("subnet", "private-a"), ID("subnet", "private-b")},
		"endpointPublicAccess": true, "endpointPrivateAccess": true, "publicAccessCidrs": []string{"0.0.0.0/0"},
	})
	for i, instance := range c.Instances {
		eni := &instance.NetworkInterfaces[0]
		instance.InstanceType = ec2.InstanceTypeM5Large
		instance.PrivateIpAddress = eni.PrivateIpAddress
		eni.SubnetId = instance.SubnetId
		eni.VpcId = instance.VpcId
		c.Nodes[i].Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("29")}
	}
	c.SetCNI("aws-node", "public.ecr.aws/eks/amazon-k8s-cni:v1.19.2")

	dns := c.Services[slices.IndexFunc(c.Services, func(s *corev1.Service) bool { return s.Name == "kube-dns" })]
	dns.Spec.Ports = []corev1.ServicePort{{Name: "dns", Protocol: corev1.ProtocolUDP, Port: 53, TargetPort: intstr.FromInt32(53)}}
}

// VPCConfig returns the resourcesVpcConfig of a cluster on EKS.
func (c *Cluster) VPCConfig() Object {
	return c.Extra["aws/cluster.json"].(Object)["cluster"].(Object)["resourcesVpcConfig"].(Object)
}

// Permit returns a security group's rule. The peer is a range, a prefix list's id, or a group's name.
func Permit(protocol string, from, to int32, peer string) ec2.IpPermission {
	rule := ec2.IpPermission{IpProtocol: &protocol, FromPort: &from, ToPort: &to}
	switch {
	case strings.Contains(peer, "/"):
		rule.IpRanges = []ec2.IpRange{{CidrIp: &peer}}
	case strings.HasPrefix(peer, "pl-"):
		rule.PrefixListIds = []ec2.PrefixListId{{PrefixListId: &peer}}
	default:
		rule.UserIdGroupPairs = []ec2.UserIdGroupPair{{GroupId: new(ID("sg", peer))}}
	}
	return rule
}

// ToKubelets is the rule that admits the control plane of EKS to them.
var ToKubelets = Permit("tcp", 10250, 10250, "eks-cluster-sg-prod")

// SetRules gives the named group these inbound rules and lets everything out. It adds the group if there is none.
func (c *Cluster) SetRules(name string, inbound ...ec2.IpPermission) *ec2.SecurityGroup {
	i := slices.IndexFunc(c.Groups, func(g *ec2.SecurityGroup) bool { return *g.GroupName == name })
	if i < 0 {
		i = len(c.Groups)
		c.AddGroup(name)
	}
	group := c.Groups[i]
	group.IpPermissions, group.IpPermissionsEgress = append([]ec2.IpPermission{}, inbound...), []ec2.IpPermission{
		Permit("-1", 0, 0, "0.0.0.0/0"),
	}
	return group
}

// ACLEntry returns an entry of a network ACL, for any address.
func ACLEntry(number int32, action, protocol string, from, to int32) ec2.NetworkAclEntry {
	return ec2.NetworkAclEntry{
		RuleNumber: &number,
		RuleAction: ec2.RuleAction(action),
		Protocol:   &protocol,
		CidrBlock:  new("0.0.0.0/0"),
		PortRange:  &ec2.PortRange{From: &from, To: &to},
	}
}

// SetACL puts the private subnets under a network ACL with the entries, and the others under an open one. Nil allows everything.
func (c *Cluster) SetACL(inbound, outbound []ec2.NetworkAclEntry) {
	acl := func(name string, subnets []string, directions ...[]ec2.NetworkAclEntry) *ec2.NetworkAcl {
		made := &ec2.NetworkAcl{NetworkAclId: new(ID("acl", name)), VpcId: &c.VPC}
		for _, subnet := range subnets {
			made.Associations = append(made.Associations, ec2.NetworkAclAssociation{SubnetId: new(ID("subnet", subnet))})
		}
		for i, entries := range directions {
			if entries == nil {
				entries = []ec2.NetworkAclEntry{ACLEntry(100, "allow", "-1", 0, 0)}
			}
			for _, entry := range entries {
				entry.Egress = new(i == 1)
				made.Entries = append(made.Entries, entry)
			}
		}
		return made
	}
	c.Extra["aws/network-acls.json"] = Object{
		"NetworkAcls": []*ec2.NetworkAcl{acl("private", Private, inbound, outbound), acl("public", Public, nil, nil)},
	}
}

// SetVPCEndpoints gives the VPC these endpoints. That for "s3" is a gateway in the private route table.
// The others, "s3 interface" among them, have private DNS and the group "endpoints", which admits the VPC.
func (c *Cluster) SetVPCEndpoints(services ...string) (all []Object) {
	all = []Object{}
	for _, service := range services {
		endpoint := Object{
			"VpcEndpointId": ID("vpce", service), "VpcId": c.VPC, "State": "available",
			"ServiceName": "com.amazonaws." + Region + "." + strings.TrimSuffix(service, " interface"),
		}
		if service == "s3" {
			maps.Copy(endpoint, Object{"VpcEndpointType": "Gateway", "RouteTableIds": []string{ID("rtb", "private")}})
		} else {
			group := c.SetRules("endpoints", Permit("tcp", 443, 443, "10.0.0.0/16"))
			maps.Copy(endpoint, Object{
				"VpcEndpointType":   "Interface",
				"PrivateDnsEnabled": true,
				"SubnetIds":         []string{ID("subnet", "private-a")},
				"Groups":            []Object{{"GroupId": group.GroupId}},
			})
		}
		all = append(all, endpoint)
	}
	c.Extra["aws/vpc-endpoints.json"] = Object{"VpcEndpoints": all}
	return all
}

// SetCNI makes a network plugin the only DaemonSet. Its variables are given as names and values in turn.
func (c *Cluster) SetCNI(name, image string, env ...string) *appsv1.DaemonSet {
	container := corev1.Container{Name: name, Image: image}
	for pair := range slices.Chunk(env, 2) {
		container.Env = append(container.Env, corev1.EnvVar{Name: pair[0], Value: pair[1]})
	}
	set := &appsv1.DaemonSet{
		ObjectMeta: c.meta("kube-system", name),
		Status:     appsv1.DaemonSetStatus{DesiredNumberScheduled: 3, NumberReady: 3},
	}
	set.Spec.Template.Spec = corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{container}}
	c.DaemonSets = []*appsv1.DaemonSet{set}
	return set
}

// AddWebhookFor adds a webhook that calls a port of a Service in the app's namespace.
func (c *Cluster) AddWebhookFor(service string, port int32, failurePolicy string) {
	c.Extra["k8s/validating-webhooks.json"] = list{
		"admissionregistration.k8s.io/v1",
		"ValidatingWebhookConfigurationList",
		[]Object{},
	}
	c.Extra["k8s/apiservices.json"] = list{"apiregistration.k8s.io/v1", "APIServiceList", []Object{}}
	c.Webhooks = append(c.Webhooks, Object{"metadata": c.meta("", service), "webhooks": []Object{
		{
			"name":          service + ".example.com",
			"failurePolicy": failurePolicy,
			"rules":         []Object{{"operations": []string{"CREATE"}, "resources": []string{"pods"}}},
			"clientConfig":  Object{"service": Object{"namespace": Namespace, "name": service, "port": port}},
		},
	}})
}
