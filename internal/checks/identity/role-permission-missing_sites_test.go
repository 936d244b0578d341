package identity

import (
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// A site is a cluster with one controller, whose role is "controller".
type site struct {
	*Stateful
	pod *corev1.Pod
}

// The images, which want a tag.
const (
	balancerImage   = "public.ecr.aws/eks/aws-load-balancer-controller:"
	karpenterImage  = "public.ecr.aws/karpenter/controller:"
	autoscalerImage = "registry.k8s.io/autoscaling/cluster-autoscaler:"
	ebsImage        = "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:"
	efsImage        = "public.ecr.aws/efs-csi-driver/amazon/aws-efs-csi-driver:"
	dnsImage        = "registry.k8s.io/external-dns/external-dns:"
	cniImage        = "602401143452.dkr.ecr.us-east-1.amazonaws.com/amazon-k8s-cni:"
)

// running returns a site whose controller may do anything. Its settings are flags and NAME=VALUE variables, parted by spaces.
func running(image, settings string, changes ...func(site)) func() *Cluster {
	return func() *Cluster {
		c := site{Stateful: &Stateful{Cluster: OnManagedEKS()}}
		ReadsIAM(c.Cluster)
		Role("controller", Allow("*", "*"))(c.Cluster)
		c.pod = c.AddPod("kube-system", "controller-0", image, c.Nodes[0])
		container := &c.pod.Spec.Containers[0]
		for setting := range strings.FieldsSeq(settings) {
			if name, value, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "-") {
				container.Args = append(container.Args, setting)
			} else {
				container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
			}
		}
		c.GiveRole("controller", c.pod)
		for _, change := range changes {
			change(c)
		}
		c.addWorkload()
		return c.Done()
	}
}

// addWorkload gives the pod the workload that would have made it.
func (c site) addWorkload() {
	spec := c.pod.Spec.DeepCopy()
	spec.NodeName = ""
	spec.Containers[0].Env = slices.DeleteFunc(spec.Containers[0].Env, func(v corev1.EnvVar) bool {
		return strings.HasPrefix(v.Name, "AWS_")
	})
	deployment := c.AddDeployment("controller", "")
	deployment.Spec.Template.Spec = *spec
	c.pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "controller-5d9f", Controller: new(true)}}
	if strings.HasPrefix(spec.Containers[0].Image, cniImage) {
		c.Deployments = slices.DeleteFunc(c.Deployments, func(d *appsv1.Deployment) bool { return d == deployment })
		set := &appsv1.DaemonSet{
			ObjectMeta: deployment.ObjectMeta,
			Spec:       appsv1.DaemonSetSpec{Template: deployment.Spec.Template},
		}
		c.pod.Spec.HostNetwork, set.Spec.Template.Spec.HostNetwork = true, true
		c.pod.OwnerReferences[0].Kind, c.pod.OwnerReferences[0].Name = "DaemonSet", set.Name
		c.DaemonSets = append(c.DaemonSets, set)
	}
}

func may(statements ...Object) func(site) {
	return func(c site) { Role("controller", statements...)(c.Cluster) }
}

func allBut(actions string) Object {
	return Object{"Effect": "Allow", "NotAction": strings.Fields(actions), "Resource": "*"}
}

func lacking(actions string) func(site) { return may(allBut(actions)) }

func roleless(c site) {
	c.pod.Spec.ServiceAccountName = "default"
	env := &c.pod.Spec.Containers[0].Env
	*env = slices.DeleteFunc(*env, func(v corev1.EnvVar) bool { return strings.HasPrefix(v.Name, "AWS_") })
}

func nodesMay(statements ...Object) func(site) {
	return func(c site) { Role(path.Base(NodeRole), statements...)(c.Cluster) }
}

func nlb() func(site) {
	return func(c site) {
		MakeNew(c.AddService("front", "type", "external", "nlb-target-type", "ip"))
	}
}

func alb(annotations ...string) func(site) {
	return func(c site) {
		c.Classes = EKS("v2.12.0").Classes
		ingress, _ := c.AddIngress("site", append([]string{"target-type", "ip"}, annotations...)...)
		MakeNew(ingress)
	}
}

// pool adds a NodePool of one capacity type, and its class.
func pool(capacity string) func(site) {
	return func(c site) {
		deployments, pods := c.Deployments, c.Pods
		_, class := c.AddKarpenter(corev1.NodeSelectorRequirement{
			Key: "karpenter.sh/capacity-type", Operator: corev1.NodeSelectorOpIn, Values: []string{capacity},
		})
		c.Deployments, c.Pods = deployments, pods
		spec := class["spec"].(Object)
		spec["role"], spec["amiSelectorTerms"] = "nodes", []Object{{"alias": "al2023@latest"}}
	}
}

func group(c site) {
	workers := c.AddScalingGroup("workers", "a", "b", "c")
	workers.Managed, workers.More = true, Object{"nodeRole": NodeRole}
}

func ebsClass(c site) {
	c.AddStorageClass("gp3", EBSDriver, storagev1.VolumeBindingWaitForFirstConsumer)
}

func efsClass(c site) {
	c.AddStorageClass("files", "efs.csi.aws.com", storagev1.VolumeBindingWaitForFirstConsumer).Parameters = map[string]string{
		"provisioningMode": "efs-ap", "fileSystemId": "fs-0123",
	}
}

// claim uses the newest class.
func claim(c site) {
	class := c.StorageClasses[len(c.StorageClasses)-1]
	c.CSIDrivers = append(c.CSIDrivers, &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: class.Provisioner, UID: "1"}})
	c.AddClaim("data", &class.Name)
}

// Settings with which each controller has all that it needs to start.
const (
	balancerFlags   = "--cluster-name=prod"
	karpenterEnv    = "CLUSTER_NAME=prod INTERRUPTION_QUEUE=prod"
	autoscalerFlags = "--cloud-provider=aws --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled"
)
