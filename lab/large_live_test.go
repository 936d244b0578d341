package lab

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
)

const benchBalancers = 10

// fill makes the large cluster, and waits until its controllers are at rest.
func (c *cluster) fill(large largeCluster) {
	const definitions = `$(printf ' -f %s' "$KUBESEAM_LAB_CACHE"/gateway-crds/*{classes,gateways,routes,grants,sets}.yaml)`
	sh(c.t, "", "kubectl create --validate=false "+definitions+"; kubectl wait --for condition=Established "+definitions)
	c.t.Cleanup(func() {
		cleanUp(c.t, fmt.Sprintf(`for i in {0..%d}; do
				kubectl patch service app-$i --namespace team-$i --type merge --patch '{"metadata": {"finalizers": null}}'
			done
			kubectl delete nodes,ingressclasses --all
			kubectl delete namespace team-{0..%d}
			kubectl delete %s`, benchBalancers-1, benchTeams-1, definitions))
	})
	c.tagRoles()
	var nodes []string
	for i, zone := range zones {
		for _, instance := range c.launch(int32((large.nodes+i)/len(zones)), zone) { //nolint:gosec // A few hundred.
			nodes = append(nodes, c.addNode(nodeOf(instance)).Name)
		}
	}
	lists := large.surroundings()
	c.createAll("namespaces", lists["namespaces"])
	delete(lists, "namespaces")
	for resource, list := range lists {
		c.createAll(resource, list)
	}
	c.forEach(large.pods, func(i int) error {
		pod := large.appPod(i, nodes[i%len(nodes)])
		injectRole(&pod.Spec, i%large.services)
		return c.startPod(pod, savedPodAddress(i))
	})
	c.forEach(large.services, func(app int) error { return c.adopt(large.deployment(app).(*appsv1.Deployment)) })
	c.createAll("events", large.warnings(time.Now()))
	c.serve(large.services)
}

func (c *cluster) forEach(count int, create func(i int) error) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return create(i) })
	}
	must(0, group.Wait())(c.t)
}

func (c *cluster) createAll(resource string, list savedList) {
	client := must(dynamic.NewForConfig(c.config))(c.t)
	c.forEach(list.count, func(i int) error {
		item := &unstructured.Unstructured{Object: list.item(i).(object)}
		item.SetResourceVersion("")
		api := client.Resource(item.GroupVersionKind().GroupVersion().WithResource(resource)).Namespace(item.GetNamespace())
		created, err := api.Create(c.t.Context(), item, metav1.CreateOptions{})
		if err == nil && item.Object["status"] != nil {
			item.SetResourceVersion(created.GetResourceVersion())
			_, err = api.UpdateStatus(c.t.Context(), item, metav1.UpdateOptions{})
		}
		return err
	})
}

// startPod creates a pod, and reports of it what its kubelet or the scheduler would.
func (c *cluster) startPod(pod *corev1.Pod, address string) error {
	pods := c.kube.CoreV1().Pods(pod.Namespace)
	created, err := pods.Create(c.t.Context(), pod, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	created.Status.ContainerStatuses, created.Status.Conditions = pod.Status.ContainerStatuses, pod.Status.Conditions
	if pod.Spec.NodeName != "" {
		return c.reportReady(created, address)
	}
	_, err = pods.UpdateStatus(c.t.Context(), created, metav1.UpdateOptions{})
	return err
}

// adopt creates a Deployment whose pods are there. Its ReplicaSet comes first, so that the controllers make no others.
func (c *cluster) adopt(deployment *appsv1.Deployment) error {
	const hash = "5d8f7c9b4"
	deployment.UID, deployment.ResourceVersion = "", ""
	own := deployment.DeepCopy()
	own.Name += "-" + hash
	own.Spec.Template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	set := &appsv1.ReplicaSet{
		ObjectMeta: own.ObjectMeta,
		Spec:       appsv1.ReplicaSetSpec{Replicas: own.Spec.Replicas, Selector: own.Spec.Selector, Template: own.Spec.Template},
	}
	if _, err := c.kube.AppsV1().ReplicaSets(set.Namespace).Create(c.t.Context(), set, metav1.CreateOptions{}); err != nil {
		return err
	}
	// The controller must have seen the ReplicaSet, which it shows by the status.
	for set.Status.ObservedGeneration == 0 {
		time.Sleep(100 * time.Millisecond)
		seen, err := c.kube.AppsV1().ReplicaSets(set.Namespace).Get(c.t.Context(), set.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		set = seen
	}
	_, err := c.kube.AppsV1().Deployments(set.Namespace).Create(c.t.Context(), deployment, metav1.CreateOptions{})
	return err
}

// serve gives each app its Service, and the first few a load balancer.
func (c *cluster) serve(apps int) {
	c.startCloudController(c.subnets["private-a"])
	c.forEach(apps, func(app int) error {
		service := serviceFor(appName(app), appName(app), corev1.ServiceTypeClusterIP, nil)
		if service.Namespace = teamOf(app); app < benchBalancers {
			service.Spec.Type = corev1.ServiceTypeLoadBalancer
		}
		_, err := c.kube.CoreV1().Services(service.Namespace).Create(c.t.Context(), service, metav1.CreateOptions{})
		return err
	})
	count := func(resource, path string) int {
		time.Sleep(time.Second)
		return len(strings.Fields(sh(c.t, "", "kubectl get -A "+resource+" -o jsonpath='{.items[*]"+path+"}'")))
	}
	eventually(c.t, "the load balancers are made", func() bool {
		return count("services", ".status.loadBalancer.ingress[0].hostname") == benchBalancers
	})
	eventually(c.t, "the endpoints are written", func() bool { return count("endpointslices", ".metadata.name") >= apps })
}
