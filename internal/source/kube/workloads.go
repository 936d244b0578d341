package kube

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func convertNode(in *corev1.Node, meta snapshot.Meta) snapshot.Record {
	node := &snapshot.Node{
		Meta: meta, ProviderID: in.Spec.ProviderID, Unschedulable: in.Spec.Unschedulable,
		KubeletVersion: in.Status.NodeInfo.KubeletVersion, OSImage: in.Status.NodeInfo.OSImage,
	}
	for _, address := range in.Status.Addresses {
		node.Addresses = append(node.Addresses, address.Address)
		if address.Type == corev1.NodeInternalIP && !node.Address.IsValid() {
			node.Address, _ = netip.ParseAddr(address.Address)
		}
	}
	node.Taints, node.Allocatable = convertTaints(in.Spec.Taints), resourcesOf(in.Status.Allocatable)
	for _, condition := range in.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			node.Ready, node.Heartbeat = string(condition.Status), condition.LastHeartbeatTime.Time
			node.ReadySince, node.AwaitsCNI = condition.LastTransitionTime.Time, condition.Status == corev1.ConditionFalse && strings.Contains(condition.Message, "NetworkPluginNotReady")
		}
	}
	return node
}

func convertPod(in *corev1.Pod, meta snapshot.Meta) snapshot.Record {
	pod := &snapshot.Pod{
		Meta: meta, Node: in.Spec.NodeName, HostNetwork: in.Spec.HostNetwork,
		Finished:   in.Status.Phase == corev1.PodSucceeded || in.Status.Phase == corev1.PodFailed,
		Containers: convertContainers(&in.Spec, meta), ServiceAccount: accountOf(&in.Spec), Owner: ownerOf(in),
		Requests: requestsOf(&in.Spec), Pending: in.Status.Phase == corev1.PodPending,
	}
	addVolumes(pod, in.Spec.Volumes)
	if pod.Node == "" || len(pod.Claims) > 0 {
		pod.Placement = new(placementOf(&in.Spec))
	}
	pod.IPs = appendAddress(nil, in.Status.PodIP)
	for _, ip := range in.Status.PodIPs {
		if ip.IP != in.Status.PodIP {
			pod.IPs = appendAddress(pod.IPs, ip.IP)
		}
	}
	for _, condition := range in.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			pod.Unschedulable = cmp.Or(condition.Message, condition.Reason)
		}
		if condition.Status == corev1.ConditionTrue && (condition.Type == corev1.PodReady || condition.Type == corev1.ContainersReady) {
			pod.ContainersReady, pod.Ready = true, pod.Ready || condition.Type == corev1.PodReady
			if since := condition.LastTransitionTime.Time; since.After(pod.ReadySince) {
				pod.ReadySince = since
			}
		}
	}
	if annotation := in.Annotations["vpc.amazonaws.com/pod-eni"]; annotation != "" {
		var branches []struct {
			ID string `json:"eniId"`
		}
		if json.Unmarshal([]byte(annotation), &branches) == nil && len(branches) > 0 {
			pod.BranchInterface = branches[0].ID
		}
	}
	pod.Share()
	return pod
}

func convertDeployment(in *appsv1.Deployment, meta snapshot.Meta) snapshot.Record {
	scaledToZero := in.Spec.Replicas != nil && *in.Spec.Replicas == 0
	// Old servers report only the available pods.
	noneReady := in.Status.Replicas > 0 && in.Status.ReadyReplicas == 0 && in.Status.AvailableReplicas == 0
	return convertWorkload(&in.Spec.Template, meta, scaledToZero || noneReady)
}

func convertDaemonSet(in *appsv1.DaemonSet, meta snapshot.Meta) snapshot.Record {
	hasStatus := in.Status.ObservedGeneration > 0 || in.Status.DesiredNumberScheduled > 0
	return convertWorkload(&in.Spec.Template, meta, hasStatus && in.Status.NumberReady == 0)
}

func convertWorkload(template *corev1.PodTemplateSpec, meta snapshot.Meta, idle bool) snapshot.Record {
	return &snapshot.Workload{
		Meta: meta, Containers: convertContainers(&template.Spec, meta), Idle: idle, Placement: placementOf(&template.Spec),
		ServiceAccount: accountOf(&template.Spec), HostNetwork: template.Spec.HostNetwork, Requests: requestsOf(&template.Spec),
	}
}

func convertContainers(spec *corev1.PodSpec, meta snapshot.Meta) []snapshot.Container {
	containers := make([]snapshot.Container, len(spec.Containers))
	budget := mostExpanded
	for i := range spec.Containers {
		c := &spec.Containers[i]
		variables := &variables{container: c, namespace: meta.Namespace, budget: &budget}
		containers[i] = snapshot.Container{Name: c.Name, Image: c.Image, Env: keptVariables(c), EnvFrom: len(c.EnvFrom) > 0, Readiness: convertProbe(c)}
		keepFlags(&containers[i], c, variables, flagsInUse)
		keepFlags(&containers[i], c, variables, flagsOfSoftware[containers[i].Software()])
		if containers[i].Program() == "kube-proxy" || (c.Name == "kube-proxy" && containers[i].Program() == "hyperkube") {
			containers[i].Proxy = convertProxy(c, variables, spec.Volumes, meta.From)
		}
		for _, port := range c.Ports {
			containers[i].Ports = append(containers[i].Ports,
				snapshot.ContainerPort{Name: port.Name, Port: port.ContainerPort, HostPort: port.HostPort})
		}
	}
	return containers
}

func convertProbe(c *corev1.Container) *snapshot.Probe {
	number := func(port intstr.IntOrString) int32 {
		for _, declared := range c.Ports {
			if port.Type == intstr.String && declared.Name == port.StrVal {
				return declared.ContainerPort
			}
		}
		return port.IntVal
	}
	switch probe := c.ReadinessProbe; {
	case probe == nil:
	case probe.HTTPGet != nil:
		path, _, _ := strings.Cut(probe.HTTPGet.Path, "?") // a query may hold a token
		return &snapshot.Probe{
			Protocol: cmp.Or(string(probe.HTTPGet.Scheme), "HTTP"),
			Port:     number(probe.HTTPGet.Port),
			Path:     "/" + strings.TrimPrefix(path, "/"),
		}
	case probe.TCPSocket != nil:
		return &snapshot.Probe{Protocol: "TCP", Port: number(probe.TCPSocket.Port)}
	case probe.GRPC != nil:
		return &snapshot.Probe{Protocol: "gRPC", Port: probe.GRPC.Port}
	}
	return nil
}
