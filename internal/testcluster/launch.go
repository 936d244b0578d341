package testcluster

import (
	"encoding/base64"
	"fmt"
	"strings"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// The cluster of OnManagedEKS. Its service range is neither of the two that bootstrappers guess.
const (
	Endpoint     = "https://A1B2.gr7.us-east-1.eks.amazonaws.com"
	ServiceRange = "10.109.16.0/20"
	DNSAddress   = "10.109.16.10"
	NodeRole     = "arn:aws:iam::" + Account + ":role/nodes"
	AdminRole    = "arn:aws:iam::" + Account + ":role/admin"
)

// The names of AMIs.
const (
	AL2          = "amazon-eks-node-1.32-v20250519"
	AL2023       = "amazon-eks-node-al2023-x86_64-standard-1.33-v20251103"
	Ubuntu       = "ubuntu-eks/k8s_1.31/images/hvm-ssd/ubuntu-jammy-22.04-amd64-server-20250601"
	Bottlerocket = "bottlerocket-aws-k8s-1.33-x86_64-v1.49.0-713f44ce"
	Windows      = "Windows_Server-2022-English-Core-EKS_Optimized-1.33-2025.10.18"
)

// OnManagedEKS is a recipe for EKS in mode API, whose nodes go by their private DNS names and have the role NodeRole.
// AdminRole is its admin, by an access policy.
func OnManagedEKS() *Cluster {
	c := EKS("")
	described := c.Described()
	described["endpoint"], described["certificateAuthority"] = Endpoint, Object{"data": EncodedCA("prod")}
	described["kubernetesNetworkConfig"], described["accessConfig"] = Object{
		"serviceIpv4Cidr": ServiceRange,
	}, Object{
		"authenticationMode": "API",
	}
	c.Services[1].Spec.ClusterIP = DNSAddress
	for i := range c.Nodes {
		c.nameByAddress(i)
	}
	role := Object{"RoleName": "nodes", "Arn": NodeRole, "CreateDate": "2026-01-01T00:00:00Z"}
	c.Extra["aws/profile.json"] = Object{
		"InstanceProfile": Object{"InstanceProfileName": "profile", "Arn": profileARN, "Roles": []Object{role}},
	}
	NodeEntry("EC2_LINUX", "{{EC2PrivateDNSName}}")(c)
	DHCPDomain("ec2.internal")(c)
	c.Extra["aws/admin-role.json"] = Object{"Role": Object{"RoleName": "admin", "Arn": AdminRole}}
	c.Extra["aws/admin.json"] = Object{
		"accessEntry": Object{"clusterName": c.Name, "principalArn": AdminRole, "type": "STANDARD"},
	}
	c.Extra["aws/policies.json"] = Object{"clusterName": c.Name, "principalArn": AdminRole, "associatedAccessPolicies": []Object{{
		"policyArn":   "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
		"accessScope": Object{"type": "cluster"},
	}}}
	return c
}

// NoAdminEntry takes AdminRole's access entry away. The role stays.
func NoAdminEntry(c *Cluster) {
	c.Extra["aws/entries.json"] = Object{"accessEntries": []string{NodeRole}}
	delete(c.Extra, "aws/admin.json")
	delete(c.Extra, "aws/policies.json")
}

const profileARN = "arn:aws:iam::" + Account + ":instance-profile/profile"

// Described returns the reply of describe-cluster.
func (c *Cluster) Described() Object { return c.Extra["aws/cluster.json"].(Object)["cluster"].(Object) }

func (c *Cluster) nameByAddress(i int) {
	node, instance := c.Nodes[i], c.Instances[i]
	address := node.Status.Addresses[0].Address
	name := "ip-" + strings.ReplaceAll(address, ".", "-") + ".ec2.internal"
	for _, pod := range c.Pods {
		if pod.Spec.NodeName == node.Name {
			pod.Spec.NodeName = name
		}
	}
	node.Name = name
	instance.PrivateDnsName = &name
	instance.PrivateIpAddress = &address
	instance.IamInstanceProfile = &ec2.IamInstanceProfile{Arn: new(profileARN)}
}

// DHCPDomain gives the VPC an option set with the domain, or with none.
func DHCPDomain(domain string) func(*Cluster) {
	return func(c *Cluster) {
		options := []Object{}
		if domain != "" {
			options = append(options, Object{"Key": "domain-name", "Values": []Object{{"Value": domain}}})
		}
		c.Extra["aws/vpcs.json"] = Object{
			"Vpcs": []Object{{"VpcId": c.VPC, "CidrBlock": "10.0.0.0/16", "DhcpOptionsId": ID("dopt", c.Name)}},
		}
		c.Extra["aws/dhcp.json"] = Object{
			"DhcpOptions": []Object{{"DhcpOptionsId": ID("dopt", c.Name), "DhcpConfigurations": options}},
		}
	}
}

// NodeEntry sets NodeRole's access entry, the only one beside the admin's.
func NodeEntry(entryType, name string) func(*Cluster) {
	return func(c *Cluster) {
		c.Extra["aws/entries.json"] = Object{"accessEntries": []string{NodeRole, AdminRole}}
		c.Extra["aws/entry.json"] = Object{"accessEntry": Object{
			"clusterName":  c.Name,
			"principalArn": NodeRole,
			"type":         entryType,
			"username":     "system:node:" + name,
			"createdAt":    "2026-02-01T00:00:00Z",
		}}
	}
}

// AuthMode sets the authentication mode.
func AuthMode(mode string) func(*Cluster) {
	return func(c *Cluster) { c.Described()["accessConfig"] = Object{"authenticationMode": mode} }
}

func (c *Cluster) addTemplate(image, userData string) {
	data := Object{
		"UserData":           base64.StdEncoding.EncodeToString([]byte(userData)),
		"IamInstanceProfile": Object{"Name": "profile"},
	}
	if image != "" {
		data["ImageId"] = ID("ami", "workers")
		c.Extra["aws/images.json"] = Object{"Images": []Object{{"ImageId": data["ImageId"], "Name": image, "Public": true}}}
	}
	c.Extra["aws/template.json"] = Object{"LaunchTemplateVersions": []Object{
		{
			"LaunchTemplateId":   ID("lt", "workers"),
			"LaunchTemplateName": "workers",
			"VersionNumber":      1,
			"DefaultVersion":     true,
			"LaunchTemplateData": data,
		},
	}}
}

// SelfManaged adds two empty Auto Scaling groups that share the launch template "workers".
func SelfManaged(image, userData string) func(*Cluster) {
	return func(c *Cluster) {
		c.addTemplate(image, userData)
		var groups []Object
		for _, name := range []string{"workers-a", "workers-b"} {
			groups = append(groups, Object{
				"AutoScalingGroupName": name, "Tags": []Object{{"Key": c.Key(), "Value": "owned"}},
				"LaunchTemplate": Object{"LaunchTemplateId": ID("lt", "workers"), "Version": "1"},
			})
		}
		c.Extra["aws/groups.json"] = Object{"AutoScalingGroups": groups}
	}
}

// Managed adds the empty managed group "workers". Its template pins the image unless that is "".
func Managed(amiType, image, userData string) func(*Cluster) {
	return func(c *Cluster) {
		c.addTemplate(image, userData)
		c.addManagedGroup("workers")
		c.Extra["aws/nodegroup.json"] = Object{"nodegroup": Object{
			"nodegroupName": "workers", "clusterName": c.Name, "amiType": amiType, "version": "1.33", "nodeRole": NodeRole,
			"launchTemplate": Object{"id": ID("lt", "workers"), "version": "1"},
		}}
	}
}

func (c *Cluster) addManagedGroup(name string) {
	c.managedGroups = append(c.managedGroups, Object{"AutoScalingGroupName": "eks-" + name, "Tags": []Object{
		{
			"Key":   c.Key(),
			"Value": "owned",
		},
		{"Key": "eks:cluster-name", "Value": c.Name},
		{"Key": "eks:nodegroup-name", "Value": name},
	}})
}

// RunsKarpenter adds Karpenter's Deployment and its pod.
func RunsKarpenter(c *Cluster) {
	const image = "public.ecr.aws/karpenter/controller:1.8.1"
	c.AddDeployment("karpenter", image)
	c.AddPod("kube-system", "karpenter-0", image, c.Nodes[0])
}

// Karpenter adds an EC2NodeClass with more lines under spec.
func Karpenter(alias, more string) func(*Cluster) {
	return File(
		"k8s/class.yaml",
		"apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: default, resourceVersion: \"1\"}\n"+
			"spec:\n  role: nodes\n  amiSelectorTerms: [{alias: "+alias+"}]\n"+more,
	)
}

// Launched makes the cluster's instances ones from the launch template "workers", and adds nodes until there are count.
func Launched(count int) func(*Cluster) {
	return func(c *Cluster) {
		for i := len(c.Nodes); i < count; i++ {
			c.AddNode(fmt.Sprint("worker-", i), "a").Status.Addresses[0].Address = fmt.Sprintf("10.0.%d.%d", 100+i/200, 1+i%200)
			c.nameByAddress(i)
		}
		for i, instance := range c.Instances {
			instance.ImageId = new(ID("ami", "workers"))
			Tag(&instance.Tags, "aws:autoscaling:groupName", "workers-"+Zones[i%2], "aws:ec2launchtemplate:id",
				ID("lt", "workers"), "aws:ec2launchtemplate:version", "1")
		}
	}
}

// NeverJoined leaves the instances without Nodes.
func NeverJoined(c *Cluster) { c.Nodes, c.Pods = nil, nil }
