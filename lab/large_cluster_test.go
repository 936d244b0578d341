package lab

import (
	"fmt"
	"maps"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The proportions of the large cluster, saved or live. Its apps are spread over benchTeams namespaces, each of which has a
// Gateway. Every app has a Deployment, a Service and a ServiceAccount, and one in so many has the rest.
const (
	appsPerRole      = 5
	appsPerPolicy    = 2
	appsPerIngress   = 10
	appsPerHTTPRoute = 10
	// No node fits the pods of such an app. Each has an event that says so.
	appsPerPending = 200
	// Of the pods that run, one in so many has had a warning within the hour for which events are kept.
	podsPerWarning = 20
)

// A largeCluster adds to the nodes, pods and Services of a size what else a cluster in use has.
type largeCluster struct{ size }

func appName(app int) string { return fmt.Sprint("app-", app) }
func isPending(app int) bool { return app%appsPerPending == appsPerPending-1 }
func hasRole(app int) bool   { return app%appsPerRole == 0 }
func roleOf(app int) string  { return "arn:aws:iam::123456789012:role/" + appName(app) }

// appPod returns the typical pod with a number, as its app's Deployment has it.
func (c largeCluster) appPod(i int, node string) *corev1.Pod {
	pod := typicalPod(i, c.services, node)
	giveToApp(pod, i%c.services)
	return pod
}

func giveToApp(pod *corev1.Pod, app int) {
	pod.Namespace, pod.Spec.ServiceAccountName = teamOf(app), appName(app)
	if !isPending(app) {
		return
	}
	if app/appsPerPending%2 == 0 {
		pod.Spec.NodeSelector = map[string]string{"pool": "retired"}
	} else {
		amounts := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("32")}
		pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: amounts, Limits: amounts}
	}
	pod.Spec.NodeName = ""
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: savedTime,
		Reason: corev1.PodReasonUnschedulable, Message: "0/5000 nodes are available: 5000 Insufficient cpu.",
	}}}
	if pod.Spec.NodeSelector != nil {
		pod.Status.Conditions[0].Message = "0/5000 nodes are available: 5000 node(s) didn't match Pod's node affinity/selector."
	}
}

// injectRole does what the IRSA webhook does to a new pod.
func injectRole(spec *corev1.PodSpec, app int) {
	const volume, folder = "aws-iam-token", "/var/run/secrets/eks.amazonaws.com/serviceaccount"
	if !hasRole(app) {
		return
	}
	token := &corev1.ServiceAccountTokenProjection{
		Audience:          "sts.amazonaws.com",
		Path:              "token",
		ExpirationSeconds: new(int64(86400)),
	}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}})
	for i := range spec.Containers {
		c := &spec.Containers[i]
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: folder, ReadOnly: true})
		c.Env = append(c.Env, corev1.EnvVar{Name: "AWS_REGION", Value: region},
			corev1.EnvVar{Name: "AWS_ROLE_ARN", Value: roleOf(app)},
			corev1.EnvVar{Name: "AWS_WEB_IDENTITY_TOKEN_FILE", Value: folder + "/token"})
	}
}

func (c largeCluster) pod(place int) any {
	pod, app := c.size.pod(place).(*corev1.Pod), place/(c.pods/c.services)
	giveToApp(pod, app)
	injectRole(&pod.Spec, app)
	return pod
}

func (c largeCluster) slice(app int) any {
	slice := c.size.slice(app).(*discoveryv1.EndpointSlice)
	if isPending(app) {
		slice.Endpoints = nil
	}
	return slice
}

func (c largeCluster) deployment(app int) any {
	pod, replicas := c.appPod(app, ""), int32(c.pods/c.services) //nolint:gosec // A dozen or so.
	labels := maps.Clone(pod.Labels)
	delete(labels, appsv1.DefaultDeploymentUniqueLabelKey)
	deployment := &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Namespace: teamOf(app), Name: appName(app), Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": appName(app)}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: pod.Annotations},
				Spec:       pod.Spec,
			},
		},
		Status: appsv1.DeploymentStatus{Replicas: replicas, UpdatedReplicas: replicas},
	}
	if !isPending(app) {
		deployment.Status.ReadyReplicas, deployment.Status.AvailableReplicas = replicas, replicas
	}
	savedMeta(deployment, app)
	return deployment
}

// warnings returns the events, as of a time.
func (c largeCluster) warnings(now time.Time) savedList {
	var pods []int
	for i := range c.pods {
		if isPending(i%c.services) || (i+i/c.services)%podsPerWarning == 0 {
			pods = append(pods, i)
		}
	}
	usual := []struct{ reason, message string }{
		{"Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503"},
		{"Unhealthy", `Liveness probe failed: Get "http://ADDRESS:8080/healthz": context deadline exceeded`},
		{"BackOff", "Back-off restarting failed container app in pod NAME"},
		{"FailedMount", `MountVolume.SetUp failed for volume "kube-api-access-SUFFIX" : failed to sync configmap cache`},
	}
	return savedList{len(pods), func(n int) any {
		pod := c.appPod(pods[n], "")
		by, reason, message := "kubelet", usual[n%len(usual)].reason, usual[n%len(usual)].message
		message = strings.NewReplacer("ADDRESS", savedPodAddress(pods[n]), "NAME", pod.Name, "SUFFIX", fmt.Sprintf("%05x", pods[n])).
			Replace(message)
		if pod.Status.Phase == corev1.PodPending {
			by, reason, message = "default-scheduler", "FailedScheduling", pod.Status.Conditions[0].Message
		}
		return savedObject("v1", "Event", pod.Namespace, fmt.Sprintf("%s.%016x", pod.Name, n), object{
			"type":           corev1.EventTypeWarning,
			"reason":         reason,
			"message":        message,
			"source":         object{"component": by},
			"count":          3,
			"involvedObject": object{"apiVersion": "v1", "kind": "Pod", "namespace": pod.Namespace, "name": pod.Name},
			"firstTimestamp": metav1.NewTime(
				now.Add(-30 * time.Minute),
			),
			"lastTimestamp": metav1.NewTime(now.Add(-20 * time.Minute)),
		})
	}}
}

// everySoMany is the list of what one app in so many has.
func (c largeCluster) everySoMany(apps int, item func(app int) any) savedList {
	return savedList{c.services / apps, func(i int) any { return item(i*apps + i/benchTeams%apps) }}
}

// surroundings returns the lists of what people declare beside their workloads, by resource. They hold only objects.
func (c largeCluster) surroundings() map[string]savedList {
	return map[string]savedList{
		"namespaces":      {benchTeams, savedNamespace},
		"serviceaccounts": {c.services, appAccount},
		"networkpolicies": c.everySoMany(appsPerPolicy, appPolicy),
		"ingressclasses":  {1, nginxClass},
		"ingresses":       c.everySoMany(appsPerIngress, appIngress),
		"gatewayclasses":  {1, envoyClass},
		"gateways":        {benchTeams, teamGateway},
		"httproutes":      c.everySoMany(appsPerHTTPRoute, appRoute),
	}
}

func appAccount(app int) any {
	account := savedObject("v1", "ServiceAccount", teamOf(app), appName(app), object{})
	if hasRole(app) {
		account["metadata"].(object)["annotations"] = object{"eks.amazonaws.com/role-arn": roleOf(app)}
	}
	return account
}

// appPolicy opens an app's port to its team and to the proxies.
func appPolicy(app int) any {
	proxies := object{"namespaceSelector": object{"matchLabels": object{corev1.LabelMetadataName: "proxies"}}}
	return savedObject("networking.k8s.io/v1", "NetworkPolicy", teamOf(app), appName(app), object{"spec": object{
		"podSelector": object{"matchLabels": object{"app": appName(app)}},
		"policyTypes": []string{"Ingress"},
		"ingress":     []object{{"from": []object{{"podSelector": object{}}, proxies}, "ports": []object{{"port": 8080}}}},
	}})
}

func nginxClass(int) any {
	return savedObject(
		"networking.k8s.io/v1",
		"IngressClass",
		"",
		"nginx",
		object{"spec": object{"controller": "k8s.io/ingress-nginx"}},
	)
}

func appIngress(app int) any {
	backend := object{"service": object{"name": appName(app), "port": object{"number": 80}}}
	return savedObject("networking.k8s.io/v1", "Ingress", teamOf(app), appName(app), object{"spec": object{
		"ingressClassName": "nginx",
		"rules": []object{{
			"host": appName(app) + ".example.com",
			"http": object{"paths": []object{{"path": "/", "pathType": "Prefix", "backend": backend}}},
		}},
	}})
}

const gatewayAPI = "gateway.networking.k8s.io/v1"

func met(names ...string) (conditions []object) {
	for _, name := range names {
		conditions = append(conditions,
			object{"type": name, "status": "True", "reason": name, "message": "", "lastTransitionTime": savedTime})
	}
	return conditions
}

func envoyClass(int) any {
	return savedObject(gatewayAPI, "GatewayClass", "", "envoy", object{
		"spec":   object{"controllerName": "gateway.envoyproxy.io/gatewayclass-controller"},
		"status": object{"conditions": met("Accepted")},
	})
}

func teamGateway(team int) any {
	return savedObject(gatewayAPI, "Gateway", teamOf(team), "web", object{
		"spec":   object{"gatewayClassName": "envoy", "listeners": []object{{"name": "http", "port": 80, "protocol": "HTTP"}}},
		"status": object{"conditions": met("Accepted", "Programmed")},
	})
}

func appRoute(app int) any {
	return savedObject(gatewayAPI, "HTTPRoute", teamOf(app), appName(app), object{"spec": object{
		"parentRefs": []object{{"name": "web"}},
		"hostnames":  []string{appName(app) + ".example.net"},
		"rules":      []object{{"backendRefs": []object{{"name": appName(app), "port": 80}}}},
	}})
}

// lists returns all that kubectl would save, by resource.
func (c largeCluster) lists() map[string]savedList {
	lists := c.surroundings()
	maps.Copy(lists, map[string]savedList{
		"nodes": {c.nodes, c.node}, "pods": {c.pods, c.pod}, "deployments": {c.services, c.deployment},
		"services": {c.services, c.service}, "endpointslices": {c.services, c.slice},
		"events": c.warnings(savedTime.Add(time.Hour)),
	})
	for resource, own := range systemObjects() {
		list := lists[resource]
		lists[resource] = savedList{len(own) + list.count, func(i int) any {
			if i < len(own) {
				return own[i]
			}
			return list.item(i - len(own))
		}}
	}
	return lists
}

// systemObjects returns the least that every cluster has, and the controller of the Ingresses. Without them a list is taken
// for that of some namespaces, and checks that need all of them do no work.
func systemObjects() map[string][]object {
	const system = metav1.NamespaceSystem
	labelled := func(item object, key, value string) object {
		item["metadata"].(object)["labels"] = object{key: value}
		return item
	}
	spec := object{"nodeName": savedNodeName(0), "containers": []object{{"name": "coredns", "image": "coredns/coredns:1.12.1"}}}
	nginx := object{"name": "controller", "image": "registry.k8s.io/ingress-nginx/controller:v1.13.0"}
	deployment := func(name string, pod object) object {
		return savedObject("apps/v1", "Deployment", system, name, object{"spec": object{"template": object{"spec": pod}}})
	}
	objects := map[string][]object{
		"deployments": {deployment("coredns", spec), deployment("ingress-nginx", object{"containers": []object{nginx}})},
		"pods": {savedObject("v1", "Pod", system, "coredns", object{
			"spec": spec, "status": object{"phase": "Running", "conditions": met("Ready")},
		})},
	}
	for _, own := range []struct{ namespace, service, address string }{
		{metav1.NamespaceDefault, "kubernetes", "10.96.0.1"}, {system, "kube-dns", dnsAddress},
	} {
		slice := savedObject("discovery.k8s.io/v1", "EndpointSlice", own.namespace, own.service, object{
			"addressType": "IPv4", "endpoints": []object{{"addresses": []string{"10.20.255.1"}}},
		})
		for resource, item := range map[string]object{
			"namespaces":      savedObject("v1", "Namespace", "", own.namespace, object{}),
			"serviceaccounts": savedObject("v1", "ServiceAccount", own.namespace, "default", object{}),
			"services":        savedObject("v1", "Service", own.namespace, own.service, object{"spec": object{"clusterIP": own.address}}),
			"endpointslices":  labelled(slice, discoveryv1.LabelServiceName, own.service),
		} {
			objects[resource] = append(objects[resource], item)
		}
	}
	return objects
}
