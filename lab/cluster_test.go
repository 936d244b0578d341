package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbapi "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	namespace        = metav1.NamespaceDefault
	annotationPrefix = "service.beta.kubernetes.io/aws-load-balancer-"

	// These are as in servers.sh.
	serviceRange, dnsAddress = "10.96.0.0/16", "10.96.0.10"
)

// skipControlPlane leaves out the checks that need the API server's own Node or pod, which the lab's has not.
const skipControlPlane = "--skip=api-unreachable-from-nodes,kubelet-unreachable,cidr-overlap"

// servingCertificate is all that a live read lacks to decide the others, as --strict asks.
var servingCertificate = filepath.Join(os.Getenv("KUBESEAM_LAB"), "apiserver.crt")

// A cluster is the lab's API server and a fresh account. What a test adds is removed when it ends.
type cluster struct {
	*account
	config *rest.Config
	kube   *kubernetes.Clientset
}

func newCluster(t testing.TB) *cluster {
	t.Helper()
	config := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))(t)
	config.QPS, config.ContentType, config.WarningHandler = -1, runtime.ContentTypeProtobuf, rest.NoWarnings{}
	c := &cluster{account: newAccount(t), config: config, kube: must(kubernetes.NewForConfig(config))(t)}
	t.Cleanup(c.clear)
	return c
}

func (c *cluster) clear() {
	ctx, core, now := context.WithoutCancel(c.t.Context()), c.kube.CoreV1(), metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
	}
	check := func(err error) {
		if err != nil {
			c.t.Error(err)
		}
	}
	for _, service := range must(core.Services(namespace).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name!=kubernetes"}))(c.t).Items {
		// The cloud controller has stopped, and will not remove its finalizer.
		_, err := core.Services(namespace).
			Patch(ctx, service.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		check(err)
		if service.DeletionTimestamp == nil {
			check(core.Services(namespace).Delete(ctx, service.Name, now))
		}
	}
	check(core.Pods(namespace).DeleteCollection(ctx, now, metav1.ListOptions{}))
	check(core.Events(namespace).DeleteCollection(ctx, now, metav1.ListOptions{}))
	check(core.Nodes().DeleteCollection(ctx, now, metav1.ListOptions{}))
}

// nodeOf returns the Node that a kubelet on the instance would register.
func nodeOf(instance ec2.Instance) *corev1.Node {
	zone := *instance.Placement.AvailabilityZone
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: *instance.InstanceId, Labels: map[string]string{corev1.LabelTopologyZone: zone}},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///" + zone + "/" + *instance.InstanceId},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()},
			},
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: *instance.PrivateIpAddress}},
			NodeInfo:  corev1.NodeSystemInfo{KubeletVersion: "v1.34.3"},
		},
	}
}

func (c *cluster) addNode(node *corev1.Node) *corev1.Node {
	return must(c.kube.CoreV1().Nodes().Create(c.t.Context(), node, metav1.CreateOptions{}))(c.t)
}

// addWorkers adds to each zone a node with a ready pod of the app "web".
func (c *cluster) addWorkers(groups ...string) {
	for i, zone := range zones {
		node := c.addNode(nodeOf(c.launch(1, zone, groups...)[0]))
		if err := c.runPod(webPod(node, zone), fmt.Sprintf("100.96.%d.2", i)); err != nil {
			c.t.Fatal(err)
		}
	}
}

func webPod(node *corev1.Node, zone string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web-" + zone, Labels: map[string]string{"app": "web"}},
		Spec: corev1.PodSpec{
			NodeName:   node.Name,
			Containers: []corev1.Container{{Name: "web", Image: "example.com/web:1.0"}},
		},
	}
}

// runPod creates a pod, and reports it ready as its kubelet would.
func (c *cluster) runPod(pod *corev1.Pod, address string) error {
	created, err := c.kube.CoreV1().Pods(namespace).Create(c.t.Context(), pod, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	created.Status.ContainerStatuses = pod.Status.ContainerStatuses
	return c.reportReady(created, address)
}

func (c *cluster) reportReady(pod *corev1.Pod, address string) error {
	pod.Status.Phase, pod.Status.PodIP, pod.Status.Conditions = corev1.PodRunning, address, nil
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
			Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(),
		})
	}
	_, err := c.kube.CoreV1().Pods(pod.Namespace).UpdateStatus(c.t.Context(), pod, metav1.UpdateOptions{})
	return err
}

func serviceFor(name, app string, kind corev1.ServiceType, annotations map[string]string) *corev1.Service {
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace, Annotations: annotations},
		Spec: corev1.ServiceSpec{
			Type:     kind,
			Selector: map[string]string{"app": app},
			Ports:    []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(8080)}},
		},
	}
}

func (c *cluster) addService(service *corev1.Service) *corev1.Service {
	return must(c.kube.CoreV1().Services(namespace).Create(c.t.Context(), service, metav1.CreateOptions{}))(c.t)
}

// startCloudController runs the real controller, as if on an instance in the subnet.
func (c *cluster) startCloudController(ownSubnet string) {
	dir := c.t.TempDir()
	settings := fmt.Sprintf("[Global]\nRegion=%s\nVPC=%s\nSubnetID=%s\nKubernetesClusterID=%s\n", region, c.vpc, ownSubnet,
		clusterName)
	writeFile(c.t, filepath.Join(dir, "cloud.conf"), settings)
	cmd := exec.CommandContext(c.t.Context(), "aws-cloud-controller-manager", "--cloud-provider=aws", "--cloud-config=cloud.conf",
		"--kubeconfig="+os.Getenv("KUBECONFIG"), "--cluster-name="+clusterName, "--controllers=service-lb-controller",
		"--configure-cloud-routes=false", "--leader-elect=false", "--secure-port=0", "--authentication-skip-lookup", "--v=2")
	log := must(os.Create(c.controllerLog()))(c.t)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() {
		_, _ = cmd.Wait(), log.Close() // the test's context has killed it
		if c.t.Failed() {
			c.t.Logf("the cloud controller's log ends:\n%s", lastLines(must(os.ReadFile(c.controllerLog()))(c.t)))
		}
	})
}

func (c *cluster) controllerLog() string {
	return filepath.Join(os.Getenv("KUBESEAM_LAB"), "cloud-controller.log")
}

// balancerOf returns the Service's classic load balancer, or an empty one.
func (c *cluster) balancerOf(service *corev1.Service) elb.LoadBalancerDescription {
	all := must(c.elb.DescribeLoadBalancers(c.t.Context(), &elbapi.DescribeLoadBalancersInput{}))(c.t).LoadBalancerDescriptions
	uid := strings.ReplaceAll(string(service.UID), "-", "")
	if i := slices.IndexFunc(all, func(b elb.LoadBalancerDescription) bool {
		return strings.HasPrefix("a"+uid, *b.LoadBalancerName)
	}); i >= 0 {
		return all[i]
	}
	return elb.LoadBalancerDescription{}
}

func (c *cluster) hasAddress(service *corev1.Service) bool {
	return len(
		must(
			c.kube.CoreV1().Services(namespace).Get(c.t.Context(), service.Name, metav1.GetOptions{}),
		)(c.t).Status.LoadBalancer.Ingress,
	) > 0
}

// warnings returns the messages of the cloud controller's failures on the Service.
func (c *cluster) warnings(service *corev1.Service) string {
	events := must(
		c.kube.CoreV1().
			Events(namespace).
			List(c.t.Context(), metav1.ListOptions{FieldSelector: "reason=SyncLoadBalancerFailed,involvedObject.uid=" +
				string(service.UID)}),
	)(c.t)
	var messages []string
	for _, event := range events.Items {
		messages = append(messages, event.Message)
	}
	return strings.Join(messages, "\n")
}
