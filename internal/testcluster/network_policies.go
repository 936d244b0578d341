package testcluster

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"
)

// policyAPIs holds the apiVersion of each kind of policy.
var policyAPIs = map[string]string{
	"NetworkPolicy":                  "networking.k8s.io/v1",
	"calico.NetworkPolicy":           "crd.projectcalico.org/v1",
	"GlobalNetworkPolicy":            "crd.projectcalico.org/v1",
	"CiliumNetworkPolicy":            "cilium.io/v2",
	"CiliumClusterwideNetworkPolicy": "cilium.io/v2",
	"ApplicationNetworkPolicy":       "networking.k8s.aws/v1alpha1",
	"ClusterNetworkPolicy":           "networking.k8s.aws/v1alpha1",
	"AdminNetworkPolicy":             "policy.networking.k8s.io/v1alpha1",
}

// PolicyFile returns where the policies of a kind are saved. Calico's NetworkPolicy is calico.NetworkPolicy.
func PolicyFile(kind string) string {
	return "k8s/" + strings.ToLower(strings.TrimSuffix(kind, "y")) + "ies.json"
}

func (c *Cluster) addPolicies(kind string, more ...Object) {
	held, _ := c.Extra[PolicyFile(kind)].(list)
	items, _ := held.Items.([]Object)
	c.Extra[PolicyFile(kind)] = list{policyAPIs[kind], strings.TrimPrefix(kind, "calico.") + "List", append(items, more...)}
}

// YAML returns the object that a test has written.
func YAML(text string) (object Object) {
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		panic(err)
	}
	return object
}

// Policy adds one of a kind that PolicyFile knows, with its spec in YAML. key is NAME or NAMESPACE/NAME.
func Policy(kind, key, spec string) func(*Cluster) {
	return func(c *Cluster) {
		namespace, name, isNamespaced := strings.Cut(key, "/")
		if !isNamespaced {
			namespace, name = "", key
		}
		c.addPolicies(kind, Object{"metadata": c.meta(namespace, name), "spec": YAML(spec)})
	}
}

// NetworkPolicy adds one to the app's namespace.
func NetworkPolicy(name, spec string) func(*Cluster) {
	return Policy("NetworkPolicy", Namespace+"/"+name, spec)
}

// ReadyForPolicies gives the pods owners and cluster DNS its address, and saves an empty list of each kind of policy.
func ReadyForPolicies(c *Cluster) {
	for kind := range policyAPIs {
		c.addPolicies(kind)
	}
	for _, pod := range c.Pods {
		if len(pod.OwnerReferences) == 0 {
			ownBy(pod, replicaSuffix.ReplaceAllString(pod.Name, ""))
		}
	}
	for _, service := range c.Services {
		if service.Name == "kube-dns" {
			service.Spec.ClusterIP = "172.20.0.10"
			service.Spec.Ports = []corev1.ServicePort{{Port: 53, Protocol: corev1.ProtocolUDP, TargetPort: intstr.FromInt32(53)}}
		}
	}
}

var replicaSuffix = regexp.MustCompile(`-\w$`)

func ownBy(pod *corev1.Pod, deployment string) {
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: deployment + "-5d8f", Controller: new(true)}}
}

// AddApp adds a pod labelled app=NAME on the last node, and a Service on port 80 before it. env holds names and values in turn.
func (c *Cluster) AddApp(name string, env ...string) (*corev1.Pod, *corev1.Service) {
	pod := c.AddPod(Namespace, name+"-0", "example.com/"+name+":1.0", c.Nodes[len(c.Nodes)-1])
	pod.Labels = map[string]string{"app": name, "tier": "backend", "pod-template-hash": "5d8f"}
	for i := 0; i+1 < len(env); i += 2 {
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: env[i], Value: env[i+1]})
	}
	ownBy(pod, name)
	service := c.AddService(name)
	service.Spec.Type, service.Spec.Selector = corev1.ServiceTypeClusterIP, map[string]string{"app": name}
	service.Spec.ClusterIP, service.Spec.Ports[0].NodePort = fmt.Sprintf(
		"172.20.%d.%d",
		1+len(c.Services)/250,
		len(c.Services)%250,
	), 0
	return pod, service
}

// PoliciesByVPCCNI installs the VPC CNI with its agent's flag and its ConfigMap's key, and with variables for aws-node.
func PoliciesByVPCCNI(flag, key string, env ...string) func(*Cluster) {
	return func(c *Cluster) {
		pod := &c.SetCNI("aws-node", "public.ecr.aws/eks/amazon-k8s-cni:v1.21.1", env...).Spec.Template.Spec
		pod.Containers = append(pod.Containers, corev1.Container{
			Name: "aws-eks-nodeagent", Image: "public.ecr.aws/eks/aws-network-policy-agent:v1.3.1",
			Args: []string{"--enable-network-policy=" + flag},
		})
		ConfigMap("kube-system/amazon-vpc-cni", "enable-network-policy-controller", key)(c)
	}
}

// PoliciesByCalico installs Calico.
func PoliciesByCalico(c *Cluster) { c.SetCNI("calico-node", "quay.io/calico/node:v3.29.1") }

// PoliciesByCilium installs Cilium with one key in its ConfigMap.
func PoliciesByCilium(key, value string) func(*Cluster) {
	return func(c *Cluster) {
		c.SetCNI("cilium", "quay.io/cilium/cilium:v1.17.3")
		ConfigMap("kube-system/cilium-config", key, value)(c)
	}
}
