package testcluster

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Queues adds the list of SQS queues.
func Queues(names ...string) func(*Cluster) {
	return func(c *Cluster) {
		urls := xslices.Map(names, func(name string) string {
			return "https://sqs." + Region + ".amazonaws.com/" + Account + "/" + name
		})
		c.Extra["aws/queues.json"] = Object{"QueueUrls": append([]string{}, urls...)}
	}
}

// HelmRelease returns the attributes of a helm_release in kube-system that is named after its chart, with further ones.
func HelmRelease(chart, version string, more Object) Object {
	release := Object{
		"id": chart, "name": chart, "namespace": "kube-system", "status": "deployed",
		"chart": chart, "version": version, "repository": "https://charts.example.com",
	}
	maps.Copy(release, more)
	return release
}

// Sets returns the entries of a release's set, from names and values in turn.
func Sets(pairs ...any) (entries []Object) {
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, Object{"name": pairs[i], "value": pairs[i+1], "type": ""})
	}
	return entries
}

// MarkAsOfRelease gives an object Helm's annotation.
func MarkAsOfRelease(object metav1.Object, release string) {
	annotations := maps.Collect(maps.All(object.GetAnnotations()))
	annotations["meta.helm.sh/release-name"] = release
	object.SetAnnotations(annotations)
}

// AddReleasedBalancerController adds the Load Balancer Controller 3.5 as its chart installs it, with a role through IRSA.
// It needs ReadsIAM.
func AddReleasedBalancerController(c *Cluster) {
	const name = "aws-load-balancer-controller"
	d := c.AddDeployment(name, "public.ecr.aws/eks/"+name+":v3.5.0",
		"--cluster-name="+c.Name, "--aws-vpc-id="+c.VPC, "--default-target-type=ip")
	d.Spec.Template.Spec.ServiceAccountName = name
	account := &corev1.ServiceAccount{ObjectMeta: c.meta("kube-system", name)}
	account.Annotations = map[string]string{"eks.amazonaws.com/role-arn": RoleARN(name)}
	MarkAsOfRelease(d, name)
	MarkAsOfRelease(account, name)
	accounts := c.Extra["k8s/serviceaccounts.json"].(list)
	accounts.Items = append(xslices.Map(accounts.Items.([]Object), maps.Clone), Object{"metadata": account.ObjectMeta})
	c.Extra["k8s/serviceaccounts.json"] = accounts
}

// LastDeployment returns the one that was added last.
func (c *Cluster) LastDeployment() *appsv1.Deployment { return c.Deployments[len(c.Deployments)-1] }

// AddSettingsMap adds a ConfigMap of kube-system.
func AddSettingsMap(name string, data map[string]string) func(*Cluster) {
	return func(c *Cluster) {
		c.Extra["k8s/configmap-"+name+".json"] = &corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: c.meta("kube-system", name), Data: data,
		}
	}
}

// RunDeployments gives each Deployment that is not scaled to zero a pod.
func RunDeployments(c *Cluster) {
	for _, d := range c.Deployments {
		if d.Spec.Replicas != nil && *d.Spec.Replicas == 0 {
			continue
		}
		pod := c.AddPod(d.Namespace, d.Name+"-5d9f-a", "", c.Nodes[0])
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: d.Name + "-5d9f", Controller: new(true)}}
		pod.Spec = *d.Spec.Template.Spec.DeepCopy()
		pod.Spec.NodeName = c.Nodes[0].Name
		if pod.Spec.ServiceAccountName != "" {
			pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env,
				corev1.EnvVar{Name: "AWS_ROLE_ARN", Value: RoleARN(d.Name)},
				corev1.EnvVar{Name: "AWS_WEB_IDENTITY_TOKEN_FILE", Value: "/token"})
		}
	}
}
