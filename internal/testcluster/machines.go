package testcluster

import (
	"path"
	"slices"
	"strings"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// File adds a file.
func File(name string, content any) func(*Cluster) {
	return func(c *Cluster) { c.Extra[name] = content }
}

// OnFirstNode adds files, given as paths and texts in turn, to a folder that is named after the first Node.
func OnFirstNode(files ...string) func(*Cluster) {
	return func(c *Cluster) {
		for file := range slices.Chunk(files, 2) {
			c.Extra[c.Nodes[0].Name+"/"+file[0]] = file[1]
		}
	}
}

// Only withholds each file so far that matches none of the patterns.
func Only(patterns ...string) func(*Cluster) {
	return func(c *Cluster) {
		for name := range c.documents() {
			if !slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }) {
				c.Withhold(name)
			}
		}
	}
}

// ConfigMap adds one with a single key to the list of ConfigMaps.
func ConfigMap(key, field, text string) func(*Cluster) {
	return func(c *Cluster) {
		namespace, name, _ := strings.Cut(key, "/")
		held, _ := c.Extra["k8s/configmaps.json"].(list)
		items, _ := held.Items.([]Object)
		c.Extra["k8s/configmaps.json"] = list{
			"v1",
			"ConfigMapList",
			append(items, Object{"metadata": c.meta(namespace, name), "data": Object{field: text}}),
		}
	}
}

// AWSAuth adds aws-auth with the text of mapRoles.
func AWSAuth(mapRoles string) func(*Cluster) {
	return ConfigMap("kube-system/aws-auth", "mapRoles", mapRoles)
}

// WindowsProxy returns what sc.exe prints of a kube-proxy with the name.
func WindowsProxy(name string) string {
	return "SERVICE_NAME: kube-proxy\n        BINARY_PATH_NAME   : \"C:\\Program Files\\kubernetes\\kube-proxy.exe\" --proxy-mode=kernelspace --hostname-override=" +
		name + "\n"
}

// Kubeconfig returns one for the server, with more fields of its cluster, each after a comma.
func Kubeconfig(server, more string) string {
	return "apiVersion: v1\nkind: Config\nclusters:\n- name: kubernetes\n  cluster: {server: \"https://" + server + "\"" + more +
		"}\n"
}

// OnKubeadm is a recipe for a self-managed cluster whose fourth Node is the control plane.
func OnKubeadm() *Cluster {
	c := Kops("v1.32.1")
	c.Services[1].Spec.ClusterIP = "10.96.0.10"
	return c
}

// Publishes puts the address into kubeadm's ConfigMaps.
func Publishes(address string) func(*Cluster) {
	return func(c *Cluster) {
		ConfigMap("kube-public/cluster-info", "kubeconfig", Kubeconfig(address, ""))(c)
		ConfigMap("kube-system/kube-proxy", "kubeconfig.conf", Kubeconfig(address, ""))(c)
	}
}

// JoinFails adds the log of a join that was given one address, and timed out at another.
func JoinFails(typed, published string) func(*Cluster) {
	return File("join.log", "[preflight] Running pre-flight checks\n"+
		"I0305 09:00:01.000000    2841 token.go:80] [discovery] Created cluster-info discovery client, requesting info from \""+
		typed+"\"\n"+
		"error execution phase preflight: unable to fetch the kubeadm-config ConfigMap: failed to get config map: Get \"https://"+
		published+"/api/v1/namespaces/kube-system/configmaps/kubeadm-config?timeout=10s\": dial tcp "+published+
		": i/o timeout\n")
}

// OnFargate moves the last node's pods to Fargate: its Node has no instance, and only an interface shows where it is.
func OnFargate(c *Cluster) {
	last := len(c.Nodes) - 1
	node, instance := c.Nodes[last], c.Instances[last]
	node.Labels["eks.amazonaws.com/compute-type"], node.Spec.ProviderID = "fargate", ""
	eni := instance.NetworkInterfaces[0]
	c.Instances = c.Instances[:last]
	c.Extra["aws/interfaces.json"] = Object{"NetworkInterfaces": []Object{{
		"NetworkInterfaceId": eni.NetworkInterfaceId, "VpcId": c.VPC, "SubnetId": instance.SubnetId, "Groups": eni.Groups,
		"PrivateIpAddress": eni.PrivateIpAddress, "PrivateIpAddresses": eni.PrivateIpAddresses,
	}}}
}

// OnAutoMode makes the last node one of Auto Mode's.
func OnAutoMode(c *Cluster) {
	last := len(c.Nodes) - 1
	c.Nodes[last].Labels["eks.amazonaws.com/compute-type"] = "auto"
	c.Instances[last].Operator = &ec2.OperatorResponse{Managed: new(true)}
	c.Described()["computeConfig"] = Object{"enabled": true}
	c.Extra["k8s/nodepools.json"] = list{"karpenter.sh/v1", "NodePoolList", []Object{}}
}
